//! Finds secrets in visible text: known values, and others by their format or their place.

use std::collections::BTreeMap;

use super::filter::Filter;
use super::formats::{self, FORMATS};
use super::hit::{Hit, MAX_JUDGED_BYTES, State};
use super::places::{self, IDENTIFIED_BY, KEYWORDS, LOGINS};
use super::values::is_random;
use super::visible::Text;

/// The least that can be searched for.
pub const MIN_BYTES: usize = 4;
/// The name of what was typed at a password prompt.
pub const TYPED: &str = "PASSWORD";
/// A start of a value that is one word of up to this length is not held back, since it may be only that word.
const MAX_WORD_BYTES: usize = 12;

// What a group of four bytes may begin.
const VALUE: u8 = 1;
const FORMAT: u8 = 2;
const NAME: u8 = 4;
const OTHER: u8 = 8;

#[derive(Clone)]
pub struct Searcher {
    /// Each form of each known value, with its name and whether it counts inside a longer word.
    values: BTreeMap<Vec<u8>, (String, bool)>,
    filter: Filter,
    prefixes: Vec<(&'static str, usize)>,
}

/// Whether the word from `at` to `end` is a part of a path, a file's name or a host's name.
fn is_in_name(text: &Text, at: usize, end: usize) -> bool {
    let before = &text[text.run_back(at, 2, |_| true)..at];
    match (before, &text[end..text.run(end, 2, |_| true)]) {
        // A login, as in `app:word@host` and `app/word@host`.
        ([.., b':' | b'/'], [b'@', ..]) => false,
        ([.., b'/' | b'\\' | b'@'], _) | (_, [b'/', ..] | [b':', b'/']) => true,
        ([.., b'.'], _) if before != b".." => true,
        ([last, b'-'], _) if last.is_ascii_alphanumeric() => true,
        (_, [b'.' | b'-', next]) => next.is_ascii_alphanumeric(),
        (_, [b':', next]) => next.is_ascii_digit() && !before.ends_with(b":"),
        _ => false,
    }
}

impl Searcher {
    pub fn new() -> Self {
        let prefixes =
            FORMATS.iter().enumerate().flat_map(|(at, it)| it.1.split(' ').map(move |prefix| (prefix, at)));
        let mut searcher =
            Self { values: BTreeMap::new(), filter: Filter::new(), prefixes: prefixes.clone().collect() };
        searcher.prefixes.sort_unstable();
        prefixes.for_each(|(prefix, _)| searcher.watch(prefix.as_bytes(), FORMAT));
        KEYWORDS.split(' ').for_each(|word| searcher.watch(word.as_bytes(), NAME));
        LOGINS
            .iter()
            .chain(&[IDENTIFIED_BY, "PRIVATE KEY", " -p", " -p ", " -p'", " -p\""])
            .for_each(|start| searcher.watch(start.as_bytes(), OTHER));
        searcher
    }

    fn watch(&mut self, start: &[u8], flag: u8) {
        let next: &[u8] = match (start.first_chunk(), flag) {
            (Some(group), _) => return self.filter.add(*group, flag),
            (_, NAME) => b"=: \"'\\>_-",
            _ if start.starts_with(b"SK") => b"0123456789abcdef",
            _ => b"0123456789abcdefghijklmnopqrstuvwxyz_-:",
        };
        next.iter().for_each(|byte| self.watch(&[start, &[*byte]].concat(), flag));
    }

    pub fn add(&mut self, form: Vec<u8>, name: &str, is_encoded: bool) {
        self.watch(&form, VALUE);
        let counts_inside = is_encoded || form.len() >= 20 || (form.len() >= 12 && is_random(&form));
        self.values.entry(form).or_insert_with(|| (name.to_owned(), counts_inside));
    }

    /// Every hit, in the order of their starts. They may overlap.
    pub fn search(&self, text: &Text) -> Vec<Hit> {
        let (mut hits, mut from) = (Vec::<Hit>::new(), 0);
        for (at, flags) in self.filter.candidates(text) {
            if at < from {
                continue;
            }
            let (rest, count) = (&text[at..], hits.len());
            if flags & VALUE != 0 {
                self.find_values(text, at, &mut hits);
            }
            if flags & FORMAT != 0 {
                let start = |bytes: &[u8]| (bytes[0], bytes[1]);
                let first = self.prefixes.partition_point(|it| start(it.0.as_bytes()) < start(rest));
                let near =
                    self.prefixes[first..].iter().take_while(|it| start(it.0.as_bytes()) == start(rest));
                let present = near.filter(|it| rest.starts_with(it.0.as_bytes()));
                hits.extend(
                    present.filter_map(|(prefix, row)| formats::token(text, at, prefix, &FORMATS[*row])),
                );
            }
            if flags & NAME != 0 {
                hits.extend(places::after_name(text, at));
            }
            if flags & OTHER != 0 {
                let login = LOGINS.iter().find(|it| rest.starts_with(it.as_bytes()));
                hits.extend(login.and_then(|it| places::in_login(text, at, at + it.len())));
                hits.extend(rest.starts_with(b" -p").then(|| places::after_option(text, at)).flatten());
                hits.extend(places::after_identified(text, at));
                hits.extend(formats::key(text, at));
            }
            // Inside a long secret, only one that runs past its end matters.
            let whole = hits[count..].iter().filter(|it| it.state == State::Whole && it.range.start == at);
            from = whole.map(|it| it.range.end.saturating_sub(MAX_JUDGED_BYTES)).fold(at + 1, usize::max);
        }
        hits.sort_by_key(|hit| hit.range.start);
        hits
    }

    fn find_values(&self, text: &Text, at: usize, hits: &mut Vec<Hit>) {
        let (rest, start) = (&text[at..], &text[at..at + MIN_BYTES]);
        for (form, (name, counts_inside)) in
            self.values.range(start.to_vec()..).take_while(|it| it.0.starts_with(start))
        {
            let end = at + form.iter().zip(rest).take_while(|(one, other)| one == other).count();
            let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
            let is_partial = end - at < form.len();
            let hit =
                |state| Hit { context: at, range: at..end, name: name.clone(), rank: Hit::KNOWN, state };
            if is_partial && (end < text.len() || text.is_last) {
                // A key that was cut short. Another with its prefix would go on, and JWTs and PEM keys all begin alike.
                let is_cut = end - at >= 16 && text.run(end, 1, |it| is_word(&it)) == end;
                let is_own = is_cut && !matches!(&form[..3], b"eyJ" | b"MII") && is_random(&text[at..end]);
                hits.extend(is_own.then(|| hit(State::Whole)));
                continue;
            }
            // mysql takes a password right after its `-p`.
            let is_inside = (is_word(&form[0]) && text.follows_word(at) && !text[..at].ends_with(b" -p"))
                || (is_word(&text[end - 1]) && text.run(end, 1, |it| is_word(&it)) > end);
            // `seq` prints 12345678 too, a digit to a line.
            let is_count = form.iter().all(u8::is_ascii_digit)
                && (at + 1..end).filter(|it| text.breaks_before(*it)).count() > 1;
            let is_typed_word = name == TYPED
                && form[0].is_ascii_alphabetic()
                && form[1..].iter().all(u8::is_ascii_lowercase)
                && !is_random(form);
            let is_inside = is_inside || (is_typed_word && is_in_name(text, at, end));
            if (is_inside && !counts_inside) || is_count {
                continue;
            }
            let state = if is_partial {
                let word = form
                    .iter()
                    .skip(1)
                    .take_while(|it| it.is_ascii_lowercase() || b"_-".contains(it))
                    .count()
                    + 1;
                State::Partial { holds: word < 5 || end - at > word.min(MAX_WORD_BYTES) }
            } else if !counts_inside
                && text.is_open(text.run(end, is_typed_word.into(), |it| b".-:".contains(&it)))
            {
                State::Growing
            } else {
                State::Whole
            };
            hits.push(hit(state));
        }
    }

    /// The known values that were cut in two: the most of one that ends `head`, and that begins `tail`.
    pub fn halves(&self, head: &[u8], tail: &[u8]) -> [Option<(usize, &str)>; 2] {
        let longest = |is_half: &dyn Fn(&[u8], usize) -> bool| {
            let halves = self.values.iter().filter_map(|(form, (name, _))| {
                Some(((MIN_BYTES..form.len()).rfind(|length| is_half(form, *length))?, name.as_str()))
            });
            halves.max()
        };
        // A word or a number may be there by chance.
        let is_telling =
            |half: &[u8]| !half.iter().all(u8::is_ascii_lowercase) && !half.iter().all(u8::is_ascii_digit);
        [
            longest(&|form, length| head.ends_with(&form[..length]) && is_telling(&form[..length])),
            longest(&|form, length| {
                tail.starts_with(&form[form.len() - length..]) && is_telling(&tail[..length])
            }),
        ]
    }
}
