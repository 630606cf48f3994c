//! A stream without its line breaks, colours and cursor moves, any of which may fall inside a secret.
//!
//! The text of a title or a link stays, since a secret may be there too.

use term::escape::ESC;

/// Where the stream is: in text, or in an escape sequence.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct State(u64);

// A state is its own offset in a row of the table, so that a step is one shift and no branch.
const TEXT: u64 = 0;
/// As `TEXT`, after a byte that was left out.
const SKIPPED: u64 = 6;
const ESCAPE: u64 = 12;
const CSI: u64 = 18;
const INTERMEDIATE: u64 = 24;
const STATE_MASK: u64 = 63;

static TABLE: [u64; 256] = {
    let mut table = [0; 256];
    let mut index = 0;
    while index < 256 {
        let mut state = TEXT;
        while state <= INTERMEDIATE {
            let next = match (state, index as u8) {
                (_, ESC) => ESCAPE,
                (_, b'\r' | b'\n') => SKIPPED,
                (ESCAPE, b'[') => CSI,
                (ESCAPE | INTERMEDIATE, b' '..=b'/') => INTERMEDIATE,
                (CSI, b' '..=b'?') => CSI,
                (ESCAPE | CSI | INTERMEDIATE, b'0'..=b'~') => SKIPPED,
                _ => TEXT,
            };
            table[index] |= next << state;
            state += 6;
        }
        index += 1;
    }
    table
};

impl State {
    /// Returns true if `byte` is visible.
    #[inline(always)]
    fn step(&mut self, byte: u8) -> bool {
        self.0 = TABLE[usize::from(byte)].wrapping_shr(self.0 as u32);
        self.0 & STATE_MASK == TEXT
    }

    /// Appends the visible bytes of `raw` to `out`.
    pub fn strip(&mut self, raw: &[u8], out: &mut Vec<u8>) {
        let mut state = *self;
        let mut length = out.len();
        out.resize(length + raw.len(), 0);
        let buffer = &mut out[..];
        let mut rest = raw;
        loop {
            let padding = next_padding(rest);
            for &byte in &rest[..padding.unwrap_or(rest.len())] {
                buffer[length] = byte;
                length += usize::from(state.step(byte));
            }
            let Some(padding) = padding else { break };
            rest = &rest[padding + 1..];
        }
        out.truncate(length);
        *self = state;
    }

    /// The offset in `raw` of each of its visible bytes.
    pub fn offsets(mut self, raw: &[u8]) -> Vec<usize> {
        (0..raw.len()).filter(|&at| !is_padding(&raw[at..]) && self.step(raw[at])).collect()
    }
}

pub fn of(raw: &[u8]) -> Vec<u8> {
    let mut visible = Vec::new();
    State::default().strip(raw, &mut visible);
    visible
}

/// A line editor makes the cursor wrap by printing a space, and then returns to overwrite that.
fn is_padding(bytes: &[u8]) -> bool {
    matches!(bytes, [b' ', b'\r', next, ..] if *next != b'\n')
}

fn next_padding(bytes: &[u8]) -> Option<usize> {
    memchr::memmem::find_iter(bytes, b" \r").find(|&at| is_padding(&bytes[at..]))
}
