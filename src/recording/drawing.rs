//! Filters recorded output down to what draws.
//!
//! A recording holds all that programs said to their terminal: queries, requests for mouse and focus
//! reports, clipboard writes. Replayed, those would have the viewer's terminal type answers at their
//! prompt. Draining the input afterwards misses an answer that comes late, as over ssh, and terminals
//! keep gaining queries, so this lists what may pass rather than what may not.

use std::collections::BTreeSet;
use std::fmt::Write;

use term::escape::{Csi, Handler, MAX_SEQUENCE_BYTES, Parser};

/// The private modes that affect drawing, each with its usual value.
const MODES: [(u16, bool); 10] = [
    (5, false),    // reverse video
    (6, false),    // origin
    (7, true),     // autowrap
    (25, true),    // cursor shown
    (45, false),   // reverse wrap
    (47, false),   // alternate screen
    (69, false),   // left and right margins
    (1047, false), // alternate screen
    (1049, false), // alternate screen, saving the cursor
    (2026, false), // synchronized frame
];

/// Undoes every other lasting effect: colours, a link, insert mode, the character set and the cursor's
/// shape. Then the scroll region, between a save and a restore because resetting it homes the cursor.
const RESET: &str = "\x1b[m\x1b]8;;\x1b\\\x1b[4l\x1b(B\x0f\x1b[0 q\x1b7\x1b[r\x1b8";

#[derive(Default)]
pub struct Drawing {
    parser: Parser,
    kept: Filter,
}

#[derive(Default)]
struct Filter {
    text: String,
    /// The modes that differ from their usual value.
    changed: BTreeSet<(u16, bool)>,
    /// Something other than plain text has passed.
    styled: bool,
    mid_line: bool,
}

impl Drawing {
    /// Returns the part of `output` that draws. An incomplete sequence is held until its end arrives.
    pub fn filter(&mut self, output: &str) -> String {
        self.parser.advance(&mut self.kept, output.as_bytes());
        std::mem::take(&mut self.kept.text)
    }

    /// The bytes that restore the terminal, with the cursor on a fresh line.
    pub fn restore(self) -> String {
        let mut kept = self.kept;
        kept.reset_modes();
        kept.text + if kept.styled { RESET } else { "" } + if kept.mid_line { "\r\n" } else { "" }
    }
}

fn set_mode(mode: u16, on: bool) -> String {
    format!("\x1b[?{mode}{}", if on { 'h' } else { 'l' })
}

impl Filter {
    fn sequence(&mut self, body: std::fmt::Arguments<'_>) {
        self.styled = true;
        let _ = write!(self.text, "\x1b{body}");
    }

    fn reset_modes(&mut self) {
        let changed = std::mem::take(&mut self.changed);
        self.text.extend(changed.into_iter().map(|(mode, usual)| set_mode(mode, usual)));
    }

    fn private_modes(&mut self, modes: &[u16], on: bool) {
        for &(mode, usual) in modes.iter().filter_map(|given| MODES.iter().find(|(mode, _)| mode == given)) {
            if on == usual {
                self.changed.remove(&(mode, usual));
            } else {
                self.changed.insert((mode, usual));
            }
            self.text.push_str(&set_mode(mode, on));
        }
    }
}

impl Handler for Filter {
    fn text(&mut self, text: &str) {
        let before = self.text.len();
        self.text.extend(text.split(char::is_control));
        self.mid_line |= self.text.len() > before;
    }

    fn control(&mut self, byte: u8) {
        // From the bell to shift-in. ENQ, below them, is a query.
        if (0x07..=0x0f).contains(&byte) {
            self.text.push(byte.into());
            self.styled |= byte == 0x0e;
            self.mid_line &= byte != b'\n';
        }
    }

    fn csi(&mut self, csi: &Csi) {
        let action = char::from(csi.action);
        let (prefix, suffix) = match (csi.prefix, csi.intermediate, action) {
            (b'?', 0, 'h' | 'l') => return self.private_modes(csi.params(), action == 'h'),
            // 3 would erase the viewer's own scrollback.
            (0 | b'?', 0, 'J') if csi.param(0) == 3 => return,
            (0, 0, 'h' | 'l') if csi.params() == [4] => ("", ""),
            (0, 0, _) if "@ABCDEFGHIJKLMPSTXZ`abdefmrsu".contains(action) => ("", ""),
            (b'?', 0, 'J' | 'K') => ("?", ""),
            (0, b' ', 'q') => ("", " "),
            _ => return,
        };
        let mut numbers = csi.param(0).to_string();
        for (index, value) in csi.params().iter().enumerate().skip(1) {
            let _ = write!(numbers, "{}{value}", if csi.is_subparam(index) { ':' } else { ';' });
        }
        // The parser reports no number as a zero, and `CSI 0 s` is not `CSI s` to every terminal.
        let numbers = if numbers == "0" { "" } else { &numbers };
        self.sequence(format_args!("[{prefix}{numbers}{suffix}{action}"));
    }

    fn escape(&mut self, intermediates: &[u8], byte: u8) {
        match (intermediates, byte) {
            (b"", b'7' | b'8' | b'D' | b'E' | b'M') | (b"(" | b")", b'0' | b'B') => {
                self.sequence(format_args!("{}{}", String::from_utf8_lossy(intermediates), char::from(byte)));
            }
            // A full reset would take the viewer's scrollback too.
            (b"", b'c') => {
                self.reset_modes();
                self.text.push_str(RESET);
                self.sequence(format_args!("[H\x1b[2J"));
            }
            _ => {}
        }
    }

    fn osc(&mut self, body: &[u8], _terminator: &str) {
        let is_link = body.strip_prefix(b"8;").is_some_and(|rest| rest.contains(&b';'));
        // A link that the parser truncated would lead somewhere else.
        if is_link && b"\x1b]".len() + body.len() < MAX_SEQUENCE_BYTES {
            let link = String::from_utf8_lossy(body).replace(char::is_control, "");
            self.sequence(format_args!("]{link}\x1b\\"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_draws_passes_however_it_is_split() {
        let output = "é\x1b[1;38:5:9m\x1b[2;3H\x1b[K\x1b(0q\x1b[?1049h\x1b[5 q\x1b]8;;file:///a;b\x1b\\\r\n";
        let mut drawing = Drawing::default();
        assert_eq!(output.chars().map(|c| drawing.filter(&c.to_string())).collect::<String>(), output);
    }

    #[test]
    fn nothing_passes_that_is_answered_or_outlasts_the_playing() {
        let queries = "\x05 \x1bZ \x1b[c \x1b[>c \x1b[6n \x1b[?6n \x1b[>q \x1b[?u \x1b[?4m \x1b[18t \x1b[?2026$p \u{9b}";
        let strings = "\x1b]11;?\x07 \x1b]52;c;aGk=\x07 \x1b]2;title\x07 \x1bP$qm\x1b\\ \x1b_Ga=q\x1b\\";
        let modes = "\x1b[?1000;1004;2004h \x1b[>1u \x1b[>4;2m \x1b= \x1b[12l \x1b[3J \x1b[3;0J \x1b[3;J";
        assert_eq!(Drawing::default().filter(&[queries, strings, modes].concat()).trim(), "");
    }

    #[test]
    fn only_what_was_changed_is_restored() {
        let restored = |output: &str| {
            let mut drawing = Drawing::default();
            drawing.filter(output);
            drawing.restore()
        };
        assert_eq!(restored("plain\r\n"), "");
        assert_eq!(restored("\x1b[?1049h\x1b[?25l\x1b[?1049l$ "), "\x1b[?25h\r\n");
        assert_eq!(restored("\x1b[31m"), RESET);
    }
}
