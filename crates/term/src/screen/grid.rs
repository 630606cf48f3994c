//! The rows of one screen, main or alternate.
//!
//! Two things keep the work in step with the bytes received rather than with the screen's size:
//! - A row holds the index of a vt100 row and how many of its cells are valid. Scrolling and
//!   clearing change only that.
//! - A row that scrolled in will most likely scroll out with text added and nothing else. It stays
//!   a *draft*, a plain `Line`, and goes into cells only when something edits it.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::cells::{Cells, MAX_BYTES_BEFORE_MARK};
use super::geometry::{Point, Size};
use super::history::History;
use super::line::{Line, char_width};
use super::style::{Color, Style};

struct Row {
    /// Which row of `Cells` is this one's.
    slot: u16,
    /// How many of those cells are valid; the rest are stale. `None` for a draft.
    used: Option<u16>,
    /// The text of a draft, and the `fill` and `continues` of any row.
    line: Line,
}

impl Row {
    fn clear(&mut self, fill: Color, used: Option<u16>) {
        self.line.clear_text();
        self.line.links.clear();
        self.used = used;
        self.line.fill = fill;
        self.line.continues = false;
    }
}

pub struct Grid {
    cols: u16,
    /// A ring that starts at `top`, so that scrolling the whole screen moves no row.
    rows: Vec<Row>,
    top: usize,
    cells: Cells,
}

impl Grid {
    pub fn new(size: Size) -> Self {
        let rows = (0..size.rows).map(|slot| Row { slot, used: Some(0), line: Line::default() });
        Self { cols: size.cols, rows: rows.collect(), top: 0, cells: Cells::new(size) }
    }

    /// A grid that starts with these lines, which must fit.
    pub fn with_lines(size: Size, lines: impl IntoIterator<Item = Line>) -> Self {
        let mut grid = Self::new(size);
        for (row, line) in grid.rows.iter_mut().zip(lines) {
            row.used = None;
            row.line = line;
        }
        grid
    }

    pub fn line(&self, y: u16) -> Cow<'_, Line> {
        let row = &self.rows[self.index(y)];
        let Some(used @ 1..) = row.used else { return Cow::Borrowed(&row.line) };
        let mut line = row.line.clone();
        self.cells.read(row.slot, 0..used, &mut line);
        Cow::Owned(line)
    }

    /// Adds row `y` to history.
    #[inline]
    pub fn archive(&self, y: u16, history: &mut History) {
        match &self.rows[self.index(y)] {
            Row { used: None, line, .. } => history.push(line),
            _ => history.push(&self.line(y)),
        }
    }

    pub fn lines(&self) -> Vec<Line> {
        (0..self.rows.len() as u16).map(|y| self.line(y).into_owned()).collect()
    }

    /// Records whether text wrapped into row `y`, if there is such a row.
    pub fn set_continues(&mut self, y: u16, continues: bool) {
        if usize::from(y) < self.rows.len() {
            self.row(y).line.continues = continues;
        }
    }

    /// Places text that is `width` columns wide and fits in the row.
    #[inline]
    pub fn write(&mut self, at: Point, text: &str, width: u16, style: Style) {
        if let Some(draft) = self.draft_ending_by(at) {
            draft.pad_to(at.x);
            return draft.push(text, width, style);
        }
        let (position, used) = self.materialize(at);
        self.cells.write(position, text, style);
        let row = self.row(at.y);
        row.used = Some(used.max(at.x + width));
        row.line.unlink(at.x..at.x + width);
    }

    /// Makes a link of text that was just written.
    pub fn link(&mut self, at: Point, width: u16, target: &Arc<str>) {
        let links = &mut self.row(at.y).line.links;
        match links.last_mut() {
            Some((columns, last)) if columns.end == at.x && last == target => columns.end += width,
            _ => links.push((at.x..at.x + width, target.clone())),
        }
    }

    /// Adds a combining mark to the character that ends at `at`.
    pub fn combine(&mut self, at: Point, mark: char) {
        if let Some(draft) = self.draft_ending_by(at) {
            draft.pad_to(at.x);
            if draft.last_cell_len() <= MAX_BYTES_BEFORE_MARK {
                draft.push_mark(mark);
            }
            return;
        }
        let (mut position, _) = self.materialize(at);
        position.x -= 1;
        position.x -= u16::from(self.cells.is_right_half(position));
        let mut cell = Line::default();
        self.cells.read(position.y, position.x..position.x + 1, &mut cell);
        if let Some((text, style)) = cell.runs().find(|(text, _)| text.len() <= MAX_BYTES_BEFORE_MARK) {
            self.cells.write(position, &format!("{text}{mark}"), style);
        }
    }

    pub fn erase(&mut self, at: Point, count: u16, bg: Color) {
        let end = at.x.saturating_add(count);
        if end >= self.cols {
            return self.erase_to_end(at, bg);
        }
        self.row(at.y).line.unlink(at.x..end);
        let (end, _) = self.materialize(Point { x: end, ..at });
        self.cells.erase(Point { x: at.x, ..end }, count, bg);
    }

    pub fn erase_to_end(&mut self, at: Point, bg: Color) {
        if at.x >= self.cols {
            return;
        }
        let row = self.row(at.y);
        row.line.unlink(at.x..u16::MAX);
        if at.x == 0 {
            row.line.clear_text();
            row.used = row.used.and(Some(0));
        } else if row.used.unwrap_or(row.line.width()) <= at.x && row.line.fill == bg {
            // It is blank already. grep, ls and compilers erase after every colour.
        } else if let Some(draft) = self.draft_ending_by(at) {
            draft.pad_to(at.x);
        } else {
            let (position, _) = self.materialize(at);
            self.erase_split_wide_char(position, bg);
            self.row(at.y).used = Some(at.x);
        }
        self.row(at.y).line.fill = bg;
    }

    pub fn erase_rows(&mut self, rows: Range<u16>, bg: Color) {
        rows.for_each(|y| self.row(y).clear(bg, Some(0)));
    }

    pub fn insert_cells(&mut self, at: Point, count: u16, bg: Color) {
        let count = count.min(self.cols - at.x);
        self.row(at.y).line.unlink(at.x..u16::MAX);
        let (position, used) = self.materialize(at);
        self.erase_split_wide_char(position, bg);
        self.cells.insert(position, count);
        self.cells.erase(position, count, bg);
        self.row(at.y).used = Some((used + count).min(self.cols));
    }

    pub fn delete_cells(&mut self, at: Point, count: u16, bg: Color) {
        let count = count.min(self.cols - at.x);
        self.row(at.y).line.unlink(at.x..u16::MAX);
        // The fill covers everything past the valid cells, so to change it the whole row must be valid.
        let end = if self.row(at.y).line.fill == bg { at.x + count } else { self.cols };
        let (end, used) = self.materialize(Point { x: end, ..at });
        let position = Point { x: at.x, ..end };
        self.erase_split_wide_char(position, bg);
        self.erase_split_wide_char(Point { x: at.x + count, ..position }, bg);
        self.cells.delete(position, count);
        let row = self.row(at.y);
        row.used = Some(used - count);
        row.line.fill = bg;
    }

    /// Moves these rows up. `count` is at most their number.
    #[inline]
    pub fn scroll_up(&mut self, rows: Range<u16>, count: u16, bg: Color) {
        if rows.len() == self.rows.len() {
            self.top = self.index(count);
        } else {
            self.in_order(&rows).rotate_left(count.into());
            self.set_continues(rows.end, false);
        }
        (rows.end - count..rows.end).for_each(|y| self.row(y).clear(bg, None));
    }

    /// Moves these rows down. `count` is at most their number.
    pub fn scroll_down(&mut self, rows: Range<u16>, count: u16, bg: Color) {
        self.in_order(&rows).rotate_right(count.into());
        self.erase_rows(rows.start..rows.start + count, bg);
        self.set_continues(rows.start + count, false);
        self.set_continues(rows.end, false);
    }

    #[inline]
    fn row(&mut self, y: u16) -> &mut Row {
        let index = self.index(y);
        &mut self.rows[index]
    }

    #[inline]
    fn index(&self, y: u16) -> usize {
        let index = self.top + usize::from(y);
        index.checked_sub(self.rows.len()).unwrap_or(index)
    }

    fn in_order(&mut self, rows: &Range<u16>) -> &mut [Row] {
        self.rows.rotate_left(std::mem::take(&mut self.top));
        &mut self.rows[rows.start.into()..rows.end.into()]
    }

    /// The row's line, if it is a draft with no text at or after `at`.
    #[inline]
    fn draft_ending_by(&mut self, at: Point) -> Option<&mut Line> {
        let row = self.row(at.y);
        (row.used.is_none() && row.line.width() <= at.x).then_some(&mut row.line)
    }

    /// Moves a draft row into cells, and makes the cells before `at` valid. Returns the position of `at`
    /// in `Cells`, and the number of valid cells.
    fn materialize(&mut self, at: Point) -> (Point, u16) {
        let index = self.index(at.y);
        let row = &mut self.rows[index];
        let y = row.slot;
        let used = row.used.unwrap_or_else(|| {
            let mut x = 0;
            for (text, style) in row.line.runs() {
                self.cells.write(Point { x, y }, text, style);
                x += text.chars().map(char_width).sum::<u16>();
            }
            row.line.clear_text();
            x
        });
        self.cells.erase(Point { x: used, y }, at.x.saturating_sub(used), row.line.fill);
        row.used = Some(used.max(at.x));
        (Point { x: at.x, y }, used.max(at.x))
    }

    /// Blanks a wide character that an edit starting at `position` would cut in half.
    fn erase_split_wide_char(&mut self, position: Point, bg: Color) {
        if self.cells.is_right_half(position) {
            self.cells.erase(Point { x: position.x - 1, ..position }, 2, bg);
        }
    }
}
