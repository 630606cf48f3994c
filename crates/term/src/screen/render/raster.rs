//! Pixels, and PNG. It is drawn and compressed a row of cells at a time, so the whole picture is never in memory.

use std::collections::HashMap;
use std::error::Error as StdError;
use std::io::Write;

use ab_glyph::InvalidFont;

use super::fonts::{CellText, Fonts};
use super::shapes::shape;
use super::{CELL_WIDTH, Rgb, Tile, blend, tiles};
use crate::error::{Code, Error, Result};
use crate::screen::geometry::Size;
use crate::screen::snapshot::Snapshot;
use crate::screen::style::Style;

/// Cells shrink to keep each side within this, which is two pixels a column at the largest size.
const MAX_SIDE_PIXELS: u32 = 4000;
/// Drawn characters are kept for reuse, up to this many: a screen may hold a million different ones.
const MAX_CACHED_MASKS: usize = 4096;

/// The pixels that a character covers, from its cell's corner, with their opacity.
type GlyphMask = Vec<(i32, i32, u8)>;

pub fn png(snapshot: &Snapshot) -> Result<Vec<u8>> {
    encode(snapshot)
        .map_err(|cause| Error::new(Code::Internal, format!("Could not draw the screen: {cause}.")))
}

fn encode(snapshot: &Snapshot) -> Result<Vec<u8>, Box<dyn StdError>> {
    let mut strip = Strip::new(snapshot.size, u8::MAX)?;
    let mut file = Vec::new();
    let mut encoder =
        png::Encoder::new(&mut file, strip.width, u32::from(snapshot.size.rows) * strip.height());
    encoder.set_color(png::ColorType::Rgb);
    // Text repeats exactly, which filters only hide from the compressor.
    encoder.set_filter(png::Filter::NoFilter);
    let mut writer = encoder.write_header()?;
    let mut stream = writer.stream_writer()?;
    for y in 0..snapshot.lines.len() {
        strip.draw(&tiles(snapshot, y));
        stream.write_all(strip.pixels.as_flattened())?;
    }
    stream.finish()?;
    writer.finish()?;
    Ok(file)
}

fn glyph_mask(fonts: &Fonts, cell_text: CellText<'_>, cell_width: u32, shades: u8) -> GlyphMask {
    let mut glyph_mask = GlyphMask::new();
    if let Some(rects) = shape(cell_text.text, cell_width as i32, 2 * cell_width as i32) {
        for rect in rects {
            for y in rect.top..rect.bottom {
                glyph_mask.extend((rect.left..rect.right).map(|x| (x, y, rect.opacity)));
            }
        }
    } else {
        let mut covered = HashMap::new();
        fonts.draw(cell_text, cell_width, |x, y, coverage| *covered.entry((x, y)).or_insert(0.0) += coverage);
        let opacity =
            |coverage: f32| ((coverage * f32::from(shades)).round() * 255.0 / f32::from(shades)) as u8;
        glyph_mask.extend(covered.into_iter().map(|((x, y), coverage)| (x, y, opacity(coverage))));
        glyph_mask.retain(|&(_, _, opacity)| opacity > 0);
    }
    glyph_mask
}

/// The pixels of one row of cells.
pub struct Strip {
    pub cell_width: u32,
    pub width: u32,
    pub pixels: Vec<Rgb>,
    /// How many steps of opacity a letter's edge may have.
    shades: u8,
    fonts: Fonts,
    masks: HashMap<(String, u32, bool, bool), GlyphMask>,
}

impl Strip {
    pub fn new(size: Size, shades: u8) -> Result<Self, InvalidFont> {
        let (cols, rows) = (u32::from(size.cols), u32::from(size.rows));
        let cell_width = CELL_WIDTH.min(MAX_SIDE_PIXELS / cols.max(2 * rows));
        let width = cols * cell_width;
        let pixels = vec![Rgb::default(); (width * 2 * cell_width) as usize];
        Ok(Self { cell_width, width, pixels, shades, fonts: Fonts::load()?, masks: HashMap::new() })
    }

    pub fn height(&self) -> u32 {
        2 * self.cell_width
    }

    pub(super) fn draw(&mut self, tiles: &[Tile<'_>]) {
        // All backgrounds are drawn first, since a letter may lean into the next cell.
        tiles.iter().for_each(|tile| self.draw_background(tile));
        tiles.iter().filter(|tile| tile.text != " ").for_each(|tile| self.draw_glyph(tile));
    }

    fn draw_background(&mut self, tile: &Tile<'_>) {
        let height = self.height();
        let paint = tile.paint;
        let lines = (0..height)
            .map(|y| (y, paint.background))
            .chain(paint.decoration_lines(height).map(|y| (y, paint.foreground)));
        for (y, color) in lines {
            let start = (y * self.width + tile.x * self.cell_width) as usize;
            self.pixels[start..][..(tile.width * self.cell_width) as usize].fill(color);
        }
    }

    fn draw_glyph(&mut self, tile: &Tile<'_>) {
        if self.masks.len() == MAX_CACHED_MASKS {
            self.masks.clear();
        }
        let (bold, italic, height) =
            (tile.paint.has(Style::BOLD), tile.paint.has(Style::ITALIC), self.height());
        let cell_text = CellText { text: tile.text, columns: tile.width, bold, italic };
        let mask = self.masks.entry((tile.text.into(), tile.width, bold, italic));
        for &(x, y, opacity) in
            &*mask.or_insert_with(|| glyph_mask(&self.fonts, cell_text, self.cell_width, self.shades))
        {
            let x = x + (tile.x * self.cell_width) as i32;
            if (0..self.width as i32).contains(&x) && (0..height as i32).contains(&y) {
                let pixel = &mut self.pixels[(y * self.width as i32 + x) as usize];
                *pixel = blend(*pixel, tile.paint.foreground, opacity);
            }
        }
    }
}
