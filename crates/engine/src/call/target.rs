//! Who would read a line that is entered now, and what is already on it.

use std::time::Duration;

use policy::rules::Syntax;
use regex::regex;
use term::screen::{Color, Snapshot, fills_row};
use unicode_width::UnicodeWidthStr;

use super::watcher::{Watcher, status_with_prompt};
use super::{Io, with};
use crate::detect::Observation;
use crate::prompt::RIGHT_PROMPT_GAP;
use crate::protocol::{InputTarget, State, TargetKind};
use crate::shell::{Dialect, Phase};
use crate::state::SessionState;

/// How long a shell gets to draw what was typed, which may be over a slow link.
const ECHO_TIMEOUT: Duration = Duration::from_secs(3);
/// A program that is at work may never settle.
const PROGRAM_TIMEOUT: Duration = Duration::from_millis(300);
/// How far above the cursor the prompt is looked for.
const MAX_LINES: usize = 1000;

/// The shell that a command would be given to, and who would read an Enter by what is drawn so far. It does not wait.
pub async fn command_target(io: &impl Io) -> InputTarget {
    // At a prompt where no key has been pressed, the kernel has nothing to add.
    let resting = io.with_state(|state| {
        let is_unedited = state.is_at_prompt() && state.driver().top().is_some_and(|shell| !shell.editing);
        (is_unedited || state.driver().phase() == Some(Phase::Starting)).then(|| Observation {
            status: state.resting_status(),
            settled: true,
            ..Observation::default()
        })
    });
    let observation = match resting {
        Some(observation) => observation,
        None => Watcher::new(io).observe().await,
    };
    let status = &observation.status;
    let unhooked = if status.nested_shell { status.foreground.as_deref().and_then(Syntax::of) } else { None };
    let target = with(io, |state| identify(state, observation));
    InputTarget { syntax: unhooked.unwrap_or(target.syntax), ..target }
}

/// Who would read an Enter, once what was typed has been drawn.
pub async fn key_target(io: &impl Io) -> InputTarget {
    status_with_prompt(io).await;
    let began = io.now();
    let mut watcher = Watcher::new(io);
    let mut observation = watcher.until(began + PROGRAM_TIMEOUT, |it| it.settled).await;
    if io.with_state(|state| is_editing(state)) && !has_drawn_keys(&observation) {
        observation = watcher.until(began + ECHO_TIMEOUT, has_drawn_keys).await;
    } else if !observation.settled && observation.relay {
        observation = watcher.until(began + ECHO_TIMEOUT, |it| it.settled).await;
    }
    with(io, |state| {
        let takes_paste = state.screen.modes().bracketed_paste && !io.line_mode().canonical;
        InputTarget { takes_paste, ..identify(state, observation) }
    })
}

fn has_drawn_keys(observation: &Observation) -> bool {
    observation.settled && (!observation.is_busy || !observation.status.is_finished())
}

fn is_editing(state: &SessionState) -> bool {
    matches!(state.driver().phase(), Some(Phase::Prompt { .. } | Phase::Entered))
}

fn syntax(state: &SessionState) -> Syntax {
    match state.driver().top().and_then(|shell| shell.dialect) {
        Some(Dialect::Fish) => Syntax::Fish,
        Some(Dialect::PowerShell) => Syntax::PowerShell,
        Some(_) => Syntax::Posix,
        None => Syntax::of(&state.shell_name).unwrap_or_default(),
    }
}

fn identify(state: &SessionState, observation: Observation) -> InputTarget {
    let (syntax, is_drawn) = (syntax(state), has_drawn_keys(&observation));
    let Observation { status, image, relay, listens, .. } = observation;
    let held = state.held_text();
    // The screen trims trailing blanks, but one before the cursor separates two words.
    let blanks = usize::from(state.screen.cursor().x).saturating_sub(state.screen.cursor_line().width());
    let unseen = " ".repeat(blanks.min(1)) + &held;
    let row = state.screen.last_lines(1).replace('\n', "") + &unseen;
    let row = if state.screen.cursor_line().is_empty() { held.clone() } else { row };
    let is_hooked_in_front = image.is_none_or(|image| state.driver().images().contains(&image));

    if status.state == State::NeedsPassword || status.state == State::Ended {
        return InputTarget::new(TargetKind::Program, String::new(), syntax, status);
    }
    if is_editing(state) && is_hooked_in_front {
        let is_continued = state.driver().phase() == Some(Phase::Entered);
        let is_untouched = !is_continued && state.driver().top().is_some_and(|shell| !shell.editing);
        let is_bare = is_drawn && is_untouched && held.is_empty() && row.trim_end() == state.split_prompt().0;
        if state.driver().is_at_clean_prompt() || is_bare {
            return InputTarget::new(TargetKind::FreshPrompt, String::new(), syntax, status);
        }
        let text = without_suggestion(state.screen.last_typed_lines(MAX_LINES), &state.screen.snapshot());
        let line = after_prompt(&text, state.split_prompt(), state.screen.size().cols.into(), is_continued);
        let (kind, line) = match line.filter(|_| is_drawn) {
            Some(line) if line.is_empty() && held.is_empty() && is_untouched => {
                (TargetKind::FreshPrompt, line)
            }
            Some(line) => (TargetKind::Prompt, line + &unseen),
            None => (TargetKind::UnreadablePrompt, row),
        };
        return InputTarget::new(kind, line, syntax, status);
    }
    let is_full_screen = state.is_full_screen();
    let is_reading = status.state.is_waiting() || listens || is_full_screen;
    if is_hooked_in_front && !relay && is_reading && !status.nested_shell {
        return InputTarget::new(TargetKind::Program, String::new(), syntax, status);
    }
    let row = if is_full_screen { state.screen.cursor_line() + &unseen } else { row };
    let mut reader = InputTarget::by_look(status, &row, relay, is_reading);
    if is_full_screen && reader.kind == TargetKind::Unknown {
        reader.kind = TargetKind::Program;
    }
    reader
}

/// Drops the grey text with which fish and zsh's plugins offer to finish the line.
fn without_suggestion(mut text: String, screen: &Snapshot) -> String {
    let (cursor, size) = (screen.cursor(), screen.size());
    let rest = (cursor.y..size.rows)
        .flat_map(|y| (if y == cursor.y { cursor.x } else { 0 }..size.cols).map(move |x| (x, y)));
    let mut printed = rest.filter_map(|(x, y)| screen.cell(x, y)).filter(|cell| !cell.text.trim().is_empty());
    let is_grey = |color| match color {
        Color::Indexed(index) => matches!(index, 8 | 232..=247),
        Color::Rgb(red, green, blue) => red == green && green == blue && red < 160,
        Color::Default => false,
    };
    if let Some(first) = printed.next().filter(|cell| cell.dim || is_grey(cell.fg)) {
        let count = [first].into_iter().chain(printed).map(|cell| cell.text.chars().count()).sum::<usize>();
        let start = text.char_indices().rev().filter(|(_, it)| !it.is_whitespace()).nth(count - 1);
        text.truncate(start.map_or(0, |(at, _)| at));
    }
    text
}

/// What follows the last prompt in `text`. `left` and `rest` are its row when it was drawn. Keys that
/// were typed ahead may be in either: echoed before the prompt, or after it when it was drawn again.
fn after_prompt(text: &str, (left, rest): (&str, &str), cols: usize, is_continued: bool) -> Option<String> {
    let right = rest.strip_prefix(RIGHT_PROMPT_GAP).map_or("", str::trim);
    let lines = Vec::from_iter(text.split('\n'));
    let start = lines.iter().rposition(|line| line.starts_with(left))?;
    let mut typed = String::new();
    let mut has_wrapped = false;
    for (index, whole) in lines[start..].iter().enumerate() {
        let mut line = *whole;
        let mut is_full = fills_row(whole, cols);
        if index == 0 {
            line = line[left.len()..].trim_start();
            // It may have changed since, as a clock does.
            let before_right = line.rsplit_once(RIGHT_PROMPT_GAP).map(|(before, _)| before);
            if let Some(before) = before_right.or(line.strip_suffix(right)).filter(|_| !right.is_empty()) {
                (line, is_full) = (before.trim_end(), false);
            }
        } else if !has_wrapped {
            typed.push('\n');
            if is_continued && let Some(prompt) = regex!("^[a-z ]*>( |$)").find(line) {
                line = &line[prompt.end()..];
            }
        }
        typed += line;
        has_wrapped = is_full;
    }
    Some(typed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_is_what_follows_the_last_prompt() {
        let read = |text, prompt, is_continued| after_prompt(text, prompt, 20, is_continued);
        assert_eq!(read("me$ ls\nfile\nme$ rm x", ("me$", ""), false).unwrap(), "rm x");
        assert_eq!(read("rm      me$ rm x", ("rm      me$", ""), false).unwrap(), "rm x");
        assert_eq!(read("me$ rm x", ("me$", " rm"), false).unwrap(), "rm x");
        assert_eq!(read("% git push     12:01", ("%", "              12:00"), false).unwrap(), "git push");
        assert_eq!(read("$ for f in a; do\n> rm x\n>", ("$", ""), true).unwrap(), "for f in a; do\nrm x\n");
        assert_eq!(read("> echo 12345678901 a\nbc", (">", ""), false).unwrap(), "echo 12345678901 abc");
        assert_eq!(read("(reverse-i-search)`r': rm x", ("me$", ""), false), None);
    }
}
