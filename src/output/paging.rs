//! Reading a transcript back: some ranges of it, or a range of lines.
//!
//! Line numbers count from an `origin`, which is where a command's output begins.

use std::ops::Range;

use super::{Budget, Excerpt, Gap, LineOffset, Transcript};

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

/// The first `count` bytes of `ranges`.
fn first_bytes(ranges: &[Range<u64>], mut count: u64) -> Vec<Range<u64>> {
    let take = |range: &Range<u64>| {
        let length = count.min(range.end - range.start);
        count -= length;
        range.start..range.start + length
    };
    ranges.iter().map(take).collect()
}

impl Transcript {
    pub fn text_of(&mut self, ranges: &[Range<u64>]) -> String {
        ranges.iter().map(|range| self.text_in(range.clone())).collect()
    }

    /// The text of `ranges`, without closing newlines. Only as much is read as could fit.
    pub fn page(&mut self, ranges: &[Range<u64>], origin: LineOffset, budget: Budget) -> Page {
        let lost = ranges.iter().any(|range| range.start < self.oldest());
        let is_whole_command = matches!(ranges, [only] if only.start == origin.offset);
        let ranges = self.kept_parts(ranges);
        let size: u64 = ranges.iter().map(|range| range.end - range.start).sum();
        let reach = (budget.max_bytes() as u64).saturating_add(4);
        let head = self.text_of(&first_bytes(&ranges, reach));
        if size <= reach && budget.cost(&head) <= budget.amount() {
            return Page { excerpt: Excerpt::clip(&head, budget), lost };
        }

        let before_tail = first_bytes(&ranges, size.saturating_sub(reach));
        let tail = Vec::from_iter(ranges.iter().zip(before_tail).map(|(range, cut)| cut.end..range.end));
        let tail = self.text_of(&tail);
        let store = self.store();
        let lines = Vec::from_iter(ranges.iter().map(|it| store.line_at(it.start)..store.line_at(it.end)));
        let total = lines.iter().map(|range| range.end - range.start).sum::<u64>() + 1;
        let mut excerpt = Excerpt::from_ends(&head, &tail, total, Some(0), budget);
        if let Some(gap) = &mut excerpt.gap {
            // Only the part of the gap that is after the origin has line numbers.
            let index = gap.from_line.unwrap_or(0);
            let first = lines.iter().cloned().flatten().nth(index as usize);
            let first = first.unwrap_or(lines[lines.len() - 1].end);
            gap.from_line = (first + gap.lines > origin.line).then(|| first.saturating_sub(origin.line) + 1);
        }
        if is_whole_command {
            excerpt.total_lines = lines[0].end - origin.line + 1;
        }
        Page { excerpt, lost }
    }

    /// Like [`Self::page`], but what does not fit is all left off the end.
    pub fn page_forward(&mut self, range: Range<u64>, origin: LineOffset, budget: Budget) -> Page {
        let mut page = self.page(std::slice::from_ref(&range), origin, budget);
        let start = range.start.max(self.oldest());
        let text = self.text_in(start..range.end.min(start.saturating_add(budget.max_bytes() as u64)));
        let head = budget.head(&text);
        // A single line that is too long is better shown by both its ends.
        if let (Some(gap), Some(cut)) = (&mut page.excerpt.gap, head.rfind('\n')) {
            let end = self.trimmed_end(range);
            let next = self.store().line_at(start + cut as u64 + 1);
            let lines = (self.store().line_at(end) + 1).saturating_sub(next).max(1);
            *gap = Gap { lines, from_line: Some(next.saturating_sub(origin.line) + 1) };
            page.excerpt.head = head[..cut].to_owned();
            page.excerpt.tail.clear();
        }
        page
    }

    /// What still exists of `ranges`, without closing newlines.
    fn kept_parts(&mut self, ranges: &[Range<u64>]) -> Vec<Range<u64>> {
        let kept = |range: &Range<u64>| range.start.max(self.oldest())..range.end.min(self.end());
        let mut parts = Vec::from_iter(ranges.iter().map(kept).filter(|part| !part.is_empty()));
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

    /// How many lines there are after `origin`.
    pub fn total_lines(&mut self, origin: LineOffset) -> u64 {
        let end = self.trimmed_end(origin.offset..u64::MAX);
        if end == origin.offset { 0 } else { self.store().line_at(end) - origin.line + 1 }
    }

    /// Where `count` lines lie. `from` counts from 1 at `origin`, or back from -1 at the end.
    pub fn line_range(&mut self, origin: LineOffset, from: i64, count: Option<u64>) -> Range<u64> {
        let skip = match from {
            ..0 => self.total_lines(origin).saturating_sub(from.unsigned_abs()),
            _ => from.unsigned_abs().saturating_sub(1),
        };
        let first = origin.line.saturating_add(skip);
        let start = if skip == 0 { origin.offset } else { self.store().start_of_line(first) };
        // Start just before the oldest text, so that the page reports the lines as lost.
        let start = start - u64::from(skip > 0 && first < self.store().oldest().line);
        start..count.map_or(self.end(), |count| self.store().start_of_line(first.saturating_add(count)))
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::super::transcript::tests::transcript_of;
    use super::*;

    pub fn counting(lines: u64) -> (Transcript, LineOffset) {
        let mut transcript = transcript_of(b"earlier\r\n");
        let origin = transcript.begin_section();
        transcript.feed((1..=lines).map(|n| format!("{n}\r\n")).collect::<String>().as_bytes());
        (transcript, origin)
    }

    fn lines((transcript, origin): &mut (Transcript, LineOffset), from: i64, count: Option<u64>) -> Page {
        let range = transcript.line_range(*origin, from, count);
        transcript.page(&[range], *origin, Budget::Bytes(60))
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
        assert_eq!((all.total_lines, all.gap), (100_000, Some(Gap { lines: 99_985, from_line: Some(10) })));
    }

    #[test]
    fn lines_between_ranges_are_neither_shown_nor_counted() {
        let (mut transcript, origin) = counting(1000);
        let ranges =
            [(1, 2), (101, 50), (999, 2)].map(|(from, n)| transcript.line_range(origin, from, Some(n)));
        let excerpt = transcript.page(&ranges, origin, Budget::Bytes(27)).excerpt;
        assert_eq!((excerpt.head.as_str(), excerpt.tail.as_str()), ("1\n2\n101", "149\n150\n999\n1000"));
        assert_eq!((excerpt.total_lines, excerpt.gap), (54, Some(Gap { lines: 47, from_line: Some(102) })));
    }

    #[test]
    fn with_no_spill_file_the_end_is_kept_and_the_loss_is_told() {
        let mut transcript = Transcript::new(80, || Err(std::io::ErrorKind::StorageFull.into()));
        transcript.feed("line\n".repeat(100_000).as_bytes());
        let mut output = (transcript, LineOffset::default());
        assert!(lines(&mut output, 5, Some(1)).lost);
        let last = lines(&mut output, -1, None);
        assert_eq!((last.excerpt.head.as_str(), last.lost), ("line", false));
    }
}
