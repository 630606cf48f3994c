//! What is new in a copy of a pane, and which of it is only the echo of what was typed.

use std::ops::Range;

use term::output::{Echo, FirstEcho, Position};

/// The index of the first line of `new` that `old` did not have.
///
/// A copy holds only the latest rows, so the two may begin at different places in the pane's history.
/// They are laid over each other wherever the most lines agree.
pub fn first_new(old: &[String], new: &[String]) -> usize {
    let scrolled = (0..old.len()).map(|start| (start, 0));
    let grew_upwards = (1..new.len()).map(|start| (0, start));
    let (mut most, mut first) = (0, 0);
    for (old_start, new_start) in scrolled.chain(grew_upwards) {
        let (old, new) = (&old[old_start..], &new[new_start..]);
        if old.len().min(new.len() + 1) <= most {
            continue;
        }
        let agreed = old.iter().zip(new).take_while(|(old, new)| old == new).count();
        // The last line is the one being written. Were its change held against a fit, a command that
        // is run again would fit its earlier self better, and seem to have printed nothing.
        let score = if agreed > 0 && agreed + 1 == old.len() { old.len() } else { agreed };
        if score > most && (new_start == 0 || (agreed > 1 && score == old.len())) {
            (most, first) = (score, new_start + agreed);
        }
    }
    first
}

/// Where `typed` shows in `lines` from `start` on, as line indexes and byte ranges.
pub fn echoes(lines: &[String], start: usize, typed: &str) -> Vec<(usize, Range<usize>)> {
    let typed = Vec::from_iter(typed.split(['\r', '\n']).map(str::trim).filter(|text| !text.is_empty()));
    let candidates = lines.iter().map(String::as_str).enumerate().skip(start);
    let found =
        Echo::new(Position::default(), &typed.join("\n")).find_in(candidates, FirstEcho::BetweenPrompts);
    let locate = |(index, which): (usize, usize)| {
        let text = typed.get(which)?;
        lines[index].rfind(text).map(|at| (index, at..at + text.len()))
    };
    found.into_iter().filter_map(locate).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str) -> Vec<String> {
        text.split('|').map(String::from).collect()
    }

    fn added(old: &str, new: &str) -> String {
        lines(new)[first_new(&lines(old), &lines(new))..].join("|")
    }

    #[test]
    fn new_lines_start_where_the_copies_part() {
        assert_eq!(added("a|b|$", "a|b|$"), "");
        assert_eq!(added("a|b|$", "a|b|$ ls|c|$"), "$ ls|c|$");
        assert_eq!(added("a|50%", "a|60%"), "60%");
    }

    #[test]
    fn copies_may_begin_at_different_places() {
        assert_eq!(added("a|b|c|$", "c|$ ls|d|$"), "$ ls|d|$");
        assert_eq!(added("c|d|$", "a|b|c|d|$ ls|$"), "$ ls|$");
        assert_eq!(added("a|b|$", "x|y|z"), "x|y|z");
    }

    #[test]
    fn a_repeated_prompt_or_command_is_new() {
        assert_eq!(added("$", "$ ls|a|$"), "$ ls|a|$");
        assert_eq!(added("$ ls|a|$", "$ ls|a|$ ls|a|$"), "$ ls|a|$");
    }

    #[test]
    fn only_the_first_showing_of_typed_text_is_its_echo() {
        assert_eq!(echoes(&lines("old|$ hi|hi"), 1, "hi\r"), [(1, 2..4)]);
        assert_eq!(echoes(&lines("$ a|out|$ b|b"), 0, "a\rb\r"), [(0, 2..3), (2, 2..3)]);
        assert_eq!(echoes(&lines("Sure?|ready"), 0, "y\r"), []);
    }
}
