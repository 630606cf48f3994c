//! The rows that scrolled off the main screen, as plain text in one buffer.

use std::collections::VecDeque;

use super::line::Line;

/// The minimum free space in the buffer after it is compacted.
const MIN_FREE_BYTES: usize = 4096;

#[derive(Clone, Copy)]
struct Row {
    /// 1,000 cells of at most 18 bytes each fit.
    len: u16,
    continues: bool,
}

#[derive(Default)]
pub struct History {
    limit: usize,
    text: String,
    /// How much of the start of `text` belongs to rows that were dropped.
    dropped: usize,
    rows: VecDeque<Row>,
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
        self.rows.push_back(Row { len: text.len() as u16, continues: line.continues });
        self.pushed += 1;
    }

    /// Removes the newest row.
    pub fn pop(&mut self) -> Option<Line> {
        let line = self.newest_first().next()?;
        self.text.truncate(self.text.len() - line.text().len());
        self.rows.pop_back();
        Some(line)
    }

    pub fn clear(&mut self) {
        *self = Self { pushed: self.pushed, ..Self::new(self.limit) };
    }

    /// Removes every row, and returns them oldest first.
    pub fn take(&mut self) -> impl Iterator<Item = Line> + use<> {
        let text = std::mem::take(&mut self.text);
        let mut end = std::mem::take(&mut self.dropped);
        std::mem::take(&mut self.rows).into_iter().map(move |row| {
            end += usize::from(row.len);
            Line::plain(&text[end - usize::from(row.len)..end], row.continues)
        })
    }

    pub fn newest_first(&self) -> impl Iterator<Item = Line> {
        self.rows.iter().rev().scan(self.text.len(), |start, row| {
            let end = std::mem::replace(start, *start - usize::from(row.len));
            Some(Line::plain(&self.text[*start..end], row.continues))
        })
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
