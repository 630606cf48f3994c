//! Keys, and the bytes that xterm or kitty's keyboard protocol sends for them.

use crate::error::{Code, Error, Result};
use crate::screen::modes::Modes;

// The bits of xterm's modifier parameter, which is their sum plus one.
pub const SHIFT: u8 = 1;
pub const ALT: u8 = 2;
pub const CTRL: u8 = 4;

// The flags of kitty's protocol that change what a press sends.
const DISAMBIGUATE: u8 = 1;
const SHIFTED_KEYS: u8 = 4;
const ALL_KEYS: u8 = 8;
const WITH_TEXT: u8 = 16;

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
    /// The key that sends just these bytes in a terminal with no keyboard protocol, if it is ASCII.
    pub fn from_plain(bytes: &[u8]) -> Option<Self> {
        match *bytes {
            [byte @ (b'\t' | b'\r' | 0x1b | 0x20..=0x7f)] => {
                Some(Self { base: Base::Char(byte.into()), modifiers: 0 })
            }
            [byte @ 1..=26] => Some(Self { base: Base::Char((byte | 0x60).into()), modifiers: CTRL }),
            _ => None,
        }
    }

    pub fn encode(&self, modes: &Modes) -> Vec<u8> {
        let parameter = self.modifiers + 1;
        let is_kitty = is_kitty(modes);
        match (self.base, self.modifiers) {
            (Base::Char(c), _) if is_kitty => self.encode_for_kitty(c, modes),
            // `CSI R` is also a cursor's position.
            (Base::Function('R'), _) if is_kitty => {
                return Self { base: Base::Numbered(13), ..*self }.encode(modes);
            }
            (Base::Cursor(letter) | Base::Function(letter), 0) if is_kitty => format!("\x1b[{letter}"),
            (Base::Char(c), _) => self.encode_char(c, modes),
            (Base::Cursor(letter), 0) if !modes.application_cursor => format!("\x1b[{letter}"),
            (Base::Cursor(letter) | Base::Function(letter), 0) => format!("\x1bO{letter}"),
            (Base::Cursor(letter) | Base::Function(letter), _) => format!("\x1b[1;{parameter}{letter}"),
            (Base::Numbered(number), 0) => format!("\x1b[{number}~"),
            (Base::Numbered(number), _) => format!("\x1b[{number};{parameter}~"),
        }
        .into_bytes()
    }

    /// Refuses a key that would arrive without one of its modifiers.
    pub fn check(&self, modes: &Modes) -> Result<()> {
        match self.base {
            Base::Char(c)
                if self.has_no_ascii_form(c) && modes.modify_other_keys == 0 && !is_kitty(modes) =>
            {
                let message = "The program has turned on neither kitty's keyboard protocol nor modifyOtherKeys, \
                    so this key would arrive without its Shift or Ctrl. For a new line, try Alt+Enter or Ctrl+J.";
                Err(Error::new(Code::Unsupported, message))
            }
            _ => Ok(()),
        }
    }

    fn held(self) -> [bool; 3] {
        [SHIFT, ALT, CTRL].map(|modifier| self.modifiers & modifier != 0)
    }

    fn has_no_ascii_form(self, c: char) -> bool {
        let [shift, _, ctrl] = self.held();
        let c = if shift { shifted(c) } else { c };
        (ctrl && (control(c).is_none() || (shift && c.is_ascii_alphabetic())))
            || (shift && matches!(c, '\r' | '\x1b' | '\x7f' | ' '))
    }

    fn encode_for_kitty(self, c: char, modes: &Modes) -> String {
        let (has, [shift, alt, ctrl]) = (|flag| modes.key_flags & flag != 0, self.held());
        let typed = if shift { shifted(c) } else { c };
        let is_text = !(alt || ctrl || c.is_control());
        // Enter, Tab and Backspace stay as they were, so that `reset` can be typed after a crash.
        if !has(ALL_KEYS) && (is_text || (self.modifiers == 0 && c != '\x1b')) {
            return typed.into();
        }
        let modifiers = self.modifiers | if c.is_ascii_uppercase() { SHIFT } else { 0 };
        let (key, typed) = (u32::from(c.to_ascii_lowercase()), u32::from(typed));
        let other = if has(SHIFTED_KEYS) && typed != key { format!(":{typed}") } else { String::new() };
        match modifiers + 1 {
            parameter if is_text && has(WITH_TEXT) => format!("\x1b[{key}{other};{parameter};{typed}u"),
            1 => format!("\x1b[{key}u"),
            parameter => format!("\x1b[{key}{other};{parameter}u"),
        }
    }

    fn encode_char(self, key: char, modes: &Modes) -> String {
        let [shift, alt, ctrl] = self.held();
        let c = if shift { shifted(key) } else { key };
        let control = if ctrl { control(c) } else { None };
        // `modifyOtherKeys` is used only for keys that ASCII cannot encode. Ctrl+C must still interrupt
        // when a program has set that mode and then hangs or dies.
        if modes.modify_other_keys > 0 && self.has_no_ascii_form(key) {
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

fn is_kitty(modes: &Modes) -> bool {
    modes.key_flags & (DISAMBIGUATE | ALL_KEYS) != 0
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
