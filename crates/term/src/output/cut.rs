//! Cutting some ranges of a transcript to fit a reply.
//!
//! [`cut`] reads only their two ends. [`condense`] may read all of them, so it takes the transcript
//! for one slice at a time.

use std::ops::Range;

use super::errors::ErrorLines;
use super::fold::{Direction, Folded};
use super::{Budget, Excerpt, Section, Transcript, Uncut, fold};

const SLICE_BYTES: u64 = 256 << 10;
/// The most that the error lines of a gap take, beside a third of the budget.
const MAX_ERROR_BYTES: usize = 2200;

/// Lends a transcript for a moment.
pub trait Lend {
    fn lend<T>(&mut self, then: impl FnOnce(&mut Transcript) -> T) -> T;
}

impl Lend for Transcript {
    fn lend<T>(&mut self, then: impl FnOnce(&mut Transcript) -> T) -> T {
        then(self)
    }
}

struct Layout {
    /// The ranges before the first text that is lost, and after the last.
    head: Vec<Range<u64>>,
    tail: Vec<Range<u64>>,
    has_loss: bool,
    /// The transcript's line at each range's start and end.
    lines: Vec<Range<u64>>,
}

impl Layout {
    fn of(transcript: &mut Transcript, source: &Uncut) -> Self {
        let store = transcript.store();
        let (mut head, mut tail) = (None, Vec::new());
        for range in &source.ranges {
            for (index, part) in store.kept(range.clone()).into_iter().enumerate() {
                if index > 0 {
                    head.get_or_insert(std::mem::take(&mut tail));
                }
                tail.push(part);
            }
        }
        let lines = source.ranges.iter().map(|it| store.line_at(it.start)..store.line_at(it.end)).collect();
        Self { has_loss: head.is_some(), head: head.unwrap_or_else(|| tail.clone()), tail, lines }
    }

    fn total_lines(&self) -> u64 {
        self.lines.iter().map(|range| range.end.saturating_sub(range.start)).sum::<u64>() + 1
    }

    /// The transcript's line that is line `index` of the text, from 0.
    fn line(&self, index: u64) -> u64 {
        let last = self.lines.last().map_or(0, |range| range.end);
        self.lines.iter().cloned().flatten().nth(index as usize).unwrap_or(last)
    }

    fn fits(&self, head: &Folded, budget: Budget) -> bool {
        head.is_whole && !self.has_loss && budget.cost(&head.text) <= budget.amount()
    }

    /// Also returns the transcript's lines that are in the gap.
    fn cut(&self, head: &Folded, tail: &Folded, section: Section, budget: Budget) -> (Excerpt, Range<u64>) {
        let mut excerpt = Excerpt::from_ends(&head.text, &tail.text, self.total_lines(), Some(0), budget);
        let hidden = [head.hidden_lines(excerpt.head.len()), tail.hidden_lines(excerpt.tail.len())];
        let Some(gap) = &mut excerpt.gap else { return (excerpt, 0..0) };
        let index = gap.from_line.unwrap_or(0) + hidden[0];
        gap.lines = gap.lines.saturating_sub(hidden[0] + hidden[1]).max(1);
        // Only the part of the gap that is in the section has line numbers.
        let (first, origin) = (self.line(index), section.start.line);
        gap.from_line = (first + gap.lines > origin).then(|| first.saturating_sub(origin) + 1);
        gap.command_id = section.command_id;
        let lines = first.max(origin)..self.line(index + gap.lines - 1) + 1;
        (excerpt, lines)
    }
}

/// The text whole if it fits, and otherwise its two ends.
pub(super) fn cut(transcript: &mut Transcript, source: Uncut) -> Excerpt {
    let layout = Layout::of(transcript, &source);
    let reach = source.reach() as u64;
    let size = |ranges: &[Range<u64>]| ranges.iter().map(|range| range.end - range.start).sum::<u64>();
    let head =
        Folded::unfolded(transcript.text_of(&first_bytes(&layout.head, reach)), size(&layout.head) <= reach);
    if layout.fits(&head, source.budget) {
        return Excerpt::clip(&head.text, source.budget);
    }
    let before_tail = first_bytes(&layout.tail, size(&layout.tail).saturating_sub(reach));
    let tail = Vec::from_iter(layout.tail.iter().zip(before_tail).map(|(range, cut)| cut.end..range.end));
    let tail = Folded::unfolded(transcript.text_of(&tail), false);
    let (excerpt, _) = layout.cut(&head, &tail, source.section, source.budget);
    Excerpt { source: (source.budget != Budget::UNLIMITED).then(|| source.into()), ..excerpt }
}

/// The text with its repeated lines folded. If it still does not fit, its gap lists errors.
pub fn condense(transcript: &mut impl Lend, source: &Uncut) -> Excerpt {
    let Uncut { section, budget, .. } = *source;
    let layout = transcript.lend(|it| Layout::of(it, source));
    let mut read = |range| transcript.lend(|it| it.store().bytes(range));
    let head = fold::fold(slices(&layout.head).map(&mut read), Direction::Forward, source.reach());
    if layout.fits(&head, budget) {
        return Excerpt { head: head.text, total_lines: layout.total_lines(), ..Excerpt::default() };
    }
    let reversed = slices(&layout.tail).rev().map(|range| {
        let mut bytes = read(range);
        bytes.reverse();
        bytes
    });
    let tail = fold::fold(reversed, Direction::Backward, source.reach());

    let room = MAX_ERROR_BYTES.min(budget.amount() / 3);
    let (shorter, gap) = layout.cut(&head, &tail, section, budget.with_amount(budget.amount() - room));
    match find_errors(transcript, source, gap).finish(room) {
        errors if errors.is_empty() => layout.cut(&head, &tail, section, budget).0,
        errors => Excerpt { errors, ..shorter },
    }
}

fn find_errors(transcript: &mut impl Lend, source: &Uncut, lines: Range<u64>) -> ErrorLines {
    let [start, end] =
        [lines.start, lines.end].map(|line| transcript.lend(|it| it.store().start_of_line(line)));
    let mut errors = ErrorLines::default();
    for range in &source.ranges {
        let mut rest = range.start.max(start)..range.end.min(end);
        while errors.wants_more()
            && let Some((bytes, line)) = transcript.lend(|it| it.take_lines(&mut rest, SLICE_BYTES))
        {
            errors.scan(&bytes, line.saturating_sub(source.section.start.line) + 1);
        }
    }
    errors
}

fn slices(ranges: &[Range<u64>]) -> impl DoubleEndedIterator<Item = Range<u64>> {
    ranges.iter().flat_map(|&Range { start, end }| {
        let count = (end - start).div_ceil(SLICE_BYTES);
        (0..count).map(move |index| start + index * SLICE_BYTES..end.min(start + (index + 1) * SLICE_BYTES))
    })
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

#[cfg(test)]
mod tests {
    use super::super::transcript::tests::transcript_of;
    use super::*;

    #[test]
    fn shown_folded_and_left_out_lines_add_up_and_errors_have_their_numbers() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut lines = Vec::new();
            for index in 0..random.usize(1..400) {
                let line = format!("{} {index}", if random.u8(..40) == 0 { "error: no" } else { "stép" });
                lines.extend(std::iter::repeat_n(
                    line,
                    if random.u8(..10) == 0 { random.usize(1..300) } else { 1 },
                ));
            }
            let mut transcript = transcript_of(b"earlier\r\n");
            let section = Section::open(transcript.begin_section());
            transcript.feed(lines.join("\r\n").as_bytes());
            let budget = Budget::Bytes(random.usize(300..2000));
            let page = transcript.page(&[section.range()], section, budget).excerpt;
            let Some(source) = page.source else { continue };
            let Excerpt { head, gap, errors, tail, .. } = condense(&mut transcript, &source);

            let unfold =
                |line: &str| match line.strip_suffix(" times]").and_then(|it| it.split_once(" [repeated ")) {
                    Some((line, count)) => vec![line.to_owned(); count.parse().unwrap()],
                    None => vec![line.to_owned()],
                };
            let [shown_head, shown_tail] =
                [&head, &tail].map(|text| Vec::from_iter(text.lines().flat_map(unfold)));
            assert!(lines.starts_with(&shown_head) && lines.ends_with(&shown_tail), "seed {seed}");
            let left_out = gap.map_or(0, |gap| gap.lines as usize);
            assert_eq!(shown_head.len() + left_out + shown_tail.len(), lines.len(), "seed {seed}");
            assert!(gap.is_none_or(|gap| gap.from_line == Some(shown_head.len() as u64 + 1)), "seed {seed}");
            assert!(head.len() + tail.len() + errors.concat().len() <= budget.amount(), "seed {seed}");
            for (number, text) in errors.iter().filter_map(|entry| entry.split_once(": ")) {
                let index = number.parse::<usize>().unwrap() - 1;
                assert_eq!(lines[index], text, "seed {seed}");
                assert!((shown_head.len()..shown_head.len() + left_out).contains(&index), "seed {seed}");
            }
        }
    }
}
