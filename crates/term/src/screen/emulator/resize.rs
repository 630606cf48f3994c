//! Resizing. The main screen and its history are rewrapped, so that no text is lost. The
//! alternate screen is cropped: its program is told of the change and draws it again.

use std::collections::VecDeque;

use super::{Buffer, Emulator, default_tabs};
use crate::screen::geometry::{Point, Size};
use crate::screen::grid::Grid;
use crate::screen::history::History;
use crate::screen::line::Line;

impl Emulator {
    pub fn resize(&mut self, size: Size) {
        let old = std::mem::replace(&mut self.size, size);
        if old == size {
            return;
        }
        self.has_drawn = false;
        self.end_frame();
        self.scrolled.shifted(None);
        self.spare = None;
        self.tabs.truncate(size.cols.into());
        self.tabs.extend(default_tabs(old.cols..size.cols));
        if let Some(main) = &mut self.main {
            main.saved.at = reflow(main, main.saved.at, &mut self.history, old, size);
            self.cursor.at = crop(&mut self.buffer, self.cursor.at, size);
        } else {
            self.cursor.at = reflow(&mut self.buffer, self.cursor.at, &mut self.history, old, size);
        }
    }
}

impl Buffer {
    fn refill(&mut self, size: Size, lines: impl IntoIterator<Item = Line>) {
        self.grid = Grid::with_lines(size, lines);
        self.region = 0..size.rows;
        self.saved.at = clamp_to(self.saved.at, size);
    }
}

fn clamp_to(at: Point, size: Size) -> Point {
    Point { x: at.x.min(size.cols - 1), y: at.y.min(size.rows - 1) }
}

/// Keeps the rows that end with the cursor's, if not all fit. Returns the cursor's new position.
fn crop(buffer: &mut Buffer, cursor: Point, size: Size) -> Point {
    let dropped = (cursor.y + 1).saturating_sub(size.rows);
    let lines = buffer.grid.lines().into_iter().skip(dropped.into()).map(|line| {
        let mut cropped = Line::default();
        cropped.fill = line.fill;
        line.glyphs(line.width().min(size.cols))
            .for_each(|glyph| cropped.push(glyph.text, glyph.width, glyph.style));
        cropped
    });
    buffer.refill(size, lines);
    clamp_to(cursor, size)
}

/// Returns the cursor's new position.
fn reflow(buffer: &mut Buffer, cursor: Point, history: &mut History, old: Size, size: Size) -> Point {
    let mut lines = buffer.grid.lines();
    let last = lines.iter().rposition(|line| !line.trimmed().is_empty()).unwrap_or(0).max(cursor.y.into());
    lines.truncate(last + 1);
    lines[usize::from(cursor.y)].pad_to(cursor.x);

    let mut wrapper = Wrapper { cols: size.cols, rows: VecDeque::new() };
    if size.cols != old.cols {
        let mut past = history.take().peekable();
        while let Some(line) = past.next() {
            wrapper.add(&line, past.peek().unwrap_or(&lines[0]).continues, None);
            // The last row may yet be continued.
            wrapper.rows.drain(..wrapper.rows.len() - 1).for_each(|row| history.push_beyond_limit(&row));
        }
        // Unless the screen does continue it, it is history too.
        if !lines[0].continues {
            wrapper.rows.drain(..).for_each(|row| history.push_beyond_limit(&row));
        }
    }
    let mut position = (0, 0);
    for (y, line) in lines.iter().enumerate() {
        let continued = lines.get(y + 1).is_some_and(|next| next.continues);
        let found = wrapper.add(line, continued, (y == usize::from(cursor.y)).then_some(cursor.x));
        position = found.unwrap_or(position);
    }

    let mut rows = wrapper.rows;
    let (x, mut y) = position;
    let excess = rows.len().saturating_sub(size.rows.into());
    rows.drain(..excess).for_each(|row| history.push_beyond_limit(&row));
    y = y.saturating_sub(excess);
    // A full screen stays full. One that was cleared does not pull rows back from history.
    while lines.len() == usize::from(old.rows)
        && rows.len() < usize::from(size.rows)
        && let Some(row) = history.pop()
    {
        rows.push_front(row);
        y += 1;
    }
    buffer.refill(size, rows);
    Point { x, y: y as u16 }
}

/// Lays rows out at a new width.
struct Wrapper {
    cols: u16,
    rows: VecDeque<Line>,
}

impl Wrapper {
    /// Adds an old row, and returns the new column and row of its column `mark`. Spaces at its end
    /// count only if the line is `continued`, or up to the mark.
    fn add(&mut self, line: &Line, continued: bool, mark: Option<u16>) -> Option<(u16, usize)> {
        if !line.continues && line.width() <= self.cols && mark.is_none() {
            self.rows.push_back(line.clone());
            return None;
        }
        if !line.continues || self.rows.is_empty() {
            self.start_row(line.continues);
        }
        let spaces = if continued { 0 } else { (line.text().len() - line.trimmed().len()) as u16 };
        let end = (line.width() - spaces).max(mark.unwrap_or(0));
        let mut found = None;
        for glyph in line.glyphs(line.width()) {
            let is_padding = glyph.x >= end;
            if self.end().0 + glyph.width > self.cols {
                if is_padding {
                    break;
                }
                self.start_row(true);
            }
            if mark.is_some_and(|x| (glyph.x..glyph.x + glyph.width).contains(&x)) {
                found = Some(self.end());
            }
            self.rows.back_mut()?.push(glyph.text, glyph.width, glyph.style);
        }
        self.rows.back_mut()?.fill = line.fill;
        mark.map(|_| found.unwrap_or(self.end()))
    }

    fn start_row(&mut self, continues: bool) {
        self.rows.push_back(Line::plain("", continues));
    }

    /// Where the next character would go.
    fn end(&self) -> (u16, usize) {
        (self.rows.back().map_or(0, Line::width), self.rows.len() - 1)
    }
}
