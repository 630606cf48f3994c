//! One row as text with styles: far smaller than cells, and quick to add to.

use std::ops::Range;
use std::sync::Arc;

use unicode_width::UnicodeWidthChar;

use super::style::{Color, Style};

/// The columns that a character takes. One that takes none belongs to the cell before it.
pub fn char_width(c: char) -> u16 {
    c.width().map_or(0, |width| width.min(2) as u16)
}

/// Splits text into what each cell holds, with the cell's width.
pub fn split_cells(mut text: &str) -> impl Iterator<Item = (&str, u16)> {
    std::iter::from_fn(move || {
        let mut chars = text.char_indices();
        let (_, base) = chars.next()?;
        let end = chars.find(|&(_, c)| char_width(c) > 0).map_or(text.len(), |(at, _)| at);
        let (cell, rest) = text.split_at(end);
        text = rest;
        Some((cell, char_width(base)))
    })
}

/// A character with its combining marks, and its column.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Glyph<'a> {
    pub x: u16,
    pub text: &'a str,
    pub width: u16,
    pub style: Style,
}

#[derive(Debug, Clone, Default, Hash)]
pub struct Line {
    text: String,
    /// Where in `text` the style changes. It starts as the default.
    changes: Vec<(u32, Style)>,
    width: u16,
    /// The background of the blank cells after the text.
    pub fill: Color,
    /// Text wrapped into this row from the one above.
    pub continues: bool,
    /// The columns of each OSC 8 link, and its target.
    pub links: Vec<(Range<u16>, Arc<str>)>,
}

impl Line {
    pub fn plain(text: &str, continues: bool) -> Self {
        Self { text: text.into(), width: text.chars().map(char_width).sum(), continues, ..Self::default() }
    }

    pub fn with_changes(self, changes: Vec<(u32, Style)>) -> Self {
        Self { changes, ..self }
    }

    pub fn changes(&self) -> &[(u32, Style)] {
        &self.changes
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn trimmed(&self) -> &str {
        self.text.trim_end_matches(' ')
    }

    pub fn width(&self) -> u16 {
        self.width
    }

    pub fn link_at(&self, x: u16) -> Option<&str> {
        self.links.iter().find(|(columns, _)| columns.contains(&x)).map(|(_, target)| &**target)
    }

    #[inline]
    pub fn unlink(&mut self, cut: Range<u16>) {
        if !self.links.is_empty() {
            let sides = |(columns, target): (Range<u16>, Arc<str>)| {
                [columns.start..columns.end.min(cut.start), columns.start.max(cut.end)..columns.end]
                    .map(|side| (side, target.clone()))
            };
            self.links = self.links.drain(..).flat_map(sides).filter(|(side, _)| !side.is_empty()).collect();
        }
    }

    /// Clears the text, and keeps the allocation.
    pub fn clear_text(&mut self) {
        self.text.clear();
        self.changes.clear();
        self.width = 0;
    }

    #[inline]
    pub fn push(&mut self, text: &str, width: u16, style: Style) {
        if self.changes.last().map_or(Style::default(), |change| change.1) != style {
            self.changes.push((self.text.len() as u32, style));
        }
        self.text.push_str(text);
        self.width += width;
    }

    /// Adds a combining mark to the last cell.
    pub fn push_mark(&mut self, mark: char) {
        self.text.push(mark);
    }

    /// The bytes that the last cell holds.
    pub fn last_cell_len(&self) -> usize {
        self.text.len() - self.text.rfind(|c| char_width(c) > 0).unwrap_or(0)
    }

    /// Turns the blank cells before column `x` into spaces.
    #[inline]
    pub fn pad_to(&mut self, x: u16) {
        while self.width < x {
            self.push(" ", 1, Style::blank(self.fill));
        }
    }

    /// The text in stretches of one style.
    pub fn runs(&self) -> impl Iterator<Item = (&str, Style)> {
        let starts = std::iter::once((0, Style::default())).chain(self.changes.iter().copied());
        let ends = self.changes.iter().map(|change| change.0).chain([self.text.len() as u32]);
        let runs =
            starts.zip(ends).map(|((start, style), end)| (&self.text[start as usize..end as usize], style));
        runs.filter(|(text, _)| !text.is_empty())
    }

    /// The cells up to column `cols`, blank ones included.
    pub fn glyphs(&self, cols: u16) -> impl Iterator<Item = Glyph<'_>> {
        let written = self.runs().flat_map(|(text, style)| split_cells(text).map(move |cell| (cell, style)));
        let blank = std::iter::repeat(((" ", 1), Style::blank(self.fill)));
        written.chain(blank).scan(0, move |next, ((text, width), style)| {
            let x = std::mem::replace(next, *next + width);
            (*next <= cols).then_some(Glyph { x, text, width, style })
        })
    }

    /// Writes the text with SGR sequences. `pen` is the style in force, before and after.
    pub fn write_ansi(&self, out: &mut String, pen: &mut Style) {
        for (text, style) in self.runs() {
            if std::mem::replace(pen, style) != style {
                out.push_str(&style.to_string());
            }
            out.push_str(text);
        }
    }
}
