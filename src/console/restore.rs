//! Turns off the modes that programs left on in the person's terminal.

use term::escape::{Csi, ESC, Handler, Parser};
use term::screen::Modes;

/// Modes that our emulator does not track, and that make a terminal send what a shell would read as
/// keys: Windows' key events, and reports of the colour scheme and of the size.
const REPORTS_OFF: &[u8] = b"\x1b[?9001l\x1b[?2031l\x1b[?2048l";
/// A terminal without kitty's keyboard protocol may read these as "restore the cursor", so they are sent
/// only if a program turned the protocol on.
const KITTY_KEYS_OFF: &[u8] = b"\x1b[<99u\x1b[=0u";

#[derive(Default)]
pub struct ModeRestorer {
    parser: Parser,
    kitty_keys: KittyKeys,
}

#[derive(Default)]
struct KittyKeys {
    requested: bool,
}

impl Handler for KittyKeys {
    fn csi(&mut self, csi: &Csi) {
        self.requested |=
            matches!((csi.prefix, csi.param(0), csi.intermediate, csi.action), (b'>' | b'=', 1.., 0, b'u'));
    }
}

impl ModeRestorer {
    /// Scans bytes that are being written to the terminal.
    pub fn note(&mut self, mut bytes: &[u8]) {
        while !self.kitty_keys.requested {
            bytes = &bytes[self.parser.advance_sequence(&mut self.kitty_keys, bytes)..];
            let Some(next) = memchr::memchr(ESC, bytes) else { return };
            bytes = &bytes[next..];
        }
    }

    /// The bytes that turn everything off. `modes` are those that the emulator tracks.
    pub fn undo(&self, modes: Modes) -> Vec<u8> {
        // The main and the alternate screen each have their own keyboard flags.
        let kitty = if self.kitty_keys.requested { KITTY_KEYS_OFF } else { b"" };
        [kitty, &modes.reset_sequence(), kitty, REPORTS_OFF].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kitty_keys_are_undone_only_if_asked_for_however_the_request_is_cut() {
        for (request, asked) in [("\x1b[>31u", true), ("\x1b[?u", false)] {
            let output = format!("{0}{request}{0}", "x".repeat(40));
            for size in 1..output.len() {
                let mut restorer = ModeRestorer::default();
                output.as_bytes().chunks(size).for_each(|part| restorer.note(part));
                assert_eq!(restorer.undo(Modes::default()).starts_with(KITTY_KEYS_OFF), asked, "{size}");
            }
        }
    }
}
