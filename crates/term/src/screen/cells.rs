//! The adapter around vt100, which holds the cells of the visible grid.
//!
//! vt100 lacks many sequences and differs from other terminals on several more, so a program's bytes
//! never reach it. It is told only to place text and to erase, insert or delete cells within a row.

use std::fmt::Write;
use std::num::NonZeroU16;
use std::ops::{Range, RangeInclusive};

use super::geometry::{Point, Size};
use super::line::{Line, split_cells};
use super::style::{Color, Style};

/// A cell takes another combining mark while it holds no more than this. vt100 stops at 17 bytes,
/// and three of those may be needed for a stand-in that carries attributes.
pub const MAX_BYTES_BEFORE_MARK: usize = 14;

/// Unassigned characters of no width, which stand for what vt100 cannot hold. The first is U+FE0F,
/// for which vt100 would widen the cell. The others carry `EXTRA_FLAGS` in their low bits.
pub const STAND_INS: RangeInclusive<char> = '\u{fff0}'..='\u{fff7}';
const EMOJI_SELECTOR_STAND_IN: char = *STAND_INS.start();
/// vt100 has no hidden or struck text, and cannot have bold and dim at once.
const EXTRA_FLAGS: u8 = Style::DIM | Style::HIDDEN | Style::STRIKE;
/// vt100 drops U+FFFD, so a noncharacter takes its place.
pub const REPLACEMENT_STAND_IN: char = '\u{ffff}';

pub struct Cells {
    vt: vt100::Parser,
    /// The style that vt100 draws with.
    pen: Style,
    command: String,
}

impl Cells {
    pub fn new(size: Size) -> Self {
        let [rows, cols] = [size.rows, size.cols].map(|n| NonZeroU16::new(n).unwrap_or(NonZeroU16::MIN));
        Self { vt: vt100::Parser::new(rows, cols, 0), pen: Style::default(), command: String::new() }
    }

    /// Places text that fits in the row.
    pub fn write(&mut self, at: Point, text: &str, style: Style) {
        self.prepare(at, Style { flags: style.flags & !EXTRA_FLAGS, ..style });
        let extra = style.flags & EXTRA_FLAGS;
        if extra == 0 && text.is_ascii() {
            self.command.push_str(text);
        } else {
            let flags = if extra == 0 { None } else { STAND_INS.clone().nth(extra.into()) };
            for (cell, _) in split_cells(text) {
                self.command.extend(cell.chars().map(|c| match c {
                    '\u{fe0f}' => EMOJI_SELECTOR_STAND_IN,
                    char::REPLACEMENT_CHARACTER => REPLACEMENT_STAND_IN,
                    _ => c,
                }));
                self.command.extend(flags);
            }
        }
        self.send();
    }

    pub fn erase(&mut self, at: Point, count: u16, bg: Color) {
        self.edit(at, count, 'X', Style::blank(bg));
    }

    /// Shifts the rest of the row right.
    pub fn insert(&mut self, at: Point, count: u16) {
        self.edit(at, count, '@', self.pen);
    }

    /// Shifts the rest of the row left.
    pub fn delete(&mut self, at: Point, count: u16) {
        self.edit(at, count, 'P', self.pen);
    }

    /// Whether this is the right half of a wide character.
    pub fn is_right_half(&self, at: Point) -> bool {
        self.vt.screen().cell(at.y, at.x).is_some_and(vt100::Cell::is_wide_continuation)
    }

    /// Adds these columns of row `y` to `line`.
    pub fn read(&self, y: u16, columns: Range<u16>, line: &mut Line) {
        let cells = columns.filter_map(|x| self.vt.screen().cell(y, x));
        for cell in cells.filter(|cell| !cell.is_wide_continuation()) {
            let mut style = style_of(cell);
            let width = 1 + u16::from(cell.is_wide());
            match cell.contents() {
                "" => line.push(" ", 1, style),
                // Every stand-in begins with this byte.
                text if !text.as_bytes().contains(&0xef) => line.push(text, width, style),
                stored => {
                    let mut text = String::new();
                    for c in stored.chars() {
                        match c {
                            EMOJI_SELECTOR_STAND_IN => text.push('\u{fe0f}'),
                            REPLACEMENT_STAND_IN => text.push(char::REPLACEMENT_CHARACTER),
                            _ if STAND_INS.contains(&c) => style.flags |= c as u8 & EXTRA_FLAGS,
                            _ => text.push(c),
                        }
                    }
                    line.push(&text, width, style);
                }
            }
        }
    }

    fn edit(&mut self, at: Point, count: u16, action: char, pen: Style) {
        if count > 0 {
            self.prepare(at, pen);
            let _ = write!(self.command, "\x1b[{count}{action}");
            self.send();
        }
    }

    fn prepare(&mut self, at: Point, pen: Style) {
        if self.vt.screen().cursor_position() != (at.y, at.x) {
            let _ = write!(self.command, "\x1b[{};{}H", at.y + 1, at.x + 1);
        }
        if std::mem::replace(&mut self.pen, pen) != pen {
            let _ = write!(self.command, "{pen}");
        }
    }

    fn send(&mut self) {
        self.vt.process(self.command.as_bytes());
        self.command.clear();
    }
}

fn style_of(cell: &vt100::Cell) -> Style {
    let [fg, bg] = [cell.fgcolor(), cell.bgcolor()].map(|color| match color {
        vt100::Color::Default => Color::Default,
        vt100::Color::Idx(index) => Color::Indexed(index),
        vt100::Color::Rgb(r, g, b) => Color::Rgb(r, g, b),
    });
    let flags = (u8::from(cell.bold()) * Style::BOLD)
        | (u8::from(cell.italic()) * Style::ITALIC)
        | (u8::from(cell.underline()) * Style::UNDERLINE)
        | (u8::from(cell.inverse()) * Style::INVERSE);
    Style { fg, bg, flags }
}
