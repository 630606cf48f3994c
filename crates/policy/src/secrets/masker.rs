//! Masks a stream that arrives in pieces.
//!
//! What may be the start of a secret is held back until the next bytes settle it. A terminal cannot wait
//! for every prompt or keystroke that ends in a secret's first letter, so there a short start is let
//! through, and erased again if the rest follows.

use std::ops::Range;
use std::time::Duration;

use term::escape::ESC;

use super::search::{Hit, Layout};
use super::visible::State;
use super::{Secrets, visible};

/// How much of a secret's start a terminal may show.
const MAX_SHOWN_BYTES: usize = 3;
/// Escape sequences could follow the start of a secret for ever.
const MAX_HELD_BYTES: usize = 256 << 10;
/// How long held text waits for the rest of a secret. Text that ends a line waits less: more is unlikely
/// to follow, and a call may be waiting for that line.
const LINE_HOLD: Duration = Duration::from_millis(100);
const HOLD: Duration = Duration::from_secs(3);
/// The shortest runs of base64 that count as a private key's first line, and as a later one.
const MIN_FIRST_KEY_LINE: usize = 40;
const MIN_KEY_LINE: usize = 16;
/// A key has ended when this much text goes by with no base64, which leaves room for its headers.
const MAX_KEY_GAP: usize = 120;

pub struct Masker {
    pub secrets: Secrets,
    max_shown: usize,
    /// The visible start of a possible secret that has been passed on, and how much of it is on this line.
    shown: Vec<u8>,
    erasable: usize,
    /// Raw bytes that have not been passed on, and the state before them.
    held: Vec<u8>,
    state: State,
    key: Option<Key>,
    text: Vec<u8>,
}

/// Inside a private key.
#[derive(Clone, Copy, Default)]
struct Key {
    has_begun: bool,
    gap: usize,
}

impl Masker {
    pub fn for_terminal(secrets: Secrets) -> Self {
        Self { max_shown: MAX_SHOWN_BYTES, ..Self::for_pipe(secrets) }
    }

    pub fn for_pipe(secrets: Secrets) -> Self {
        let (shown, held, text) = Default::default();
        Self { secrets, max_shown: 0, shown, erasable: 0, held, state: State::default(), key: None, text }
    }

    /// Returns what can be passed on now.
    pub fn mask(&mut self, bytes: Vec<u8>) -> Vec<u8> {
        let max_shown = if self.held.len() > MAX_HELD_BYTES { usize::MAX } else { self.max_shown };
        self.process(bytes, false, max_shown)
    }

    /// Returns all the rest. Nothing that follows belongs to it.
    pub fn mask_last(&mut self, bytes: &[u8]) -> Vec<u8> {
        let masked = self.process(bytes.to_vec(), true, 0);
        self.key = None;
        masked
    }

    /// Passes on what is held, and still masks the rest of the secret if that comes after all.
    pub fn release(&mut self) -> Vec<u8> {
        let masked = Self::for_pipe(self.secrets.clone()).mask_last(&self.held);
        if masked != self.held || self.key.is_some() {
            return self.process(Vec::new(), true, 0);
        }
        self.process(Vec::new(), false, usize::MAX)
    }

    /// How long after the last output [`Self::release`] is due. None if nothing is held.
    pub fn hold_time(&self) -> Option<Duration> {
        (!self.held.is_empty())
            .then(|| if self.held.trim_ascii_end().len() < self.held.len() { LINE_HOLD } else { HOLD })
    }

    /// The text that is held back.
    pub fn held_text(&self) -> String {
        String::from_utf8_lossy(&visible::of(&self.held)).into_owned()
    }

    fn process(&mut self, bytes: Vec<u8>, is_last: bool, max_shown: usize) -> Vec<u8> {
        let raw = if self.held.is_empty() { bytes } else { [std::mem::take(&mut self.held), bytes].concat() };
        let mut text = std::mem::take(&mut self.text);
        text.clone_from(&self.shown);
        let mut end_state = self.state;
        end_state.strip(&raw, &mut text);
        let mut map = Map { raw: &raw, state: self.state, shown: self.shown.len(), offsets: None };

        let searcher = self.secrets.searcher();
        let mut found: Vec<(Range<usize>, &str)> = Vec::new();
        let mut from = 0;
        let partial = loop {
            let hit = searcher.find(&text, from, is_last, &mut map);
            let until = match &hit {
                Some(Hit::Secret(range, _) | Hit::KeyBoundary(range)) => range.start,
                _ => text.len(),
            };
            let is_open = until == text.len() && !is_last;
            if let Some(start) = self.find_key_lines(&text[..until], from, is_open, &mut found) {
                break if let Some(Hit::Partial(other)) = hit { start.min(other) } else { start };
            }
            match hit {
                Some(Hit::Secret(range, name)) => {
                    from = range.end;
                    found.push((range, name));
                }
                Some(Hit::KeyBoundary(range)) => {
                    from = range.end;
                    self.key =
                        if self.key.is_some_and(|key| key.has_begun) { None } else { Some(Key::default()) };
                }
                Some(Hit::Partial(start)) => break start,
                None => break text.len(),
            }
        };

        let partial = partial.max(found.last().map_or(0, |it| it.0.end));

        // What has been shown cannot be held.
        let holds = text.len() - partial > max_shown && text.len() > map.shown;
        let cut = if holds { map.offset(partial.max(map.shown)) } else { raw.len() };
        let masked = (!found.is_empty()).then(|| self.replace(&found, &mut map, cut));
        let kept = partial..if holds { partial.max(map.shown) } else { text.len() };
        if !holds && !kept.is_empty() {
            let line = memchr::memrchr2(b'\r', b'\n', &raw).map(|at| visible::of(&raw[at..]).len());
            self.erasable = line.unwrap_or(self.erasable + text.len() - map.shown);
        }
        self.shown = text[kept].to_vec();
        self.erasable = self.erasable.min(self.shown.len());
        self.held = raw[cut..].to_vec();
        // What is held starts with a visible byte.
        self.state = if holds { State::default() } else { end_state };
        self.text = text;
        masked.unwrap_or_else(|| {
            let mut raw = raw;
            raw.truncate(cut);
            raw
        })
    }

    /// Adds the lines of a private key to `found`. Returns the start of one that may go on.
    fn find_key_lines(
        &mut self,
        text: &[u8],
        mut from: usize,
        is_open: bool,
        found: &mut Vec<(Range<usize>, &str)>,
    ) -> Option<usize> {
        // In JSON a key's lines are separated by a backslash and an n.
        let is_base64 = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/=\\".contains(byte);
        while from < text.len()
            && let Some(key) = &mut self.key
        {
            let end = from + text[from..].iter().take_while(is_base64).count();
            if end == text.len() && is_open {
                return Some(from);
            }
            let is_line = end - from >= if key.has_begun { MIN_KEY_LINE } else { MIN_FIRST_KEY_LINE };
            if is_line || (key.has_begun && text[from..end].ends_with(b"=")) {
                found.push((from..end, "PRIVATE_KEY"));
                *key = Key { has_begun: true, gap: 0 };
            } else {
                key.gap += end + 1 - from;
            }
            self.key.take_if(|key| key.gap > MAX_KEY_GAP);
            from = end + 1;
        }
        None
    }

    /// The raw bytes up to `cut`, with each secret replaced. Escape sequences inside one are kept.
    fn replace(&self, found: &[(Range<usize>, &str)], map: &mut Map, cut: usize) -> Vec<u8> {
        let mut masked = Vec::with_capacity(cut);
        let mut copied = 0;
        for (range, name) in found {
            let start = if range.end > map.shown { map.offset(range.start.max(map.shown)) } else { copied };
            masked.extend(&map.raw[copied..start]);
            copied = start;
            let shown = &self.shown[range.start.max(map.shown - self.erasable).min(map.shown)..];
            if !map.raw[..start].contains(&b'\n') {
                masked.extend(b"\x08 \x08".repeat(String::from_utf8_lossy(shown).chars().count()));
            }
            masked.extend(format!("<secret:{name}>").bytes());
            for at in range.start.max(map.shown)..range.end {
                let between = &map.raw[copied..map.offset(at)];
                if between.contains(&ESC) {
                    masked.extend(between.iter().filter(|byte| !b"\r\n".contains(byte)));
                }
                copied = map.offset(at) + 1;
            }
        }
        masked.extend(&map.raw[copied.min(cut)..cut]);
        masked
    }
}

/// From visible text back to raw bytes. It is worked out only for a piece that needs it.
struct Map<'a> {
    raw: &'a [u8],
    state: State,
    /// How much of the text came before `raw`.
    shown: usize,
    offsets: Option<Vec<usize>>,
}

impl Map<'_> {
    fn offset(&mut self, at: usize) -> usize {
        let offsets = self.offsets.get_or_insert_with(|| self.state.offsets(self.raw));
        offsets.get(at - self.shown).copied().unwrap_or(self.raw.len())
    }
}

impl Layout for Map<'_> {
    fn breaks_before(&mut self, at: usize) -> bool {
        if at < self.shown {
            return false;
        }
        let start = if at == self.shown { 0 } else { self.offset(at - 1) + 1 };
        let end = self.offset(at);
        self.raw[start..end].iter().any(|byte| b"\nHG".contains(byte))
    }
}
