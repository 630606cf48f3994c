//! Which password prompt is waiting, and whether anything has been typed at it.

use std::time::Instant;

use super::SessionState;
use crate::prompt::{PromptKind, prompt_kind};
use crate::protocol::{Prompt, Status, is_about_a_secret};

/// After more output than this between two looks, a prompt counts as a new one.
const MAX_INTERRUPTION_BYTES: u64 = 64 << 10;

#[derive(Default)]
pub struct PasswordLine {
    asked: Option<Asked>,
    /// How many characters of a line are unsent, and how many commands had ended when they were typed.
    typed: (usize, u64),
}

struct Asked {
    prompt: Prompt,
    /// The last input, the count of ended commands, and the program in front.
    asker: (Instant, u64, Option<String>),
    /// The revision and the end of the output when it was last seen waiting.
    revision: u64,
    offset: u64,
}

impl SessionState {
    /// The prompt of a `status` that needs a password. It stays the same through text that asks nothing,
    /// such as a background job prints.
    pub(crate) fn password_prompt(&mut self, status: &Status) -> Prompt {
        let asker = (self.clock.last_input, self.log.ends(), status.foreground.clone());
        let (line, offset) = (self.screen.cursor_line(), self.log.transcript.end());
        let same = self.password.asked.take().filter(|known| {
            let added = line.strip_prefix(&known.prompt.line).unwrap_or(&line);
            known.asker == asker
                && (known.revision == self.revision || self.asked_nothing_since(known.offset, added))
        });
        let prompt = same.map_or(Prompt { id: self.revision, line, is_password: true }, |it| it.prompt);
        self.password.asked = Some(Asked { prompt: prompt.clone(), asker, revision: self.revision, offset });
        prompt
    }

    /// `added` is what the cursor's line has beyond the prompt.
    fn asked_nothing_since(&mut self, offset: u64, added: &str) -> bool {
        let end = self.log.transcript.end();
        let asks = |line: &str| {
            is_about_a_secret(line) || matches!(prompt_kind(line), PromptKind::Question | PromptKind::Label)
        };
        // A line that is left open may be a prompt of any shape, unless it reads as a sentence or as progress.
        let is_remark =
            !asks(added) && (prompt_kind(added) == PromptKind::Text || added.ends_with(['%', '.']));
        (if added.is_empty() { end > offset } else { is_remark })
            && end < offset + MAX_INTERRUPTION_BYTES
            && !self.is_full_screen()
            && !self.log.transcript.text_in(offset.min(end)..end).lines().any(asks)
    }

    /// Whether a password that was typed now would be joined to other text.
    pub(crate) fn has_unsent_text(&self) -> bool {
        self.password.typed.0 > 0 && self.password.typed.1 == self.log.ends()
    }

    /// `are_collected`: the keys wait for an Enter, in the kernel or at a password prompt.
    pub(super) fn count_unsent(&mut self, keys: &[u8], are_collected: bool) {
        let before = if self.has_unsent_text() { self.password.typed.0 } else { 0 };
        if are_collected || before > 0 {
            let count = keys.iter().fold(before, |count, key| match key {
                b'\r' | b'\n' | 0x03 | 0x04 | 0x15 => 0,
                0x08 | 0x7f => count.saturating_sub(1),
                _ => count + usize::from(key & 0xC0 != 0x80),
            });
            self.password.typed = (count, self.log.ends());
        }
    }
}
