//! The bytes that bring a fresh terminal to our state.

use std::fmt::Write;

use super::{Buffer, Cursor, Emulator, default_tabs};
use crate::screen::charset::Charsets;
use crate::screen::geometry::Point;
use crate::screen::line::Line;
use crate::screen::modes::Modes;
use crate::screen::style::{Color, Style};

impl Emulator {
    pub fn repaint(&self) -> String {
        let mut out = String::new();
        if self.synchronized {
            out.push_str("\x1b[?2026h");
        }
        for title in &self.titles {
            let _ = write!(out, "\x1b]2;{title}\x07\x1b[22;2t");
        }
        if !self.title.is_empty() || !self.titles.is_empty() {
            let _ = write!(out, "\x1b]2;{}\x07", self.title);
        }
        if let Some(main) = &self.main {
            let key_flags = main.key_flags.last().copied().unwrap_or(0);
            out.push_str(&Modes { key_flags, ..Modes::default() }.sequence_from(&Modes::default()));
            self.paint(&mut out, main, "\x1b[?1049h");
        }
        self.paint(&mut out, &self.buffer, "\x1b7");
        self.paint_tabs(&mut out);

        // Origin mode moves the cursor, and the other modes would disturb the character below.
        let origin = Modes { origin: self.modes.origin, ..Modes::default() };
        out.push_str(&origin.sequence_from(&Modes::default()));
        let Point { x, y } = self.cursor.at;
        let row = y.saturating_sub(self.cursor_rows().start);
        let line = self.grid().line(y);
        let before = line.glyphs(x).last().filter(|glyph| glyph.x + glyph.width == x);
        out.push_str(&self.place(&line, x, row));
        out.push_str(&self.modes.sequence_from(&origin));
        let _ = write!(out, "{}{}", self.cursor.pen, self.cursor.charsets.sequence_from(Charsets::default()));
        // A REP may come next, and repeats a character only if nothing came between them.
        if let Some(last) = before.filter(|glyph| self.last_char.is_some_and(|c| glyph.text.starts_with(c))) {
            let make_way = if self.modes.insert { format!("\x1b[{}P", last.width) } else { String::new() };
            let _ = write!(out, "{}{make_way}{}", cup(last.x, row), last.text);
        }
        out
    }

    /// Draws a screen, and stores its saved cursor by means of `save`.
    fn paint(&self, out: &mut String, buffer: &Buffer, save: &str) {
        out.push_str("\x1b[0m\x1b[r\x1b[H\x1b[2J");
        let mut pen = Style::default();
        let mut lines = buffer.grid.lines();
        for y in 0..lines.len() {
            // The terminal must wrap by itself to know that two rows are one line.
            let wrapped_into = y > 0 && lines[y].continues;
            if wrapped_into {
                lines[y].pad_to(1);
            }
            let next = lines.get(y + 1).filter(|next| next.continues);
            let next_width =
                next.and_then(|next| next.glyphs(self.size.cols).next()).map(|glyph| glyph.width);
            let line = &mut lines[y];
            line.pad_to(next_width.map_or(0, |width| self.size.cols + 1 - width));
            if !wrapped_into && (line.width() > 0 || line.fill != Color::Default) {
                out.push_str(&cup(0, y as u16));
            }
            line.write_ansi(out, &mut pen);
            if line.fill != Color::Default && next_width.is_none() && line.width() < self.size.cols {
                pen = Style::blank(line.fill);
                let _ = write!(out, "{pen}\x1b[K");
            }
        }
        if buffer.region != (0..self.size.rows) {
            let _ = write!(out, "\x1b[{};{}r", buffer.region.start + 1, buffer.region.end);
        }
        let Cursor { at, pen, charsets } = buffer.saved;
        let plain = Charsets::default();
        let (set, unset) = (charsets.sequence_from(plain), plain.sequence_from(charsets));
        let place = self.place(&buffer.grid.line(at.y), at.x, at.y);
        let _ = write!(out, "{place}{pen}{set}{save}{unset}");
    }

    /// Moves the cursor into `line`. Only writing the last column leaves a terminal about to wrap.
    fn place(&self, line: &Line, x: u16, y: u16) -> String {
        match line.glyphs(x).last() {
            Some(last) if x == self.size.cols => format!("{}{}{}", cup(last.x, y), last.style, last.text),
            _ => cup(x, y),
        }
    }

    fn paint_tabs(&self, out: &mut String) {
        if !self.tabs.iter().copied().eq(default_tabs(0..self.size.cols)) {
            out.push_str("\x1b[3g");
            for x in (0..self.size.cols).filter(|&x| self.tabs[usize::from(x)]) {
                let _ = write!(out, "{}\x1bH", cup(x, 0));
            }
        }
    }
}

fn cup(x: u16, y: u16) -> String {
    format!("\x1b[{};{}H", y + 1, x + 1)
}
