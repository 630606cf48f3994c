//! One rule's pattern: text in which `*` matches anything.

use serde::{Deserialize, Serialize};

use super::word;
use super::word::{ANY_WORDS, ONE_WORD, Word};

const OPERATORS: [char; 5] = ['|', ';', '&', '<', '>'];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pattern {
    source: String,
    /// A pattern that ends in ` *` has a second form without that.
    forms: Vec<String>,
    has_operator: bool,
}

impl Pattern {
    /// `source` is how its file spells it. None if it is blank.
    pub fn new(text: &str, source: &str) -> Option<Self> {
        // Commands are matched without their quotes and their program's folder, so patterns lose theirs.
        let unquoted = text.replace(['"', '\''], "");
        let mut words: Vec<&str> = unquoted.split_whitespace().collect();
        let first = words.first_mut()?;
        if !first.contains('*') {
            *first = word::program_name(first);
        }
        let outside_quotes = text.split(['"', '\'']).step_by(2);
        let has_operator = outside_quotes.into_iter().any(|part| part.contains(OPERATORS));
        let whole = if has_operator { tighten(&words.join(" ")) } else { words.join(" ") };
        let bare = whole.strip_suffix(" *").map(str::to_owned);
        Some(Self {
            source: source.to_owned(),
            forms: [whole].into_iter().chain(bare).collect(),
            has_operator,
        })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// It is about a pipeline or a redirection, such as `curl * | sh`, and not a simple command.
    pub fn has_operator(&self) -> bool {
        self.has_operator
    }

    pub fn matches(&self, text: &str, ignore_case: bool) -> bool {
        if ignore_case {
            let text = text.to_lowercase();
            return self.forms.iter().any(|form| glob(&form.to_lowercase(), &text));
        }
        self.forms.iter().any(|form| glob(form, text))
    }

    /// Whether the command's expansions could come to something that matches.
    pub fn may_match(&self, words: &[Word]) -> bool {
        !words.iter().all(Word::is_known) && self.forms.iter().any(|form| may_match(form, words))
    }
}

/// `text` with no space beside an operator, so that `a | b` and `a|b` are the same.
pub fn tighten(text: &str) -> String {
    text.split_inclusive(OPERATORS)
        .map(|part| match part.strip_suffix(OPERATORS) {
            Some(before) => format!("{}{}", before.trim(), &part[before.len()..]),
            None => part.trim().to_owned(),
        })
        .collect()
}

pub fn glob(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    let after = |text: &'_ str, part: &str| text.find(part).map(|at| at + part.len());
    between.is_some_and(|text| {
        middle.split('*').try_fold(0, |at, it| Some(at + after(&text[at..], it)?)).is_some()
    })
}

/// Runs the pattern as an automaton. `reached[i]` says that its first `i` characters can be used up.
fn may_match(pattern: &str, words: &[Word]) -> bool {
    let pattern: Vec<char> = pattern.chars().collect();
    let step = |reached: &[bool], next: Option<char>| {
        let mut after = vec![false; reached.len()];
        for at in 0..reached.len() {
            let before = at.checked_sub(1).map(|it| (pattern[it], reached[it], after[it]));
            after[at] = match (next, before) {
                (None | Some(ANY_WORDS | ONE_WORD), _) if reached[at] => true,
                (_, None) => false,
                (_, Some(('*', _, is_open))) => is_open || reached[at],
                (Some(ANY_WORDS), Some((_, _, is_open))) => is_open,
                (Some(ONE_WORD), Some((wanted, _, is_open))) => is_open && wanted != ' ',
                (_, Some((wanted, was_reached, _))) => was_reached && next == Some(wanted),
            };
        }
        after
    };
    let mut reached = step(&Vec::from_iter((0..=pattern.len()).map(|at| at == 0)), None);
    for (index, word) in words.iter().enumerate() {
        let mut after = reached.clone();
        for next in (index > 0).then_some(' ').into_iter().chain(word.value.chars()) {
            after = step(&after, Some(next));
            if !after.contains(&true) {
                break;
            }
        }
        let may_vanish = word.may_vanish();
        reached =
            after.iter().zip(&reached).map(|(after, before)| *after || (may_vanish && *before)).collect();
    }
    reached[pattern.len()]
}
