//! The rows that leave a full-screen program's view.

use super::screen;

fn lines(numbers: std::ops::Range<usize>) -> String {
    numbers.map(|number| format!("line {number}\n")).collect()
}

/// What is kept of a view of 10 rows that begins at each of `starts` in turn.
fn kept(starts: &[usize], row: impl Fn(usize, usize) -> String, cut: usize) -> String {
    let mut screen = screen(60, 12, "\x1b[?1049h");
    for &start in starts {
        let rows = String::from_iter((0..10).map(|y| row(start + y, y) + "\x1b[K\r\n"));
        let frame = format!("\x1b[Hat {start}\x1b[K\r\n{rows}> type here");
        frame.as_bytes().chunks(cut).for_each(|chunk| screen.feed(chunk));
    }
    screen.note_pause();
    screen.take_scrolled()
}

#[test]
fn rows_that_are_drawn_higher_up_are_kept_once_however_the_output_is_cut() {
    let starts = [0, 1, 4, 4, 10, 8, 3, 5, 9, 13, 0, 6, 12, 15];
    for cut in [1000, 100, 33, 7, 1] {
        assert_eq!(kept(&starts, |number, _| format!("line {number}"), cut), lines(0..15), "{cut}");
    }
}

#[test]
fn a_side_panel_does_not_hide_the_move() {
    let text = kept(&[0, 2, 3], |number, y| format!("line {number:<40}panel {y}"), 1000);
    assert_eq!(Vec::from_iter(text.lines().map(|line| &line[..6])), ["line 0", "line 1", "line 2"]);
}

#[test]
fn rows_that_repeat_are_all_kept() {
    let row = |number: usize, _| if number.is_multiple_of(2) { "}".into() } else { format!("f{number} {{") };
    assert_eq!(kept(&[0, 2, 5], row, 1000), "}\nf1 {\n}\nf3 {\n}\n");
}

#[test]
fn rows_that_the_terminal_scrolls_are_kept_even_in_a_flood() {
    let mut screen = screen(60, 12, "\x1b[?1049h");
    screen.feed_lazily(lines(0..5000).replace('\n', "\r\n").as_bytes());
    assert_eq!(screen.take_scrolled(), lines(0..4989));
}

#[test]
fn rows_that_change_in_place_are_not_kept() {
    assert_eq!(kept(&[0, 1, 2], |number, y| format!("task {y} at {number}%"), 1000), "");
}
