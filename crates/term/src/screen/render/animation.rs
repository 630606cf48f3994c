//! An animated GIF. Each frame holds only the cells that changed, and is written once the next is known.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::Range;
use std::time::Duration;

use gif::{DisposalMethod, Encoder, Frame, Repeat};

use super::raster::Strip;
use super::{Rgb, tiles};
use crate::error::{Error, Result};
use crate::screen::geometry::Size;
use crate::screen::snapshot::Snapshot;

/// Letters with few shades at their edges compress far better, and leave room in a frame's 256 colours.
const SHADES: u8 = 5;
/// What surrounds a screen that is smaller than the picture.
const OUTSIDE: Rgb = [0; 3];
/// The index of the pixels that stay as they were.
const UNCHANGED: u8 = 0;
/// In hundredths of a second. Browsers slow down anything shorter.
const MIN_DELAY: u64 = 2;

pub struct Animation<W: Write> {
    encoder: Encoder<W>,
    size: Size,
    strip: Strip,
    shown: Option<Snapshot>,
    /// The latest frame, whose delay is not known yet.
    pending: Option<Frame<'static>>,
    /// The sum of the delays so far.
    written: u64,
}

impl<W: Write> Animation<W> {
    /// `size` must hold every screen that is to be shown.
    pub fn new(writer: W, size: Size) -> Result<Self> {
        let strip = Strip::new(size, SHADES).map_err(failed)?;
        let (width, height) = (strip.width as u16, size.rows * strip.height() as u16);
        let mut encoder = Encoder::new(writer, width, height, &[]).map_err(failed)?;
        encoder.set_repeat(Repeat::Infinite).map_err(failed)?;
        Ok(Self { encoder, size, strip, shown: None, pending: None, written: 0 })
    }

    /// Shows `snapshot` from the time `at`.
    pub fn show(&mut self, snapshot: Snapshot, at: Duration) -> Result<()> {
        if let Some(frame) = self.changes(&snapshot) {
            self.write_until(at)?;
            self.pending = Some(frame);
        }
        self.shown = Some(snapshot);
        Ok(())
    }

    pub fn finish(mut self, at: Duration) -> Result<W> {
        self.write_until(at)?;
        self.encoder.into_inner().map_err(failed)
    }

    fn write_until(&mut self, at: Duration) -> Result<()> {
        let Some(mut frame) = self.pending.take() else { return Ok(()) };
        // Counted from the start, so that rounding does not add up.
        let end = ((at.as_secs_f64() * 100.0).round() as u64).max(self.written + MIN_DELAY);
        while self.written < end {
            frame.delay = (end - self.written).min(u16::MAX.into()) as u16;
            self.encoder.write_frame(&frame).map_err(failed)?;
            self.written += u64::from(frame.delay);
        }
        Ok(())
    }

    /// The columns of row `y` that differ from what is shown.
    fn changed_columns(&self, snapshot: &Snapshot, y: usize) -> Option<Range<u32>> {
        let cols = u32::from(self.size.cols);
        let Some(shown) = self.shown.as_ref().filter(|it| it.size == snapshot.size) else {
            return Some(0..cols);
        };
        snapshot.lines.get(y)?;
        let (old, new) = (tiles(shown, y), tiles(snapshot, y));
        let (first, _) = new.iter().zip(&old).find(|(new, old)| new != old)?;
        let (last, _) = new.iter().rev().zip(old.iter().rev()).find(|(new, old)| new != old)?;
        // A letter may lean into the next cell.
        Some(first.x.saturating_sub(1)..cols.min(last.x + last.width + 1))
    }

    fn changes(&mut self, snapshot: &Snapshot) -> Option<Frame<'static>> {
        let (cell_width, cell_height) = (self.strip.cell_width as usize, self.strip.height() as usize);
        let rows = Vec::from_iter((0..self.size.rows.into()).filter_map(|y| {
            let columns = self.changed_columns(snapshot, y)?;
            Some((y, columns.start as usize * cell_width..columns.end as usize * cell_width))
        }));
        let (top, bottom) = (rows.first()?.0, rows.last()?.0 + 1);
        let left = rows.iter().map(|(_, span)| span.start).min()?;
        let width = rows.iter().map(|(_, span)| span.end).max()? - left;

        // Each stretch of one colour, and where it lies in the frame.
        let mut runs = Vec::new();
        for (y, span) in rows {
            self.strip.pixels.fill(OUTSIDE);
            if y < snapshot.lines.len() {
                self.strip.draw(&tiles(snapshot, y));
            }
            for (line, pixels) in self.strip.pixels.chunks(self.strip.width as usize).enumerate() {
                let mut at = ((y - top) * cell_height + line) * width + span.start - left;
                for run in pixels[span.clone()].chunk_by(Rgb::eq) {
                    runs.push((run[0], at as u32, run.len() as u16));
                    at += run.len();
                }
            }
        }
        let mut counts = BTreeMap::new();
        runs.iter().for_each(|&(color, _, length)| *counts.entry(color).or_default() += u32::from(length));
        let (palette, indexes) = palette(&counts);
        let height = (bottom - top) * cell_height;
        let mut buffer = vec![UNCHANGED; width * height];
        for (color, at, length) in runs {
            buffer[at as usize..][..length.into()].fill(indexes[&color]);
        }
        Some(Frame {
            left: left as u16,
            top: (top * cell_height) as u16,
            width: width as u16,
            height: height as u16,
            dispose: DisposalMethod::Keep,
            transparent: Some(UNCHANGED),
            palette: Some(palette.into_flattened()),
            buffer: buffer.into(),
            ..Frame::default()
        })
    }
}

/// A palette, and each colour's index in it. If there are too many, the commonest stand for those near them.
fn palette(counts: &BTreeMap<Rgb, u32>) -> (Vec<Rgb>, BTreeMap<Rgb, u8>) {
    let mut colors = Vec::from_iter(counts.keys().copied());
    colors.sort_by_key(|color| std::cmp::Reverse(counts[color]));
    let with_step = |step: u8| {
        let (mut palette, mut groups) = (vec![OUTSIDE], BTreeMap::new());
        let indexes = colors.iter().map(|&color| {
            let index = *groups.entry(color.map(|level| level / step)).or_insert_with(|| {
                palette.push(color);
                palette.len() - 1
            });
            Some((color, u8::try_from(index).ok()?))
        });
        let indexes = indexes.collect::<Option<_>>()?;
        Some((palette, indexes))
    };
    // By 43 there are six levels of each of red, green and blue, which always fit.
    (1..=43).step_by(3).find_map(with_step).unwrap_or_default()
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::io("write the GIF", cause)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::screen::Screen;

    const SIZE: Size = Size { cols: 20, rows: 20 };

    /// Shows the screen after each step. Gives each frame's delay and width, and the picture at the end.
    fn play(screen: &mut Screen, steps: &[(u64, &str)]) -> (Vec<(u16, u16)>, Vec<Rgb>) {
        let mut animation = Animation::new(Vec::new(), SIZE).unwrap();
        for &(millis, output) in steps {
            match output {
                "shrink" => screen.resize(Size { cols: 10, rows: 4 }),
                _ => screen.feed(output.as_bytes()),
            }
            animation.show(screen.snapshot(), Duration::from_millis(millis)).unwrap();
        }
        let file = animation.finish(Duration::from_secs(700)).unwrap();
        let mut decoder = gif::Decoder::new(&file[..]).unwrap();
        let (mut frames, mut picture) = (Vec::new(), vec![[1; 3]; 200 * 400]);
        while let Some(frame) = decoder.read_next_frame().unwrap() {
            frames.push((frame.delay, frame.width));
            let [left, top, width] = [frame.left, frame.top, frame.width].map(usize::from);
            for (at, &index) in frame.buffer.iter().enumerate().filter(|(_, index)| **index != UNCHANGED) {
                let palette = frame.palette.as_ref().unwrap().as_chunks().0;
                picture[(top + at / width) * 200 + left + at % width] = palette[usize::from(index)];
            }
        }
        (frames, picture)
    }

    #[test]
    fn frames_hold_what_changed_and_keep_their_times() {
        let steps = [(0, "\x1b[?25lhello"), (500, ""), (1004, "!"), (2008, "?")];
        let (frames, _) = play(&mut Screen::new(SIZE, 0), &steps);
        assert_eq!(frames, [(100, 200), (101, 30), (u16::MAX, 30), (4264, 30)]);
    }

    #[test]
    fn the_changes_add_up_to_the_last_screen() {
        let steps = [
            "a日本\r\n\x1b[3;31mWW",
            "\x1b[Hxy",
            "\x1b[2;2H \x1b[9;20HW",
            "shrink",
            "\x1b[H日\x1b[44m\x1b[K",
        ];
        for count in 1..=steps.len() {
            let mut screen = Screen::new(SIZE, 0);
            let (_, picture) = play(&mut screen, &Vec::from_iter((0..).zip(steps).take(count)));
            assert!(picture == play(&mut screen, &[(0, "")]).1, "after step {count}");
        }
    }

    #[test]
    fn more_colours_than_a_frame_holds_stay_near_their_own() {
        let color = |cell: usize| [cell % 20 * 13, cell / 20 * 13, cell * 7 % 256].map(|level| level as u8);
        let cells = (0..399).map(color).map(|[r, g, b]| format!("\x1b[48;2;{r};{g};{b}m "));
        let (_, picture) = play(&mut Screen::new(SIZE, 0), &[(0, &String::from_iter(cells))]);
        for cell in 0..399 {
            let shown = picture[cell / 20 * 20 * 200 + cell % 20 * 10];
            assert!((0..3).all(|at| shown[at].abs_diff(color(cell)[at]) < 43), "cell {cell}");
        }
    }
}
