//! What the user's prompt hooks print between a command's end and the prompt.
//!
//! What direnv prints after a `cd` is about that command, and belongs in its reply. What a hook prints
//! before every prompt is a part of the prompt.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use term::output::{Position, Transcript};

/// How long a reply waits for hooks that have printed, or are likely to.
const OUTPUT_WAIT: Duration = Duration::from_secs(1);
/// How long it waits for any others.
const WAIT: Duration = Duration::from_millis(100);
/// A prompt that takes longer and prints nothing is a theme at work, which a reply need not wait for.
const SLOW: Duration = Duration::from_millis(20);
/// How much of their output is compared with the last prompt's.
const MAX_COMPARED_BYTES: u64 = 4096;

#[derive(Debug, Default)]
pub struct PromptHooks {
    /// Where their output begins and when they began, while they run.
    from: Option<(u64, Instant)>,
    /// The prompt before had no mark at its end, so this one will have none.
    is_unmarked: bool,
    dir: PathBuf,
    has_moved: bool,
    last_text: String,
    was_slow: bool,
    /// The word that their latest message began with, which is usually the name of their program.
    speaker: Option<String>,
    printed: Option<Printed>,
}

#[derive(Debug, Clone, Copy)]
pub struct Printed {
    pub end: Position,
    /// They printed the same before the last prompt.
    pub is_same: bool,
    /// It is about the command, and so belongs in its reply.
    pub is_news: bool,
}

impl PromptHooks {
    /// The shell, which is in `dir`, is on its way to the prompt.
    pub fn begin(&mut self, offset: u64, dir: &Path, now: Instant) {
        self.is_unmarked = self.from.replace((offset, now)).is_some();
        self.has_moved = self.dir != dir;
        dir.clone_into(&mut self.dir);
        self.printed = None;
    }

    /// The prompt is drawn.
    pub fn end(&mut self, transcript: &mut Transcript, now: Instant) {
        let Some((from, began)) = self.from.take() else { return };
        let text = transcript.text_in(from..from + MAX_COMPARED_BYTES);
        let is_same = self.last_text.ends_with(&text);
        let is_news = !is_same && (self.has_moved || self.last_text.is_empty());
        self.printed = (!text.is_empty()).then(|| Printed { end: transcript.position(), is_same, is_news });
        if let Some(word) = text.split(|it: char| !it.is_alphanumeric()).find(|it| !it.is_empty()) {
            self.speaker = Some(word.to_owned());
        }
        (self.last_text, self.was_slow) = (text, now - began > SLOW);
    }

    /// How long after the end of `command` they are worth waiting for. They react to a new directory, to
    /// their own program and to files. If they print after all, the next reply says that output is unread.
    pub fn wait(&self, transcript: &Transcript, command: &str) -> Option<Duration> {
        let ((from, _), false) = (self.from?, self.is_unmarked) else { return None };
        let was_silent = self.last_text.is_empty();
        let is_named = self.speaker.as_ref().is_some_and(|name| command.contains(name));
        if self.has_moved || is_named || (was_silent && transcript.end() > from) {
            return Some(OUTPUT_WAIT);
        }
        (!self.was_slow || !was_silent || command.contains('>')).then_some(WAIT)
    }

    pub fn printed(&self) -> Option<Printed> {
        self.printed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_and_silent_prompt_is_waited_for_only_when_it_may_have_news() {
        let mut transcript = Transcript::new(80, || Err(std::io::ErrorKind::Unsupported.into()));
        let (mut hooks, now) = (PromptHooks::default(), crate::tests::start_of_time());
        // Gives the wait for one prompt, which then prints `text` and takes `millis`.
        let mut prompt = |command, dir, text: &str, millis| {
            hooks.begin(transcript.end(), Path::new(dir), now);
            let wait = hooks.wait(&transcript, command);
            transcript.feed(text.as_bytes());
            hooks.end(&mut transcript, now + Duration::from_millis(millis));
            wait
        };
        prompt("", "/", "", 5);
        assert_eq!(prompt("ls", "/", "", 60), Some(WAIT));
        assert_eq!(prompt("ls", "/", "", 60), None);
        assert_eq!(prompt("echo A=1 > .envrc", "/", "", 60), Some(WAIT));
        assert_eq!(prompt("cd app", "/app", "loader: blocked\n", 60), Some(OUTPUT_WAIT));
        assert_eq!(prompt("ls", "/app", "", 60), Some(WAIT));
        assert_eq!(prompt("ls", "/app", "", 60), None);
        assert_eq!(prompt("loader allow", "/app", "", 60), Some(OUTPUT_WAIT));
    }
}
