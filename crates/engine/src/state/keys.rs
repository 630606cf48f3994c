//! Writing to the terminal.

use term::screen::Key;

use super::{Effect, SessionState};
use crate::driver::{Author, ShellDriver};
use crate::input::{END_OF_INPUT, INTERRUPT_KEYS};
use crate::kernel::{LINE_LIMIT, LineMode};
use crate::protocol::{State, hides_input};

impl SessionState {
    /// Writes keystrokes, and learns a password from them. Lines that are held would come out of order, and go.
    pub(crate) fn press(&mut self, keys: &[u8], author: Author, mode: LineMode) {
        self.drop_held();
        let (latest, revision) = &self.observation;
        let is_asked = latest.status.state == State::NeedsPassword && *revision == self.revision;
        let is_hidden =
            (is_asked || hides_input(mode, &self.screen.cursor_line())) && !self.driver.is_at_prompt();
        self.count_unsent(keys, is_hidden || mode.canonical);
        if let Some(masking) = &mut self.masking {
            masking.typed(keys, is_hidden);
        }
        let keys = match author {
            Author::Client(_) if mode.canonical => &push_long_lines(keys, &mut self.open_line, LINE_LIMIT),
            _ => {
                self.open_line = 0;
                keys
            }
        };
        self.screen.announced_mut().note_input();
        self.drive(|driver| driver.keys(keys, author, mode.canonical));
    }

    /// The page and `attach` send plain keys, whatever protocol the program has asked for.
    pub(super) fn press_for_person(&mut self, keys: &[u8], mode: LineMode) {
        let modes = self.screen.modes();
        let is_signal = mode.signals && keys.iter().any(|key| INTERRUPT_KEYS.contains(key));
        let key = Key::from_plain(keys);
        match key
            .filter(|_| modes.key_flags != 0 && !mode.canonical && !is_signal && !self.driver.is_at_prompt())
        {
            Some(key) => self.press(&key.encode(&modes), Author::Person, mode),
            None => self.press(keys, Author::Person, mode),
        }
    }

    /// A signal is input too: the program's reaction is still to come.
    pub(super) fn signalled(&mut self) {
        self.write(Effect::Write(Vec::new()));
        self.drive(ShellDriver::signalled);
    }

    /// For input that is not a keystroke. Keystrokes go through the driver.
    pub(super) fn write(&mut self, effect: Effect) {
        self.revision += 1;
        self.clock.last_input = self.clock.now;
        self.effects.push(effect);
    }
}

/// In line mode the kernel silently drops the end of a long line, so it is handed over in parts.
/// `open` is the length of the line so far.
fn push_long_lines(bytes: &[u8], open: &mut usize, limit: usize) -> Vec<u8> {
    let mut pushed = Vec::with_capacity(bytes.len());
    for &byte in bytes {
        if b"\r\n\x15".contains(&byte) || byte == END_OF_INPUT || INTERRUPT_KEYS.contains(&byte) {
            *open = 0;
        } else if *open >= limit && byte & 0xC0 != 0x80 {
            pushed.push(END_OF_INPUT);
            *open = 1;
        } else {
            *open += 1;
        }
        pushed.push(byte);
    }
    pushed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_push_never_stands_alone_which_would_be_end_of_file() {
        let mut open = 0;
        assert_eq!(push_long_lines(b"abc\rabcd", &mut open, 3), b"abc\rabc\x04d");
        assert_eq!(push_long_lines("e日f\r".as_bytes(), &mut open, 3), "e日\x04f\r".as_bytes());
    }
}
