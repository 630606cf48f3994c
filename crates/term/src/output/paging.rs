//! Reading a transcript back: some ranges of it, or a range of lines.
//!
//! Line numbers count from the start of a [`Section`].

use std::ops::Range;

use super::{Budget, Excerpt, Gap, Section, Transcript, Uncut, cut};

/// A command's closing blank lines are dropped, up to this many.
const MAX_TRAILING_NEWLINES: u64 = 1024;

/// Text read from a transcript.
#[derive(Debug, Default)]
pub struct Page {
    pub excerpt: Excerpt,
    /// Some of what was asked for is too old to have been kept.
    pub lost: bool,
}

/// The parts of `range` that lie outside `holes`, which are in order.
pub fn without(range: Range<u64>, holes: &[Range<u64>]) -> Vec<Range<u64>> {
    let mut parts = Vec::new();
    let mut from = range.start;
    for hole in holes.iter().filter(|hole| hole.end > range.start && hole.start < range.end) {
        parts.push(from..hole.start);
        from = hole.end;
    }
    parts.push(from..range.end);
    parts.retain(|part| !part.is_empty());
    parts
}

impl Transcript {
    pub fn text_of(&mut self, ranges: &[Range<u64>]) -> String {
        ranges.iter().map(|range| self.text_in(range.clone())).collect()
    }

    /// The text of `ranges`, without closing newlines. Only as much is read as could fit.
    pub fn page(&mut self, ranges: &[Range<u64>], section: Section, budget: Budget) -> Page {
        let lost = ranges.iter().any(|range| self.has_lost(range.clone()));
        let is_whole_command = matches!(ranges, [only] if only.start == section.start.offset);
        let ranges = self.trimmed(ranges);
        let end = ranges.last().map(|last| last.end);
        let mut excerpt = cut::cut(self, Uncut { ranges, section, budget });
        if let Some(end) = end
            && is_whole_command
            && excerpt.gap.is_some()
        {
            excerpt.total_lines = self.store().line_at(end).saturating_sub(section.start.line) + 1;
        }
        Page { excerpt, lost }
    }

    /// Like [`Self::page`], but what does not fit is all left off the end.
    pub fn page_forward(&mut self, range: Range<u64>, section: Section, budget: Budget) -> Page {
        let mut page = self.page(std::slice::from_ref(&range), section, budget);
        let Range { start, end } = self.store().kept(range.clone()).first().cloned().unwrap_or_default();
        let text = self.text_in(start..end.min(start.saturating_add(budget.max_bytes() as u64)));
        let head = budget.head(&text);
        // A single line that is too long is better shown by both its ends.
        if let (Some(gap), Some(cut)) = (&mut page.excerpt.gap, head.rfind('\n')) {
            let end = self.trimmed_end(range);
            let next = self.store().line_at(start + cut as u64 + 1);
            let lines = (self.store().line_at(end) + 1).saturating_sub(next).max(1);
            *gap = Gap { lines, from_line: Some(next.saturating_sub(section.start.line) + 1), ..*gap };
            page.excerpt.head = head[..cut].to_owned();
            page.excerpt.tail.clear();
        }
        page
    }

    /// Whether some of `range` is too old to have been kept.
    pub(super) fn has_lost(&mut self, range: Range<u64>) -> bool {
        let range = range.start..range.end.min(self.end());
        !range.is_empty() && self.store().kept(range.clone()) != [range]
    }

    /// `ranges` without what is lost at the ends of each, and without closing newlines.
    fn trimmed(&mut self, ranges: &[Range<u64>]) -> Vec<Range<u64>> {
        let store = self.store();
        let span = |range: &Range<u64>| {
            let kept = store.kept(range.clone());
            Some(kept.first()?.start..kept.last()?.end)
        };
        let mut parts = Vec::from_iter(ranges.iter().filter_map(span));
        while let Some(last) = parts.last_mut() {
            last.end = self.trimmed_end(last.clone());
            if last.start < last.end {
                break;
            }
            parts.pop();
        }
        parts
    }

    pub(super) fn trimmed_end(&mut self, range: Range<u64>) -> u64 {
        let end = range.end.min(self.end()).max(range.start);
        let last = self.store().bytes(range.start.max(end.saturating_sub(MAX_TRAILING_NEWLINES))..end);
        end - last.iter().rev().take_while(|&&byte| byte == b'\n').count() as u64
    }

    /// Takes the first lines that are kept off `range`, up to `limit` bytes, and gives them with the
    /// number of newlines before them. A longer line comes in pieces.
    pub(super) fn take_lines(&mut self, range: &mut Range<u64>, limit: u64) -> Option<(Vec<u8>, u64)> {
        let Range { start, end } = self.store().kept(range.clone()).into_iter().next()?;
        let mut bytes = self.store().bytes(start..end.min(start + limit));
        if start + limit < end
            && let Some(last) = memchr::memrchr(b'\n', &bytes)
        {
            bytes.truncate(last + 1);
        }
        range.start = start + bytes.len() as u64;
        Some((bytes, self.store().line_at(start))).filter(|(bytes, _)| !bytes.is_empty())
    }

    pub fn total_lines(&mut self, section: Section) -> u64 {
        let end = self.trimmed_end(section.range());
        let is_empty = end == section.start.offset;
        if is_empty { 0 } else { self.store().line_at(end).saturating_sub(section.start.line) + 1 }
    }

    /// Where `count` lines lie. `from` counts from 1 at the section's start, or back from -1 at its end.
    pub fn line_range(&mut self, section: Section, from: i64, count: Option<u64>) -> Range<u64> {
        let skip = match from {
            ..0 => self.total_lines(section).saturating_sub(from.unsigned_abs()),
            _ => from.unsigned_abs().saturating_sub(1),
        };
        let first = section.start.line.saturating_add(skip);
        let start = if skip == 0 { section.start.offset } else { self.store().start_of_line(first) };
        // Start just before the text that is kept, so that the page reports the lines as lost.
        let start = start - u64::from(skip > 0 && start > 0 && self.has_lost(start - 1..start));
        let end = count.map_or(self.end(), |count| self.store().start_of_line(first.saturating_add(count)));
        start.min(section.end)..end.min(section.end)
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::super::transcript::tests::transcript_of;
    use super::*;
    use crate::output::LineOffset;

    pub fn counting(lines: u64) -> (Transcript, Section) {
        let mut transcript = transcript_of(b"earlier\r\n");
        let section = Section::open(transcript.begin_section());
        transcript.feed((1..=lines).map(|n| format!("{n}\r\n")).collect::<String>().as_bytes());
        (transcript, section)
    }

    fn lines((transcript, section): &mut (Transcript, Section), from: i64, count: Option<u64>) -> Page {
        let range = transcript.line_range(*section, from, count);
        transcript.page(&[range], *section, Budget::Bytes(60))
    }

    #[test]
    fn every_line_is_found_on_both_sides_of_a_spill() {
        let mut output = counting(100_000);
        assert_eq!(output.0.total_lines(output.1), 100_000);
        for from in (1..100_000).step_by(997) {
            assert_eq!(lines(&mut output, from, Some(2)).excerpt.head, format!("{from}\n{}", from + 1));
        }
        assert_eq!(lines(&mut output, -2, None).excerpt.head, "99999\n100000");
        assert_eq!(lines(&mut output, 200_000, None).excerpt.head, "");
        let all = lines(&mut output, 1, None).excerpt;
        assert_eq!(
            (all.total_lines, all.gap),
            (100_000, Some(Gap { lines: 99_985, from_line: Some(10), command_id: None }))
        );
    }

    #[test]
    fn lines_between_ranges_are_neither_shown_nor_counted() {
        let (mut transcript, section) = counting(1000);
        let ranges =
            [(1, 2), (101, 50), (999, 2)].map(|(from, n)| transcript.line_range(section, from, Some(n)));
        let excerpt = transcript.page(&ranges, section, Budget::Bytes(27)).excerpt;
        assert_eq!((excerpt.head.as_str(), excerpt.tail.as_str()), ("1\n2\n101", "149\n150\n999\n1000"));
        assert_eq!(
            (excerpt.total_lines, excerpt.gap),
            (54, Some(Gap { lines: 47, from_line: Some(102), command_id: None }))
        );
    }

    #[test]
    fn with_no_spill_file_the_end_is_kept_and_the_loss_is_told() {
        let mut transcript = Transcript::new(80, || Err(std::io::ErrorKind::StorageFull.into()));
        transcript.feed("line\n".repeat(100_000).as_bytes());
        let mut output = (transcript, Section::open(LineOffset::default()));
        assert!(lines(&mut output, 5, Some(1)).lost);
        let last = lines(&mut output, -1, None);
        assert_eq!((last.excerpt.head.as_str(), last.lost), ("line", false));
    }

    #[test]
    fn pinned_ends_outlive_a_flood_and_keep_their_line_numbers() {
        let mut transcript = Transcript::new(80, || Err(std::io::ErrorKind::StorageFull.into()));
        let sections = [3, 100_000, 100_000].map(|lines| {
            let start = transcript.begin_section();
            transcript.pin();
            transcript.feed((1..=lines).map(|n| format!("{n}\n")).collect::<String>().as_bytes());
            Section { end: transcript.end(), ..Section::open(start) }
        });
        let mut output = (transcript, sections[0]);
        let small = lines(&mut output, 1, None);
        assert_eq!((small.excerpt.head.as_str(), small.lost), ("1\n2\n3", false));
        output.1 = sections[1];
        let Page { excerpt, lost } = lines(&mut output, 1, None);
        assert!(lost && excerpt.head.starts_with("1\n2\n") && excerpt.tail.ends_with("99999\n100000"));
        assert_eq!(excerpt.total_lines, 100_000);
        assert_eq!(lines(&mut output, 99_990, Some(1)).excerpt.head, "99990");
        let middle = lines(&mut output, 50_000, Some(2));
        assert_eq!((middle.excerpt.head.as_str(), middle.lost), ("", true));
    }
}
