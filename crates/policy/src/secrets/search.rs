//! Finds secrets in visible text: known values, and tokens and keys by their shape.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};

/// The least that can be searched for.
pub const MIN_BYTES: usize = 4;
/// A secret is first looked for by this much of its start.
const ANCHOR_BYTES: usize = 8;
const MAX_TOKEN_BYTES: usize = 512;
/// How the first and last lines of a private key end, in PEM and in PGP.
const KEY_BOUNDARIES: [&[u8]; 2] = [b"PRIVATE KEY-----", b"PRIVATE KEY BLOCK-----"];

struct Shape {
    name: &'static str,
    prefixes: &'static [&'static str],
    /// What may follow, beside letters and digits.
    extra: &'static [u8],
    /// The least and most bytes that follow.
    length: (usize, usize),
}

const fn shape(
    name: &'static str,
    prefixes: &'static [&'static str],
    extra: &'static [u8],
    least: usize,
) -> Shape {
    Shape { name, prefixes, extra, length: (least, MAX_TOKEN_BYTES) }
}

const SHAPES: &[Shape] = &[
    shape("GITHUB_TOKEN", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], b"", 30),
    shape("GITHUB_TOKEN", &["github_pat_"], b"_", 50),
    shape("GITLAB_TOKEN", &["glpat-"], b"_-", 20),
    shape("API_KEY", &["sk-ant-", "sk-proj-"], b"_-", 32),
    shape("STRIPE_KEY", &["sk_live_", "rk_live_"], b"", 20),
    shape("SLACK_TOKEN", &["xoxb-", "xoxp-"], b"-", 20),
    shape("NPM_TOKEN", &["npm_"], b"", 36),
    shape("PYPI_TOKEN", &["pypi-AgE"], b"_-", 50),
    Shape { name: "AWS_ACCESS_KEY_ID", prefixes: &["AKIA", "ASIA"], extra: b"", length: (16, 16) },
    Shape { name: "GOOGLE_API_KEY", prefixes: &["AIza"], extra: b"_-", length: (35, 35) },
];

enum Kind {
    Value(String),
    Token(&'static Shape),
    KeyBoundary,
}

pub enum Hit<'a> {
    Secret(Range<usize>, &'a str),
    KeyBoundary(Range<usize>),
    /// From here to the end, the text may be the start of a secret.
    Partial(usize),
}

/// What the search needs to know of the stream that the text came from.
pub trait Layout {
    /// Whether the visible byte at this offset begins a line, or was put in its place by a cursor move.
    fn breaks_before(&mut self, at: usize) -> bool;
}

pub struct Searcher {
    /// Sorted, so that those with one start are together.
    needles: Vec<(Vec<u8>, Kind)>,
    anchors: AhoCorasick,
}

impl Searcher {
    /// Takes each form of each value, with its name.
    pub fn new(values: Vec<(Vec<u8>, String)>) -> Self {
        let values = values.into_iter().map(|(form, name)| (form, Kind::Value(name)));
        let tokens = SHAPES.iter().flat_map(|shape| {
            shape.prefixes.iter().map(move |it| (it.as_bytes().into(), Kind::Token(shape)))
        });
        let boundaries = KEY_BOUNDARIES.map(|it| (it.into(), Kind::KeyBoundary));
        let mut needles = Vec::from_iter(values.chain(tokens).chain(boundaries));
        needles.sort_by(|one, other| one.0.cmp(&other.0));
        let mut anchors = Vec::from_iter(needles.iter().map(|(it, _)| &it[..it.len().min(ANCHOR_BYTES)]));
        anchors.dedup();
        let anchors = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostFirst)
            .kind(Some(AhoCorasickKind::DFA))
            .build(anchors)
            .expect("a few short patterns fit");
        Self { needles, anchors }
    }

    /// The first hit at or after `from`. With `is_last`, no more text will follow.
    pub fn find(
        &self,
        text: &[u8],
        mut from: usize,
        is_last: bool,
        layout: &mut impl Layout,
    ) -> Option<Hit<'_>> {
        let tail = text.len().saturating_sub(ANCHOR_BYTES);
        while from < text.len() {
            if from < tail {
                let anchor = self.anchors.find(Input::new(text).range(from..));
                from = anchor.map_or(tail, |it| it.start().min(tail));
            }
            if let Some(hit) = self.hit_at(text, from, is_last, layout) {
                return Some(hit);
            }
            from += 1;
        }
        None
    }

    /// The longest secret that starts at `at`.
    fn hit_at(&self, text: &[u8], at: usize, is_last: bool, layout: &mut impl Layout) -> Option<Hit<'_>> {
        let rest = &text[at..];
        let start = &rest[..rest.len().min(MIN_BYTES)];
        let first = self.needles.partition_point(|(needle, _)| &needle[..] < start);
        let mut longest: Option<(usize, &str)> = None;
        let mut is_partial = false;
        for (needle, kind) in self.needles[first..].iter().take_while(|(needle, _)| needle.starts_with(start))
        {
            if !rest.starts_with(needle) {
                is_partial |= needle.starts_with(rest);
                continue;
            }
            let (length, name) = match kind {
                Kind::KeyBoundary => return Some(Hit::KeyBoundary(at..at + needle.len())),
                // `seq` prints 12345678 too, a digit to a line.
                Kind::Value(_)
                    if needle.iter().all(u8::is_ascii_digit)
                        && (at + 1..at + needle.len()).filter(|&it| layout.breaks_before(it)).count() > 1 =>
                {
                    continue;
                }
                Kind::Value(name) => (needle.len(), name.as_str()),
                Kind::Token(shape) => {
                    let Some(length) = shape.measure(text, at, needle.len(), layout) else { continue };
                    is_partial |= length == rest.len() && !layout.breaks_before(text.len());
                    if !(shape.length.0..=shape.length.1).contains(&(length - needle.len())) {
                        continue;
                    }
                    (length, shape.name)
                }
            };
            // The longest wins. Of equal ones, a known value has the better name.
            if longest
                .is_none_or(|(best, _)| length > best || (length == best && matches!(kind, Kind::Value(_))))
            {
                longest = Some((length, name));
            }
        }
        match longest {
            // Waiting for a longer form of what is already whole would hold up the end of a line.
            _ if is_partial && !is_last && !(longest.is_some() && layout.breaks_before(text.len())) => {
                Some(Hit::Partial(at))
            }
            _ => longest.map(|(length, name)| Hit::Secret(at..at + length, name)),
        }
    }
}

impl Shape {
    /// How far the token at `at` goes, within its line. None if it cannot be one.
    fn measure(&self, text: &[u8], at: usize, prefix: usize, layout: &mut impl Layout) -> Option<usize> {
        // Only an AWS key id has this length, and it has no lower case.
        let is_upper_only = self.length.1 == 16;
        let fits = |byte: &&u8| {
            (byte.is_ascii_alphanumeric() && !(is_upper_only && byte.is_ascii_lowercase()))
                || self.extra.contains(byte)
        };
        let end = at + prefix + text[at + prefix..].iter().take(MAX_TOKEN_BYTES + 1).take_while(fits).count();
        if end < text.len() && end - at - prefix < self.length.0 {
            return None;
        }
        // A prefix inside a longer run, such as base64, is a coincidence.
        let is_inside = text[..at].last().is_some_and(u8::is_ascii_alphanumeric);
        if is_inside && !text[..at].ends_with(b"\\n") && !layout.breaks_before(at) {
            return None;
        }
        let end = (at + prefix..end).find(|&it| layout.breaks_before(it)).unwrap_or(end);
        (end - at - prefix <= MAX_TOKEN_BYTES).then_some(end - at)
    }
}
