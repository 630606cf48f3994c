//! A stream without its line breaks, colours and cursor moves, any of which may fall inside a secret.
//!
//! The text of a title or a link stays, since a secret may be there too.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::{Deref, Range};

use term::escape::ESC;

/// Text is looked at this many bytes at a time.
const BLOCK: usize = 64;

/// Calls `each` with the runs of visible bytes, in order.
#[inline(always)]
fn each_run(raw: &[u8], mut each: impl FnMut(Range<usize>)) {
    let mut from = 0;
    for base in (0..raw.len()).step_by(BLOCK) {
        let mut breaks = breaks_in(&raw[base..]);
        while breaks != 0 {
            let at = base + breaks.trailing_zeros() as usize;
            breaks &= breaks - 1;
            if at < from {
                continue;
            }
            let (end, length) = match raw[at..] {
                [b'\r', b'\n', ..] => (at, 2),
                [ESC, ref rest @ ..] => (at, 1 + sequence_length(rest)),
                // A line editor makes the cursor wrap by printing a space, and then returns to overwrite that.
                [b'\r', _, ..] if at > from && raw[at - 1] == b' ' => (at - 1, 1),
                _ => (at, 1),
            };
            each(from..end);
            from = at + length;
        }
    }
    each(from..raw.len());
}

/// A bit for each return, newline and escape in the first block. Written so that it compiles to vector code.
#[inline(always)]
fn breaks_in(raw: &[u8]) -> u64 {
    let block = raw.first_chunk::<BLOCK>().copied().unwrap_or_else(|| {
        let mut padded = [0; BLOCK];
        padded[..raw.len()].copy_from_slice(raw);
        padded
    });
    let mut flags = [0; BLOCK];
    for (flag, byte) in flags.iter_mut().zip(block) {
        *flag = u8::from((byte == b'\r') | (byte == b'\n') | (byte == ESC));
    }
    // The product has the word's eight flags side by side in its top byte.
    let gather = |word: &[u8; 8]| u64::from_le_bytes(*word).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |bits, word| bits << 8 | gather(word))
}

/// How much of what follows an escape belongs to its sequence.
#[inline(always)]
fn sequence_length(rest: &[u8]) -> usize {
    let (start, inner) = if rest.first() == Some(&b'[') { (1, b' '..=b'?') } else { (0, b' '..=b'/') };
    let end = start + rest[start..].iter().take_while(|byte| inner.contains(byte)).count();
    end + usize::from(matches!(rest.get(end), Some(b'0'..=b'~')))
}

pub fn of(raw: &[u8]) -> Vec<u8> {
    let (mut out, mut length) = (vec![0; raw.len()], 0);
    each_run(raw, |run| {
        // Most runs are short, and a copy of a fixed size needs no call.
        match raw[run.start..].first_chunk::<32>() {
            Some(chunk) if run.len() <= 32 => out[length..length + 32].copy_from_slice(chunk),
            _ => out[length..length + run.len()].copy_from_slice(&raw[run.clone()]),
        }
        length += run.len();
    });
    out.truncate(length);
    out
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
        let offsets = self.offsets.get_or_init(|| {
            let mut offsets = Vec::with_capacity(self.len());
            each_run(self.raw, |run| offsets.extend(run.start as u32..run.end as u32));
            offsets
        });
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
