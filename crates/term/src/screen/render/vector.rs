//! SVG. Its text is real text in the viewer's monospace font, pinned to the grid stretch by stretch.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::fonts::{ADVANCE, BASELINE};
use super::shapes::{Rect, shape};
use super::{BACKGROUND, CELL_HEIGHT, CELL_WIDTH, Rgb, Tile, tiles};
use crate::screen::snapshot::Snapshot;
use crate::screen::style::Style;

const FONTS: &str = "'DejaVu Sans Mono',Menlo,Consolas,'Liberation Mono',monospace";

pub fn svg(snapshot: &Snapshot) -> String {
    let (width, height) =
        (u32::from(snapshot.size.cols) * CELL_WIDTH, u32::from(snapshot.size.rows) * CELL_HEIGHT);
    let mut picture = Picture::default();
    picture.rect(0, 0, width, height, BACKGROUND);
    for (y, top) in (0..height).step_by(CELL_HEIGHT as usize).enumerate() {
        picture.row(&tiles(snapshot, y), top);
    }
    let title = escape(&snapshot.title);
    let size = CELL_WIDTH as f32 / ADVANCE;
    let Picture { rects, text, shapes } = picture;
    let shapes: String = shapes.into_values().collect();
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" font-family=\"{FONTS}\" font-size=\"{size:.2}\" xml:space=\"preserve\">\n\
         <title>{title}</title>\n<defs>{shapes}</defs>\n<g shape-rendering=\"crispEdges\">\n{rects}</g>\n{text}</svg>\n"
    )
}

#[derive(Default)]
struct Picture<'a> {
    rects: String,
    text: String,
    /// The definition of each character that is drawn as rectangles.
    shapes: BTreeMap<&'a str, String>,
}

impl<'a> Picture<'a> {
    fn row(&mut self, tiles: &[Tile<'a>], top: u32) {
        for run in tiles.chunk_by(|a, b| a.paint == b.paint) {
            let (left, width) = extent(run);
            let paint = run[0].paint;
            if paint.background != BACKGROUND {
                self.rect(left, top, width, CELL_HEIGHT, paint.background);
            }
            paint
                .decoration_lines(CELL_HEIGHT)
                .for_each(|y| self.rect(left, top + y, width, 1, paint.foreground));
            // Only ASCII is sure to come from a font whose letters are one cell wide.
            for stretch in run.chunk_by(|a, b| a.text.is_ascii() && b.text.is_ascii()) {
                match shape(stretch[0].text, CELL_WIDTH as i32, CELL_HEIGHT as i32) {
                    Some(rects) => self.shape(&stretch[0], top, &rects),
                    None => self.text(stretch, top),
                }
            }
        }
    }

    fn rect(&mut self, x: u32, y: u32, width: u32, height: u32, color: Rgb) {
        let fill = hex(color);
        let _ = writeln!(
            self.rects,
            r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{fill}"/>"#
        );
    }

    fn shape(&mut self, tile: &Tile<'a>, top: u32, rects: &[Rect]) {
        let id: String = tile.text.chars().map(|c| format!("u{:x}", u32::from(c))).collect();
        self.shapes.entry(tile.text).or_insert_with(|| {
            let paths = rects.iter().map(|Rect { left, top, right, bottom, opacity }| {
                let opacity = f32::from(*opacity) / 255.0;
                format!(r#"<path d="M{left} {top}H{right}V{bottom}H{left}z" opacity="{opacity:.2}"/>"#)
            });
            format!(r#"<g id="{id}">{}</g>"#, paths.collect::<String>())
        });
        let x = tile.x * CELL_WIDTH;
        let fill = hex(tile.paint.foreground);
        let _ = writeln!(self.rects, r##"<use href="#{id}" x="{x}" y="{top}" fill="{fill}"/>"##);
    }

    fn text(&mut self, tiles: &[Tile<'_>], top: u32) {
        let shows = |tile: &Tile<'_>| tile.text != " ";
        let (Some(first), Some(last)) = (tiles.iter().position(shows), tiles.iter().rposition(shows)) else {
            return;
        };
        let tiles = &tiles[first..=last];
        let (left, width) = extent(tiles);
        let paint = tiles[0].paint;
        let position = match tiles {
            [_] => format!(r#"x="{}" text-anchor="middle""#, left + width / 2),
            _ => format!(r#"x="{left}" textLength="{width}""#),
        };
        let y = top as f32 + CELL_HEIGHT as f32 * BASELINE;
        let fill = hex(paint.foreground);
        let bold = if paint.has(Style::BOLD) { r#" font-weight="bold""# } else { "" };
        let italic = if paint.has(Style::ITALIC) { r#" font-style="italic""# } else { "" };
        let text = escape(&tiles.iter().map(|tile| tile.text).collect::<String>());
        let _ = writeln!(self.text, r#"<text {position} y="{y}" fill="{fill}"{bold}{italic}>{text}</text>"#);
    }
}

/// The left edge and the width of neighbouring tiles, in pixels.
fn extent(tiles: &[Tile<'_>]) -> (u32, u32) {
    (tiles[0].x * CELL_WIDTH, tiles.iter().map(|tile| tile.width * CELL_WIDTH).sum())
}

fn hex([r, g, b]: Rgb) -> String {
    format!("#{r:02x}{g:02x}{b:02x}")
}

/// XML allows U+FFFE and U+FFFF in no form.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
