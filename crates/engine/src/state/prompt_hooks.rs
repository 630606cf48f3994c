//! What the user's prompt hooks print between a command's end and the prompt.
//!
//! What direnv prints after a `cd` is about that command, and belongs in its reply. What a hook prints
//! before every prompt is a part of the prompt.

use std::path::{Path, PathBuf};
use std::time::Duration;

use term::output::{Position, Transcript};

/// How long a reply waits for hooks that have printed, or are likely to.
const OUTPUT_WAIT: Duration = Duration::from_secs(1);
/// How long it waits for any others.
const WAIT: Duration = Duration::from_millis(100);
/// How much of their output is compared with the last prompt's.
const MAX_COMPARED_BYTES: u64 = 4096;

#[derive(Debug, Default)]
pub struct PromptHooks {
    /// Where their output begins, while they run.
    from: Option<u64>,
    /// The prompt before had no mark at its end, so this one will have none.
    is_unmarked: bool,
    dir: PathBuf,
    has_moved: bool,
    last_text: String,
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
    pub fn begin(&mut self, offset: u64, dir: &Path) {
        self.is_unmarked = self.from.replace(offset).is_some();
        self.has_moved = self.dir != dir;
        dir.clone_into(&mut self.dir);
        self.printed = None;
    }

    /// The prompt is drawn.
    pub fn end(&mut self, transcript: &mut Transcript) {
        let Some(from) = self.from.take() else { return };
        let text = transcript.text_in(from..from + MAX_COMPARED_BYTES);
        let is_same = self.last_text.ends_with(&text);
        let is_news = !is_same && (self.has_moved || self.last_text.is_empty());
        self.printed = (!text.is_empty()).then(|| Printed { end: transcript.position(), is_same, is_news });
        self.last_text = text;
    }

    /// How long after the command's end they are worth waiting for. None once they are done.
    pub fn wait(&self, transcript: &Transcript) -> Option<Duration> {
        let from = self.from.filter(|_| !self.is_unmarked)?;
        let has_begun_to_print = transcript.end() > from && self.last_text.is_empty();
        Some(if self.has_moved || has_begun_to_print { OUTPUT_WAIT } else { WAIT })
    }

    pub fn printed(&self) -> Option<Printed> {
        self.printed
    }
}
