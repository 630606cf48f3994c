//! The colours of a command's output. That is kept as plain text, so they come from the same lines in the
//! scrollback.

use serde_json::{Value, json};
use term::screen::Screen;

/// Only so many places in the scrollback are compared with the output.
const MAX_PLACES: usize = 64;

/// For each styled stretch: its line in `output`, the UTF-16 offsets of its start and end there, and its style.
/// Lines that have left the scrollback get none, nor does output that is there twice in different colours.
pub fn find(screen: &Screen, command: &str, output: &str) -> Vec<Value> {
    let (styled, plain) = (screen.styled_lines(), screen.last_lines(usize::MAX));
    let (plain, lines) = (Vec::from_iter(plain.lines()), Vec::from_iter(output.lines().map(str::trim_end)));
    // A tab is spaces on the screen, so its line is the same one, but has other offsets.
    let common = |end: usize| {
        let is_same =
            |&(line, y): &(usize, usize)| lines[line].split_whitespace().eq(plain[y].split_whitespace());
        (0..lines.len()).rev().zip((0..=end).rev()).take_while(is_same)
    };
    let stretches = |end: usize| {
        let mut found = Vec::new();
        for (line, y) in common(end).filter(|&(line, y)| lines[line] == plain[y]) {
            let mut to = 0;
            for (text, style) in styled.get(y).into_iter().flatten() {
                let from = to;
                to += text.encode_utf16().count();
                if *style != Default::default() {
                    found.push(json!([line, from, to, style.fg, style.bg, style.flags]));
                }
            }
        }
        found
    };
    // The best place has the most lines in common, and then the command itself above them.
    let score = |end: usize| {
        let same = common(end).count();
        let above = end.checked_sub(same).map_or("", |y| plain[y]);
        (same, command.lines().last().is_some_and(|last| above.ends_with(last.trim_end())))
    };
    let ends = (0..plain.len()).rev().filter(|&y| common(y).next().is_some());
    let scored = Vec::from_iter(ends.take(MAX_PLACES).map(|end| (score(end), end)));
    let best = scored.iter().map(|it| it.0).max();
    let mut places = scored.iter().filter(|it| Some(it.0) == best).map(|it| stretches(it.1));
    let first = places.next().unwrap_or_default();
    if places.all(|other| other == first) { first } else { Vec::new() }
}
