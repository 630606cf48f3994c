//! A stream without its line breaks, colours and cursor moves, any of which may fall inside a secret.
//!
//! The text of a title or a link stays, since a secret may be there too.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::{Deref, Range};

use term::escape::ESC;

// Where the stream is. A state is its own offset in a row of the table, so that a step is one shift and
// no branch.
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

/// `keep` of the offset and value of each visible byte.
#[inline(always)]
fn each_visible<T: Copy + Default>(raw: &[u8], keep: impl Fn(usize, u8) -> T) -> Vec<T> {
    let mut out = vec![T::default(); raw.len()];
    let (buffer, mut state, mut length, mut at) = (&mut out[..], TEXT, 0, 0);
    while at < raw.len() {
        let end = next_padding(&raw[at..]).map_or(raw.len(), |padding| at + padding);
        for &byte in &raw[at..end] {
            buffer[length] = keep(at, byte);
            state = TABLE[byte as usize].wrapping_shr(state as u32);
            length += (state & STATE_MASK == TEXT) as usize;
            at += 1;
        }
        at += 1;
    }
    out.truncate(length);
    out
}

pub fn of(raw: &[u8]) -> Vec<u8> {
    each_visible(raw, |_, byte| byte)
}

/// The visible bytes of a piece of a stream, with the way back to where they lie in it.
pub struct Text<'a> {
    raw: &'a [u8],
    bytes: Vec<u8>,
    /// They are worked out only for a piece that needs them.
    offsets: OnceCell<Vec<u32>>,
    /// No more text will follow.
    pub is_last: bool,
}

impl Deref for Text<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl<'a> Text<'a> {
    pub fn new(raw: &'a [u8], is_last: bool) -> Self {
        Self { raw, bytes: of(raw), offsets: OnceCell::new(), is_last }
    }

    pub fn offset(&self, at: usize) -> usize {
        let offsets = self.offsets.get_or_init(|| each_visible(self.raw, |offset, _| offset as u32));
        offsets.get(at).map_or(self.raw.len(), |offset| *offset as usize)
    }

    /// Whether the byte at `at` begins a line, or was put in its place by a cursor move.
    pub fn breaks_before(&self, at: usize) -> bool {
        let start = at.checked_sub(1).map_or(0, |before| self.offset(before) + 1);
        self.raw[start..self.offset(at)].iter().any(|byte| b"\nABCGHdf".contains(byte))
    }

    /// Whether a word that ends at `end` may go on in the next piece.
    pub fn is_open(&self, end: usize) -> bool {
        !self.is_last && end == self.len() && !self.breaks_before(end)
    }

    /// The end of the bytes from `from` on that fit and continue its line, up to `most` of them.
    pub fn run(&self, from: usize, most: usize, fits: impl Fn(u8) -> bool) -> usize {
        from + (from..self.len())
            .take(most)
            .take_while(|&at| fits(self[at]) && !self.breaks_before(at))
            .count()
    }

    /// The start of such bytes before `to`.
    pub fn run_back(&self, to: usize, most: usize, fits: impl Fn(u8) -> bool) -> usize {
        to - (0..to).rev().take(most).take_while(|&at| fits(self[at]) && !self.breaks_before(at + 1)).count()
    }

    pub fn follows(&self, at: usize, bytes: &[u8]) -> bool {
        self.run_back(at, 1, |byte| bytes.contains(&byte)) < at
    }

    /// Whether `at` is in mid-word. An escape such as `\n` or `%3D` ends a word.
    pub fn follows_word(&self, at: usize) -> bool {
        !matches!(self[..at], [.., b'\\', b'n' | b't'] | [.., b'%', _, _])
            && self.run_back(at, 1, |byte| byte.is_ascii_alphanumeric()) < at
    }

    pub fn string(&self, range: Range<usize>) -> Cow<'_, str> {
        String::from_utf8_lossy(&self[range])
    }
}

/// A line editor makes the cursor wrap by printing a space, and then returns to overwrite that.
fn is_padding(bytes: &[u8]) -> bool {
    matches!(bytes, [b' ', b'\r', next, ..] if *next != b'\n')
}

fn next_padding(bytes: &[u8]) -> Option<usize> {
    memchr::memmem::find_iter(bytes, b" \r").find(|&at| is_padding(&bytes[at..]))
}
