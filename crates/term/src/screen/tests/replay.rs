//! Recorded streams, with the screens that other terminals show for them.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::screen;
use crate::screen::{Point, Screen};

const CASES: [&str; 2] = [
    include_str!("../../../../../__test__/fixtures/screens/screens.jsonl"),
    include_str!("../../../../../__test__/fixtures/screens/programs.jsonl"),
];

#[derive(Deserialize)]
struct Case {
    name: String,
    cols: u16,
    rows: u16,
    bytes_base64: String,
    screen: Vec<String>,
    cursor: Point,
}

impl Case {
    fn bytes(&self) -> Vec<u8> {
        BASE64_STANDARD.decode(&self.bytes_base64).unwrap()
    }

    fn check(&self, screen: &Screen) {
        assert_eq!(screen.text(), self.screen.join("\n").trim_end_matches('\n'), "{}", self.name);
        assert_eq!(screen.cursor(), self.cursor, "{}", self.name);
    }
}

fn cases() -> impl Iterator<Item = Case> {
    CASES.iter().flat_map(|file| file.lines()).map(|line| serde_json::from_str(line).unwrap())
}

#[test]
fn every_case_gives_its_screen_in_any_chunks() {
    for case in cases() {
        for chunk in [1, 7, usize::MAX] {
            let mut screen = screen(case.cols, case.rows, "");
            case.bytes().chunks(chunk).for_each(|bytes| screen.feed(bytes));
            case.check(&screen);
        }
    }
}

#[test]
fn a_repaint_can_stand_for_the_start_of_a_program() {
    for case in cases() {
        let bytes = case.bytes();
        for cut in (1..5).map(|fifth| bytes.len() * fifth / 5) {
            let repaint = screen(case.cols, case.rows, &bytes[..cut]).repaint();
            case.check(&screen(case.cols, case.rows, [&repaint, &bytes[cut..]].concat()));
        }
    }
}

#[test]
fn the_selected_item_is_all_that_is_highlighted() {
    for (name, selected) in [
        ("whiptail-menu", "b Banana"),
        ("whiptail-ascii-locale", "<No>"),
        ("dialog-ascii-locale", "<  OK  >"),
        ("less-search", "row 90"),
        ("fzf-border", "> row 92  apple pear 林檎 plum"),
        ("vim-split", "trees.txt [+]                            trees.txt [+]"),
    ] {
        let case = cases().find(|case| case.name == name).unwrap();
        let found = screen(case.cols, case.rows, case.bytes()).snapshot().highlighted();
        assert_eq!(found.iter().map(|span| &span.text).collect::<Vec<_>>(), [selected], "{name}");
    }
}
