//! The VT100's character sets, with which curses programs draw lines outside UTF-8 locales.

/// DEC Special Graphics, for `` ` `` to `~`.
const LINE_DRAWING: [char; 31] = [
    '◆', '▒', '␉', '␌', '␍', '␊', '°', '±', '␤', '␋', '┘', '┐', '┌', '└', '┼', '⎺', '⎻', '─', '⎼', '⎽', '├',
    '┤', '┴', '┬', '│', '≤', '≥', 'π', '≠', '£', '·',
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Charsets {
    /// The name of the set in each of G0 to G3.
    slots: [u8; 4],
    active: u8,
}

impl Default for Charsets {
    fn default() -> Self {
        Self { slots: [b'B'; 4], active: 0 }
    }
}

impl Charsets {
    /// `slot` is one of `(`, `)`, `*` and `+`.
    pub fn designate(&mut self, slot: u8, name: u8) {
        self.slots[usize::from(slot - b'(')] = if matches!(name, b'0' | b'A') { name } else { b'B' };
    }

    pub fn shift(&mut self, slot: u8) {
        self.active = slot;
    }

    pub fn is_ascii(self) -> bool {
        self.slots[usize::from(self.active)] == b'B'
    }

    pub fn translate(self, c: char) -> char {
        match (self.slots[usize::from(self.active)], c) {
            (b'0', '`'..='~') => LINE_DRAWING[c as usize - '`' as usize],
            (b'A', '#') => '£',
            _ => c,
        }
    }

    /// The bytes that take a terminal from `before` to these sets.
    pub fn sequence_from(self, before: Self) -> String {
        let mut out = String::new();
        for ((slot, name), old) in ('('..='+').zip(self.slots).zip(before.slots) {
            if name != old {
                out.extend(['\x1b', slot, name.into()]);
            }
        }
        if self.active != before.active {
            out.push_str(["\x0f", "\x0e", "\x1bn", "\x1bo"][usize::from(self.active)]);
        }
        out
    }
}
