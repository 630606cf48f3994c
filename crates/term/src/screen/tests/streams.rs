//! What must hold for any stream. Each stream is made from a seed, which a failure names.

use fastrand::Rng;

use super::{cursor, screen};
use crate::escape::Parser;
use crate::screen::emulator::Emulator;
use crate::screen::history::History;
use crate::screen::{Screen, Size};

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "a", "some words ", "\r\n", "\r\n", "\n", "\r", "\t", "\x08", "日本", "🚀", "e\u{301}", "\u{301}", "❤\u{fe0f}",
    "\u{fffd}", "\u{ffff}", "\u{fff1}", "\u{17d8}", "\u{200d}", "\u{9b}", "\x7f", "\x0e", "\x0f", "\x1b)0", "\x1b(0",
    "\x1b(B", "\x1b7", "\x1b8", "\x1bD", "\x1bE", "\x1bM", "\x1bH", "\x1b#8", "\x1b[!p", "\x1b[41m", "\x1b[1;2;9m",
    "\x1b[m", "\x1b[4h", "\x1b[4l", "\x1b[?7l", "\x1b[?7h", "\x1b[?6h", "\x1b[?6l", "\x1b[?1049h", "\x1b[?1049l",
    "\x1b[?1002;1006h", "\x1b[?25l", "\x1b=", "\x1b[3 q", "\x1b]2;title\x07", "\x1bP$qm\x1b\\",
    "q\x1b[3b", "語\x1b[b",
];

fn stream(rng: &mut Rng, actions: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for _ in 0..rng.usize(..80) {
        let mut number = || *rng.choice(&["", "1", "2", "3", "5", "11", "99999"]).unwrap();
        let (first, second) = (number(), number());
        match rng.u8(..20) {
            0 => bytes.push(rng.u8(0x80..)),
            1..7 => bytes
                .extend(format!("\x1b[{first};{second}{}", *rng.choice(actions).unwrap() as char).bytes()),
            _ => bytes.extend(rng.choice(PIECES).unwrap().bytes()),
        }
    }
    bytes
}

/// REP is left out, as it is slow with these parameters.
const ACTIONS: &[u8] = b"@ABCDEFGHHIJKLMPSTXZ`adegnrrsu";

fn small_size(rng: &mut Rng) -> Size {
    Size { cols: rng.u16(2..14), rows: rng.u16(2..7) }
}

/// All that can be seen of a screen, and what it would tell a program.
fn state(screen: &Screen) -> impl PartialEq + std::fmt::Debug + use<> {
    (screen.snapshot().ansi(), cursor(screen), screen.modes(), screen.title().to_owned())
}

/// This bypasses `Screen`, which would hide a panic.
#[test]
fn no_stream_or_resize_panics() {
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let (mut parser, mut emulator) = (Parser::default(), Emulator::new(small_size(rng), History::new(9)));
        for _ in 0..4 {
            let noise: Vec<u8> = (0..rng.usize(..60)).map(|_| rng.u8(..)).collect();
            let actions = if seed % 100 == 0 { b"b" } else { ACTIONS };
            parser.advance(&mut emulator, &[stream(rng, actions), noise].concat());
            let snapshot = emulator.snapshot();
            assert!(snapshot.lines.iter().all(|line| line.width() <= emulator.size.cols), "seed {seed}");
            assert!(snapshot.cursor.y < emulator.size.rows, "seed {seed}");
            let _ = (
                snapshot.highlighted(),
                snapshot.locate(&crate::screen::Sought::Text("\u{301}".into()), &Default::default()),
                emulator.repaint(),
            );
            emulator.resize(small_size(rng));
        }
    }
}

#[test]
fn chunks_make_no_difference() {
    for seed in 0..500 {
        let rng = &mut Rng::with_seed(seed);
        let (Size { cols, rows }, bytes) = (small_size(rng), stream(rng, ACTIONS));
        let (mut whole, mut pieces) = (screen(cols, rows, &bytes), screen(cols, rows, ""));
        bytes.chunks(rng.usize(1..4)).for_each(|chunk| pieces.feed(chunk));
        assert_eq!(state(&pieces), state(&whole), "seed {seed}");
        assert_eq!(pieces.last_lines(usize::MAX), whole.last_lines(usize::MAX), "seed {seed}");
        assert_eq!(pieces.take_answers(), whole.take_answers(), "seed {seed}");
    }
}

#[test]
fn a_stream_can_go_on_from_a_repaint_at_any_byte() {
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let (Size { cols, rows }, bytes) = (small_size(rng), stream(rng, ACTIONS));
        let (before, after) = bytes.split_at(rng.usize(..=bytes.len()));
        let mut original = screen(cols, rows, before);
        let mut copy = screen(cols, rows, original.repaint());
        for more in [&[], after] {
            original.feed(more);
            copy.feed(more);
            assert_eq!(state(&copy), state(&original), "seed {seed}: {}", bytes.escape_ascii());
        }
    }
}

#[test]
fn the_reset_sequence_leaves_every_mode() {
    for seed in 0..200 {
        let mut screen = screen(10, 5, stream(&mut Rng::with_seed(seed), ACTIONS));
        screen.feed(&screen.modes().reset_sequence());
        assert_eq!(screen.modes(), Default::default(), "seed {seed}");
        screen.feed(b"\x1b[2J\x1b[Hq");
        assert_eq!(screen.snapshot().ansi(), "q", "seed {seed}");
    }
}

#[test]
fn an_endless_sequence_holds_little_and_can_still_end() {
    for (start, end) in [("\x1b]2;", "\x07"), ("\x1bP+q", "\x1b\\"), ("\x1b_", "\x18"), ("\x1b[", "m")] {
        let mut screen = screen(10, 2, start);
        (0..8).for_each(|_| screen.feed(&[b'1'; 8192]));
        assert!(screen.repaint().len() < 5000, "{start:?}");
        screen.feed(format!("{end}ok").as_bytes());
        assert_eq!(screen.text(), "ok", "{start:?}");
        assert!(screen.title().len() <= 256);
    }
}

#[test]
fn costly_sequences_are_cut_short_on_the_largest_screen() {
    let output = ["\x1b#8", "x\x1b[65535b", "\x1b[?2026;1h\x1b[?2026;1l"].map(|costly| costly.repeat(200));
    let screen = screen(Size::MAX, Size::MAX, output.concat());
    assert_eq!(usize::from(screen.cursor().x), 200 * 65_536 % 1000);
}

#[test]
fn bytes_that_are_not_utf8_become_replacement_characters() {
    assert_eq!(screen(10, 2, b"a\xffb\xe6\x97\x1b[mc\xe6\x97").text(), "a\u{fffd}b\u{fffd}c");
}

#[test]
fn odd_sequences_do_what_other_terminals_agree_on() {
    for (stream, text) in [("\x1b[1:2;3Hx", "  x"), ("e\u{301}\x1b[m\x1b[3b", "e\u{301}")] {
        assert_eq!(screen(10, 2, stream).text(), text, "{stream:?}");
    }
}

#[test]
fn a_cell_keeps_as_many_marks_in_a_draft_as_in_vt100() {
    let marked = format!("\x1b[9me{}", "\u{301}".repeat(50));
    let expected = format!("e{}", "\u{301}".repeat(7));
    assert_eq!(screen(10, 2, &marked).cursor_line(), expected);
    assert_eq!(screen(10, 2, format!("\n\n{marked}")).cursor_line(), expected);
}

#[test]
fn a_panic_costs_only_the_visible_screen() {
    let mut screen = screen(10, 2, "kept\r\nlost\r\nlost");
    screen.catch_panic(|_| panic!("a bug in the emulator"));
    screen.feed(b"alive");
    assert_eq!(screen.last_lines(9), "kept\nalive");
}
