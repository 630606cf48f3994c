//! The modes that a program sets on its terminal. A fresh terminal has them all off.

use std::fmt::Write;

/// Which mouse events the program wants. The values are the private modes that ask for them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum MouseTracking {
    #[default]
    Off = 0,
    Presses = 9,
    Clicks = 1000,
    Drags = 1002,
    Motion = 1003,
}

/// How mouse events are written. The values are the private modes that ask for them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum MouseEncoding {
    #[default]
    Bytes = 0,
    Utf8 = 1005,
    Sgr = 1006,
    Urxvt = 1015,
    SgrPixels = 1016,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Modes {
    pub alternate_screen: bool,
    pub bracketed_paste: bool,
    pub cursor_hidden: bool,
    pub application_cursor: bool,
    pub application_keypad: bool,
    pub focus_events: bool,
    pub mouse_tracking: MouseTracking,
    pub mouse_encoding: MouseEncoding,
    /// The level of xterm's `modifyOtherKeys`.
    pub modify_other_keys: u8,
    /// The flags of kitty's keyboard protocol.
    pub key_flags: u8,
    /// The DECSCUSR number.
    pub cursor_shape: u8,
    /// A line feed also returns the carriage, and Enter sends both.
    pub newline: bool,
    pub insert: bool,
    pub origin: bool,
    pub wrap_off: bool,
}

impl Modes {
    /// The bytes that take a real terminal out of these modes, and undo the pen, character set and
    /// scroll region that a program may have left. The cursor stays where it is.
    pub fn reset_sequence(&self) -> Vec<u8> {
        let screen = if self.alternate_screen { "\x1b[?1049l" } else { "" };
        // Resetting the region or origin mode sends the cursor home. Restoring it may bring back
        // other modes, so those come after.
        let origin = if self.origin { "\x1b[?6l" } else { "" };
        let others = Self::default().sequence_from(&Self { origin: false, ..*self });
        let out = format!("\x1b[?2026l{screen}\x1b7\x1b[r{origin}\x1b8{others}\x1b[0m\x1b(B\x0f");
        out.into_bytes()
    }

    /// The bytes that take a terminal from `before` to these modes, except for the alternate screen.
    pub fn sequence_from(&self, before: &Self) -> String {
        let mut out = String::new();
        let mouse = [before, self].map(|modes| [modes.mouse_tracking as u16, modes.mouse_encoding as u16]);
        for number in [1, 6, 7, 25, 1004, 2004].into_iter().chain(mouse.into_iter().flatten()) {
            if let Some(on) = self.private(number).filter(|&on| Some(on) != before.private(number)) {
                let _ = write!(out, "\x1b[?{number}{}", if on { 'h' } else { 'l' });
            }
        }
        for (on, was_on, set, reset) in [
            (self.application_keypad, before.application_keypad, "\x1b=", "\x1b>"),
            (self.insert, before.insert, "\x1b[4h", "\x1b[4l"),
            (self.newline, before.newline, "\x1b[20h", "\x1b[20l"),
        ] {
            if on != was_on {
                out.push_str(if on { set } else { reset });
            }
        }
        if self.modify_other_keys != before.modify_other_keys {
            let _ = write!(out, "\x1b[>4;{}m", self.modify_other_keys);
        }
        if self.key_flags != before.key_flags {
            let _ = write!(out, "\x1b[={}u", self.key_flags);
        }
        if self.cursor_shape != before.cursor_shape {
            let _ = write!(out, "\x1b[{} q", self.cursor_shape);
        }
        out
    }

    /// Whether a private mode is set, if we know it.
    pub(super) fn private(&self, number: u16) -> Option<bool> {
        Some(match number {
            1 => self.application_cursor,
            6 => self.origin,
            7 => !self.wrap_off,
            25 => !self.cursor_hidden,
            66 => self.application_keypad,
            47 | 1047 | 1049 => self.alternate_screen,
            9 | 1000 | 1002 | 1003 => self.mouse_tracking as u16 == number,
            1004 => self.focus_events,
            1005 | 1006 | 1015 | 1016 => self.mouse_encoding as u16 == number,
            2004 => self.bracketed_paste,
            _ => return None,
        })
    }

    /// Sets a private mode that has no side effects.
    pub(super) fn set_private(&mut self, number: u16, on: bool) {
        match (number, on) {
            (1, _) => self.application_cursor = on,
            (7, _) => self.wrap_off = !on,
            (25, _) => self.cursor_hidden = !on,
            (66, _) => self.application_keypad = on,
            (1004, _) => self.focus_events = on,
            (2004, _) => self.bracketed_paste = on,
            (9, true) => self.mouse_tracking = MouseTracking::Presses,
            (1000, true) => self.mouse_tracking = MouseTracking::Clicks,
            (1002, true) => self.mouse_tracking = MouseTracking::Drags,
            (1003, true) => self.mouse_tracking = MouseTracking::Motion,
            (9 | 1000 | 1002 | 1003, false) => self.mouse_tracking = MouseTracking::Off,
            (1005, true) => self.mouse_encoding = MouseEncoding::Utf8,
            (1006, true) => self.mouse_encoding = MouseEncoding::Sgr,
            (1015, true) => self.mouse_encoding = MouseEncoding::Urxvt,
            (1016, true) => self.mouse_encoding = MouseEncoding::SgrPixels,
            _ if self.mouse_encoding as u16 == number => self.mouse_encoding = MouseEncoding::Bytes,
            _ => {}
        }
    }
}
