//! Keys, and the bytes that xterm sends for them.

use crate::screen::modes::Modes;

// The bits of xterm's modifier parameter, which is their sum plus one.
pub const SHIFT: u8 = 1;
pub const ALT: u8 = 2;
pub const CTRL: u8 = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Base {
    /// Enter, Tab, Escape and Backspace are their ASCII controls.
    Char(char),
    /// An arrow, Home or End: `CSI letter`, or `SS3 letter` in application mode.
    Cursor(char),
    /// F1 to F4: `SS3 letter`.
    Function(char),
    /// `CSI number ~`.
    Numbered(u8),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Key {
    pub(super) base: Base,
    pub(super) modifiers: u8,
}

impl Key {
    pub fn encode(&self, modes: &Modes) -> Vec<u8> {
        let parameter = self.modifiers + 1;
        match (self.base, self.modifiers) {
            (Base::Char(c), _) => self.encode_char(c, modes),
            (Base::Cursor(letter), 0) if !modes.application_cursor => format!("\x1b[{letter}"),
            (Base::Cursor(letter) | Base::Function(letter), 0) => format!("\x1bO{letter}"),
            (Base::Cursor(letter) | Base::Function(letter), _) => format!("\x1b[1;{parameter}{letter}"),
            (Base::Numbered(number), 0) => format!("\x1b[{number}~"),
            (Base::Numbered(number), _) => format!("\x1b[{number};{parameter}~"),
        }
        .into_bytes()
    }

    fn encode_char(self, c: char, modes: &Modes) -> String {
        let [shift, alt, ctrl] = [SHIFT, ALT, CTRL].map(|modifier| self.modifiers & modifier != 0);
        let c = if shift { shifted(c) } else { c };
        let control = if ctrl { control(c) } else { None };
        // `modifyOtherKeys` is used only for keys that ASCII cannot encode. Ctrl+C must still interrupt
        // when a program has set that mode and then hangs or dies.
        let loses_ctrl = ctrl && (control.is_none() || (shift && c.is_ascii_alphabetic()));
        let loses_shift = shift && matches!(c, '\r' | '\x1b' | '\x7f' | ' ');
        if modes.modify_other_keys > 0 && (loses_ctrl || loses_shift) {
            return format!("\x1b[27;{};{}~", self.modifiers + 1, u32::from(c));
        }
        let prefix = if alt { "\x1b" } else { "" };
        match c {
            '\t' if shift => format!("{prefix}\x1b[Z"),
            '\r' if modes.newline => format!("{prefix}\r\n"),
            _ => format!("{prefix}{}", control.unwrap_or(c)),
        }
    }
}

/// What Shift makes of a key on a US keyboard.
fn shifted(c: char) -> char {
    let symbol = "`1234567890-=[]\\;',./".find(c).and_then(|at| "~!@#$%^&*()_+{}|:\"<>?".chars().nth(at));
    let mut upper = c.to_uppercase();
    symbol.or(if upper.len() == 1 { upper.next() } else { None }).unwrap_or(c)
}

/// What Ctrl makes of a key, if anything.
fn control(c: char) -> Option<char> {
    Some(match c {
        '@'..='~' => char::from(c as u8 & 0x1f),
        ' ' | '2' => '\0',
        '3'..='7' => char::from(c as u8 - b'3' + 0x1b),
        '/' | '-' => '\x1f',
        '8' | '?' => '\x7f',
        '\x7f' => '\x08',
        _ => return None,
    })
}
