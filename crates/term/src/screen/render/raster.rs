//! PNG. It is drawn and compressed a row of cells at a time, so the whole picture is never in memory.

use std::collections::HashMap;
use std::error::Error as StdError;
use std::io::Write;

use super::fonts::{CellText, Fonts};
use super::shapes::shape;
use super::{CELL_WIDTH, Rgb, Tile, blend, tiles};
use crate::error::{Code, Error, Result};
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
    let (cols, rows) = (u32::from(snapshot.size.cols), u32::from(snapshot.size.rows));
    let cell_width = CELL_WIDTH.min(MAX_SIDE_PIXELS / cols.max(2 * rows));
    let mut strip = Strip {
        cell_width,
        width: cols * cell_width,
        pixels: vec![Rgb::default(); (cols * cell_width * 2 * cell_width) as usize],
    };
    let fonts = Fonts::load()?;
    let mut masks = HashMap::new();

    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, strip.width, rows * strip.height());
    encoder.set_color(png::ColorType::Rgb);
    // Text repeats exactly, which filters only hide from the compressor.
    encoder.set_filter(png::Filter::NoFilter);
    let mut writer = encoder.write_header()?;
    let mut stream = writer.stream_writer()?;
    for y in 0..snapshot.lines.len() {
        let tiles = tiles(snapshot, y);
        // All backgrounds are drawn first, since a letter may lean into the next cell.
        tiles.iter().for_each(|tile| strip.draw_background(tile));
        for tile in tiles.iter().filter(|tile| tile.text != " ") {
            let bold = tile.paint.has(Style::BOLD);
            let italic = tile.paint.has(Style::ITALIC);
            let cell_text = CellText { text: tile.text, columns: tile.width, bold, italic };
            if masks.len() == MAX_CACHED_MASKS {
                masks.clear();
            }
            strip.draw_glyph(
                tile,
                masks.entry(cell_text).or_insert_with(|| glyph_mask(&fonts, cell_text, cell_width)),
            );
        }
        stream.write_all(strip.pixels.as_flattened())?;
    }
    stream.finish()?;
    writer.finish()?;
    Ok(file)
}

fn glyph_mask(fonts: &Fonts, cell_text: CellText<'_>, cell_width: u32) -> GlyphMask {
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
        glyph_mask.extend(covered.into_iter().map(|((x, y), coverage)| (x, y, (coverage * 255.0) as u8)));
        glyph_mask.retain(|&(_, _, opacity)| opacity > 0);
    }
    glyph_mask
}

/// The pixels of one row of cells.
struct Strip {
    cell_width: u32,
    width: u32,
    pixels: Vec<Rgb>,
}

impl Strip {
    fn height(&self) -> u32 {
        2 * self.cell_width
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

    fn draw_glyph(&mut self, tile: &Tile<'_>, glyph_mask: &GlyphMask) {
        for &(x, y, opacity) in glyph_mask {
            let x = x + (tile.x * self.cell_width) as i32;
            if (0..self.width as i32).contains(&x) && (0..self.height() as i32).contains(&y) {
                let pixel = &mut self.pixels[(y * self.width as i32 + x) as usize];
                *pixel = blend(*pixel, tile.paint.foreground, opacity);
            }
        }
    }
}
