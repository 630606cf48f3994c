//! Pictures of a screen. PNG, GIF and SVG share their colours, their cell and their box drawing.

mod animation;
mod fonts;
mod palette;
mod raster;
mod shapes;
mod vector;

pub use animation::Animation;
pub use palette::{BACKGROUND, FOREGROUND, Rgb, indexed};

use super::snapshot::Snapshot;
use super::style::{Color, Style};
use crate::error::Result;

/// A cell in pixels. At 120 columns, a picture is as wide as models take without scaling it down.
pub const CELL_WIDTH: u32 = 10;
pub const CELL_HEIGHT: u32 = 2 * CELL_WIDTH;

/// How much of its colour dim text keeps, out of 255.
const DIM_OPACITY: u8 = 150;

impl Snapshot {
    pub fn svg(&self) -> String {
        vector::svg(self)
    }

    pub fn png(&self) -> Result<Vec<u8>> {
        raster::png(self)
    }
}

/// How a cell is painted.
#[derive(Clone, Copy, PartialEq)]
struct Paint {
    foreground: Rgb,
    background: Rgb,
    flags: u8,
}

impl Paint {
    fn has(self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// The top edges of the lines that go under and through the text, in a cell of this height.
    fn decoration_lines(self, height: u32) -> impl Iterator<Item = u32> {
        let decoration_lines = [(Style::UNDERLINE, height * 17 / 20), (Style::STRIKE, height / 2)];
        decoration_lines.into_iter().filter(move |(flag, _)| self.has(*flag)).map(|(_, y)| y)
    }
}

/// A cell to paint. `x` and `width` are in columns.
#[derive(PartialEq)]
struct Tile<'a> {
    x: u32,
    width: u32,
    text: &'a str,
    paint: Paint,
}

/// The cells of a row, with the cursor as a block.
fn tiles(snapshot: &Snapshot, y: usize) -> Vec<Tile<'_>> {
    let cursor = Some(snapshot.cursor).filter(|at| usize::from(at.y) == y && !snapshot.cursor_hidden);
    let resolve = |color, default| match color {
        Color::Default => default,
        Color::Indexed(index) => indexed(index),
        Color::Rgb(r, g, b) => [r, g, b],
    };
    let tiles = snapshot.lines[y].glyphs(snapshot.size.cols).map(|glyph| {
        let style = glyph.style;
        // As in xterm, bold brightens the first eight colours. dialog draws its frames with that.
        let fg = match style.fg {
            Color::Indexed(index @ ..8) if style.has(Style::BOLD) => Color::Indexed(index + 8),
            fg => fg,
        };
        let (mut foreground, mut background) = (resolve(fg, FOREGROUND), resolve(style.bg, BACKGROUND));
        if style.has(Style::INVERSE) {
            std::mem::swap(&mut foreground, &mut background);
        }
        if style.has(Style::DIM) {
            foreground = blend(background, foreground, DIM_OPACITY);
        }
        if cursor.is_some_and(|at| (glyph.x..glyph.x + glyph.width).contains(&at.x)) {
            let is_light = background[1] > u8::MAX / 2;
            foreground = background;
            background = if is_light { BACKGROUND } else { FOREGROUND };
        }
        let text = if style.has(Style::HIDDEN) { " " } else { glyph.text };
        Tile {
            x: glyph.x.into(),
            width: glyph.width.into(),
            text,
            paint: Paint { foreground, background, flags: style.flags },
        }
    });
    tiles.collect()
}

fn blend(under: Rgb, over: Rgb, opacity: u8) -> Rgb {
    let opacity = u16::from(opacity);
    [0, 1, 2].map(|i| ((u16::from(under[i]) * (255 - opacity) + u16::from(over[i]) * opacity) / 255) as u8)
}
