//! What stands out on a screen, so that a reader of plain text can tell which row is selected.
//!
//! Not every coloured background counts. A dialog is grey on blue from edge to edge, and listing all
//! of it would bury the one red row. So the colours that serve as a backdrop are left out.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::geometry::Size;
use super::line::Line;
use super::style::{Color, Style};

/// A row with more backgrounds than this is a picture, in which nothing stands out.
const MAX_SPANS_IN_ROW: usize = 100;
const MAX_HIGHLIGHTS: usize = 200;

/// A span in reverse video or on a background of its own.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Highlight {
    pub x: u16,
    pub y: u16,
    pub text: String,
}

/// What is behind the text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Background {
    Color(Color),
    Inverse,
}

/// A stretch of one row with one background.
struct Span {
    x: u16,
    width: u16,
    background: Background,
    text: String,
}

pub fn find(lines: &[Line], size: Size) -> Vec<Highlight> {
    let rows: Vec<Vec<Span>> = lines.iter().map(|line| spans(line, size.cols)).collect();
    let backdrops = backdrops(&rows, size);
    let mut found = Vec::new();
    for (y, row) in rows.iter().enumerate() {
        for (i, span) in row.iter().enumerate() {
            // dialog's selected button is as blue as its backdrop.
            let stands_out = !backdrops.contains(&span.background)
                || (span.background != Background::Color(Color::Default)
                    && surrounding(&rows, y, i).is_some());
            if stands_out && has_words(span) && !is_matching_bracket(span) {
                let indent = span.text.len() - span.text.trim_start_matches(' ').len();
                let text = span.text.trim_matches(' ').into();
                found.push(Highlight { x: span.x + indent as u16, y: y as u16, text });
                if found.len() == MAX_HIGHLIGHTS {
                    return found;
                }
            }
        }
    }
    found
}

/// The lowest row that has a pointer, where a row beside it has only an item in the same column.
pub fn pointed(lines: &[Line]) -> Option<Highlight> {
    let is_margin = |c| matches!(c, ' ' | '│' | '┃' | '║' | '▌');
    // Whether the row has a pointer, the column of its item, and the item.
    let item = |y: usize| {
        let row = lines.get(y)?.text();
        let marked = row.trim_start_matches(is_margin).strip_prefix(['›', '❯', '>', '▶', '▸', '➤']);
        let marked = marked.filter(|rest| rest.starts_with(' '));
        let text = marked.unwrap_or(row).trim_start_matches(is_margin);
        let x = row[..row.len() - text.len()].chars().count();
        (!text.is_empty()).then(|| (marked.is_some(), x, text.trim_end_matches(is_margin)))
    };
    (0..lines.len()).rev().find_map(|y| {
        let (true, x, text) = item(y)? else { return None };
        let is_word = |text: &str| text.starts_with(char::is_alphanumeric);
        let beside = Vec::from_iter([y.wrapping_sub(1), y + 1].into_iter().filter_map(item));
        // Several pointers in a row are a quotation or a diff.
        let is_menu = beside.iter().any(|it| it.1 == x && is_word(it.2) == is_word(text))
            && beside.iter().all(|it| !it.0);
        is_menu.then(|| Highlight { x: x as u16, y: y as u16, text: text.into() })
    })
}

/// An editor lights up the bracket at the cursor, and its partner.
fn is_matching_bracket(span: &Span) -> bool {
    span.width <= 2 && span.text.chars().all(|c| "()[]{}".contains(c))
}

/// Whether there is more than blanks and rules, such as the bar between vim's windows.
fn has_words(span: &Span) -> bool {
    !span.text.chars().all(|c| matches!(c, ' ' | '|' | '─'..='▟'))
}

fn spans(line: &Line, cols: u16) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    for glyph in line.glyphs(cols) {
        let background = if glyph.style.has(Style::INVERSE) {
            Background::Inverse
        } else {
            Background::Color(glyph.style.bg)
        };
        if spans.len() > MAX_SPANS_IN_ROW {
            return Vec::new();
        }
        match spans.last_mut().filter(|span| span.background == background) {
            Some(span) => {
                span.width += glyph.width;
                span.text.push_str(glyph.text);
            }
            None => spans.push(Span { x: glyph.x, width: glyph.width, background, text: glyph.text.into() }),
        }
    }
    spans
}

/// The default background, and any colour that covers most of the screen, contains the top corner of a
/// frame, or surrounds other text on all four sides.
fn backdrops(rows: &[Vec<Span>], size: Size) -> HashSet<Background> {
    let mut backdrops = HashSet::from([Background::Color(Color::Default)]);
    let mut areas = HashMap::new();
    for (y, row) in rows.iter().enumerate() {
        for (i, span) in row.iter().enumerate() {
            let area = areas.entry(span.background).or_insert(0);
            *area += usize::from(span.width);
            let corner = span.text.trim_start().starts_with(['┌', '╭', '╔', '┏']);
            if *area > size.area() / 2
                || (corner && background_at(rows, span.x, y + 1) == Some(span.background))
            {
                backdrops.insert(span.background);
            }
            if let Some(around) = surrounding(rows, y, i)
                && has_words(span)
            {
                backdrops.insert(around);
            }
        }
    }
    backdrops.remove(&Background::Inverse);
    backdrops
}

/// The background on all four sides of span `i` of row `y`, if it is the same on each.
fn surrounding(rows: &[Vec<Span>], y: usize, i: usize) -> Option<Background> {
    let [left, span, right] = rows[y].get(i.checked_sub(1)?..i + 2)? else { return None };
    let (above, below) =
        (background_at(rows, span.x, y.checked_sub(1)?)?, background_at(rows, span.x, y + 1)?);
    Some(left.background).filter(|&background| [right.background, above, below] == [background; 3])
}

fn background_at(rows: &[Vec<Span>], x: u16, y: usize) -> Option<Background> {
    let row = rows.get(y)?;
    row.get(row.partition_point(|span| span.x + span.width <= x)).map(|span| span.background)
}
