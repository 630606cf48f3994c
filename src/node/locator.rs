//! What a locator finds on one screen, and what it says when that is not what a test wanted.

use napi::Env;
use napi_derive::napi;
use serde::Deserialize;
use serde_json::{Value, json};
use term::error::{Error, Result};
use term::output::pattern;
use term::screen::{Filter, Match, Snapshot, Sought};

use super::outcome;
use super::promise::to_js;
use super::request::parse;

/// Text that is less alike than this, from 0 to 1, is no near match.
const MIN_LIKENESS: f64 = 0.5;

/// The screen at one moment.
#[napi]
pub struct View {
    pub(super) snapshot: Snapshot,
}

#[napi]
impl View {
    #[napi(catch_unwind)]
    pub fn screen(&self) -> Value {
        outcome::screen(&self.snapshot)
    }

    #[napi(catch_unwind)]
    pub fn styles(&self) -> Vec<String> {
        self.snapshot.styled().iter().map(Match::to_string).collect()
    }
}

#[derive(Deserialize)]
struct Request {
    text: String,
    pattern: Option<String>,
    filter: Filter,
}

#[napi]
pub struct Matcher {
    sought: Sought,
    filter: Filter,
}

#[napi]
impl Matcher {
    #[napi(constructor, catch_unwind)]
    pub fn new(env: &Env, request: Value) -> napi::Result<Self> {
        let build = || -> Result<Self> {
            let Request { text, pattern: source, filter } = parse(request)?;
            let regex = source.as_deref().map(pattern).transpose()?;
            Ok(Self { sought: regex.map_or(Sought::Text(text), Sought::Pattern), filter })
        };
        build().map_err(|error: Error| to_js(env, error))
    }

    #[napi(catch_unwind)]
    pub fn all(&self, view: &View) -> Value {
        json!(view.snapshot.locate(&self.sought, &self.filter))
    }

    #[napi(catch_unwind)]
    pub fn several(&self, view: &View, wanted: String) -> String {
        let all = view.snapshot.locate(&self.sought, &self.filter);
        Match::several(&wanted, &all, "Choose one with nth(), a row or a style.").message
    }

    /// A match, or else the same text in any style, or else the likest text.
    #[napi(catch_unwind)]
    pub fn nearest(&self, view: &View) -> Option<String> {
        let first = |sought: &Sought, filter: &Filter| {
            view.snapshot.locate(sought, filter).first().map(Match::to_string)
        };
        first(&self.sought, &self.filter).or_else(|| first(&self.sought, &Filter::default())).or_else(|| {
            let near = match &self.sought {
                Sought::Text(text) => Sought::Text(likest(&view.snapshot.text(), text)?),
                Sought::Pattern(regex) => Sought::Pattern(pattern(&format!("(?i){regex}")).ok()?),
            };
            first(&near, &Filter::default())
        })
    }
}

/// The stretch of `screen` with as many words as `text` that is most like it.
fn likest(screen: &str, text: &str) -> Option<String> {
    let (count, text) = (text.split(' ').count(), text.to_lowercase());
    let stretches = screen.lines().flat_map(|row| {
        let words = Vec::from_iter(row.split(|it| it == ' ' || ('─'..='╿').contains(&it)));
        Vec::from_iter(words.windows(count.min(words.len())).map(|words| words.join(" ")))
    });
    let scored = stretches.map(|it| (strsim::normalized_levenshtein(&it.to_lowercase(), &text), it));
    scored.filter(|(score, _)| *score >= MIN_LIKENESS).min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, it)| it)
}
