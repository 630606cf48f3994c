//! Separates what a person types from their terminal's own reports. Both arrive in one stream.

use term::escape;
use term::escape::{Kind, Sequence};

/// No key or mouse event looks like a report, except xterm's F3 with a modifier (a cursor position).
fn is_report(sequence: &Sequence) -> bool {
    match &sequence.kind {
        Kind::Escape => false,
        Kind::Csi(csi) => match (csi.prefix, csi.intermediate, csi.action) {
            // Focus.
            (0, 0, b'I' | b'O') => sequence.bytes.len() == 3,
            // Attributes, private modes and keyboard flags.
            (b'?' | b'>' | b'=', ..) => true,
            // Status, cursor, window and modes. Each has a parameter.
            (0, 0, b'n' | b'R' | b't') | (0, b'$', b'y') => matches!(sequence.bytes[2], b'0'..=b';'),
            _ => false,
        },
        // Colours, clipboard, version and graphics.
        Kind::String(introducer, _) => b"]P_".contains(introducer),
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Typed(&'a [u8]),
    Report(&'a [u8]),
}

/// All of `input`, in order. A report that is cut in two counts as typed, since to wait for its end
/// would delay the Escape key.
pub fn split(input: &[u8]) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut rest = 0;
    for report in escape::sequences(input, is_report) {
        pieces.push(Piece::Typed(&input[rest..report.start]));
        rest = report.end;
        pieces.push(Piece::Report(&input[report]));
    }
    pieces.push(Piece::Typed(&input[rest..]));
    pieces.retain(|piece| *piece != Piece::Typed(b""));
    pieces
}

/// `input` without the reports. A watcher's terminal is not the one that the program asked.
pub fn typed(input: &[u8]) -> Vec<u8> {
    escape::strip(input, is_report)
}

#[cfg(test)]
mod tests {
    use term::screen::{Screen, Size};

    use super::*;

    #[test]
    fn every_answer_that_our_emulator_gives_is_a_report() {
        let mut screen = Screen::new(Size::DEFAULT, 0);
        screen.feed(b"\x1b[c\x1b[>c\x1b[=c\x1b[>q\x1b[5n\x1b[6n\x1b[?6n\x1b[?4m\x1b[4$p\x1b[?2026$p\x1b[18t");
        screen.feed(b"\x1b[21t\x1b]11;?\x07\x1b]4;1;?\x1b\\\x1bP$qm\x1b\\\x1bP+q544e\x1b\\");
        let answers = screen.take_answers();
        assert_eq!(split(&answers).len(), 16);
        assert_eq!(typed(&answers), b"");
    }

    #[test]
    fn keys_the_mouse_and_pastes_are_typed() {
        let keys =
            b"a\x1b\x1b[A\x1bOP\x1b[1;5C\x1b[3~\x1b[97;5u\x1b[<0;3;4M\x1b[200~x\x1b[201~\x1b]\x1bP\xff";
        assert_eq!(split(keys), [Piece::Typed(keys)]);
        assert_eq!(split(b"a\x1b[Ib"), [Piece::Typed(b"a"), Piece::Report(b"\x1b[I"), Piece::Typed(b"b")]);
    }
}
