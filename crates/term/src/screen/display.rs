//! A live screen: bytes in, text and answers out.

use std::borrow::Cow;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::announced::Announced;
use super::backlog::{Backlog, after_first_line};
use super::emulator::Emulator;
use super::geometry::{Point, Size};
use super::history::History;
use super::line::{Line, char_width};
use super::modes::Modes;
use super::snapshot::{Snapshot, join_rows};
use super::style::Style;
use crate::escape::Parser;

const BEL: u8 = 0x07;
const FRAME_END: &[u8] = b"\x1b[?2026l";
/// A read this large means that the program prints faster than anyone reads.
const FLOOD_BYTES: usize = 2048;

/// Whether a line reaches the right edge. zsh wraps what is typed by itself, so the next line is then its rest.
pub fn fills_row(line: &str, cols: usize) -> bool {
    !line.is_empty() && line.chars().map(|it| usize::from(char_width(it))).sum::<usize>().is_multiple_of(cols)
}

/// While a program draws a synchronized frame, every reader shows the screen from before it.
pub struct Screen {
    parser: Parser,
    emulator: Emulator,
    backlog: Backlog,
    scrollback_lines: usize,
}

impl Screen {
    pub fn new(size: Size, scrollback_lines: usize) -> Self {
        Self {
            parser: Parser::default(),
            backlog: Backlog::default(),
            scrollback_lines,
            emulator: Emulator::new(size.clamped(), History::new(scrollback_lines)),
        }
    }

    /// Takes a program's output, cut anywhere.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.catch_up();
        self.emulate(bytes);
    }

    /// As [`Self::feed`], but a flood is buffered: call [`Self::catch_up`] before reading text.
    /// Answers and modes are never behind.
    pub fn feed_lazily(&mut self, mut bytes: &[u8]) {
        if self.backlog.is_empty() {
            // The first line may be the end of any sequence, such as a query.
            let (first, rest) =
                if bytes.len() < FLOOD_BYTES { (bytes, &[][..]) } else { after_first_line(bytes) };
            self.emulate(first);
            bytes = rest;
        }
        // Twice the rows: the first screenful may only write over what is there.
        let keep = self.scrollback_lines + 2 * usize::from(self.size().rows);
        // Only the emulator sees a bell, or a row that scrolls off the alternate screen.
        if self.modes().alternate_screen || memchr::memchr(BEL, bytes).is_some() {
            self.feed(bytes);
        } else if !self.backlog.hold(bytes, keep) {
            self.catch_up();
        }
    }

    pub fn catch_up(&mut self) {
        if !self.backlog.is_empty() {
            let held = self.backlog.take();
            self.emulate(&held);
        }
    }

    fn emulate(&mut self, bytes: &[u8]) {
        let whole_frames =
            memchr::memmem::find_iter(bytes, FRAME_END).last().map_or(0, |at| at + FRAME_END.len());
        let (closed, open) = bytes.split_at(whole_frames);
        self.catch_panic(|Self { parser, emulator, .. }| {
            emulator.begin_chunk();
            emulator.frame_end_follows = true;
            parser.advance(emulator, closed);
            emulator.frame_end_follows = false;
            parser.advance(emulator, open);
        });
    }

    /// Takes the terminal's answers to the program's queries.
    pub fn take_answers(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.emulator.answers)
    }

    /// Tells it that the program has stopped drawing, so that the screen is a whole frame.
    pub fn note_pause(&mut self) {
        self.emulator.begin_chunk();
        self.emulator.compare_frames();
    }

    /// A hash of the title and of each row's text and styles.
    pub fn look(&self) -> u64 {
        let rows = Vec::from_iter((0..self.size().rows).map(|y| self.row(y)));
        BuildHasherDefault::<DefaultHasher>::new().hash_one((self.title(), rows))
    }

    /// Takes the lines that have scrolled off a full-screen program's view.
    pub fn take_scrolled(&mut self) -> String {
        std::mem::take(&mut self.emulator.scrolled.text)
    }

    pub fn announced(&self) -> &Announced {
        &self.emulator.announced
    }

    pub fn announced_mut(&mut self) -> &mut Announced {
        &mut self.emulator.announced
    }

    /// How many synchronized frames have been begun.
    pub fn frames_begun(&self) -> u64 {
        self.emulator.frames
    }

    pub fn resize(&mut self, size: Size) {
        self.catch_up();
        self.catch_panic(|screen| screen.emulator.resize(size.clamped()));
    }

    pub fn size(&self) -> Size {
        self.emulator.size
    }

    pub fn cursor(&self) -> Point {
        self.frozen().map_or(self.emulator.cursor(), Snapshot::cursor)
    }

    pub fn title(&self) -> &str {
        self.frozen().map_or(&self.emulator.title, Snapshot::title)
    }

    /// Always the latest, even in a frame: they say how the program reads input now.
    pub fn modes(&self) -> Modes {
        self.emulator.modes
    }

    pub fn in_frame(&self) -> bool {
        self.emulator.frame.is_some()
    }

    /// A number for the open frame. A timer needs it: one chunk may end a frame and begin the next.
    pub fn open_frame(&self) -> Option<u64> {
        self.emulator.frame.as_ref().map(|frame| frame.number)
    }

    /// Shows what has been drawn of a frame that is taking too long.
    pub fn end_frame(&mut self) {
        self.emulator.end_frame();
    }

    /// The cursor's row, without the blanks at its end.
    pub fn cursor_line(&self) -> String {
        self.row(self.cursor().y).trimmed().into()
    }

    /// The visible rows, without the blanks at their ends or the empty rows at the bottom.
    pub fn text(&self) -> String {
        join_rows((0..self.size().rows).map(|y| self.row(y)))
    }

    /// The last `count` lines of history and screen. A line that wrapped is one line.
    pub fn last_lines(&self, count: usize) -> String {
        self.last_lines_keeping(count, |_| false)
    }

    /// The same, but a line that [fills its row](fills_row) keeps the spaces at its end.
    pub fn last_typed_lines(&self, count: usize) -> String {
        self.last_lines_keeping(count, |line| fills_row(line, self.size().cols.into()))
    }

    fn last_lines_keeping(&self, count: usize, keeps_spaces: impl Fn(&str) -> bool) -> String {
        let join = |rows: &[Line]| {
            let mut line: String = rows.iter().map(Line::text).collect();
            if !keeps_spaces(&line) {
                line.truncate(line.trim_end_matches(' ').len());
            }
            line
        };
        self.join_last_lines(count, join).join("\n")
    }

    /// All the lines of history and screen, each in stretches of one style.
    pub fn styled_lines(&self) -> Vec<Vec<(String, Style)>> {
        let owned = |(text, style): (&str, Style)| (text.to_owned(), style);
        self.join_last_lines(usize::MAX, |rows| rows.iter().flat_map(Line::runs).map(owned).collect())
    }

    fn join_last_lines<T>(&self, count: usize, join: impl Fn(&[Line]) -> T) -> Vec<T> {
        let screen = (0..self.size().rows).rev().map(|y| {
            let mut row = self.row(y).into_owned();
            row.continues &= y > 0 || !self.modes().alternate_screen;
            row
        });
        let mut rows =
            screen.chain(self.history_rows()).skip_while(|row| row.trimmed().is_empty()).peekable();
        let mut lines = Vec::new();
        while lines.len() < count && rows.peek().is_some() {
            let mut parts: Vec<Line> = std::iter::from_fn(|| rows.next_if(|row| row.continues)).collect();
            parts.extend(rows.next());
            parts.reverse();
            lines.push(join(&parts));
        }
        lines.reverse();
        lines
    }

    /// That many rows of history, from just above the screen.
    pub fn above(&self, rows: usize) -> String {
        let rows: Vec<Line> = self.history_rows().take(rows).collect();
        rows.iter().rev().map(Line::trimmed).collect::<Vec<_>>().join("\n")
    }

    /// The bytes that bring a fresh terminal of this size to this state, so that the rest of the
    /// program's output can follow them.
    pub fn repaint(&self) -> Vec<u8> {
        [self.emulator.repaint().as_bytes(), self.parser.unfinished()].concat()
    }

    /// The text that gives a fresh terminal of this size this history. [`Self::repaint`] follows it.
    pub fn repaint_history(&self) -> String {
        let mut rows = Vec::from_iter(self.emulator.history.newest_first());
        let (Size { cols, rows: height }, mut out) = (self.size(), String::new());
        while let Some(mut row) = rows.pop() {
            // The terminal must wrap by itself to know that two rows are one line.
            let next = rows.last().filter(|next| next.continues).and_then(|next| next.text().chars().next());
            row.pad_to(next.map_or(0, |first| (cols + 1).saturating_sub(char_width(first).max(1))));
            let mut pen = Style::default();
            row.write_ansi(&mut out, &mut pen);
            out.extend((pen != Style::default()).then_some("\x1b[0m"));
            let line_feeds = if rows.is_empty() { height.into() } else { usize::from(next.is_none()) };
            out.push_str(&"\r\n".repeat(line_feeds));
        }
        out
    }

    pub fn snapshot(&self) -> Snapshot {
        self.frozen().cloned().unwrap_or_else(|| self.emulator.snapshot())
    }

    fn frozen(&self) -> Option<&Snapshot> {
        self.emulator.frame.as_ref().map(|frame| &frame.shown)
    }

    fn row(&self, y: u16) -> Cow<'_, Line> {
        self.frozen()
            .map_or_else(|| self.emulator.grid().line(y), |shown| Cow::Borrowed(&shown.lines[usize::from(y)]))
    }

    /// History, newest first, without the rows that an open frame has added.
    fn history_rows(&self) -> impl Iterator<Item = Line> {
        let history = &self.emulator.history;
        let unseen = self.emulator.frame.as_ref().map_or(0, |frame| history.pushed() - frame.pushed);
        history.newest_first().skip(unseen as usize)
    }

    /// A panic, ours or vt100's, clears the visible screen, but history and the session survive.
    pub(super) fn catch_panic(&mut self, change: impl FnOnce(&mut Self)) {
        if catch_unwind(AssertUnwindSafe(|| change(self))).is_err() {
            let history = std::mem::take(&mut self.emulator.history);
            self.parser = Parser::default();
            self.emulator = Emulator::new(self.size(), history);
        }
    }
}
