//! Searching a transcript a slice at a time, so that matching needs no access to it.

use std::collections::VecDeque;
use std::ops::Range;

use regex::Regex;

use super::{Budget, Excerpt, Gap, Page, Section, Transcript};

/// How much is searched at a time. A longer line is searched in pieces.
const SLICE_BYTES: u64 = 1 << 20;
/// How much of one matching line is shown, so that a minified file does not crowd out the rest.
const MAX_LINE_BYTES: usize = 2000;

/// Lists the lines that match, numbered as by `grep -n`.
pub struct Search {
    regex: Regex,
    /// What is still to be searched.
    range: Range<u64>,
    section: Section,
    lost: bool,
    listing: Listing,
}

/// A copy of some lines, and the number of the first.
pub struct Slice(Vec<u8>, u64);

impl Search {
    pub fn new(regex: Regex, context: u64, budget: Budget) -> Self {
        let section = Section::open(Default::default());
        let listing = Listing { context, left: budget, ..Listing::default() };
        Self { regex, range: 0..0, section, lost: false, listing }
    }

    /// Goes on to `range`, a part of `section`. `heading` is listed before its first line.
    pub fn begin(&mut self, section: Section, range: Range<u64>, heading: Option<String>) {
        self.section = section;
        self.range = range;
        self.listing.command_id = section.command_id;
        self.listing.heading = heading;
        self.listing.last_match = None;
        self.listing.before.clear();
    }

    pub fn next_slice(&mut self, transcript: &mut Transcript) -> Option<Slice> {
        self.lost |= transcript.has_lost(self.range.clone());
        self.range.end = transcript.trimmed_end(self.range.clone());
        let (bytes, line) = transcript.take_lines(&mut self.range, SLICE_BYTES)?;
        Some(Slice(bytes, line.saturating_sub(self.section.start.line) + 1))
    }

    /// It stops at the next line once `is_cancelled`.
    pub fn scan(&mut self, Slice(bytes, first): Slice, is_cancelled: impl Fn() -> bool) {
        let text = String::from_utf8_lossy(&bytes);
        for (line, number) in text.split_terminator('\n').zip(first..).take_while(|_| !is_cancelled()) {
            self.listing.line(number, line, self.regex.find(line).map(|found| found.start()));
        }
    }

    /// The listing, and how many lines matched.
    pub fn finish(self) -> (Page, u64) {
        let Listing { text, gap, matches, .. } = self.listing;
        (Page { excerpt: Excerpt { head: text, gap, ..Excerpt::default() }, lost: self.lost }, matches)
    }
}

/// Matches with their context, until the budget is spent.
#[derive(Default)]
struct Listing {
    context: u64,
    left: Budget,
    text: String,
    /// The lines just before this one that were not listed.
    before: VecDeque<(u64, String)>,
    last_listed: u64,
    last_match: Option<u64>,
    matches: u64,
    gap: Option<Gap>,
    command_id: Option<u64>,
    heading: Option<String>,
}

impl Listing {
    fn line(&mut self, number: u64, line: &str, found: Option<usize>) {
        self.matches += u64::from(found.is_some());
        if let Some(gap) = &mut self.gap {
            if gap.command_id == self.command_id {
                gap.lines = number + 1 - gap.from_line.unwrap_or(number);
            }
        } else if let Some(at) = found {
            while let Some((number, line)) = self.before.pop_front() {
                self.list(number, '-', &line, 0);
            }
            self.list(number, ':', line, at);
            self.last_match = Some(number);
        } else if self.last_match.is_some_and(|last| number - last <= self.context) {
            self.list(number, '-', line, 0);
        } else if self.context > 0 {
            let full = self.before.len() as u64 == self.context;
            let mut kept = if full { self.before.pop_front().unwrap_or_default().1 } else { String::new() };
            kept.clear();
            kept.push_str(&line[..line.floor_char_boundary(MAX_LINE_BYTES + 4)]);
            self.before.push_back((number, kept));
        }
    }

    fn list(&mut self, number: u64, sign: char, line: &str, focus: usize) {
        let room = MAX_LINE_BYTES.min(self.left.amount().max(200) / 2);
        let start =
            if line.len() > room { line.floor_char_boundary(focus.saturating_sub(room / 4)) } else { 0 };
        let end = line.floor_char_boundary(start + room);
        let (opening, closing) = (if start > 0 { "…" } else { "" }, if end < line.len() { "…" } else { "" });
        let separator = match self.last_listed {
            0 => "",
            last if self.heading.is_none() && self.context > 0 && last + 1 < number => "\n--\n",
            _ => "\n",
        };
        let heading = self.heading.take().map(|heading| heading + "\n").unwrap_or_default();
        let entry = format!("{separator}{heading}{number}{sign} {opening}{}{closing}", &line[start..end]);
        match self.left.amount().checked_sub(self.left.cost(&entry)) {
            Some(left) if self.gap.is_none() => {
                (self.left, self.last_listed) = (self.left.with_amount(left), number);
                self.text += &entry;
            }
            _ => {
                let gap = Gap { lines: 1, from_line: Some(number), command_id: self.command_id };
                self.gap.get_or_insert(gap);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::paging::tests::counting;
    use super::*;

    #[test]
    fn numbers_matches_and_their_context_across_slices() {
        let (mut transcript, section) = counting(300_000);
        let regex = Regex::new("^(7|250000)$").unwrap();
        let mut search = Search::new(regex, 1, Budget::Bytes(500));
        search.begin(section, section.range(), None);
        while let Some(slice) = search.next_slice(&mut transcript) {
            search.scan(slice, || false);
        }
        let (page, matches) = search.finish();
        assert_eq!(page.excerpt.head, "6- 6\n7: 7\n8- 8\n--\n249999- 249999\n250000: 250000\n250001- 250001");
        assert_eq!(matches, 2);
    }
}
