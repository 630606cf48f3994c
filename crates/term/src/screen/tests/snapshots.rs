//! Snapshots and pictures.

use serde_json::json;

use super::screen;
use crate::screen::Highlight;
use crate::screen::render::{BACKGROUND, FOREGROUND, Rgb, indexed};

/// The rows of pixels of a PNG of this output, without the cursor.
fn pixels(cols: u16, rows: u16, output: &str) -> Vec<Vec<Rgb>> {
    let file = screen(cols, rows, format!("\x1b[?25l{output}")).snapshot().png().unwrap();
    let mut reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let line = reader.next_frame(&mut bytes).unwrap().line_size;
    bytes.chunks(line).map(|row| row.as_chunks().0.to_vec()).collect()
}

#[test]
fn a_cell_has_its_text_colours_and_attributes() {
    let snapshot = screen(6, 2, "\x1b[1;2;4:3;9;91;48;2;1;2;255;58;5;3m日❤\u{fe0f}").snapshot();
    let expected = json!({
        "text": "日", "width": 2, "fg": 9, "bg": "#0102ff", "bold": true, "dim": true, "italic": false,
        "underline": true, "inverse": false, "hidden": false, "strikethrough": true,
    });
    assert_eq!(json!(snapshot.cell(0, 0)), expected);
    let cells = [1, 2, 5].map(|x| snapshot.cell(x, 0).map(|cell| (cell.text, cell.width)).unwrap());
    assert_eq!(cells, [("".into(), 0), ("❤\u{fe0f}".into(), 1), (" ".into(), 1)]);
    assert_eq!(json!(snapshot.cell(5, 0))["fg"], json!(null));
    assert_eq!([snapshot.cell(6, 0), snapshot.cell(0, 2)], [None, None]);
}

#[test]
fn erasing_and_scrolling_leave_the_pens_background() {
    let snapshot =
        screen(4, 3, "\x1b[3Habcd\r\x1b[1;44m\x1b[P\x1b[42m\n\x1b[m\x1b[Hx\x1b[41m\x1b[K").snapshot();
    assert_eq!(snapshot.ansi(), "x\x1b[0;41m   \x1b[0m\nbcd\x1b[0;44m \x1b[0m\n\x1b[0;42m    \x1b[0m");
}

#[test]
fn reverse_video_and_backgrounds_are_highlighted() {
    let found = screen(20, 4, "a\r\n日 \x1b[7m b \x1b[31mc \x1b[m\r\n\x1b[42md\x1b[K\r\n\x1b[41m  ")
        .snapshot()
        .highlighted();
    assert_eq!(
        found,
        [Highlight { x: 4, y: 1, text: "b c".into() }, Highlight { x: 0, y: 2, text: "d".into() }]
    );
}

#[test]
fn a_png_has_colours_and_lines_without_seams() {
    let picture = pixels(4, 3, "───│\r\n\x1b[41m \x1b[m  │");
    assert_eq!((picture[0].len(), picture.len()), (40, 60));
    assert_eq!(picture[9][..30], [FOREGROUND; 30]);
    assert!(picture[..40].iter().all(|row| row[34] == FOREGROUND));
    assert_eq!([picture[30][5], picture[30][15]], [indexed(1), BACKGROUND]);
}

#[test]
fn every_script_and_attribute_looks_different_in_a_png() {
    // The first two are in no bundled font, and show what a missing character looks like.
    let samples = [
        "\u{20000}",
        "\u{10300}",
        " ",
        "a",
        "\x1b[1ma",
        "\x1b[2ma",
        "\x1b[3ma",
        "\x1b[4ma",
        "\x1b[7ma",
        "\x1b[9ma",
        "a\u{301}",
        "Ж",
        "✓",
        "⠋",
        "╭",
        "╬",
        "日",
        "语",
        "한",
        "か",
        "🚀",
        "✅",
    ];
    let pictures = samples.map(|sample| pixels(2, 2, sample));
    for (at, picture) in pictures.iter().enumerate() {
        assert!(!pictures[..at].contains(picture), "{:?}", samples[at]);
    }
    assert_eq!(pixels(2, 2, "\x1b[8ma"), pixels(2, 2, " "));
}

#[test]
fn a_png_of_a_large_screen_is_bounded() {
    let shapes: String = ('─'..='▟').collect();
    assert_eq!(pixels(1000, 2, &shapes)[0].len(), 4000);
    assert_eq!(pixels(2, 1000, &shapes).len(), 4000);
}

#[test]
fn text_stays_text_in_an_svg() {
    let svg = screen(30, 2, "\x1b]2;</title>\x07\x1b[1;32m<script>&\u{fffe}\x1b[m─").snapshot().svg();
    assert!(svg.contains("<title>&lt;/title&gt;</title>"), "{svg}");
    assert!(svg.contains(r##"fill="#3fdc7f" font-weight="bold">&lt;script&gt;&amp;</text>"##), "{svg}");
    assert!(svg.contains(r##"<use href="#u2500" x="100""##) && !svg.contains('\u{fffe}'), "{svg}");
}

#[test]
fn a_pointer_marks_the_selection_of_a_menu() {
    let selected = |output: &str| {
        Vec::from_iter(
            screen(30, 9, output.replace('\n', "\r\n")).snapshot().selected().into_iter().map(|it| it.text),
        )
    };
    assert_eq!(selected("› earlier\n\n\x1b[44m› 1. Yes\n  2. No, never"), ["1. Yes"]);
    assert_eq!(selected("│   red   │\n│ ❯ green │\n\n> "), ["green"]);
    assert_eq!(selected("> one\n> two\n  three"), [""; 0]);
    assert_eq!(selected("› a question\n  • its answer"), [""; 0]);
    assert_eq!(selected("f\x1b[46m(\x1b[mx\x1b[46m)\x1b[m \x1b[46m[]"), [""; 0]);
}

#[test]
fn a_link_stays_with_its_text() {
    let shot = screen(30, 2, "a \x1b]8;id=1;http://x/?a;b\x07docs\x1b]8;;\x07 z\x1b[4GO").snapshot();
    let [open, close] = ["\x1b]8;;http://x/?a;b\x1b\\", "\x1b]8;;\x1b\\"];
    assert_eq!(shot.ansi(), format!("a {open}d{close}O{open}cs{close} z"));
    assert_eq!([1, 2, 3].map(|x| shot.cell(x, 0).unwrap().link), [None, Some("http://x/?a;b".into()), None]);
    assert_eq!(screen(30, 2, "\x1b]8;;x\x07docs\r\x1b[K").snapshot().cell(0, 0).unwrap().link, None);
}

#[test]
fn a_pending_wrap_is_restored_with_the_cursor() {
    for away in ["\x1b[?1049h\x1b[?1049l", "\x1b7\x1b[H\x1b8", "\x1b[s\x1b[H\x1b[u"] {
        assert_eq!(screen(10, 3, format!("0123456789{away}X")).text(), "0123456789\nX");
    }
}
