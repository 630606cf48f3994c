//! Text cut to fit a reply: its head, a gap that says what is missing, and a longer tail.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::place::{Section, newlines};

/// A part of a line that is longer than this is worth showing.
const LONG_LINE: usize = 500;

/// How much text a reply may hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Budget {
    Bytes(usize),
    Chars(usize),
}

impl Default for Budget {
    fn default() -> Self {
        Self::UNLIMITED
    }
}

impl Budget {
    pub const UNLIMITED: Self = Self::Bytes(usize::MAX);

    /// The most bytes that could fit.
    pub fn max_bytes(self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Chars(chars) => chars.saturating_mul(4),
        }
    }

    pub fn amount(self) -> usize {
        let (Self::Bytes(amount) | Self::Chars(amount)) = self;
        amount
    }

    pub fn with_amount(self, amount: usize) -> Self {
        match self {
            Self::Bytes(_) => Self::Bytes(amount),
            Self::Chars(_) => Self::Chars(amount),
        }
    }

    pub fn cost(self, text: &str) -> usize {
        match self {
            Self::Bytes(_) => text.len(),
            Self::Chars(_) => text.chars().count(),
        }
    }

    /// The longest start of `text` that fits.
    pub fn head(self, text: &str) -> &str {
        match self {
            Self::Bytes(bytes) => &text[..text.floor_char_boundary(bytes)],
            Self::Chars(chars) => &text[..text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at)],
        }
    }

    /// The longest end of `text` that fits.
    fn tail(self, text: &str) -> &str {
        let start = match self {
            Self::Bytes(bytes) => text.ceil_char_boundary(text.len().saturating_sub(bytes)),
            Self::Chars(chars) => {
                text.char_indices().rev().take(chars).last().map_or(text.len(), |(at, _)| at)
            }
        };
        &text[start..]
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excerpt {
    /// All of the text, unless there is a gap.
    pub head: String,
    pub gap: Option<Gap>,
    /// Lines of the gap that look like errors, each after its number.
    pub errors: Vec<String>,
    pub tail: String,
    pub total_lines: u64,
    /// What a wait was for. It is shown apart if the text lacks it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matched: Option<MatchedLine>,
    /// Set while it can be improved by [`super::condense`].
    #[serde(skip)]
    pub source: Option<Box<Uncut>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MatchedLine {
    pub text: String,
    /// In the latest command's output.
    pub number: Option<u64>,
    /// The line is known to have nothing more.
    pub is_whole: bool,
}

/// The lines that are left out, whole or in part.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub lines: u64,
    /// The first one's number in a command's output, if it can be read there.
    pub from_line: Option<u64>,
    pub command_id: Option<u64>,
}

impl Excerpt {
    /// Fits `text` to `budget`.
    pub fn clip(text: &str, budget: Budget) -> Self {
        let total_lines = if text.is_empty() { 0 } else { newlines(text.as_bytes()) + 1 };
        if budget.cost(text) <= budget.amount() {
            return Self { head: text.to_owned(), total_lines, ..Self::default() };
        }
        Self::from_ends(text, text, total_lines, None, budget)
    }

    /// Cuts a text that is known not to fit, given enough of each end of it.
    /// `first_line` is the number under which its first line can be read again.
    pub(super) fn from_ends(
        start: &str,
        end: &str,
        total_lines: u64,
        first_line: Option<u64>,
        budget: Budget,
    ) -> Self {
        // Errors and summaries come last, so the tail gets two thirds.
        let head = budget.with_amount(budget.amount() / 3).head(start);
        let tail = budget.with_amount(budget.amount() - budget.amount() / 3).tail(end);
        let (head_lines, tail_lines) = (newlines(head.as_bytes()), newlines(tail.as_bytes()));
        // Cut between lines, unless a long one would then leave most of the room unused.
        let head = head.rfind('\n').filter(|at| head.len() - at <= LONG_LINE).map_or(head, |at| &head[..at]);
        let tail = tail.find('\n').filter(|&at| at <= LONG_LINE).map_or(tail, |at| &tail[at + 1..]);
        let gap = Gap {
            lines: total_lines.saturating_sub(head_lines + tail_lines).max(1),
            from_line: first_line.map(|first| first + head_lines),
            command_id: None,
        };
        Self { head: head.to_owned(), gap: Some(gap), tail: tail.to_owned(), total_lines, ..Self::default() }
    }

    /// Shortens the tail, or with no gap the head, to the length that `length` gives for it.
    fn truncate(&mut self, length: impl FnOnce(&str) -> usize) {
        let end = if self.gap.is_some() { &mut self.tail } else { &mut self.head };
        let length = length(end);
        if let Some(source) = &mut self.source {
            source.shorten(end.len() - length);
        }
        end.truncate(length);
    }

    pub fn last_line(&self) -> &str {
        if self.gap.is_some() { &self.tail } else { &self.head }.rsplit('\n').next().unwrap_or_default()
    }

    pub fn drop_last_line(&mut self) {
        self.truncate(|end| end.rfind('\n').unwrap_or(0));
        self.total_lines = self.total_lines.saturating_sub(1);
    }

    /// Keeps the first `length` bytes of the last line.
    pub fn shorten_last_line(&mut self, length: usize) {
        self.truncate(|end| end.rfind('\n').map_or(0, |at| at + 1) + length);
    }

    pub fn trim_end(&mut self) {
        self.truncate(|end| end.trim_end().len());
    }

    /// The text, with `describe`'s line in place of what is left out.
    pub fn render(&self, describe: impl FnOnce(Gap) -> String) -> String {
        let mut errors = self.errors.join("\n");
        if !errors.is_empty() {
            errors = format!("[… these look like errors: …]\n{errors}\n[…]");
        }
        let (gap, matched) =
            (self.gap.map(describe).unwrap_or_default(), self.missing_match().unwrap_or_default());
        let parts = match self.gap {
            None => [&matched, &self.head, &gap, &errors, &self.tail],
            Some(_) => [&self.head, &gap, &errors, &matched, &self.tail],
        };
        Vec::from_iter(parts.into_iter().map(String::as_str).filter(|part| !part.is_empty())).join("\n")
    }

    fn missing_match(&self) -> Option<String> {
        let MatchedLine { text, number, is_whole } = self.matched.as_ref()?;
        let is_it = |line: &str| if *is_whole { line.trim_end() == text } else { line.contains(text) };
        let place = number.map(|number| format!(", at line {number}")).unwrap_or_default();
        let is_shown = text.is_empty() || self.head.lines().chain(self.tail.lines()).any(is_it);
        let more = if self.head.is_empty() { "" } else { "\n[…]" };
        (!is_shown).then(|| format!("[… the match{place}: …]\n{text}{more}"))
    }
}

/// Where the text of an excerpt that was cut lies.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Uncut {
    /// In order. Each begins and ends in text that is kept.
    pub(super) ranges: Vec<Range<u64>>,
    pub(super) section: Section,
    pub(super) budget: Budget,
}

impl Uncut {
    /// Enough of each end to fill the budget.
    pub(super) fn reach(&self) -> usize {
        self.budget.max_bytes().saturating_add(4)
    }

    /// Leaves this many bytes off the end.
    pub(super) fn shorten(&mut self, bytes: usize) {
        if let Some(last) = self.ranges.last_mut() {
            last.end = last.end.saturating_sub(bytes as u64).max(last.start);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gap_accounts_for_every_line() {
        let text = (1..=100).map(|n| n.to_string()).collect::<Vec<_>>().join("\n");
        let excerpt = Excerpt::from_ends(&text, &text, 100, Some(1), Budget::Bytes(21));
        assert_eq!((excerpt.head.as_str(), excerpt.tail.as_str()), ("1\n2\n3", "97\n98\n99\n100"));
        assert_eq!(excerpt.gap, Some(Gap { lines: 93, from_line: Some(4), command_id: None }));
    }

    #[test]
    fn characters_are_counted_and_never_split() {
        assert_eq!(Excerpt::clip("日本語", Budget::Chars(3)).gap, None);
        let excerpt = Excerpt::clip("日本語日本語", Budget::Bytes(11));
        assert_eq!(excerpt.render(|gap| format!("<{}>", gap.lines)), "日\n<1>\n本語");
    }
}
