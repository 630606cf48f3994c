//! Finding the complete sequences in a buffer.

use std::ops::Range;

use super::{BEL, Csi, ESC};

pub struct Sequence<'a> {
    /// All of it, from the ESC to the terminator.
    pub bytes: &'a [u8],
    pub kind: Kind<'a>,
}

pub enum Kind<'a> {
    /// ESC, any intermediates and a final byte.
    Escape,
    Csi(Csi),
    /// An OSC (`]`), DCS (`P`), SOS (`X`), PM (`^`) or APC (`_`): that byte, and the body.
    String(u8, &'a [u8]),
}

impl<'a> Sequence<'a> {
    /// The sequence that `bytes` starts with, if it is complete and well formed.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (kind, len) = match bytes {
            [ESC, b'[', rest @ ..] => {
                let mut csi = Csi::default();
                let len = csi.read(rest)?;
                (Kind::Csi(csi), 2 + len)
            }
            [ESC, introducer @ (b']' | b'P' | b'X' | b'^' | b'_'), rest @ ..] => {
                let (body, end) = rest.split_at(memchr::memchr2(BEL, ESC, rest)?);
                let terminator_len = match end {
                    [BEL, ..] => 1,
                    [ESC, b'\\', ..] => 2,
                    _ => return None,
                };
                (Kind::String(*introducer, body), 2 + body.len() + terminator_len)
            }
            [ESC, rest @ ..] => {
                let at = rest.iter().position(|byte| !(b' '..=b'/').contains(byte))?;
                (b'0'..=b'~').contains(&rest[at]).then_some((Kind::Escape, 2 + at))?
            }
            _ => return None,
        };
        Some(Self { bytes: &bytes[..len], kind })
    }
}

/// Where the sequences that match `filter` are in `bytes`, in order.
pub fn sequences(bytes: &[u8], filter: impl Fn(&Sequence) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    memchr::memchr_iter(ESC, bytes).filter_map(move |start| {
        // The ESC of a string's terminator does not start another sequence.
        if start < end {
            return None;
        }
        let sequence = Sequence::parse(&bytes[start..])?;
        end = start + sequence.bytes.len();
        filter(&sequence).then_some(start..end)
    })
}

/// `bytes` without the sequences that match `filter`.
pub fn strip(bytes: &[u8], filter: impl Fn(&Sequence) -> bool) -> Vec<u8> {
    let mut kept = Vec::new();
    let mut rest = 0;
    for found in sequences(bytes, filter) {
        kept.extend_from_slice(&bytes[rest..found.start]);
        rest = found.end;
    }
    kept.extend_from_slice(&bytes[rest..]);
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_complete_sequences_are_found() {
        assert_eq!(strip(b"a\x1b[1;2mb\x1b(Bc\x1b]0;x\x07d\x1bPq\x1b\\e", |_| true), b"abcde");
        for incomplete in ["\x1b", "\x1b(", "\x1b[1;", "\x1b[1\n", "\x1b]0;x", "\x1bPq\x1b"] {
            assert_eq!(strip(incomplete.as_bytes(), |_| true), incomplete.as_bytes());
        }
    }
}
