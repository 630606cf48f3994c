//! Which output goes to the screen, which to the transcript too, and which is our own typing's echo.

use super::{Effect, HookedShell, Phase, ShellDriver, echo};
use crate::shell::{Dialect, Mark};

const END_OF_ZSH_PADDING: &[u8] = b"\r \r";

impl ShellDriver {
    pub(super) fn text(&mut self, bytes: &[u8]) {
        // A kernel that had no room for the echo of the hooks prints the rest of it after they have answered.
        let has_new_hooks = |shell: &HookedShell| {
            shell.hooks.nested
                && shell.command_author.is_none()
                && shell.phase() == Phase::Prompt { drawn: false }
        };
        if self.is_transferring() {
            self.hold_text(bytes);
        } else if self.top().is_some_and(has_new_hooks) {
            self.pass_text(&echo::without_payload(bytes));
        } else {
            self.pass_text(bytes);
        }
    }

    pub(super) fn pass_text(&mut self, mut bytes: &[u8]) {
        self.echoed = self.echoed || bytes.contains(&b'\n');
        self.nesting.printed(bytes, self.shells.len());
        let is_in_sh = self.is_in_sh();
        if let Some(suppressor) = &mut self.suppressor {
            let kept = suppressor.filter(bytes, is_in_sh);
            return self.show(&kept);
        }
        // In a shell that does not announce typed commands, one begins after the echo of Enter.
        if self.top().is_some_and(|shell| shell.phase() == Phase::Entered && !shell.announces)
            && let Some(at) = memchr::memchr(b'\n', bytes)
        {
            self.show(&bytes[..=at]);
            bytes = &bytes[at + 1..];
            self.apply(Mark::Typed);
        }
        // zsh pads its sign for a missing newline, and then runs the prompt hooks, which print output.
        let is_before_prompt = |shell: &HookedShell| {
            shell.dialect == Some(Dialect::Zsh) && shell.phase() == Phase::Prompt { drawn: false }
        };
        if self.top().is_some_and(|shell| is_before_prompt(shell) && !shell.prints_output())
            && let Some(at) = memchr::memmem::find(bytes, END_OF_ZSH_PADDING)
        {
            let (padding, rest) = bytes.split_at(at + END_OF_ZSH_PADDING.len());
            self.show(padding);
            bytes = rest;
            self.shells.last_mut().into_iter().for_each(HookedShell::leave_prompt);
        }
        if self.phase() == Some(Phase::Entered) {
            self.message.hear(bytes);
        }
        let text = if self.after_prompt { echo::after_moves(bytes) } else { bytes };
        self.after_prompt &= text.is_empty();
        let transcript_from =
            self.top().is_none_or(HookedShell::prints_output).then_some(bytes.len() - text.len());
        self.effects.push(Effect::Show { bytes: bytes.to_vec(), transcript_from });
    }

    pub(super) fn show(&mut self, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.effects.push(Effect::Show { bytes: bytes.to_vec(), transcript_from: None });
        }
    }

    /// Types a line of our own, and hides its echo.
    pub(super) fn type_hidden(&mut self, line: String) {
        self.suppressor.get_or_insert_default();
        self.echoed = false;
        self.nesting.typed();
        self.effects.push(Effect::Write(line.into()));
    }

    /// Stops hiding output, and shows what was hidden, which is now the only clue to what happened.
    pub(super) fn reveal(&mut self) {
        let Some(mut suppressor) = self.suppressor.take() else { return };
        // The kernel echoes what a dying relay has left of a payload, around the relay's last words.
        let hidden = suppressor.take_hidden();
        let hidden = echo::without_payload(&hidden);
        let mut bytes = Vec::new();
        for line in hidden.split_inclusive(|&byte| byte == b'\n') {
            let is_ours = line.starts_with(b" :") || memchr::memmem::find(line, b"__tm").is_some();
            bytes.extend_from_slice(if is_ours { b"\r\n" } else { line });
        }
        let first_text = bytes.len() - bytes.trim_ascii_start().len();
        self.effects.push(Effect::Show { bytes, transcript_from: Some(first_text) });
    }

    /// The shell is about to draw its prompt again, over the one that we typed at.
    pub(super) fn erase_prompt(&mut self) {
        self.suppressor = None;
        self.show(b"\r\x1b[K");
        self.effects.push(Effect::DropLine);
    }
}
