//! Putting text at the cursor, a row's worth at a time.

use super::Emulator;
use crate::screen::cells::{REPLACEMENT_STAND_IN, STAND_INS};
use crate::screen::geometry::Point;
use crate::screen::line::char_width;
use crate::screen::style::Color;

impl Emulator {
    #[inline]
    pub(super) fn print_ascii(&mut self, mut text: &str) {
        if !self.cursor.charsets.is_ascii() {
            return self.print(text);
        }
        self.last_char = text.bytes().last().map(char::from);
        while !text.is_empty() {
            if self.room() == 0 {
                self.make_room(1);
                if self.modes.wrap_off {
                    // Each character would replace the one before in the last column.
                    text = &text[text.len() - 1..];
                }
            }
            let (row, rest) = text.split_at(text.len().min(self.room().into()));
            self.put(row, row.len() as u16);
            text = rest;
        }
    }

    pub(super) fn print(&mut self, text: &str) {
        let charsets = self.cursor.charsets;
        if charsets.is_ascii() {
            self.print_translated(text);
        } else {
            self.print_translated(&text.chars().map(|c| charsets.translate(c)).collect::<String>());
        }
    }

    /// REP.
    pub(super) fn repeat(&mut self, count: u16) {
        let Some(c) = self.last_char else { return };
        // Leaving out whole rows keeps the cursor in the right column.
        let count =
            if self.try_spend(count.into()) { count } else { count % (self.size.cols / char_width(c)) };
        let text = c.to_string().repeat(count.into());
        if c.is_ascii() { self.print_ascii(&text) } else { self.print_translated(&text) }
    }

    /// DECALN.
    pub(super) fn fill_with_e(&mut self) {
        if self.try_spend(self.size.area()) {
            let row = "E".repeat(self.size.cols.into());
            for y in 0..self.size.rows {
                self.buffer.grid.write(Point { x: 0, y }, &row, self.size.cols, self.cursor.pen);
                self.buffer.grid.set_continues(y, false);
            }
        }
        self.go_to(0, 0);
    }

    fn print_translated(&mut self, text: &str) {
        // The stretch from `start` on has not been put yet, and is `width` columns wide.
        let (mut start, mut width) = (0, 0);
        for (at, c) in text.char_indices() {
            let columns = char_width(c);
            if columns == 0 || c == REPLACEMENT_STAND_IN || width + columns > self.room() {
                if width > 0 {
                    self.put(&text[start..at], width);
                }
                start = at + c.len_utf8();
                width = 0;
                if columns == 0 {
                    self.combine(c);
                    continue;
                }
                if c == REPLACEMENT_STAND_IN {
                    self.print_translated("\u{fffd}");
                    continue;
                }
                if !self.make_room(columns) {
                    continue;
                }
                start = at;
            }
            width += columns;
            self.last_char = Some(c);
        }
        if width > 0 {
            self.put(&text[start..], width);
        }
    }

    fn combine(&mut self, mark: char) {
        if self.cursor.at.x > 0 && !mark.is_control() && !STAND_INS.contains(&mark) {
            self.buffer.grid.combine(self.cursor.at, mark);
        }
    }

    #[inline]
    fn room(&self) -> u16 {
        self.size.cols - self.cursor.at.x
    }

    /// Wraps from a row that has no room for `width` more columns. Returns false if they fit nowhere.
    fn make_room(&mut self, width: u16) -> bool {
        if self.modes.wrap_off {
            self.cursor.at.x = self.size.cols - 1;
            return width == 1;
        }
        // A wide character leaves the last column empty, which must not become a space in the text.
        self.buffer.grid.erase_to_end(self.cursor.at, Color::Default);
        self.cursor.at.x = 0;
        if self.next_row() {
            self.buffer.grid.set_continues(self.cursor.at.y, true);
        }
        true
    }

    #[inline]
    fn put(&mut self, text: &str, width: u16) {
        if self.modes.insert {
            self.buffer.grid.insert_cells(self.cursor.at, width, self.cursor.pen.bg);
        }
        self.buffer.grid.write(self.cursor.at, text, width, self.cursor.pen);
        if let Some(target) = &self.link {
            self.buffer.grid.link(self.cursor.at, width, target);
        }
        self.has_drawn = true;
        self.cursor.at.x += width;
    }
}
