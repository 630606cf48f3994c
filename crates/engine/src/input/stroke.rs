//! What is written to a terminal in one piece.

use std::borrow::Cow;

use regex::{Captures, regex};
use term::error::{Code, Error, Result};
use term::screen::{self, Key, Modes};

use crate::protocol::Action;

/// Ctrl+C, Ctrl+Z and Ctrl+\.
pub const INTERRUPT_KEYS: &[u8] = b"\x03\x1a\x1c";
/// Ctrl+D. In line mode it hands the program the line so far, and on an empty line it ends the input.
pub const END_OF_INPUT: u8 = 0x04;
/// Each key is a write of its own, so the keys of one call, times their repeats, are limited.
const MAX_KEYS: usize = 20_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stroke {
    /// Exactly these characters.
    Text(String),
    /// Text that a program is to take whole, if it has asked for bracketed paste.
    Paste(String),
    Key(Key),
    Mouse(Vec<u8>),
}

impl Stroke {
    pub fn encode(&self, modes: &Modes) -> Vec<u8> {
        match self {
            Self::Text(text) => text.clone().into_bytes(),
            Self::Paste(text) => screen::paste(text, modes),
            Self::Key(key) => key.encode(modes),
            Self::Mouse(report) => report.clone(),
        }
    }

    /// Refuses a key that `modes` have no way to send.
    pub fn check(&self, modes: &Modes) -> Result<()> {
        if let Self::Key(key) = self { key.check(modes) } else { Ok(()) }
    }

    /// One stroke that does what all of `strokes` do.
    pub fn join(strokes: &[Self], modes: &Modes) -> Self {
        let bytes = Vec::from_iter(strokes.iter().flat_map(|it| it.encode(modes)));
        Self::Text(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The control character that it stands for, however the program has asked for keys to be sent.
    pub fn control(&self) -> Option<u8> {
        if let [byte] = self.typed()[..] { byte.is_ascii_control().then_some(byte) } else { None }
    }

    pub fn is_ctrl_c(&self) -> bool {
        self.control() == Some(0x03)
    }

    /// Whether it ends in a key that ends or suspends a program, or ends its input.
    pub fn may_end_program(&self) -> bool {
        self.typed().last().is_some_and(|&key| key == END_OF_INPUT || INTERRUPT_KEYS.contains(&key))
    }

    pub fn ends_in_escape(&self) -> bool {
        self.typed().ends_with(b"\x1b")
    }

    /// What a keyboard with no modes sends for it.
    fn typed(&self) -> Cow<'_, [u8]> {
        match self {
            Self::Text(text) => text.as_bytes().into(),
            Self::Key(key) => key.encode(&Modes::default()).into(),
            Self::Paste(_) | Self::Mouse(_) => Cow::default(),
        }
    }
}

/// `keys` with each Ctrl and letter of kitty's protocol as its control character, whichever locks are on.
pub fn plain_controls(keys: &str) -> String {
    // Most typing has no escape, and need not wait for the pattern to compile.
    if !keys.contains('\x1b') {
        return keys.into();
    }
    let plain = |found: &Captures| char::from(found[1].parse().unwrap_or(0u8) & 0x1f).to_string();
    let control = regex!(r"\x1b\[(9[7-9]|1[01][0-9]|12[0-2])(:[0-9:]*)?;(5|69|133|197)(:[12])?u");
    control.replace_all(keys, plain).into()
}

pub fn check_key_count(names: &str, repeat: u32) -> Result<()> {
    if names.split_ascii_whitespace().nth(MAX_KEYS / (repeat as usize).max(1)).is_some() {
        let message = format!("That is over {MAX_KEYS} keys with its repeats. Send fewer, or type text.");
        return Err(Error::new(Code::Limit, message));
    }
    Ok(())
}

/// What text or keys come to. Other actions have no strokes.
pub fn strokes(action: &Action) -> Result<Vec<Stroke>> {
    Ok(match action {
        Action::Type(text) => Vec::from_iter((!text.is_empty()).then(|| Stroke::Text(text.clone()))),
        Action::Send { text, enter } => {
            let kind = if text.contains(['\r', '\n']) { Stroke::Paste } else { Stroke::Text };
            let text = (!text.is_empty()).then(|| kind(text.clone()));
            text.into_iter().chain(enter.then(|| Stroke::Text("\r".into()))).collect()
        }
        Action::Keys { names, repeat } => {
            check_key_count(names, *repeat)?;
            std::iter::repeat_n(Key::parse_all(names)?, *repeat as usize).flatten().map(Stroke::Key).collect()
        }
        Action::Mouse { .. } | Action::Signal(_) | Action::Resize { .. } => Vec::new(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kittys_control_keys_become_plain() {
        assert_eq!(plain_controls("a\x1b[99;5ub\x1b[117;133:1u"), "a\x03b\x15");
        for other in ["\x1b[99;5:3u", "\x1b[99;3u", "\x1b[27u", "\x1b[1089;5u"] {
            assert_eq!(plain_controls(other), other);
        }
    }
}
