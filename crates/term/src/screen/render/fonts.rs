//! The bundled fonts. Their bytes are mapped with the addon, and untouched until a picture is drawn.

use ab_glyph::{Font, FontRef, GlyphId, InvalidFont, point};

/// DejaVu Sans Mono's advance, in ems.
pub const ADVANCE: f32 = 0.602;
/// The baseline, in cell heights from the top.
pub const BASELINE: f32 = 0.75;
/// How far italics lean, in pixels across for each pixel up.
const SLANT: f32 = 0.2;

static FILES: [&[u8]; 5] = [
    include_bytes!("../../../../../assets/fonts/mono-bold.ttf"),
    include_bytes!("../../../../../assets/fonts/mono.ttf"),
    include_bytes!("../../../../../assets/fonts/symbols.ttf"),
    include_bytes!("../../../../../assets/fonts/emoji.ttf"),
    include_bytes!("../../../../../assets/fonts/cjk.ttf"),
];
const BOLD: usize = 0;
const MONO: usize = 1;
const SYMBOLS: usize = 2;
const EMOJI: usize = 3;
const CJK: usize = 4;

/// What one cell shows, apart from its colours.
#[derive(Clone, Copy)]
pub struct CellText<'a> {
    pub text: &'a str,
    pub columns: u32,
    pub bold: bool,
    pub italic: bool,
}

pub struct Fonts(Vec<FontRef<'static>>);

impl Fonts {
    pub fn load() -> Result<Self, InvalidFont> {
        FILES.iter().map(|file| FontRef::try_from_slice(file)).collect::<Result<_, _>>().map(Self)
    }

    /// Calls `plot` with each pixel, from the cell's top left corner, and how much of it is covered.
    pub fn draw(&self, cell_text: CellText<'_>, cell_width: u32, mut plot: impl FnMut(i32, i32, f32)) {
        let room = (cell_text.columns * cell_width) as f32;
        let baseline = ((2 * cell_width) as f32 * BASELINE).round();
        for (at, c) in cell_text.text.char_indices() {
            let (font, id) = match self.find(c, cell_text) {
                // Only the monospace fonts' marks are placed for a cell; joiners and selectors have no shape.
                Some(found) if at == 0 || (found.0 <= MONO && c < '\u{2000}') => found,
                // The font's box for a character that it lacks.
                None if at == 0 => (MONO, GlyphId(0)),
                _ => continue,
            };
            let font = &self.0[font];
            let advance = font.h_advance_unscaled(id);
            // Pixels for each of the font's units: its natural size, or less if that is too wide.
            let natural = cell_width as f32 / ADVANCE / font.units_per_em().unwrap_or(1.0);
            let scale = natural.min(room * 1.1 / advance);
            let left = if advance > 0.0 { (room - advance * scale) / 2.0 } else { 0.0 };
            let glyph = id.with_scale_and_position(scale * font.height_unscaled(), point(left, baseline));
            let Some(outline) = font.outline_glyph(glyph) else { continue };
            let corner = outline.px_bounds().min;
            outline.draw(|x, y, coverage| {
                let y = corner.y + y as f32;
                let lean = if cell_text.italic { (baseline * 2.0 / 3.0 - y) * SLANT } else { 0.0 };
                let x = corner.x + x as f32 + lean;
                let spill = x - x.floor();
                plot(x.floor() as i32, y as i32, coverage * (1.0 - spill));
                plot(x.floor() as i32 + 1, y as i32, coverage * spill);
            });
        }
    }

    fn find(&self, c: char, cell_text: CellText<'_>) -> Option<(usize, GlyphId)> {
        let order: &[usize] = match cell_text {
            CellText { columns: 2, .. } => &[CJK, EMOJI, MONO, SYMBOLS],
            CellText { bold: true, .. } => &[BOLD, MONO, SYMBOLS, EMOJI, CJK],
            _ => &[MONO, SYMBOLS, EMOJI, CJK],
        };
        order.iter().map(|&font| (font, self.0[font].glyph_id(c))).find(|(_, id)| id.0 != 0)
    }
}
