//! A cursor in the recent lines, with the few edits that progress bars and line editors make.
//!
//! Lines here are never wrapped, but programs count screen rows when they move up, so vertical
//! moves work out which row of a long line the cursor is on.

use std::ops::Range;

use memchr::{memchr, memrchr};
use unicode_width::UnicodeWidthChar;

use super::plain::{copy_plain, first_character, verbatim_length};
use super::redraw::{is_redraw, not_reprinted};
use super::store::{Store, char_start};

/// Past this a line's width is taken to be its length, so that no edit costs more than this much.
const MAX_MEASURED_BYTES: usize = 4 << 10;

/// How much stays in memory so that a reprinted screen can take the place of the one before it.
const MAX_SCREENS_BYTES: usize = 1 << 20;

/// A line that a carriage return went back over.
struct Covered {
    text: String,
    /// It is one of a series that began with a return on an empty line.
    is_frame: bool,
}

pub(super) struct Editor {
    pub store: Store,
    pub cols: usize,
    /// Indexes into `store.recent`. Nothing before `floor` may be edited.
    floor: usize,
    line: usize,
    at: usize,
    /// Columns by which the cursor is past the end of its line.
    pad: usize,
    /// The row of its line that a move left the cursor on. Printing resets it.
    row: Option<usize>,
    /// The program has moved up and is not yet past the old text, so its returns mean the row, not the line.
    counts_rows: bool,
    /// The line was overwritten, so spaces at its end are only there to cover older text.
    overwritten: bool,
    /// Set from a carriage return until it is known whether what follows is a redraw.
    covered: Option<Covered>,
    /// A control that shows as nothing came after the last text.
    parted: bool,
    /// A return has ended a padded line, so a line feed that comes next adds none.
    is_fed: bool,
    /// Where the screen before this one begins, and where this one does.
    last_screen: Option<usize>,
    screen: usize,
}

impl Editor {
    pub fn new(store: Store, cols: usize) -> Self {
        Self {
            store,
            cols,
            floor: 0,
            line: 0,
            at: 0,
            pad: 0,
            row: None,
            counts_rows: false,
            overwritten: false,
            covered: None,
            parted: false,
            is_fed: false,
            last_screen: None,
            screen: 0,
        }
    }

    /// Appends the prefix of `bytes` that needs no cursor movement. Returns its length.
    pub fn append_plain(&mut self, bytes: &[u8]) -> usize {
        let is_edited = self.overwritten || self.parted || self.covered.is_some() || self.row.is_some();
        if self.at < self.store.recent.len() || self.pad > 0 || is_edited || self.is_fed {
            return 0;
        }
        let (mut plain, mut used) = ([0; 1024], verbatim_length(bytes));
        self.store.recent.extend_from_slice(&bytes[..used]);
        while let (read @ 1.., written) = copy_plain(&bytes[used..], &mut plain) {
            self.store.recent.extend_from_slice(&plain[..written]);
            used += read;
        }
        if let Some(last) = memrchr(b'\n', &self.store.recent[self.at..]) {
            self.line = self.at + last + 1;
        }
        self.at = self.store.recent.len();
        used
    }

    /// Writes text that has no control character but tabs.
    pub fn print(&mut self, mut text: &str) {
        self.row = None;
        self.is_fed = false;
        if std::mem::take(&mut self.parted) && !text.starts_with([' ', '\t']) {
            self.pad = self.pad.max(1);
        }
        if self.pad > 0 {
            let spaces = " ".repeat(std::mem::take(&mut self.pad));
            self.replace(self.at..self.at, &spaces);
        }
        let mut covered = self.at;
        if self.at < self.store.recent.len() {
            covered = self.advance(self.at, text.chars().map(width).sum()).0;
            // Unchanged text must not count as an edit, or a reader would be given it again.
            let same =
                text.bytes().zip(&self.store.recent[self.at..covered]).take_while(|(a, b)| a == *b).count();
            let same = text.floor_char_boundary(same);
            self.at += same;
            text = &text[same..];
        }
        self.replace(self.at..covered, text);
    }

    /// Keeps the next word apart from the last.
    pub fn part(&mut self) {
        let is_appending = self.covered.is_some() || self.at == self.line_end();
        self.parted = is_appending && self.at > self.line && !self.follows(b' ');
    }

    /// The program moves the cursor or erases, so it means what it does to this line.
    pub fn take_as_drawn(&mut self) {
        self.covered = None;
        self.parted = false;
    }

    /// Leaves what was written since a carriage return on a line of its own, and keeps the line that it
    /// covered unless this was a redraw.
    pub fn settle_line(&mut self) {
        let new = String::from_utf8_lossy(&self.store.recent[self.line..self.at]).into_owned();
        // A line editor moves right by printing the same text again.
        let Some(old) = self.covered.take_if(|old| !old.text.starts_with(&new)) else { return };
        if new.trim().is_empty() {
            return;
        }
        let rest = self.at..self.line_end();
        let left = String::from_utf8_lossy(&self.store.recent[rest.clone()]);
        if is_redraw(&old.text, &new, left.trim_end(), old.is_frame) {
            return self.replace(rest, "");
        }
        let kept = old.text.trim_end();
        self.replace(self.line..rest.end, &format!("{kept}\n{new}"));
        self.line += kept.len() + 1;
    }

    /// The program starts again from the top of the screen.
    pub fn begin_screen(&mut self) {
        self.fresh_line();
        if self.screen < self.at {
            self.settle_screen();
            self.last_screen = Some(self.screen);
        }
        self.screen = self.at;
    }

    /// Takes the lines that this screen has printed again out of the last one. Returns how many bytes went.
    pub fn settle_screen(&mut self) -> usize {
        let Some(start) = self.last_screen.filter(|&it| it < self.screen && self.screen <= self.line) else {
            return 0;
        };
        let text = |range: Range<usize>| String::from_utf8_lossy(&self.store.recent[range]);
        let Some(kept) =
            not_reprinted(&text(start..self.screen), &text(self.screen..self.store.recent.len()))
        else {
            return 0;
        };
        let gone = self.screen - start - kept.len();
        self.store.edited(start, start);
        self.store.recent.splice(start..self.screen, kept.bytes());
        for index in [&mut self.screen, &mut self.line, &mut self.at] {
            *index -= gone;
        }
        gone
    }

    /// No later screen takes the place of the lines so far.
    pub fn keep_screens(&mut self) {
        self.last_screen = None;
        self.screen = usize::MAX;
    }

    /// Leaves the cursor after the new text.
    fn replace(&mut self, range: Range<usize>, text: &str) {
        if range.is_empty() && text.is_empty() {
            return;
        }
        self.overwritten |= !range.is_empty();
        self.store.edited(self.line, range.start);
        if range.start < self.screen && self.last_screen.is_some() {
            self.keep_screens();
        }
        self.at = range.start + text.len();
        self.store.recent.splice(range, text.bytes());
    }

    pub fn line_feed(&mut self) {
        if std::mem::take(&mut self.is_fed) {
            return;
        }
        self.settle_line();
        if self.counts_rows && self.row() < self.last_row() {
            return self.move_to(self.row() + 1, 0);
        }
        let mut end = self.line_end();
        if self.overwritten {
            let kept = self.line + self.store.recent[self.line..end].trim_ascii_end().len();
            self.replace(kept..end, "");
            end = kept;
        }
        if end == self.store.recent.len() {
            self.store.recent.push(b'\n');
        }
        self.enter_line(end + 1);
        self.counts_rows = self.counts_rows && !self.store.recent[self.at..].trim_ascii_start().is_empty();
    }

    pub fn carriage_return(&mut self) {
        let column = self.column();
        // zsh and fish pad an unfinished line by a whole row, so that their prompt does not erase it.
        if column > self.cols && self.at == self.line_end() && self.is_padded() {
            self.overwritten = true;
            self.line_feed();
            self.is_fed = true;
            return;
        }
        // Readline forces a wrap with a space and a return. The line continues, and is not overwritten.
        if column > self.cols && column % self.cols == 1 && self.at == self.line_end() && self.follows(b' ') {
            self.replace(self.at - 1..self.at, "");
            self.overwritten = false;
            return;
        }
        let is_frame = self.covered.as_ref().is_some_and(|it| it.is_frame || it.text.is_empty());
        self.settle_line();
        let has_printed_one_row = self.row.is_none() && column <= self.cols;
        if (!self.counts_rows || has_printed_one_row) && self.at == self.line_end() {
            let text = String::from_utf8_lossy(&self.store.recent[self.line..self.at]).into_owned();
            self.covered = Some(Covered { text, is_frame });
        }
        self.parted = false;
        self.set_column(0);
    }

    /// Whether the cursor has just gone back over a whole line.
    pub fn has_returned(&self) -> bool {
        self.at == self.line && self.covered.as_ref().is_some_and(|it| !it.text.is_empty() && !it.is_frame)
    }

    /// Whether text and then a row of spaces come before the cursor, less the room for a short sign.
    fn is_padded(&self) -> bool {
        let line = &self.store.recent[self.line..self.at];
        let text = line.trim_ascii_end().len();
        text > 0 && line.len() - text >= self.cols.saturating_sub(3).max(2)
    }

    fn follows(&self, byte: u8) -> bool {
        self.pad == 0 && self.store.recent[..self.at].last() == Some(&byte)
    }

    pub fn set_column(&mut self, column: usize) {
        let row = self.row();
        self.move_to(if self.counts_rows { row } else { 0 }, column);
        self.row = Some(row);
    }

    pub fn left(&mut self, count: usize) {
        let padding = count.min(self.pad);
        self.pad -= padding;
        let mut left = count - padding;
        while left > 0 && self.at > self.line {
            self.at = char_start(&self.store.recent, self.at - 1);
            left = left.saturating_sub(self.character(self.at).map_or(1, width));
        }
    }

    pub fn right(&mut self, count: usize) {
        let (at, short) = self.advance(self.at, count.min(self.cols));
        self.at = at;
        self.pad = (self.pad + short).min(self.cols);
    }

    pub fn up(&mut self, count: usize) {
        let mut row = self.row();
        let column = self.column() % self.cols;
        let mut left = count;
        while left > row && self.line > self.floor {
            left -= row + 1;
            let above = memrchr(b'\n', &self.store.recent[self.floor..self.line - 1]);
            self.enter_line(above.map_or(self.floor, |at| self.floor + at + 1));
            row = self.last_row();
        }
        self.counts_rows = true;
        self.move_to(row.saturating_sub(left), column);
    }

    pub fn down(&mut self, count: usize) {
        let column = self.column() % self.cols;
        // Unlike a line feed, this makes no more than one new line, however far it goes.
        for _ in 0..count {
            let was_last = self.line_end() == self.store.recent.len();
            self.line_feed();
            if was_last && self.at == self.store.recent.len() {
                break;
            }
        }
        self.move_to(self.row(), column);
    }

    pub fn erase_to_line_end(&mut self) {
        self.replace(self.at..self.line_end(), "");
    }

    pub fn erase_row(&mut self) {
        let row = self.row();
        let column = self.column();
        let (start, _) = self.advance(self.line, if column == 0 { 0 } else { row * self.cols });
        self.replace(start..self.line_end(), "");
        self.pad = column.saturating_sub(self.column_of(self.at)).min(self.cols);
        self.row = Some(row);
    }

    pub fn erase_below(&mut self) {
        self.replace(self.at..self.store.recent.len(), "");
    }

    pub fn delete(&mut self, count: usize) {
        self.replace(self.at..self.advance(self.at, count).0, "");
    }

    pub fn insert_blanks(&mut self, count: usize) {
        let at = self.at;
        if at < self.line_end() {
            self.replace(at..at, &" ".repeat(count.min(self.cols)));
            self.at = at;
        }
    }

    /// Goes to the end, on an empty line.
    pub fn fresh_line(&mut self) {
        self.go_to_end();
        if self.at > self.line {
            self.line_feed();
        }
    }

    /// Drops the last line if it has no newline yet and `unwanted` says so.
    pub fn drop_unfinished(&mut self, unwanted: impl FnOnce(&[u8]) -> bool) {
        self.go_to_end();
        if unwanted(&self.store.recent[self.line..]) {
            self.replace(self.line..self.at, "");
        }
    }

    /// Ends the line, and puts all that came so far out of the cursor's reach.
    pub fn seal(&mut self) {
        self.counts_rows = false;
        self.fresh_line();
        self.settle_screen();
        self.last_screen = None;
        self.floor = self.at;
        self.screen = self.at;
        self.overwritten = false;
    }

    /// The cursor's byte offset, counted from the start of the whole text.
    pub fn offset(&self) -> u64 {
        self.store.end() - (self.store.recent.len() - self.at) as u64
    }

    /// Goes back to an earlier [`Self::offset`], if it is still within reach.
    pub fn return_to(&mut self, offset: u64) {
        let back = self.store.end().saturating_sub(offset) as usize;
        if let Some(at) = self.store.recent.len().checked_sub(back).filter(|&at| at >= self.floor) {
            self.jump(char_start(&self.store.recent, at));
        }
    }

    fn go_to_end(&mut self) {
        self.settle_line();
        let overwritten = self.overwritten;
        self.jump(self.store.recent.len());
        self.overwritten = overwritten;
    }

    fn jump(&mut self, at: usize) {
        self.enter_line(
            memrchr(b'\n', &self.store.recent[self.floor..at]).map_or(self.floor, |it| self.floor + it + 1),
        );
        self.at = at;
    }

    /// Lets old text leave memory.
    pub fn spill(&mut self) {
        if self.last_screen.is_some() && self.store.recent.len() < MAX_SCREENS_BYTES {
            return;
        }
        let gone = self.store.spill();
        for index in [&mut self.floor, &mut self.line, &mut self.at, &mut self.screen] {
            *index = index.saturating_sub(gone);
        }
        self.last_screen = self.last_screen.and_then(|start| start.checked_sub(gone));
    }

    fn enter_line(&mut self, start: usize) {
        self.line = start;
        self.at = start;
        self.pad = 0;
        self.row = None;
        self.overwritten = false;
        self.is_fed = false;
        self.take_as_drawn();
    }

    fn move_to(&mut self, row: usize, column: usize) {
        let (at, short) = self.advance(self.line, row * self.cols + column.min(self.cols - 1));
        self.at = at;
        self.pad = short.min(self.cols);
        self.row = Some(row);
    }

    /// The index `columns` further along the line, and how many columns the line was short.
    fn advance(&self, mut at: usize, mut columns: usize) -> (usize, usize) {
        while let Some(character) =
            self.character(at).filter(|&it| it != '\n' && (columns > 0 || width(it) == 0))
        {
            at += character.len_utf8();
            columns = columns.saturating_sub(width(character));
        }
        (at, columns)
    }

    fn character(&self, at: usize) -> Option<char> {
        first_character(&self.store.recent[at..])
    }

    fn line_end(&self) -> usize {
        memchr(b'\n', &self.store.recent[self.at..]).map_or(self.store.recent.len(), |found| self.at + found)
    }

    fn column_of(&self, at: usize) -> usize {
        let text = &self.store.recent[self.line..at];
        if text.len() > MAX_MEASURED_BYTES || text.is_ascii() {
            return text.len();
        }
        String::from_utf8_lossy(text).chars().map(width).sum()
    }

    fn column(&self) -> usize {
        self.column_of(self.at) + self.pad
    }

    /// After the last column the cursor stays on its row until the next character comes.
    fn row(&self) -> usize {
        self.row.unwrap_or_else(|| self.column().saturating_sub(1).min(MAX_MEASURED_BYTES) / self.cols)
    }

    fn last_row(&self) -> usize {
        self.column_of(self.line_end()).saturating_sub(1).min(MAX_MEASURED_BYTES) / self.cols
    }
}

fn width(character: char) -> usize {
    character.width().unwrap_or(1)
}
