//! Makes a pseudoconsole's output look like a program's. Pure, so it is tested on every platform.
//!
//! Before version 1.22, a console does not pass on what programs print: it draws its own screen for
//! us. It opens by clearing ours, and steps over blank rows with absolute moves. Both are what a
//! full-screen program does, so the first is dropped and the others become line feeds.

use std::num::NonZeroU16;
use std::sync::LazyLock;

use regex::bytes::Regex;

const CLEAR: &[u8] = b"\x1b[2J";
/// Asks for keys as Windows key events. A person's terminal would oblige, and we could not read them.
const WIN32_INPUT_MODE: &[u8] = b"\x1b[?9001h";

static SEQUENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\x1b\[(?:2J|\?9001h|(\d*);?(\d*)H)|\x1b(?:\[[\d;?]{0,12})?\z")
        .expect("the pattern is valid")
});

pub struct RedrawFilter {
    /// The console's screen. None once it has printed without clearing first, as a newer one does.
    screen: Option<vt100::Parser>,
    opened_with_clear: bool,
    /// The start of a sequence that the last chunk cut.
    held: Vec<u8>,
}

impl RedrawFilter {
    pub fn new(cols: u16, rows: u16) -> Self {
        Self {
            screen: Some(vt100::Parser::new(cells(rows), cells(cols), 0)),
            opened_with_clear: false,
            held: Vec::new(),
        }
    }

    pub fn resize(&mut self, cols: u16, rows: u16) {
        if let Some(parser) = &mut self.screen {
            parser.screen_mut().set_size(cells(rows), cells(cols));
        }
    }

    pub fn filter(&mut self, chunk: &[u8]) -> Vec<u8> {
        let bytes = [&std::mem::take(&mut self.held), chunk].concat();
        let (mut output, mut done) = (Vec::with_capacity(bytes.len()), 0);
        for found in SEQUENCE.captures_iter(&bytes) {
            let whole = found.get_match();
            self.pass(&bytes[done..whole.start()], &mut output);
            done = whole.end();
            let number = |group| str::from_utf8(found.get(group)?.as_bytes()).ok()?.parse::<u16>().ok();
            let index = |group| number(group).unwrap_or(1).saturating_sub(1);
            match whole.as_bytes() {
                WIN32_INPUT_MODE => {}
                CLEAR if self.screen.is_some() && !self.opened_with_clear => self.opened_with_clear = true,
                CLEAR => self.pass(CLEAR, &mut output),
                absolute @ [.., b'H'] => {
                    let relative = self.relative_move(index(1), index(2));
                    self.pass(relative.as_ref().map_or(absolute, String::as_bytes), &mut output);
                }
                unfinished => self.held = unfinished.to_vec(),
            }
        }
        self.pass(&bytes[done..], &mut output);
        output
    }

    fn pass(&mut self, bytes: &[u8], output: &mut Vec<u8>) {
        output.extend_from_slice(bytes);
        let Some(parser) = &mut self.screen else { return };
        parser.process(bytes);
        if !self.opened_with_clear && !is_blank_from(parser.screen(), 0) {
            self.screen = None;
        }
    }

    /// The same move without naming a row, if it is to the last row of text or below it.
    fn relative_move(&self, row: u16, col: u16) -> Option<String> {
        let screen = self.screen.as_ref().filter(|_| self.opened_with_clear)?.screen();
        let (from, _) = screen.cursor_position();
        if row >= screen.size().0.get()
            || screen.alternate_screen()
            || !is_blank_from(screen, row.min(from) + 1)
        {
            return None;
        }
        let vertical = match row.checked_sub(from) {
            Some(down) => "\n".repeat(down.into()),
            None => format!("\x1b[{}A", from - row),
        };
        Some(if col == 0 { format!("\r{vertical}") } else { format!("\r{vertical}\x1b[{col}C") })
    }
}

fn cells(count: u16) -> NonZeroU16 {
    NonZeroU16::new(count).unwrap_or(NonZeroU16::MIN)
}

fn is_blank_from(screen: &vt100::Screen, row: u16) -> bool {
    screen.rows(0, screen.size().1.get()).skip(row.into()).all(|text| text.trim().is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    const OPENING: &str = "\x1b[?9001h\x1b[?25l\x1b[2J\x1b[m\x1b[H";

    /// The result, which must be the same wherever the stream is cut.
    fn filtered(stream: &str) -> String {
        let cut = |size| {
            let mut filter = RedrawFilter::new(20, 6);
            let chunks = stream.as_bytes().chunks(size).flat_map(|chunk| filter.filter(chunk));
            String::from_utf8(chunks.collect()).unwrap()
        };
        (1..stream.len()).for_each(|size| assert_eq!(cut(size), cut(stream.len())));
        cut(stream.len())
    }

    #[test]
    fn an_old_consoles_lines_become_lines() {
        assert_eq!(
            filtered(&format!("{OPENING}one\x1b[4;1Htwo\x1b[5;3Hé")),
            "\x1b[?25l\x1b[m\rone\r\n\n\ntwo\r\n\x1b[2Cé"
        );
    }

    #[test]
    fn a_program_that_paints_still_does() {
        let painting = "a\r\nb\x1b[1;5Hc\x1b[2J";
        assert!(filtered(&format!("{OPENING}{painting}")).ends_with(painting));
    }

    #[test]
    fn a_new_console_is_left_alone() {
        let stream = "\x1b[c> \x1b[2J\x1b[4;1Htext";
        assert_eq!(filtered(&format!("\x1b[?9001h{stream}")), stream);
    }

    #[test]
    fn the_screen_is_the_same_with_and_without_it() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (mut filter, mut stream) = (RedrawFilter::new(20, 6), OPENING.to_owned());
            filter.resize(12, 8);
            for _ in 0..12 {
                let absolute = format!("\x1b[{};{}H", random.u8(0..10), random.u8(0..15));
                stream += random.choice([&absolute, &absolute, "words ", "\r\n", "\x1b[K"]).unwrap();
            }
            let [plain, changed] =
                [stream.clone().into_bytes(), filter.filter(stream.as_bytes())].map(|bytes| {
                    let mut parser = vt100::Parser::new(cells(8), cells(12), 0);
                    parser.process(&bytes);
                    (Vec::from_iter(parser.screen().rows(0, 12)), parser.screen().cursor_position())
                });
            assert_eq!(plain, changed, "{stream:?}");
        }
    }
}
