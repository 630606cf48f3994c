//! The difference between two screens, as rows that moved and rows that are new.

use std::fmt;
use std::ops::Range;

/// About what the line that tells of a move costs.
const MOVE_BYTES: i64 = 32;
/// About what a row's number and newline cost.
const ROW_BYTES: i64 = 5;
/// A run of one drawing character that is this long is a rule or a border.
const MIN_RULE: usize = 20;

/// Puts `[120 × ─]` for such a run. A program that redraws lines in place, with no screen to compare, draws
/// its rules again in each reply, and they can be most of it.
pub fn shorten_rules(text: &mut String) {
    let whole = std::mem::take(text);
    let mut rest = whole.as_str();
    while let Some(start) = rest.find(|it| ('─'..='▟').contains(&it)) {
        let (before, from) = rest.split_at(start);
        let sign = from.chars().next().unwrap_or_default();
        rest = from.trim_start_matches(sign);
        text.push_str(before);
        match (from.len() - rest.len()) / sign.len_utf8() {
            count @ MIN_RULE.. => text.push_str(&format!("[{count} × {sign}]")),
            count => text.extend(std::iter::repeat_n(sign, count)),
        }
    }
    text.push_str(rest);
}

/// It displays as a line for the move, if any, and then a line for each row: `12: text`.
#[derive(Debug, PartialEq, Eq)]
pub struct Changes<'a> {
    /// These rows of the old screen now begin at that row.
    moved: Option<(Range<usize>, usize)>,
    rows: Vec<(usize, &'a str)>,
}

impl<'a> Changes<'a> {
    pub fn between(old: &str, new: &'a str) -> Self {
        let (mut old, mut new) = (Vec::from_iter(old.split('\n')), Vec::from_iter(new.split('\n')));
        let count = old.len().max(new.len());
        old.resize(count, "");
        new.resize(count, "");
        let moved = best_move(&old, &new);
        let (from, to) = moved.clone().map_or((0..0, 0..0), |(from, to)| (from.clone(), to..to + from.len()));
        // A row that the move has left is always listed, so that nobody need guess what is there.
        let is_listed = |&y: &usize| match to.contains(&y) {
            true => new[y] != old[from.start + y - to.start],
            false => from.contains(&y) || new[y] != old[y],
        };
        Self { moved, rows: (0..count).filter(is_listed).map(|y| (y, new[y])).collect() }
    }
}

/// The block of rows whose move saves the most bytes, if any does.
fn best_move(old: &[&str], new: &[&str]) -> Option<(Range<usize>, usize)> {
    let cost = |y: usize, from: usize| if new[y] == old[from] { 0 } else { new[y].len() as i64 + ROW_BYTES };
    let (mut best, mut best_saving) = (None, MOVE_BYTES);
    for shift in (1..old.len() as isize).flat_map(|distance| [distance, -distance]) {
        // The run of rows with the greatest sum of savings.
        let (mut start, mut saving) = (0, 0);
        for y in 0..new.len() {
            let Some(from) = y.checked_add_signed(shift).filter(|&from| from < old.len()) else { continue };
            if saving <= 0 {
                (start, saving) = (y, 0);
            }
            saving += cost(y, y) - cost(y, from);
            if saving > best_saving {
                best_saving = saving;
                best = Some((from - (y - start)..from + 1, start));
            }
        }
    }
    best
}

impl fmt::Display for Changes<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let moved = self.moved.iter().map(|(from, to)| {
            format!("[rows {}-{} moved to {to}-{}]", from.start, from.end - 1, to + from.len() - 1)
        });
        let rows = self.rows.iter().map(|(y, text)| format!("{y}: {text}").trim_end_matches(' ').to_owned());
        match Vec::from_iter(moved.chain(rows)) {
            lines if lines.is_empty() => write!(out, "unchanged"),
            lines => write!(out, "{}", lines.join("\n")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROWS: usize = 24;

    /// Applies the changes as a reader of their text would.
    fn apply(screen: &[String], changes: &str) -> Vec<String> {
        let mut next = screen.to_vec();
        for line in changes.lines().filter(|line| *line != "unchanged") {
            if line.starts_with('[') {
                let numbers = line.split(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse().ok());
                let [first, last, to, to_last] = numbers.collect::<Vec<usize>>()[..] else {
                    panic!("{line}")
                };
                next[to..=to_last].clone_from_slice(&screen[first..=last]);
            } else {
                let (y, text) = line.split_once(':').unwrap();
                next[y.parse::<usize>().unwrap()] = text.strip_prefix(' ').unwrap_or(text).to_owned();
            }
        }
        next
    }

    #[test]
    fn applying_the_changes_always_gives_the_new_screen() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let row = |random: &mut fastrand::Rng| match random.u8(..6) {
                0 => String::new(),
                1 => ["~", "unchanged", "[rows 1-2 moved to 3-4]", "  7: x"][random.usize(..4)].to_owned(),
                _ => format!("line {} of some text", random.u8(..40)),
            };
            let mut screen = Vec::from_iter((0..ROWS).map(|_| row(&mut random)));
            for _ in 0..20 {
                let mut next = screen.clone();
                let (top, bottom) = (random.usize(..ROWS / 2), random.usize(ROWS / 2 + 1..=ROWS));
                match random.u8(..4) {
                    0 => next[top..bottom].rotate_left(random.usize(..bottom - top)),
                    1 => next[bottom - 1..].fill(String::new()),
                    _ => {}
                }
                (0..random.u8(..4)).for_each(|_| next[random.usize(..ROWS)] = row(&mut random));
                let [old, new] =
                    [&screen, &next].map(|rows| rows.join("\n").trim_end_matches('\n').to_owned());
                assert_eq!(apply(&screen, &Changes::between(&old, &new).to_string()), next, "seed {seed}");
                screen = next;
            }
        }
    }

    #[test]
    fn only_long_runs_of_drawing_characters_are_shortened() {
        let kept = format!("{} {} {} 日本", "─".repeat(19), "=".repeat(80), "▄▀".repeat(40));
        let mut text = format!("╭{}╮\n{kept}\n{}{}", "─".repeat(78), "█".repeat(20), "░".repeat(30));
        shorten_rules(&mut text);
        assert_eq!(text, format!("╭[78 × ─]╮\n{kept}\n[20 × █][30 × ░]"));
    }

    #[test]
    fn a_scroll_costs_only_its_new_rows() {
        let page = |from: usize| {
            (from..from + 20).map(|n| format!("this is line {n}\n")).collect::<String>() + "status"
        };
        let changes = Changes::between(&page(1), &page(3)).to_string();
        assert_eq!(changes, "[rows 2-19 moved to 0-17]\n18: this is line 21\n19: this is line 22");
    }
}
