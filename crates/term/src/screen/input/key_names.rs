//! Reading key names, in the many ways that people and models spell them.

use super::key::{ALT, Base, CTRL, Key, SHIFT};
use crate::error::{Error, Result};

/// How much of a wrong name its error repeats.
const MAX_QUOTED_CHARS: usize = 40;

/// The numbers that F5 to F12 send.
const FUNCTION_NUMBERS: [u8; 8] = [15, 17, 18, 19, 20, 21, 23, 24];

const VALID: &str = "Keys are Enter, Tab, Escape, Backspace, Delete, Insert, Space, ArrowUp, ArrowDown, \
    ArrowLeft, ArrowRight, Home, End, PageUp, PageDown, F1 to F12 and any single character, each with \
    Ctrl+, Alt+ or Shift+. Separate several with spaces.";

impl Key {
    /// One key, or several separated by spaces.
    pub fn parse_all(names: &str) -> Result<Vec<Self>> {
        // A space, tab or line end on its own is that key rather than a separator.
        if let Some(key) = parse(names)
            && names.chars().count() == 1
        {
            return Ok(vec![key]);
        }
        if names.trim_ascii().is_empty() {
            return Err(Error::invalid(format!("No key was given. {VALID}")));
        }
        let unknown = |name: &str| {
            let name: String = name.chars().take(MAX_QUOTED_CHARS).collect();
            Error::invalid(format!("Unknown key {name:?}. {VALID} For text, use type."))
        };
        names.split_ascii_whitespace().map(|name| parse(name).ok_or_else(|| unknown(name))).collect()
    }
}

fn parse(name: &str) -> Option<Key> {
    // vim's notation: <C-w>, <Esc>.
    let bracketed = name.strip_prefix('<').and_then(|name| name.strip_suffix('>'));
    let mut rest = bracketed.unwrap_or(name);
    let mut modifiers = 0;
    while let Some((modifier, after)) = split_modifier(rest) {
        modifiers |= modifier;
        rest = after;
    }
    let mut chars = rest.chars();
    let base = match (chars.next()?, chars.next()) {
        ('\n', None) => Base::Char('\r'),
        // The capital in Alt+F, as in Ctrl+C, does not mean Shift.
        (c, None) if modifiers != 0 => Base::Char(c.to_ascii_lowercase()),
        (c, None) => Base::Char(c),
        _ => match rest.to_ascii_lowercase().replace(['_', '-'], "").as_str() {
            "backtab" | "btab" => return Some(Key { base: Base::Char('\t'), modifiers: modifiers | SHIFT }),
            name => named(name)?,
        },
    };
    Some(Key { base, modifiers })
}

fn split_modifier(name: &str) -> Option<(u8, &str)> {
    let (modifier, rest) =
        name.strip_prefix('^').map(|rest| ("ctrl", rest)).or(name.split_once(['+', '-', '_']))?;
    let modifier = match modifier.to_ascii_lowercase().as_str() {
        "ctrl" | "control" | "ctl" | "c" => CTRL,
        "alt" | "meta" | "option" | "opt" | "m" | "a" => ALT,
        "shift" | "s" => SHIFT,
        _ => return None,
    };
    (!rest.is_empty()).then_some((modifier, rest))
}

fn named(name: &str) -> Option<Base> {
    Some(match name {
        "enter" | "return" | "ret" | "cr" => Base::Char('\r'),
        "tab" => Base::Char('\t'),
        "escape" | "esc" => Base::Char('\x1b'),
        "backspace" | "bspace" | "bs" => Base::Char('\x7f'),
        "space" | "spacebar" | "spc" => Base::Char(' '),
        "arrowup" | "uparrow" | "up" => Base::Cursor('A'),
        "arrowdown" | "downarrow" | "down" => Base::Cursor('B'),
        "arrowright" | "rightarrow" | "right" => Base::Cursor('C'),
        "arrowleft" | "leftarrow" | "left" => Base::Cursor('D'),
        "home" => Base::Cursor('H'),
        "end" => Base::Cursor('F'),
        "insert" | "ins" | "ic" => Base::Numbered(2),
        "delete" | "del" | "dc" => Base::Numbered(3),
        "pageup" | "pgup" | "ppage" => Base::Numbered(5),
        "pagedown" | "pgdown" | "pgdn" | "npage" => Base::Numbered(6),
        _ => match name.strip_prefix('f')?.parse::<u8>().ok()? {
            number @ 1..=4 => Base::Function(char::from(b'O' + number)),
            number @ 5..=12 => Base::Numbered(FUNCTION_NUMBERS[usize::from(number - 5)]),
            _ => return None,
        },
    })
}
