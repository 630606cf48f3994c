//! Looking for a pattern in a transcript that is still growing, and showing the line where it was found.

use std::ops::Range;

use regex::Regex;

use super::excerpt::MatchedLine;
use super::place::newlines;
use super::{Budget, Excerpt, Position, Section, Transcript, without};

/// How much is searched at a time. A match cannot be interrupted, so this bounds the work that
/// outlasts a timeout or a cancelled call.
const SLICE_BYTES: u64 = 128 << 10;
/// How far a search goes back over what it has seen, for a match that spans two reads.
const OVERLAP_BYTES: u64 = 8 << 10;
/// How much is shown of the matching line, and of each line around it.
const MAX_LINE_BYTES: usize = 400;
/// The most lines that are shown on each side of a match.
pub const MAX_CONTEXT: u64 = 100;

/// How far a search has come. It reads each part about once.
#[derive(Debug, Clone, Copy, Default)]
pub struct Follower {
    pub searched: Position,
}

/// A copy of some text, so that matching needs no access to the transcript.
#[derive(Default)]
pub struct Piece {
    text: String,
    /// Where a match may begin.
    from: usize,
    /// Where each unbroken part of `text` begins, and the transcript's line there.
    parts: Vec<(usize, u64)>,
}

impl Follower {
    /// The next text to search, from `floor` on. `holes` gives what to leave out from an offset on.
    pub fn next(
        &mut self,
        transcript: &mut Transcript,
        floor: u64,
        holes: impl FnOnce(&mut Transcript, u64) -> Vec<Range<u64>>,
    ) -> Piece {
        let from = transcript.resume(self.searched).max(transcript.oldest()).max(floor);
        let start = from.saturating_sub(OVERLAP_BYTES).max(floor).max(transcript.oldest());
        let end = transcript.end().min(from + SLICE_BYTES);
        let mut piece = Piece::default();
        for range in without(start..end, &holes(transcript, start)) {
            piece.parts.push((piece.text.len(), transcript.store().line_at(range.start)));
            piece.text += &transcript.text_in(range);
        }
        // Skip the cut line at the start of the overlap, where `^` would match by accident.
        let is_cut = |&at: &usize| start > floor && (at as u64) < OVERLAP_BYTES / 2;
        piece.from = piece.text.find('\n').filter(is_cut).unwrap_or(0);
        self.searched = Position { offset: end, ..transcript.position() };
        piece
    }
}

impl Piece {
    pub fn find(self, regex: &Regex) -> Option<Found> {
        if self.text.is_empty() {
            return None;
        }
        let mut found = Found::at(regex.find_at(&self.text, self.from)?.range(), self.text);
        let &(start, line) = self.parts.iter().rfind(|(start, _)| *start <= found.at)?;
        found.line = Some(line + newlines(&found.text.as_bytes()[start..found.at]));
        Some(found)
    }
}

/// A match, with the text that it was in, which may since have been drawn over.
#[derive(Debug, Clone)]
pub struct Found {
    text: String,
    at: usize,
    /// The transcript's line. None for a match on a screen.
    line: Option<u64>,
}

impl Found {
    pub fn in_text(regex: &Regex, text: String) -> Option<Self> {
        Some(Self::at(regex.find(&text)?.range(), text))
    }

    fn at(range: Range<usize>, text: String) -> Self {
        let at = range.start + text[range].find(|it| it != '\n').unwrap_or(0);
        Self { text, at, line: None }
    }

    /// What is left of `budget` for the rest of a reply.
    pub fn leaves(&self, budget: Budget) -> Budget {
        budget.with_amount(budget.amount() - (self.matched_line(0).text.len() + 40).min(budget.amount() / 2))
    }

    /// `first` is the transcript's line that has the number 1.
    pub fn matched_line(&self, first: u64) -> MatchedLine {
        let start = self.text[..self.at].rfind('\n').map_or(0, |at| at + 1);
        let end = self.text[self.at..].find('\n').map_or(self.text.len(), |at| self.at + at);
        let is_long = end - start > MAX_LINE_BYTES;
        let from = if is_long { self.at.saturating_sub(MAX_LINE_BYTES / 4).max(start) } else { start };
        let text = shortened(&self.text[self.text.ceil_char_boundary(from)..end]).to_owned();
        let number = self.line.and_then(|line| Some(line.checked_sub(first)? + 1));
        MatchedLine {
            text,
            number,
            is_whole: number.is_some() && !is_long && start > 0 && end < self.text.len(),
        }
    }

    /// The line and `context` lines on each side, from the text that was searched.
    pub fn with_rows(&self, context: u64, budget: Budget) -> Excerpt {
        let (row, context) = (newlines(&self.text.as_bytes()[..self.at]), context.min(MAX_CONTEXT));
        let rows = self.text.lines().zip(0u64..).filter(|(_, index)| index.abs_diff(row) <= context);
        let text = Vec::from_iter(rows.map(|(text, _)| shortened(text))).join("\n");
        Excerpt { matched: Some(self.matched_line(u64::MAX)), ..Excerpt::clip(&text, budget) }
    }

    /// The same from `section` as it is now, numbered as by `grep -n`.
    pub fn with_lines(
        &self,
        context: u64,
        transcript: &mut Transcript,
        section: Section,
        budget: Budget,
    ) -> Excerpt {
        let matched = self.matched_line(section.start.line);
        let Some(number) = matched.number else { return self.with_rows(context, budget) };
        let (context, total_lines) = (context.min(MAX_CONTEXT), transcript.total_lines(section));
        let line = |it: u64| {
            if it == number {
                return format!("{it}: {}", matched.text);
            }
            let Range { start, end } = transcript.line_range(section, it as i64, Some(1));
            format!("{it}- {}", shortened(&transcript.text_in(start..end.min(start + MAX_LINE_BYTES as u64))))
        };
        let numbers = number.saturating_sub(context).max(1)..=(number + context).min(total_lines).max(number);
        let text = Vec::from_iter(numbers.map(line)).join("\n");
        let matched = Some(MatchedLine { is_whole: false, ..matched });
        Excerpt { matched, total_lines, ..Excerpt::clip(&text, budget) }
    }
}

fn shortened(line: &str) -> &str {
    line[..line.floor_char_boundary(MAX_LINE_BYTES)].trim_end()
}
