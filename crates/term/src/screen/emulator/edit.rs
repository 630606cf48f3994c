//! Moving the cursor, scrolling and erasing.

use std::ops::Range;

use super::Emulator;
use crate::screen::geometry::Point;
use crate::screen::scrolled::MAX_HEADER_ROWS;

impl Emulator {
    /// The rows that the cursor may be in.
    pub(super) fn cursor_rows(&self) -> Range<u16> {
        if self.modes.origin { self.buffer.region.clone() } else { 0..self.size.rows }
    }

    /// Brings the cursor onto a cell, which cancels a pending wrap.
    pub(super) fn clamp_cursor(&mut self) -> Point {
        let Point { x, y } = self.cursor();
        let cursor_rows = self.cursor_rows();
        self.cursor.at = Point { x, y: y.clamp(cursor_rows.start, cursor_rows.end - 1) };
        self.cursor.at
    }

    /// In origin mode `y` counts from the top of the region. xterm.js and Alacritty both send
    /// vertical moves and CHA through here with the cursor's own row, and so do we.
    pub(super) fn go_to(&mut self, x: u16, y: u16) {
        self.cursor.at = Point { x, y: y.saturating_add(self.cursor_rows().start) };
        self.clamp_cursor();
    }

    pub(super) fn move_sideways(&mut self, by: i32) {
        let x = i32::from(self.clamp_cursor().x) + by;
        self.cursor.at.x = x.clamp(0, i32::from(self.size.cols) - 1) as u16;
    }

    /// Stops at the region's top, unless it starts above that.
    pub(super) fn move_up(&mut self, count: u16) {
        let Point { x, y } = self.cursor();
        let top = self.buffer.region.start;
        self.go_to(x, y.saturating_sub(count).max(if y >= top { top } else { 0 }));
    }

    /// Stops at the region's bottom, unless it starts below that.
    pub(super) fn move_down(&mut self, count: u16) {
        let Point { x, y } = self.cursor();
        let end = self.buffer.region.end;
        self.go_to(x, y.saturating_add(count).min(if y < end { end } else { self.size.rows } - 1));
    }

    pub(super) fn tab_forward(&mut self, count: u16) {
        let (x, cols) = (self.cursor.at.x, self.size.cols);
        if x < cols {
            let mut stops = (x + 1..cols).filter(|&x| self.tabs[usize::from(x)]);
            self.cursor.at.x = stops.nth(usize::from(count - 1)).unwrap_or(cols - 1);
        }
    }

    pub(super) fn tab_back(&mut self, count: u16) {
        if self.cursor.at.x < self.size.cols {
            let mut stops = (0..self.cursor.at.x).rev().filter(|&x| self.tabs[usize::from(x)]);
            self.cursor.at.x = stops.nth(usize::from(count - 1)).unwrap_or(0);
        }
    }

    pub(super) fn set_tab(&mut self, on: bool) {
        if let Some(stop) = self.tabs.get_mut(usize::from(self.cursor.at.x)) {
            *stop = on;
        }
    }

    /// Goes down a row, scrolling at the region's bottom. False on a last row that does not scroll.
    #[inline]
    pub(super) fn next_row(&mut self) -> bool {
        self.cursor.at = self.cursor();
        match self.cursor.at.y + 1 {
            y if y == self.buffer.region.end => self.scroll_up(1),
            y if y == self.size.rows => return false,
            y => self.cursor.at.y = y,
        }
        true
    }

    pub(super) fn previous_row(&mut self) {
        match self.clamp_cursor().y {
            y if y == self.buffer.region.start => self.scroll_down(1),
            y => self.cursor.at.y = y.saturating_sub(1),
        }
    }

    #[inline]
    pub(super) fn scroll_up(&mut self, count: u16) {
        let region = self.buffer.region.clone();
        let count = count.min(region.end - region.start);
        if region.start == 0 && self.main.is_none() {
            (0..count).for_each(|y| self.buffer.grid.archive(y, &mut self.history));
        } else if self.main.is_some() && usize::from(region.start) <= MAX_HEADER_ROWS {
            for y in region.start..region.start + count {
                self.scrolled.shifted(Some(&self.row_text(y)));
            }
        }
        self.buffer.grid.scroll_up(region, count, self.cursor.pen.bg);
    }

    pub(super) fn scroll_down(&mut self, count: u16) {
        let region = self.buffer.region.clone();
        let count = count.min(region.end - region.start);
        self.scrolled.shifted(None);
        self.buffer.grid.scroll_down(region, count, self.cursor.pen.bg);
    }

    pub(super) fn insert_lines(&mut self, count: u16) {
        if let Some(rows) = self.rows_to_shift() {
            self.buffer.grid.scroll_down(rows.clone(), count.min(rows.end - rows.start), self.cursor.pen.bg);
        }
    }

    pub(super) fn delete_lines(&mut self, count: u16) {
        if let Some(rows) = self.rows_to_shift() {
            self.buffer.grid.scroll_up(rows.clone(), count.min(rows.end - rows.start), self.cursor.pen.bg);
            self.buffer.grid.set_continues(rows.start, false);
        }
    }

    /// The region from the cursor down, if the cursor is in it. In that case, also moves the cursor to
    /// column 0.
    fn rows_to_shift(&mut self) -> Option<Range<u16>> {
        let y = self.clamp_cursor().y;
        self.buffer.region.contains(&y).then(|| {
            self.cursor.at.x = 0;
            y..self.buffer.region.end
        })
    }

    pub(super) fn set_region(&mut self, top: u16, bottom: u16) {
        let end = if bottom == 0 { self.size.rows } else { bottom.min(self.size.rows) };
        if top < end {
            self.buffer.region = top - 1..end;
            self.go_to(0, 0);
        }
    }

    /// EL. A row whose start or end is erased is no longer part of a wrapped line on that side.
    pub(super) fn erase_in_line(&mut self, part: u16) {
        let Point { x, y } = self.cursor.at;
        let columns = match part {
            0 => x..self.size.cols,
            1 => 0..x + 1,
            2 => 0..self.size.cols,
            _ => return,
        };
        if columns.is_empty() {
            return;
        }
        let grid = &mut self.buffer.grid;
        grid.erase(Point { x: columns.start, y }, columns.end - columns.start, self.cursor.pen.bg);
        if columns.end >= self.size.cols {
            grid.set_continues(y + 1, false);
            if columns.start == 0 {
                grid.set_continues(y, false);
            }
        }
    }

    /// ED.
    pub(super) fn erase_in_display(&mut self, part: u16) {
        let y = self.cursor.at.y;
        if part == 2 {
            self.compare_frames();
        }
        let rows = match part {
            0 => y + 1..self.size.rows,
            1 => 0..y,
            2 => 0..self.size.rows,
            3 if self.main.is_none() => return self.history.clear(),
            _ => return,
        };
        self.erase_in_line(part);
        self.buffer.grid.erase_rows(rows, self.cursor.pen.bg);
    }
}
