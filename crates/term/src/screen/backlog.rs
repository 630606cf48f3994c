//! Buffers a flood's plain lines until the screen is read.
//!
//! Lines that scroll through the screen and out of history unseen need never be emulated. That is
//! safe only for text that changes nothing but the pen, so anything else flushes the buffer.

use memchr::{memchr, memchr_iter, memchr3_iter, memrchr, memrchr_iter};

use crate::escape::ESC;

const SHIFT_OUT: u8 = 0x0e;
const SHIFT_IN: u8 = 0x0f;
/// Past this, lines are too long or history too deep for buffering to help.
const MAX_BACKLOG_BYTES: usize = 4 << 20;
/// Longer than any colour sequence, and than the colours of any line since its last reset.
const MAX_SGR_BYTES: usize = 1024;

#[derive(Default)]
pub struct Backlog {
    /// It begins at the start of a line.
    bytes: Vec<u8>,
    /// How much of it is known to be plain.
    checked: usize,
    lines: usize,
}

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(self).bytes
    }

    /// Appends `bytes`. Only the last `keep` lines of the backlog can still become visible. Returns false
    /// if the backlog must now be emulated.
    pub fn hold(&mut self, bytes: &[u8], keep: usize) -> bool {
        self.bytes.extend_from_slice(bytes);
        self.lines += memchr_iter(b'\n', bytes).count();
        self.is_plain()
            && (self.lines < 2 * keep || self.trim_to(keep).is_some())
            && self.bytes.len() < MAX_BACKLOG_BYTES
    }

    fn is_plain(&mut self) -> bool {
        let unchecked = &self.bytes[self.checked..];
        for at in memchr3_iter(ESC, SHIFT_OUT, SHIFT_IN, unchecked) {
            match colour_length(&unchecked[at..]) {
                Some(0) => {
                    self.checked += at;
                    return true;
                }
                Some(_) => {}
                None => return false,
            }
        }
        self.checked = self.bytes.len();
        true
    }

    /// Drops all but the last `keep` lines, leaving the colours that the dropped ones set.
    fn trim_to(&mut self, keep: usize) -> Option<()> {
        let cut = memrchr_iter(b'\n', &self.bytes).nth(keep)? + 1;
        // After a bare line feed, the column depends on all that came before.
        self.bytes[..cut].ends_with(b"\r\n").then_some(())?;
        let mut pen = b"\r".to_vec();
        let mut end = cut;
        while let Some(at) = memrchr(ESC, &self.bytes[..end]) {
            let colour = &self.bytes[at..at + colour_length(&self.bytes[at..])?];
            pen.splice(..0, colour.iter().copied());
            if matches!(colour, b"\x1b[m" | b"\x1b[0m" | b"\x1b[00m") {
                break;
            }
            end = (pen.len() < MAX_SGR_BYTES).then_some(at)?;
        }
        self.checked = self.checked - cut + pen.len();
        self.lines = keep;
        self.bytes.splice(..cut, pen);
        Some(())
    }
}

/// Splits `bytes` after its first line.
pub fn after_first_line(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes.split_at(memchr(b'\n', bytes).map_or(bytes.len(), |at| at + 1))
}

/// The length of the colour sequence that `bytes` begins with, or 0 if it is cut short.
fn colour_length(bytes: &[u8]) -> Option<usize> {
    let params = match bytes {
        [ESC] => return Some(0),
        [ESC, b'[', params @ ..] => params,
        _ => return None,
    };
    match params.iter().position(|byte| !(b'0'..=b';').contains(byte)) {
        Some(at) => (params[at] == b'm').then_some(at + 3),
        None => (params.len() < MAX_SGR_BYTES).then_some(0),
    }
}

#[cfg(test)]
mod tests {
    use crate::screen::{Screen, Size};

    #[test]
    fn holding_back_changes_nothing_that_can_be_seen() {
        let plain = [
            "some words ",
            "日本",
            "\t",
            "\r\n",
            "\r\n",
            "\r\n",
            "\r",
            "\n",
            "\x1b[31m",
            "\x1b[1;44m",
            "\x1b[m",
        ];
        let other =
            ["\x1b[2;4r", "\x1b[r", "\x1b[H", "\x1b[?1049h", "\x1b[?1049l", "\x1b)0\x0e", "\x0f", "\x1b[6n"];
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..60 {
            let mut part = || {
                if random.u16(..1500) == 0 {
                    other[random.usize(..other.len())]
                } else {
                    plain[random.usize(..plain.len())]
                }
            };
            let stream: String = (0..4000).map(|_| part()).collect();
            let [mut eager, mut lazy] = [(); 2].map(|()| Screen::new(Size { cols: 30, rows: 5 }, 10));
            for chunk in stream.as_bytes().chunks(random.usize(2048..3000)) {
                eager.feed(chunk);
                lazy.feed_lazily(chunk);
                assert_eq!(lazy.take_answers(), eager.take_answers());
            }
            lazy.catch_up();
            assert_eq!(
                (lazy.last_lines(usize::MAX), lazy.repaint()),
                (eager.last_lines(usize::MAX), eager.repaint())
            );
        }
    }
}
