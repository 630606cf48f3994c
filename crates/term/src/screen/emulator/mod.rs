//! The state of a terminal, and what each sequence does to it.

mod answers;
mod dispatch;
mod edit;
mod keyboard;
mod print;
mod repaint;
mod resize;

use std::ops::Range;
use std::sync::Arc;

use super::announced::Announced;
use super::charset::Charsets;
use super::geometry::{Point, Size};
use super::grid::Grid;
use super::history::History;
use super::modes::Modes;
use super::scrolled::Scrolled;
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
    /// The keyboard flags that were pushed over.
    key_flags: Vec<u8>,
}

impl Buffer {
    fn new(size: Size) -> Self {
        Self { grid: Grid::new(size), region: 0..size.rows, saved: Cursor::default(), key_flags: Vec::new() }
    }
}

/// What readers see while a program draws a synchronized frame.
pub struct Frame {
    pub shown: Snapshot,
    /// `Emulator::frames` once it had begun.
    pub number: u64,
    /// `History::pushed` when the frame began.
    pub pushed: u64,
}

pub struct Emulator {
    pub size: Size,
    pub modes: Modes,
    pub title: String,
    pub announced: Announced,
    pub history: History,
    pub scrolled: Scrolled,
    pub answers: Vec<u8>,
    pub frame: Option<Frame>,
    /// How many frames have been begun.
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
    /// The target of the open OSC 8 link.
    link: Option<Arc<str>>,
    /// Text was put since frames were last compared.
    has_drawn: bool,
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
            announced: Announced::default(),
            history,
            scrolled: Scrolled::default(),
            answers: Vec::new(),
            frame: None,
            frames: 0,
            frame_end_follows: false,
            synchronized: false,
            buffer: Buffer::new(size),
            main: None,
            spare: None,
            cursor: Cursor::default(),
            link: None,
            has_drawn: false,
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
        self.compare_frames();
    }

    /// Looks for rows that have scrolled off a full-screen program's view.
    pub fn compare_frames(&mut self) {
        if self.has_drawn && self.main.is_some() && !self.synchronized && self.try_spend(self.size.area()) {
            self.has_drawn = false;
            let rows = Vec::from_iter((0..self.size.rows).map(|y| self.row_text(y)));
            self.scrolled.compare(rows);
        }
    }

    /// Without a scroll bar or a border at its end.
    fn row_text(&self, y: u16) -> String {
        self.grid()
            .line(y)
            .text()
            .trim_end_matches(|it| matches!(it, ' ' | '│' | '┃' | '║' | '▀'..='▕'))
            .into()
    }

    fn begin_frame(&mut self) {
        self.synchronized = true;
        self.frames += 1;
        if self.frame.is_none() && !self.frame_end_follows && self.try_spend(self.size.area()) {
            self.frame =
                Some(Frame { shown: self.snapshot(), number: self.frames, pushed: self.history.pushed() });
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
        // As in xterm, a wrap that was pending still is.
        self.cursor.at.x = self.buffer.saved.at.x.min(self.size.cols);
    }

    fn enter_alternate_screen(&mut self) {
        if self.main.is_none() {
            let mut alternate = self.spare.take().unwrap_or_else(|| Buffer::new(self.size));
            alternate.region = 0..self.size.rows;
            alternate.grid.erase_rows(0..self.size.rows, self.cursor.pen.bg);
            alternate.key_flags.clear();
            self.buffer.key_flags.push(std::mem::take(&mut self.modes.key_flags));
            self.main = Some(std::mem::replace(&mut self.buffer, alternate));
            self.modes.alternate_screen = true;
        }
    }

    fn leave_alternate_screen(&mut self) {
        self.compare_frames();
        if let Some(main) = self.main.take() {
            self.spare = Some(std::mem::replace(&mut self.buffer, main));
            self.modes.key_flags = self.buffer.key_flags.pop().unwrap_or(0);
            self.scrolled.restart();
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
        self.buffer.key_flags.clear();
        self.link = None;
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
