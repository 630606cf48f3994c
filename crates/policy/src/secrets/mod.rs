//! Known secrets, and replacing each by `<secret:NAME>`.

#[cfg(test)]
mod cases;
mod filter;
mod formats;
mod hit;
mod kinds;
mod masker;
mod names;
mod places;
mod search;
mod sources;
#[cfg(test)]
mod tests;
mod values;
mod visible;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;
use serde_json::Value;

pub use self::masker::Masker;
pub use self::names::{Secret, assigned_in, in_file, in_printed, in_report, in_variable, typed};
use self::search::Searcher;
pub use self::sources::{Use, filled_by, is_dotenv, loaded_by};
use crate::Env;

/// Of a longer value, only this much is found.
const MAX_VALUE_BYTES: usize = 16 << 10;
/// A shorter piece of base64 is found in too much else.
const MIN_ENCODED_BYTES: usize = 8;
const URL_COMPONENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
/// JavaScript's `encodeURIComponent` leaves more as it is, and Python's `quote` a slash.
const URL_SETS: [&AsciiSet; 3] = [
    URL_COMPONENT,
    &URL_COMPONENT.remove(b'!').remove(b'*').remove(b'\'').remove(b'(').remove(b')'),
    &URL_COMPONENT.remove(b'/'),
];

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("<secret:[A-Za-z0-9_]+>").expect("the pattern is valid"));

/// A set of secrets, which always has those that a format or a place gives away. Its clones share it: what one
/// session learns, the server's other sessions and its audit log hide too.
#[derive(Clone, Default)]
pub struct Secrets {
    set: Arc<Mutex<Set>>,
    /// The size of the set when this handle last learnt.
    seen: usize,
}

#[derive(Default)]
struct Set {
    /// None is ever forgotten.
    values: HashSet<String>,
    /// Those that the searcher has yet to be given. It is made when it is first needed.
    pending: Vec<Secret>,
    searcher: Option<Arc<Searcher>>,
    /// The files and folders that have been read for secrets, and a stamp of how each was then.
    stamps: HashMap<PathBuf, u64>,
}

impl fmt::Debug for Secrets {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Secrets")
    }
}

impl Secrets {
    /// `named` are secrets whatever they are called.
    pub fn learn_environment(&mut self, env: &Env, named: &[String]) {
        let found =
            env.iter().filter_map(|(name, value)| Some(in_variable(name.to_str()?, value.to_str()?, named)));
        self.learn(found.flatten());
    }

    /// Returns true if the set has grown, through any handle, since this one last learnt.
    pub fn learn(&mut self, secrets: impl IntoIterator<Item = Secret>) -> bool {
        let secrets = Vec::from_iter(secrets);
        let size = {
            let Set { values, pending, .. } = &mut *self.lock();
            pending.extend(secrets.into_iter().filter(|it| values.insert(it.value.clone())));
            values.len()
        };
        std::mem::replace(&mut self.seen, size) != size
    }

    /// Records the `stamp` of a file or folder, and returns true if that is new.
    pub fn has_changed(&self, path: &Path, stamp: u64) -> bool {
        self.lock().stamps.insert(path.to_owned(), stamp) != Some(stamp)
    }

    /// The dotenv files in `folder` that have a stamp.
    pub fn files_in(&self, folder: &Path) -> Vec<PathBuf> {
        self.lock().stamps.keys().filter(|it| is_dotenv(it) && it.parent() == Some(folder)).cloned().collect()
    }

    fn lock(&self) -> MutexGuard<'_, Set> {
        self.set.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn searcher(&self) -> Arc<Searcher> {
        let Set { pending, searcher, .. } = &mut *self.lock();
        let searcher = searcher.get_or_insert_with(|| Arc::new(Searcher::new()));
        for Secret { name, value } in pending.drain(..) {
            let searcher = Arc::make_mut(searcher);
            forms(&value).for_each(|(form, is_encoded)| searcher.add(form, &name, is_encoded));
        }
        searcher.clone()
    }

    /// Masks the halves of a value that was printed before it was known, where `head` and `tail` were cut apart.
    pub fn mask_cut(&self, head: &mut String, tail: &mut String) {
        let searcher = self.searcher();
        let [first, second] = searcher.halves(head.as_bytes(), tail.as_bytes());
        if let Some((length, name)) = first {
            head.replace_range(head.floor_char_boundary(head.len() - length).., &format!("<secret:{name}>"));
        }
        if let Some((length, name)) = second {
            tail.replace_range(..tail.ceil_char_boundary(length), &format!("<secret:{name}>"));
        }
    }

    /// Masks a whole text.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if text.len() < search::MIN_BYTES {
            return text.into();
        }
        let mut masker = Masker::for_pipe(self.clone());
        let (mut masked, mut from) = (Vec::new(), 0);
        // A password such as "secret" is in every placeholder.
        for found in find_placeholder(text).into_iter().flat_map(|_| PLACEHOLDER.find_iter(text)) {
            masked.extend(masker.mask_last(&text.as_bytes()[from..found.start()]));
            masked.extend(found.as_str().bytes());
            from = found.end();
        }
        masked.extend(masker.mask_last(&text.as_bytes()[from..]));
        if masked == text.as_bytes() {
            text.into()
        } else {
            String::from_utf8_lossy(&masked).into_owned().into()
        }
    }

    /// Returns true if it changed.
    pub fn mask_in_place(&self, text: &mut String) -> bool {
        let Cow::Owned(masked) = self.mask(text) else { return false };
        *text = masked;
        true
    }

    /// Masks every string in a line of the audit log but our own words. Returns true if any changed.
    pub fn mask_json(&self, value: &mut Value) -> bool {
        let is_ours = |key: &str| matches!(key, "state" | "time" | "verdict");
        let inner: Vec<&mut Value> = match value {
            Value::String(text) => return self.mask_in_place(text),
            Value::Array(items) => items.iter_mut().collect(),
            Value::Object(fields) => {
                fields.iter_mut().filter(|(key, _)| !is_ours(key)).map(|it| it.1).collect()
            }
            _ => return false,
        };
        inner.into_iter().map(|value| self.mask_json(value)).filter(|changed| *changed).count() > 0
    }
}

/// The first `<secret:NAME>` in `text`.
pub fn find_placeholder(text: &str) -> Option<&str> {
    text.contains("<secret:").then(|| PLACEHOLDER.find(text)).flatten().map(|found| found.as_str())
}

/// `text` with a plain word for each placeholder, whose `<` and `>` would read as redirections or a prompt.
pub fn replace_placeholders<'a>(text: &'a str, word: &str) -> Cow<'a, str> {
    if find_placeholder(text).is_some() { PLACEHOLDER.replace_all(text, word) } else { text.into() }
}

/// The ways in which a value gets printed, without line breaks, and whether each is base64.
fn forms(value: &str) -> impl Iterator<Item = (Vec<u8>, bool)> {
    let value = &value[..value.floor_char_boundary(MAX_VALUE_BYTES)];
    let json = Value::from(value).to_string();
    let mut forms = vec![value.to_owned(), json[1..json.len() - 1].to_owned()];
    // As `export -p`, `set` and `set -x` quote it.
    forms.push(
        ['\\', '"', '$', '`'].iter().fold(value.to_owned(), |text, it| text.replace(*it, &format!("\\{it}"))),
    );
    forms.push(value.replace('\'', r"'\''"));
    for encoded in URL_SETS.map(|set| utf8_percent_encode(value, set).to_string()) {
        let lower = |(index, part): (usize, &str)| match index {
            0 => part.to_owned(),
            _ => format!("%{}{}", part[..2].to_ascii_lowercase(), &part[2..]),
        };
        forms.push(encoded.split('%').enumerate().map(lower).collect());
        forms.extend([encoded.replace("%20", "+"), encoded]);
    }
    let mut encoded = vec![STANDARD.encode(value), STANDARD.encode(format!("{value}\n"))];
    // Inside a longer text it starts at any of three offsets, and shares its edges with its neighbours.
    for offset in 0..3 {
        let whole = STANDARD.encode([&b"\0\0"[..offset], value.as_bytes()].concat());
        let inner = whole.get((offset * 8).div_ceil(6)..(offset + value.len()) * 8 / 6);
        encoded.extend(inner.map(str::to_owned));
    }
    encoded.retain(|form| form.len() >= MIN_ENCODED_BYTES);
    let encoded = encoded.into_iter().flat_map(|form| [form.replace('+', "-").replace('/', "_"), form]);
    let all = forms.into_iter().map(|form| (form, false)).chain(encoded.map(|form| (form, true)));
    all.map(|(form, is_encoded)| (visible::of(form.as_bytes()), is_encoded))
        .filter(|it| it.0.len() >= search::MIN_BYTES)
}
