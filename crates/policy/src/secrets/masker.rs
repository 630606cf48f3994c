//! Masks a stream that arrives in pieces.
//!
//! Each piece is searched together with the end of what came before it. Text that already looks like a
//! secret is held back until the next bytes settle it. A terminal cannot wait for every prompt or keystroke
//! that might become one, so there a start is let through, and erased again if the rest follows.

use std::ops::Range;
use std::sync::LazyLock;
use std::time::Duration;

use memchr::memmem::Finder;
use term::escape::ESC;

use super::hit::{Hit, State};
use super::visible::Text;
use super::{Secrets, visible};

/// How much of what was passed on is searched again: enough for a name and the start of its value.
const CONTEXT_BYTES: usize = 96;
/// Escape sequences could follow the start of a secret for ever.
const MAX_HELD_BYTES: usize = 64 << 10;
/// How long held text waits for the rest of a secret. Only the start of a known value in mid-line waits
/// long. Otherwise more is unlikely to follow, and a call may be waiting for that text.
const SHORT_HOLD: Duration = Duration::from_millis(100);
const LONG_HOLD: Duration = Duration::from_secs(3);
/// Followed by `h` it enters the alternate screen, and by `l` it leaves it.
const SCREEN_SWITCH: &[u8] = b"\x1b[?1049";

pub struct Masker {
    pub secrets: Secrets,
    can_erase: bool,
    /// The end of the stream. Up to `passed` it has been passed on, and up to `masked` its secrets are replaced.
    raw: Vec<u8>,
    passed: usize,
    masked: usize,
    hold_time: Duration,
    is_full_screen: bool,
}

impl Masker {
    pub fn for_terminal(secrets: Secrets) -> Self {
        Self { can_erase: true, ..Self::for_pipe(secrets) }
    }

    /// It holds back an unfinished line.
    pub fn for_pipe(secrets: Secrets) -> Self {
        let (raw, passed, masked, hold_time, is_full_screen) = Default::default();
        Self { secrets, can_erase: false, raw, passed, masked, hold_time, is_full_screen }
    }

    /// Returns what can be passed on now.
    pub fn mask(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.process(bytes, false, self.raw.len() <= MAX_HELD_BYTES)
    }

    /// Returns all the rest. Nothing that follows belongs to it.
    pub fn mask_last(&mut self, bytes: &[u8]) -> Vec<u8> {
        let rest = if bytes.is_empty() && self.hold_time().is_none() {
            Vec::new()
        } else {
            self.process(bytes, true, false)
        };
        self.forget(self.raw.len());
        rest
    }

    /// Passes on what is held, and still masks the rest of the secret if that comes after all.
    pub fn release(&mut self) -> Vec<u8> {
        self.process(b"", false, false)
    }

    /// How long after the last output [`Self::release`] is due. None if nothing is held.
    pub fn hold_time(&self) -> Option<Duration> {
        (self.passed < self.raw.len()).then_some(self.hold_time)
    }

    /// The text that is held back.
    pub fn held_text(&self) -> String {
        String::from_utf8_lossy(&visible::of(&self.raw[self.passed..])).into_owned()
    }

    fn process(&mut self, bytes: &[u8], is_last: bool, may_hold: bool) -> Vec<u8> {
        self.raw.extend_from_slice(bytes);
        let text = Text::new(&self.raw, is_last);
        let (mut cut, mut context) = (self.raw.len(), self.raw.len());
        if may_hold && !self.can_erase {
            cut = memchr::memrchr(b'\n', &self.raw).map_or(0, |at| at + 1);
        }
        let key = super::formats::unended_key(&self.raw[self.passed..]).filter(|_| may_hold);
        cut = key.map_or(cut, |at| cut.min(self.passed + at));
        self.hold_time = SHORT_HOLD;
        let mut found: Vec<Hit> = Vec::new();
        for hit in self.secrets.searcher().search(&text) {
            let start = text.offset(hit.range.start);
            if hit.state != State::Whole {
                context = context.min(text.offset(hit.context));
                if may_hold && start >= self.masked && hit.state != (State::Partial { holds: false }) {
                    cut = cut.min(start);
                    if hit.rank == Hit::KNOWN && hit.state != State::Growing && text.is_open(text.len()) {
                        self.hold_time = LONG_HOLD;
                    }
                }
            }
            match found.last_mut() {
                _ if matches!(hit.state, State::Partial { .. }) => {}
                Some(last) if hit.range.start < last.range.end => {
                    if (hit.rank, hit.range.end) > (last.rank, last.range.end) {
                        (last.name, last.rank) = (hit.name, hit.rank);
                    }
                    last.range.end = last.range.end.max(hit.range.end);
                }
                _ => found.push(hit),
            }
        }
        // A secret is passed on in one piece.
        while let Some(hit) = found.pop_if(|hit| text.offset(hit.range.end - 1) >= cut) {
            (cut, context) = (cut.min(text.offset(hit.range.start)), context.min(text.offset(hit.context)));
        }
        let cut = cut.max(self.passed);

        static SWITCHES: LazyLock<Finder> = LazyLock::new(|| Finder::new(SCREEN_SWITCH));
        let switches = SWITCHES.find_iter(&self.raw[..cut]);
        let switches = Vec::from_iter(
            switches.filter_map(|at| Some((at, *self.raw.get(at + SCREEN_SWITCH.len())? == b'h'))),
        );
        let is_full_screen =
            |offset| switches.iter().rfind(|it| it.0 < offset).map_or(self.is_full_screen, |it| it.1);
        let (mut out, mut copied) = (Vec::with_capacity(cut - self.passed), self.passed);
        // What was shown before other text is out of reach.
        for hit in found.iter().filter(|hit| text.offset(hit.range.end) >= self.passed) {
            if text.offset(hit.range.end - 1) >= self.masked {
                copied =
                    self.replace(&text, hit, is_full_screen(text.offset(hit.range.start)), copied, &mut out);
                self.masked = copied;
            }
        }
        out.extend(&self.raw[copied..cut]);
        (self.is_full_screen, self.passed) = (is_full_screen(cut), cut);

        // The context begins between two words, if it can.
        let start = cut.saturating_sub(CONTEXT_BYTES);
        let is_inside = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-[;".contains(byte);
        let word = if start == 0 {
            0
        } else {
            self.raw[start..].iter().take(CONTEXT_BYTES / 2).take_while(is_inside).count()
        };
        self.forget(if self.raw.len() > MAX_HELD_BYTES && !may_hold {
            start
        } else {
            context.min(start + word)
        });
        out
    }

    fn forget(&mut self, count: usize) {
        self.raw.drain(..count);
        (self.passed, self.masked) = (self.passed.saturating_sub(count), self.masked.saturating_sub(count));
    }

    /// Adds the raw bytes from `copied` to the end of a secret to `out`, with the secret replaced, and
    /// returns that end. Escape sequences inside it are kept.
    fn replace(
        &self,
        text: &Text,
        hit: &Hit,
        is_full_screen: bool,
        mut copied: usize,
        out: &mut Vec<u8>,
    ) -> usize {
        let Range { start, end } = hit.range;
        let first = (start..end).find(|at| text.offset(*at) >= self.passed).unwrap_or(end);
        let here = if first < end { text.offset(first) } else { copied };
        out.extend(&self.raw[copied..here]);
        copied = here;
        let is_char = |at: &usize| text[*at] & 0xC0 != 0x80;
        let (mut erased, mut placeholder) = (0, String::new());
        if text.offset(start) >= self.masked {
            let line = if first == start {
                0
            } else {
                memchr::memrchr2(b'\r', b'\n', &self.raw[..here]).unwrap_or(0)
            };
            erased = (start..first).filter(|at| is_char(at) && text.offset(*at) >= line).count();
            // A full-screen program counts on each character taking its own cell.
            let room =
                if is_full_screen { erased + (first..end).filter(is_char).count() } else { usize::MAX };
            placeholder = match room.saturating_sub("<secret:>".len()) {
                0 => "*".repeat(room),
                letters => format!("<secret:{}>", &hit.name[..hit.name.len().min(letters)]),
            };
        }
        out.extend(b"\x08 \x08".repeat(erased));
        let mut cells = placeholder.bytes().chain(std::iter::repeat(b' '));
        out.extend(cells.by_ref().take(if is_full_screen { erased } else { placeholder.len() }));
        for at in first..end {
            let between = &self.raw[copied..text.offset(at)];
            if is_full_screen {
                out.extend(between.iter().copied().chain(cells.by_ref().take(usize::from(is_char(&at)))));
            } else if between.contains(&ESC) {
                out.extend(between.iter().filter(|byte| !b"\r\n".contains(byte)));
            }
            copied = text.offset(at) + 1;
        }
        copied
    }
}
