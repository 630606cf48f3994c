//! Telling text that is drawn again from text that only happens to be covered.

use std::collections::BTreeSet;

use unicode_width::UnicodeWidthStr;

/// Two lines of the same width, and at least this wide, are states of one status line.
const STATUS_WIDTH: usize = 40;
/// A longer line is no status line.
const MAX_STATUS_BYTES: usize = 4 << 10;

/// Whether `new`, written over `old` after a bare carriage return, is a later state of the same thing.
/// `left` is the end of `old` that it did not cover. `is_frame`: each state has begun with a return.
pub fn is_redraw(old: &str, new: &str, left: &str, is_frame: bool) -> bool {
    let is_lost = |word: &str| word.contains(char::is_alphanumeric) && !new.contains(word);
    // The first of those may be the end of a word.
    if old.len() > MAX_STATUS_BYTES || left.split(' ').skip(1).any(is_lost) {
        return false;
    }
    let words = || old.split(|it: char| !it.is_alphabetic()).filter(|word| word.len() > 2);
    let is_alike = 2 * words().filter(|word| new.contains(word)).count() >= words().count();
    let is_padded = new.ends_with(' ') || (old.width() == new.width() && old.width() >= STATUS_WIDTH);
    // A percentage, a bar or a spinner.
    let has_gauge = old.contains(|it| matches!(it, '%' | '\u{2500}'..='\u{28FF}'));
    // A message with a return inside, as from a script with CRLF line ends, goes on with its punctuation.
    if new.starts_with([':', '\'', '"', '’', ',']) {
        return is_alike && new.chars().next() == old.chars().next();
    }
    is_alike || (left.is_empty() && (is_padded || has_gauge || is_frame))
}

/// The lines of the screen `old` that `new` does not have, if `new` is mostly a reprint of it.
pub fn not_reprinted(old: &str, new: &str) -> Option<String> {
    let lines = BTreeSet::from_iter(new.lines().map(str::trim_end));
    let is_gone = |line: &&str| {
        let line = line.trim_end();
        // It may have grown by some words.
        let grown = format!("{line} ");
        !lines.contains(line)
            && !lines.range(grown.as_str()..).next().is_some_and(|it| it.starts_with(&grown))
    };
    let filled = || old.split_inclusive('\n').filter(|line| !line.trim().is_empty());
    let gone = Vec::from_iter(filled().filter(is_gone));
    (2 * gone.len() < filled().count()).then(|| gone.concat())
}
