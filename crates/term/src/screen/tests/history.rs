//! History, resizing and synchronized frames.

use fastrand::Rng;

use super::{cursor, screen};
use crate::screen::{Color, Screen, Size};

#[test]
fn history_keeps_its_newest_rows() {
    let mut screen = Screen::new(Size { cols: 10, rows: 3 }, 4);
    (1..=5000).for_each(|n| screen.feed(format!("\x1b[32m{n}\x1b[m\x1b[K\r\n").as_bytes()));
    assert_eq!(screen.text(), "4999\n5000");
    assert_eq!(screen.snapshot().cell(0, 0).unwrap().fg, Color::Indexed(2));
    assert_eq!(screen.above(2), "4997\n4998");
    assert_eq!(screen.last_lines(3), "4998\n4999\n5000");
    assert_eq!(screen.last_lines(usize::MAX), "4995\n4996\n4997\n4998\n4999\n5000");
    screen.feed(b"\x1b[3J");
    assert_eq!(screen.above(9), "");
}

#[test]
fn wrapped_rows_are_one_line_until_they_are_erased() {
    let mut screen = screen(5, 2, "one\r\n\r\nfour five日本語");
    assert_eq!(screen.last_lines(9), "one\n\nfour five日本語");
    assert_eq!(screen.last_lines(1), "four five日本語");
    assert_eq!(screen.above(2), "four\nfive");
    screen.feed(b"\r\x1b[K$");
    assert_eq!(screen.last_lines(2), "four five日本\n$");
}

#[test]
fn only_the_top_of_the_main_screen_scrolls_into_history() {
    let mut screen = screen(9, 3, "a\r\nb\r\nc\r\nd\x1b[2;3r\x1b[3H\n\n\x1b[r\x1b[?1049h1\r\n2\r\n3\r\n4");
    assert_eq!(screen.last_lines(9), "a\n2\n3\n4");
    screen.feed(b"\x1b[?1049l");
    assert_eq!(screen.last_lines(9), "a\nb");
}

#[test]
fn resizing_loses_no_text_and_keeps_the_cursor_after_the_prompt() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let mut word = || *rng.choice(&["a", "bc de", "日本語", " e\u{301}", "x\n", "y\n\n"]).unwrap();
        let text = (0..seed % 40).map(|_| word()).collect::<String>() + "$ ";
        let mut screen = screen(rng.u16(2..20), rng.u16(2..8), text.replace('\n', "\r\n"));
        let covered = rng.bool();
        screen.feed(if covered { b"\x1b[?1049h" } else { b"" });
        (0..4).for_each(|_| screen.resize(Size { cols: rng.u16(2..20), rows: rng.u16(2..8) }));
        screen.resize(Size { cols: 500, rows: 5 });
        screen.feed(if covered { b"\x1b[?1049lls" } else { b"ls" });
        assert_eq!(screen.last_lines(usize::MAX), text + "ls", "seed {seed}");
    }
}

#[test]
fn narrowing_may_stretch_history_past_its_limit() {
    let mut screen = Screen::new(Size { cols: 8, rows: 2 }, 1);
    screen.feed(b"abcdefgh\r\nijklmnop\r\n$");
    screen.resize(Size { cols: 2, rows: 2 });
    assert_eq!(screen.last_lines(9), "abcdefgh\nijklmnop\n$");
    screen.feed(&b"\r\nx".repeat(9));
    assert_eq!(screen.above(9), "x");
}

#[test]
fn a_taller_screen_takes_rows_back_unless_it_was_cleared() {
    for (clear, expected, at) in [("", "1\n2\n3\n$", (1, 3)), ("\x1b[H\x1b[2J$", "$", (1, 0))] {
        let mut screen = screen(9, 2, format!("1\r\n2\r\n3\r\n${clear}"));
        screen.resize(Size { cols: 9, rows: 5 });
        assert_eq!((screen.text().as_str(), cursor(&screen)), (expected, at));
    }
}

#[test]
fn the_alternate_screen_is_cropped() {
    let mut screen = screen(6, 3, "\x1b[?1049htop\r\nab日本\r\n\x1b[1mlast");
    screen.resize(Size { cols: 3, rows: 2 });
    assert_eq!((screen.snapshot().ansi().as_str(), cursor(&screen)), ("ab\n\x1b[0;1mlas\x1b[0m", (2, 1)));
}

#[test]
fn readers_see_the_last_whole_frame() {
    let mut screen = screen(9, 2, "\x1b[?2026hone\x1b[?2026l\x1b[?2026h\x1b]2;new\x07\r\n\r\nhalf\x1b[6n");
    assert!(screen.in_frame());
    for text in [screen.text(), screen.cursor_line(), screen.last_lines(9), screen.snapshot().text()] {
        assert_eq!(text, "one");
    }
    assert_eq!((cursor(&screen), screen.title(), screen.above(9).as_str()), ((3, 0), "", ""));
    assert_eq!(screen.take_answers(), b"\x1b[2;5R");

    screen.feed(b" done\x1b[?20");
    assert_eq!(screen.text(), "one");
    screen.feed(b"26l");
    assert!(!screen.in_frame());
    assert_eq!(screen.last_lines(9), "one\n\nhalf done");
}

#[test]
fn frames_that_follow_each_other_can_be_told_apart() {
    let mut screen = screen(9, 2, "");
    let seen = ["\x1b[?2026ha", "b", "\x1b[?2026l\x1b[?2026h", "\x1b[?2026l"].map(|output| {
        screen.feed(output.as_bytes());
        screen.open_frame()
    });
    assert_eq!(seen, [Some(1), Some(1), Some(2), None]);
}

#[test]
fn a_frame_that_never_ends_can_be_shown() {
    let mut screen = screen(9, 2, "\x1b[?2026hstuck");
    screen.end_frame();
    assert_eq!((screen.in_frame(), screen.text().as_str()), (false, "stuck"));
}

#[test]
fn history_is_repainted_with_its_wrapped_lines() {
    let size = Size { cols: 6, rows: 3 };
    for text in ["a", "1\n\n123456\n1234567890123\nabcde日本\n\nx\ny\nz"] {
        let [mut screen, mut copy] = [(); 2].map(|()| Screen::new(size, 100));
        screen.feed(text.replace('\n', "\r\n").as_bytes());
        copy.feed(screen.repaint_history().as_bytes());
        copy.feed(&screen.repaint());
        assert_eq!((copy.last_lines(usize::MAX), copy.above(100)), (text.to_owned(), screen.above(100)));
    }
}

#[test]
fn history_keeps_the_styles_of_its_latest_rows_through_reflow_and_repaint() {
    let size = crate::screen::Size { cols: 40, rows: 3 };
    let [mut screen, mut copy] = [(); 2].map(|()| crate::screen::Screen::new(size, 10_000));
    screen.feed(format!("{}\r\n", "\x1b[31mr\x1b[mp".repeat(15)).repeat(9000).as_bytes());
    screen.resize(crate::screen::Size { cols: 31, ..size });
    screen.resize(size);
    copy.feed(screen.repaint_history().as_bytes());
    copy.feed(&screen.repaint());
    let lines = copy.styled_lines();
    assert_eq!((lines.len(), lines[0].len(), lines[7000].len()), (9000, 1, 30));
    assert_eq!((&*lines[7000][2].0, lines[7000][2].1.fg), ("r", crate::screen::Color::Indexed(1)));
    assert_eq!(lines, screen.styled_lines());
}
