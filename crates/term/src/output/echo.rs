//! Finding the echo of typed lines in what a program printed.
//!
//! The kernel or the program may do the echoing, redraw the line as it goes, or not echo at all, so
//! the echo is looked for by its text, starting from where the cursor stood.

use std::ops::Range;

use super::{Position, Transcript};

/// How much real output may lie between the echoes of one input's lines.
const SLACK: u64 = 64 << 10;

/// Where the echo of an input's first line is. Later lines come after a prompt.
#[derive(Debug, Clone, Copy)]
pub enum FirstEcho {
    /// It is all of the first line that is not blank.
    Alone,
    /// The program redrew its prompt, so it ends a line.
    AfterPrompt,
    /// It is in the first line, which may have a prompt on each side.
    BetweenPrompts,
}

/// What was last typed, and where the output stood.
#[derive(Debug, Clone, Default)]
pub struct Echo {
    pub from: Position,
    /// Without white space, which line editors draw in their own way.
    lines: Vec<String>,
    /// What stood before the cursor, likewise.
    prompt: Option<String>,
}

impl Echo {
    pub fn new(from: Position, typed: &str) -> Self {
        let lines = typed.replace("\r\n", "\n").split(['\r', '\n']).map(squeeze).collect();
        Self { from, lines, prompt: None }
    }

    /// With the prompt known, a line that was redrawn with other words is output, and no echo.
    pub fn after(self, prompt: &str) -> Self {
        Self { prompt: Some(squeeze(prompt)), ..self }
    }

    /// For when nothing was typed.
    pub fn at(from: Position) -> Self {
        Self { from, ..Self::default() }
    }

    /// How far past `from` the echo may reach.
    fn reach(&self) -> u64 {
        4 * self.lines.iter().map(String::len).sum::<usize>() as u64 + SLACK
    }

    /// Whether any of the echo may come after `offset`.
    pub fn is_near(&self, offset: u64) -> bool {
        offset <= self.from.offset + self.reach()
    }

    /// Where the echoed lines are. The last may be unfinished, and then has no newline.
    pub fn find(&self, transcript: &mut Transcript) -> Vec<Range<u64>> {
        if self.lines.is_empty() {
            return Vec::new();
        }
        let start = transcript.resume(self.from);
        let first = if start < self.from.offset { FirstEcho::AfterPrompt } else { FirstEcho::Alone };
        let text = transcript.text_in(start..start + self.reach());
        let mut offset = start;
        let lines = text.split_inclusive('\n').map(|line| {
            offset += line.len() as u64;
            (offset - line.len() as u64..offset, line)
        });
        self.find_in(lines, first).into_iter().map(|(range, _)| range).collect()
    }

    /// Which of `lines` echo the input, each with the index of the typed line that it shows.
    pub fn find_in<'a, T>(
        &self,
        lines: impl Iterator<Item = (T, &'a str)>,
        first: FirstEcho,
    ) -> Vec<(T, usize)> {
        let mut found = Vec::new();
        let mut expected =
            self.lines.iter().enumerate().filter(|(index, line)| *index == 0 || !line.is_empty()).peekable();
        for (place, line) in lines {
            let Some(&(index, typed)) = expected.peek() else { break };
            let shown = squeeze(line);
            let is_echo = match first {
                _ if typed.is_empty() => shown.is_empty(),
                FirstEcho::Alone if found.is_empty() => shown == *typed,
                FirstEcho::BetweenPrompts if found.is_empty() => shown.contains(typed),
                FirstEcho::AfterPrompt if found.is_empty() => {
                    shown.strip_suffix(typed).is_some_and(|before| self.is_prompt(before))
                }
                _ => shown.ends_with(typed),
            };
            // Past its place, the same words are the program's own.
            let is_past = match first {
                FirstEcho::Alone => !shown.is_empty(),
                FirstEcho::AfterPrompt => false,
                FirstEcho::BetweenPrompts => true,
            };
            if is_echo {
                found.push((place, index));
                expected.next();
            } else if typed.is_empty() || (found.is_empty() && is_past) {
                break;
            }
        }
        found
    }

    fn is_prompt(&self, text: &str) -> bool {
        // A prompt that wrapped is known by its last row.
        self.prompt
            .as_ref()
            .is_none_or(|prompt| text == prompt || (!prompt.is_empty() && text.ends_with(prompt)))
    }

    /// The echoed lines that can be left out of the output from `start`. An unfinished line is the
    /// answer so far, and a line whose start is unread must stay a line.
    pub fn whole_lines(&self, transcript: &mut Transcript, start: u64) -> Vec<Range<u64>> {
        let mut lines = self.find(transcript);
        let mut follows_newline = |offset: u64| transcript.text_in(offset - 1..offset) == "\n";
        lines
            .retain(|line| follows_newline(line.end) && (line.start <= start || follows_newline(line.start)));
        lines
    }
}

fn squeeze(line: &str) -> String {
    line.split_whitespace().collect()
}

#[cfg(test)]
mod tests {
    use super::super::transcript::tests::transcript_of;
    use super::*;

    fn after(prompt: &str, typed: &str, printed: &str) -> String {
        let mut transcript = transcript_of(prompt.as_bytes());
        let echo = Echo::new(transcript.position(), typed).after(prompt);
        transcript.feed(printed.as_bytes());
        let (start, holes) = (transcript.resume(echo.from), echo.find(&mut transcript));
        transcript.text_of(&super::super::without(start..u64::MAX, &holes))
    }

    #[test]
    fn drops_the_echo_and_nothing_else() {
        assert_eq!(after("Name? ", "Bo\r", "Bo\r\nHello Bo\r\n"), "Hello Bo\n");
        assert_eq!(after("", "a\r", "a\r\na\r\n"), "a\n");
        assert_eq!(after("> ", "1\r", "\r\x1b[K> 1\r\n1\r\n> "), "1\n> ");
        assert_eq!(after(">>> ", "x=1\rx\r", "x=1\r\n>>> x\r\n1\r\n>>> "), "1\n>>> ");
        assert_eq!(after("Key? ", "y\r", "you said y\r\n"), "you said y\n");
        assert_eq!(after("? Name ", "Bo\r", "\r\x1b[K✔ Name Bo\r\n"), "✔ Name Bo\n");
    }
}
