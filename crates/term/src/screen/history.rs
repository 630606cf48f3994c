//! The rows that scrolled off the main screen, as text in one buffer and its styles in another.

use std::collections::VecDeque;

use super::line::Line;
use super::style::Style;

/// The minimum free space in the buffer after it is compacted.
const MIN_FREE_BYTES: usize = 4096;
/// They take 768 KB. Past this, the oldest rows become plain.
const MAX_STYLE_CHANGES: usize = 1 << 16;

#[derive(Clone, Copy)]
struct Row {
    /// 1,000 cells of at most 18 bytes each fit.
    len: u16,
    changes: u16,
    continues: bool,
}

#[derive(Default)]
pub struct History {
    limit: usize,
    text: String,
    /// How much of the start of `text` belongs to rows that were dropped.
    dropped: usize,
    rows: VecDeque<Row>,
    /// The latest changes of style, each with its place in its row.
    changes: VecDeque<(u16, Style)>,
    /// How many rows ever came in.
    pushed: u64,
}

impl History {
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    pub fn pushed(&self) -> u64 {
        self.pushed
    }

    #[inline]
    pub fn push(&mut self, line: &Line) {
        self.push_beyond_limit(line);
        // Dropping up to two rows for each new one brings a history that reflow has stretched back to its
        // limit.
        for _ in 0..2 {
            if self.rows.len() > self.limit
                && let Some(oldest) = self.rows.pop_front()
            {
                self.dropped += usize::from(oldest.len);
            }
        }
    }

    /// For reflow: a narrower screen needs more rows for the same text, and none may be lost.
    #[inline]
    pub fn push_beyond_limit(&mut self, line: &Line) {
        let text = line.text();
        if self.text.capacity() - self.text.len() < text.len() {
            self.make_room(text.len());
        }
        self.text.push_str(text);
        for &(at, style) in line.changes() {
            if self.changes.len() == MAX_STYLE_CHANGES {
                self.changes.pop_front();
            }
            self.changes.push_back((at as u16, style));
        }
        let changes = line.changes().len() as u16;
        self.rows.push_back(Row { len: text.len() as u16, changes, continues: line.continues });
        self.pushed += 1;
    }

    /// Removes the newest row.
    pub fn pop(&mut self) -> Option<Line> {
        let line = self.newest_first().next()?;
        self.text.truncate(self.text.len() - line.text().len());
        self.changes.truncate(self.changes.len() - line.changes().len());
        self.rows.pop_back();
        Some(line)
    }

    pub fn clear(&mut self) {
        *self = Self { pushed: self.pushed, ..Self::new(self.limit) };
    }

    /// Removes every row, and returns them oldest first.
    pub fn take(&mut self) -> impl Iterator<Item = Line> + use<> {
        let old = std::mem::replace(self, Self { pushed: self.pushed, ..Self::new(self.limit) });
        let (mut end, mut later) = (old.dropped, old.rows.iter().map(|row| usize::from(row.changes)).sum());
        (0..old.rows.len()).map(move |index| {
            let row = old.rows[index];
            (end, later) = (end + usize::from(row.len), later - usize::from(row.changes));
            old.line(row, end, later)
        })
    }

    pub fn newest_first(&self) -> impl Iterator<Item = Line> {
        self.rows.iter().rev().scan((self.text.len(), 0), |(end, later), &row| {
            let line = self.line(row, *end, *later);
            (*end, *later) = (*end - usize::from(row.len), *later + usize::from(row.changes));
            Some(line)
        })
    }

    /// The row whose text ends at `end`, and after which the style changes `later` times.
    fn line(&self, row: Row, end: usize, later: usize) -> Line {
        let last = self.changes.len().saturating_sub(later);
        let changes = self.changes.range(last.saturating_sub(row.changes.into())..last);
        let changes = changes.map(|&(at, style)| (at.into(), style)).collect();
        Line::plain(&self.text[end - usize::from(row.len)..end], row.continues).with_changes(changes)
    }

    /// Grows by half, since the usual doubling would leave a full history taking twice its size.
    #[cold]
    fn make_room(&mut self, bytes: usize) {
        self.text.drain(..std::mem::take(&mut self.dropped));
        if self.text.capacity() - self.text.len() < bytes + MIN_FREE_BYTES + self.text.len() / 4 {
            self.text.reserve_exact(bytes + MIN_FREE_BYTES + self.text.len() / 2);
        }
    }
}
