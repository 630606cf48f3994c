//! Finding cells by their text and their style.

use std::fmt;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::geometry::Point;
use super::line::Glyph;
use super::render::indexed;
use super::snapshot::{Cell, Snapshot};
use super::style::{Color, Style};
use crate::error::{Error, Result};

const COLOR_NAMES: [&str; 16] = [
    "black",
    "red",
    "green",
    "yellow",
    "blue",
    "magenta",
    "cyan",
    "white",
    "brightBlack",
    "brightRed",
    "brightGreen",
    "brightYellow",
    "brightBlue",
    "brightMagenta",
    "brightCyan",
    "brightWhite",
];
const FLAGS: [(u8, &str); 7] = [
    (Style::BOLD, "bold"),
    (Style::DIM, "dim"),
    (Style::ITALIC, "italic"),
    (Style::UNDERLINE, "underline"),
    (Style::INVERSE, "inverse"),
    (Style::HIDDEN, "hidden"),
    (Style::STRIKE, "strikethrough"),
];
/// How many matches an error lists.
const MAX_LISTED: usize = 10;

#[derive(Debug, Clone)]
pub enum Sought {
    Text(String),
    Pattern(Regex),
}

/// What a match must be like. The style is asked of each of its cells that is not blank.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Filter {
    fg: Option<Color>,
    bg: Option<Color>,
    bold: Option<bool>,
    italic: Option<bool>,
    underline: Option<bool>,
    inverse: Option<bool>,
    /// Where it starts.
    row: Option<u16>,
}

impl Filter {
    fn accepts(&self, style: Style) -> bool {
        let is_color = |wanted, color| match (wanted, color) {
            (Some(Color::Rgb(r, g, b)), Color::Indexed(index)) => [r, g, b] == indexed(index),
            _ => wanted.is_none_or(|wanted| wanted == color),
        };
        let has = |wanted: Option<bool>, flag| wanted.is_none_or(|wanted| wanted == style.has(flag));
        is_color(self.fg, style.fg)
            && is_color(self.bg, style.bg)
            && has(self.bold, Style::BOLD)
            && has(self.italic, Style::ITALIC)
            && has(self.underline, Style::UNDERLINE)
            && has(self.inverse, Style::INVERSE)
            && !style.has(Style::HIDDEN)
    }
}

/// From a name, an index or `#rrggbb`.
impl<'de> Deserialize<'de> for Color {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let given = Value::deserialize(deserializer)?;
        let name = given.as_str().unwrap_or_default();
        let index = given.as_u64().or(COLOR_NAMES.iter().position(|it| *it == name).map(|at| at as u64));
        let hex = name.strip_prefix('#').filter(|hex| hex.len() == 6).map(|hex| u32::from_str_radix(hex, 16));
        match (index.map(u8::try_from), hex) {
            (Some(Ok(index)), _) => Ok(Self::Indexed(index)),
            (_, Some(Ok(rgb))) => Ok(Self::Rgb((rgb >> 16) as u8, (rgb >> 8) as u8, rgb as u8)),
            _ if name == "default" => Ok(Self::Default),
            _ => Err(serde::de::Error::custom(format!(
                "{given} is no colour. Give #rrggbb, 0 to 255, default, {}",
                COLOR_NAMES.join(", ")
            ))),
        }
    }
}

/// A stretch of cells, with the style of the first that is not blank.
#[derive(Debug, Clone, Serialize)]
pub struct Match {
    #[serde(flatten)]
    pub at: Point,
    /// Its text and width are those of the whole stretch.
    #[serde(flatten)]
    pub cells: Cell,
    #[serde(skip)]
    styles: Vec<Style>,
}

impl Match {
    /// It lists them, for a caller who needs one.
    pub fn several(wanted: &str, all: &[Self], way_out: &str) -> Error {
        let mut list = String::from_iter(all.iter().take(MAX_LISTED).map(|it| format!("\n  {it}")));
        list.extend((all.len() > MAX_LISTED).then_some("\n  …"));
        Error::invalid(format!(
            "{wanted} is in {} places, so the mouse was not used. {way_out}{list}\n",
            all.len()
        ))
    }
}

impl fmt::Display for Match {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let styles = Vec::from_iter(self.styles.iter().copied().map(words));
        write!(out, "x {}, y {}: {:?} {}", self.at.x, self.at.y, self.cells.text, styles.join(", then "))
    }
}

/// A style in the terms that a [`Filter`] takes.
fn words(style: Style) -> String {
    let colors = [("fg", style.fg), ("bg", style.bg)].into_iter().filter_map(|(name, color)| match color {
        Color::Default => None,
        Color::Indexed(index @ ..16) => Some(format!("{name}={}", COLOR_NAMES[usize::from(index)])),
        Color::Indexed(index) => Some(format!("{name}={index}")),
        Color::Rgb(r, g, b) => Some(format!("{name}=#{r:02x}{g:02x}{b:02x}")),
    });
    let flags = FLAGS.iter().filter(|(flag, _)| style.has(*flag)).map(|(_, name)| name.to_string());
    flags.chain(colors).reduce(|all, next| format!("{all} {next}")).unwrap_or_else(|| "plain".into())
}

impl Snapshot {
    /// The matches in reading order. A line that wrapped is one line, without the blanks at its end.
    pub fn locate(&self, sought: &Sought, filter: &Filter) -> Vec<Match> {
        let keeps_blanks = matches!(sought, Sought::Text(text) if text.ends_with(' '));
        // Each cell, with its row and where it starts in `text`.
        let (mut text, mut cells) = (String::new(), Vec::new());
        for (line, y) in self.lines.iter().zip(0u16..) {
            let wraps = self.lines.get(usize::from(y) + 1).is_some_and(|next| next.continues);
            let mut glyphs = Vec::from_iter(line.glyphs(if wraps { line.width() } else { self.size.cols }));
            while !wraps && !keeps_blanks && glyphs.pop_if(|glyph| glyph.text == " ").is_some() {}
            for glyph in glyphs {
                cells.push((text.len(), y, glyph));
                text.push_str(glyph.text);
            }
            text.extend((!wraps).then_some('\n'));
        }
        let ranges = match sought {
            Sought::Text(part) => Vec::from_iter(text.match_indices(part).map(|(at, it)| at..at + it.len())),
            Sought::Pattern(regex) => regex.find_iter(&text).map(|it| it.range()).collect(),
        };
        let found = ranges.into_iter().filter(|range| !range.is_empty()).filter_map(|range| {
            let first = cells.partition_point(|(at, _, glyph)| at + glyph.text.len() <= range.start);
            let end = cells.partition_point(|(at, ..)| *at < range.end);
            let glyphs = Vec::from_iter(cells[first..end].iter().map(|&(_, y, glyph)| (y, glyph)));
            self.match_of(&text[range], &glyphs)
        });
        found
            .filter(|it| filter.row.is_none_or(|row| row == it.at.y))
            .filter(|it| it.styles.iter().all(|style| filter.accepts(*style)))
            .collect()
    }

    /// Whether the cells from `at` show `text`, as far as the end of that row.
    pub fn shows_at(&self, at: Point, text: &str) -> bool {
        let cells = self.lines.get(usize::from(at.y)).into_iter().flat_map(|line| line.glyphs(line.width()));
        let rest = String::from_iter(cells.skip_while(|glyph| glyph.x < at.x).map(|glyph| glyph.text));
        let (rest, text) = (rest.trim_end(), text.trim_end());
        rest.starts_with(text) || (!rest.is_empty() && text.starts_with(rest))
    }

    /// Each stretch of a row that is in one style, other than the plain one.
    pub fn styled(&self) -> Vec<Match> {
        let mut all = Vec::new();
        for (line, y) in self.lines.iter().zip(0..) {
            let glyphs = Vec::from_iter(line.glyphs(self.size.cols).map(|glyph| (y, glyph)));
            let runs = glyphs.chunk_by(|one, next| one.1.style == next.1.style);
            all.extend(runs.filter(|run| run[0].1.style != Style::default()).filter_map(|run| {
                self.match_of(&String::from_iter(run.iter().map(|(_, glyph)| glyph.text)), run)
            }));
        }
        all
    }

    fn match_of(&self, text: &str, glyphs: &[(u16, Glyph<'_>)]) -> Option<Match> {
        let &(y, Glyph { x, .. }) = glyphs.first()?;
        let is_blank = glyphs.iter().all(|(_, glyph)| glyph.text == " ");
        let mut inked = glyphs.iter().filter(|(_, glyph)| is_blank || glyph.text != " ");
        let mut styles = Vec::from_iter(inked.clone().map(|(_, glyph)| glyph.style));
        styles.dedup();
        let first = inked.next().and_then(|(y, glyph)| self.cell(glyph.x, *y))?;
        let width = glyphs.iter().fold(0, |sum: u16, (_, glyph)| sum.saturating_add(glyph.width));
        Some(Match { at: Point { x, y }, cells: Cell { text: text.into(), width, ..first }, styles })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::screen::{Screen, Size};

    fn screen(output: &str) -> Screen {
        let mut screen = Screen::new(Size { cols: 8, rows: 6 }, 0);
        screen.feed(output.as_bytes());
        screen
    }

    /// A text that starts with `/` is a pattern.
    fn places(screen: &Screen, text: &str, filter: Value) -> Vec<(u16, u16)> {
        let sought = match text.strip_prefix('/') {
            Some(source) => Sought::Pattern(crate::output::pattern(source).unwrap()),
            None => Sought::Text(text.into()),
        };
        let found = screen.snapshot().locate(&sought, &serde_json::from_value(filter).unwrap());
        found.iter().map(|it| (it.at.x, it.at.y)).collect()
    }

    #[test]
    fn text_is_found_across_wide_characters_wrapped_rows_and_a_resize() {
        let mut screen = screen("e\u{301} top\r\n日本 Save as\r\n1234567語x");
        for (text, at) in [
            ("top", (2, 0)),
            ("\u{301}", (0, 0)),
            ("Save", (5, 1)),
            ("as ", (2, 2)),
            ("/as$", (2, 2)),
            ("7語", (6, 3)),
            ("語x", (0, 4)),
            ("top\n日", (2, 0)),
        ] {
            assert_eq!(places(&screen, text, json!({})), [at], "{text}");
        }
        for text in ["save", "", "/z*", "/\\n", "/^e as"] {
            assert_eq!(places(&screen, text, json!({})), [], "{text}");
        }
        screen.resize(Size { cols: 20, rows: 6 });
        assert_eq!(places(&screen, "/as|7語x", json!({})), [(10, 1), (6, 2)]);
    }

    #[test]
    fn every_cell_that_is_not_blank_must_have_the_style() {
        let screen =
            screen("\x1b[1;31ma\x1b[m \x1b[1;31mb\r\na \x1b[mb\r\n\x1b[48;5;196ma b\r\n\x1b[0;8ma b");
        assert_eq!(places(&screen, "a b", json!({})), [(0, 0), (0, 1), (0, 2)]);
        assert_eq!(places(&screen, "a b", json!({"fg": "red", "bold": true})), [(0, 0)]);
        assert_eq!(places(&screen, "a", json!({"fg": 1, "row": 1})), [(0, 1)]);
        assert_eq!(
            places(&screen, "a b", json!({"bg": "#ff0000", "fg": "default", "bold": false})),
            [(0, 2)]
        );
        assert!(serde_json::from_value::<Filter>(json!({"fg": 256})).is_err());
    }
}
