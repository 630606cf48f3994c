//! The state of a terminal, and what each sequence does to it.

mod answers;
mod dispatch;
mod edit;
mod print;
mod repaint;
mod resize;

use std::ops::Range;

use super::charset::Charsets;
use super::geometry::{Point, Size};
use super::grid::Grid;
use super::history::History;
use super::modes::Modes;
use super::snapshot::Snapshot;
use super::style::Style;

const TAB_WIDTH: u16 = 8;

/// A few bytes can ask for a million cells' work (REP, DECALN, a new frame), and a chunk can hold
/// thousands of them. Past this many cells in one chunk they are cut short, so that no stream stalls
/// us. Programs come nowhere near it.
const MAX_CELLS_PER_CHUNK: usize = 2_000_000;

#[derive(Clone, Copy, Default, PartialEq)]
struct Cursor {
    /// `x` is one past the last column when that was just written: the next character wraps.
    at: Point,
    pen: Style,
    charsets: Charsets,
}

/// The state that the main and the alternate screen keep separately.
struct Buffer {
    grid: Grid,
    /// The rows that scroll.
    region: Range<u16>,
    saved: Cursor,
}

impl Buffer {
    fn new(size: Size) -> Self {
        Self { grid: Grid::new(size), region: 0..size.rows, saved: Cursor::default() }
    }
}

/// What readers see while a program draws a synchronized frame.
pub struct Frame {
    pub shown: Snapshot,
    /// `History::pushed` when the frame began.
    pub pushed: u64,
}

pub struct Emulator {
    pub size: Size,
    pub modes: Modes,
    pub title: String,
    pub history: History,
    pub answers: Vec<u8>,
    pub frame: Option<Frame>,
    /// How many times `frame` was set.
    pub frames: u64,
    /// The end of a frame is known to follow in this chunk, so no reader can see the frame half drawn.
    pub frame_end_follows: bool,
    /// Whether the program is in a frame, even one that `frame` need not hide.
    synchronized: bool,
    buffer: Buffer,
    /// The main screen, while the alternate one is in `buffer`.
    main: Option<Buffer>,
    /// The alternate screen between uses.
    spare: Option<Buffer>,
    cursor: Cursor,
    tabs: Vec<bool>,
    titles: Vec<String>,
    /// What REP repeats: the last thing received, if that was a character.
    last_char: Option<char>,
    /// What is left of `MAX_CELLS_PER_CHUNK`.
    cell_budget: usize,
}

impl Emulator {
    pub fn new(size: Size, history: History) -> Self {
        Self {
            size,
            modes: Modes::default(),
            title: String::new(),
            history,
            answers: Vec::new(),
            frame: None,
            frames: 0,
            frame_end_follows: false,
            synchronized: false,
            buffer: Buffer::new(size),
            main: None,
            spare: None,
            cursor: Cursor::default(),
            tabs: default_tabs(0..size.cols).collect(),
            titles: Vec::new(),
            last_char: None,
            cell_budget: MAX_CELLS_PER_CHUNK,
        }
    }

    pub fn grid(&self) -> &Grid {
        &self.buffer.grid
    }

    pub fn cursor(&self) -> Point {
        Point { x: self.cursor.at.x.min(self.size.cols - 1), ..self.cursor.at }
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            size: self.size,
            cursor: self.cursor(),
            cursor_hidden: self.modes.cursor_hidden,
            title: self.title.clone(),
            lines: self.grid().lines(),
        }
    }

    pub fn begin_chunk(&mut self) {
        self.cell_budget = MAX_CELLS_PER_CHUNK;
    }

    pub fn end_frame(&mut self) {
        self.synchronized = false;
        self.frame = None;
    }

    fn begin_frame(&mut self) {
        self.synchronized = true;
        if self.frame.is_none() && !self.frame_end_follows && self.try_spend(self.size.area()) {
            self.frames += 1;
            self.frame = Some(Frame { shown: self.snapshot(), pushed: self.history.pushed() });
        }
    }

    /// Deducts `cells` from the chunk's budget. Returns false if too few are left.
    fn try_spend(&mut self, cells: usize) -> bool {
        self.cell_budget.checked_sub(cells).inspect(|&left| self.cell_budget = left).is_some()
    }

    fn save_cursor(&mut self) {
        self.buffer.saved = self.cursor;
    }

    fn restore_cursor(&mut self) {
        self.cursor = self.buffer.saved;
        self.clamp_cursor();
    }

    fn enter_alternate_screen(&mut self) {
        if self.main.is_none() {
            let mut alternate = self.spare.take().unwrap_or_else(|| Buffer::new(self.size));
            alternate.region = 0..self.size.rows;
            alternate.grid.erase_rows(0..self.size.rows, self.cursor.pen.bg);
            self.main = Some(std::mem::replace(&mut self.buffer, alternate));
            self.modes.alternate_screen = true;
        }
    }

    fn leave_alternate_screen(&mut self) {
        if let Some(main) = self.main.take() {
            self.spare = Some(std::mem::replace(&mut self.buffer, main));
            self.modes.alternate_screen = false;
        }
    }

    /// DECSTR.
    fn soft_reset(&mut self) {
        let Modes { alternate_screen, mouse_tracking, mouse_encoding, newline, .. } = self.modes;
        self.modes = Modes { alternate_screen, mouse_tracking, mouse_encoding, newline, ..Modes::default() };
        self.cursor = Cursor { at: self.cursor.at, ..Cursor::default() };
        self.buffer.region = 0..self.size.rows;
        self.buffer.saved = Cursor::default();
    }

    /// RIS.
    fn reset(&mut self) {
        self.leave_alternate_screen();
        self.soft_reset();
        self.end_frame();
        self.modes = Modes::default();
        self.cursor = Cursor::default();
        self.tabs = default_tabs(0..self.size.cols).collect();
        self.buffer.grid.erase_rows(0..self.size.rows, self.cursor.pen.bg);
        self.history.clear();
        if let Some(spare) = &mut self.spare {
            spare.saved = Cursor::default();
        }
    }
}

fn default_tabs(columns: Range<u16>) -> impl Iterator<Item = bool> {
    columns.map(|x| x % TAB_WIDTH == 0)
}
