//! The screen at one moment, to read and draw at leisure.

use std::borrow::Borrow;

use serde::Serialize;

use super::geometry::{Point, Size};
use super::highlight;
use super::highlight::Highlight;
use super::line::Line;
use super::style::{Color, Style};

#[derive(Debug, Clone)]
pub struct Snapshot {
    pub(super) size: Size,
    pub(super) cursor: Point,
    pub(super) cursor_hidden: bool,
    pub(super) title: String,
    pub(super) lines: Vec<Line>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Cell {
    /// A space for a blank cell, and empty for the right half of a wide character.
    pub text: String,
    /// 2 for a wide character, and 0 for its right half.
    pub width: u16,
    pub fg: Color,
    pub bg: Color,
    pub bold: bool,
    pub dim: bool,
    pub italic: bool,
    pub underline: bool,
    pub inverse: bool,
    pub hidden: bool,
    pub strikethrough: bool,
    /// The target of its OSC 8 link.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
}

impl Snapshot {
    pub fn size(&self) -> Size {
        self.size
    }

    pub fn cursor(&self) -> Point {
        self.cursor
    }

    pub fn title(&self) -> &str {
        &self.title
    }

    /// The rows, without the blanks at their ends or the empty rows at the bottom.
    pub fn text(&self) -> String {
        join_rows(&self.lines)
    }

    /// The text with SGR sequences and OSC 8 links. Each row starts and ends in the default style.
    pub fn ansi(&self) -> String {
        let mut out = String::new();
        for line in &self.lines {
            let glyphs: Vec<_> = line.glyphs(self.size.cols).collect();
            let last = glyphs.iter().rposition(|glyph| {
                let Style { bg, flags, .. } = glyph.style;
                glyph.text != " " || bg != Color::Default || flags & (Style::INVERSE | Style::UNDERLINE) != 0
            });
            let (visible, mut pen) = (&glyphs[..last.map_or(0, |last| last + 1)], Style::default());
            for run in visible.chunk_by(|one, next| line.link_at(one.x) == line.link_at(next.x)) {
                let (mut text, link) = (Line::default(), line.link_at(run[0].x));
                run.iter().for_each(|glyph| text.push(glyph.text, glyph.width, glyph.style));
                out.extend(link.map(|target| format!("\x1b]8;;{target}\x1b\\")));
                text.write_ansi(&mut out, &mut pen);
                out.extend(link.map(|_| "\x1b]8;;\x1b\\"));
            }
            out.push_str(if pen == Style::default() { "\n" } else { "\x1b[0m\n" });
        }
        out.truncate(out.trim_end_matches('\n').len());
        out
    }

    /// How many stretches of one style there are. With `split_unicode`, each character outside ASCII
    /// counts as one, as it does in an SVG.
    pub fn count_runs(&self, split_unicode: bool) -> usize {
        let in_row = |line: &Line| {
            let glyphs: Vec<_> = line.glyphs(self.size.cols).collect();
            let is_joined = |text: &str| !split_unicode || text.is_ascii();
            glyphs.chunk_by(|a, b| a.style == b.style && is_joined(a.text) && is_joined(b.text)).count()
        };
        // A link counts as the runs that would take as many bytes.
        let links = self.lines.iter().flat_map(|line| &line.links).map(|(_, target)| 1 + target.len() / 50);
        self.lines.iter().map(in_row).chain(links).sum()
    }

    pub fn highlighted(&self) -> Vec<Highlight> {
        highlight::find(&self.lines, self.size)
    }

    /// The item of a menu that a pointer marks, or else all that is highlighted.
    pub fn selected(&self) -> Vec<Highlight> {
        highlight::pointed(&self.lines).map_or_else(|| self.highlighted(), |item| vec![item])
    }

    pub fn cell(&self, x: u16, y: u16) -> Option<Cell> {
        let glyph =
            self.lines.get(usize::from(y))?.glyphs(self.size.cols).find(|glyph| x < glyph.x + glyph.width)?;
        let (text, width) = if glyph.x == x { (glyph.text, glyph.width) } else { ("", 0) };
        let style = glyph.style;
        Some(Cell {
            text: text.into(),
            width,
            fg: style.fg,
            bg: style.bg,
            bold: style.has(Style::BOLD),
            dim: style.has(Style::DIM),
            italic: style.has(Style::ITALIC),
            underline: style.has(Style::UNDERLINE),
            inverse: style.has(Style::INVERSE),
            hidden: style.has(Style::HIDDEN),
            strikethrough: style.has(Style::STRIKE),
            link: self.lines[usize::from(y)].link_at(x).map(str::to_owned),
        })
    }
}

/// Rows as text, without the blanks at their ends or the empty rows at the bottom.
pub fn join_rows(rows: impl IntoIterator<Item = impl Borrow<Line>>) -> String {
    let mut text = String::new();
    for row in rows {
        text.extend([row.borrow().trimmed(), "\n"]);
    }
    text.truncate(text.trim_end_matches('\n').len());
    text
}
