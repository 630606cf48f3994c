//! What the screen suggests that a program is doing.
//!
//! It goes by the conventions of prompts, menus and progress reports, and never by a program's name.

use serde::{Deserialize, Serialize};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::prompt::{PromptKind, prompt_kind, without_placeholders, words};
use crate::protocol::{is_about_a_secret, names_a_secret};

/// How far back in the output a menu's question, or a watcher's hint, may be.
const RECENT_LINES: usize = 12;
const SHORTCUT_ACTIONS: &[&str] =
    &["quit", "exit", "stop", "restart", "reload", "rerun", "run", "show", "open", "help", "filter"];
const WATCHING: &[&str] = &["watching", "for changes", "for file changes", "watch usage", "watch mode"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ScreenHint {
    FullScreen,
    /// After `Name? `, `>>> `, `[y/N] ` or `Press any key`.
    Question,
    /// After `Name: `.
    Label,
    /// Under a question or in a menu, or partway through an answer.
    Asked,
    /// After words and a space.
    AfterText,
    /// The cursor is hidden, and nothing says why.
    Hidden,
    /// The same, but a line has a pointer, as a menu's or a list of running tasks' does.
    Pointer,
    /// Under a watcher's or a server's hints. `keys`: they name keys. `last`: no output has followed.
    Hints {
        keys: bool,
        last: bool,
    },
    /// On a fresh line, or at a spinner, a gauge or something like `Building...`.
    NoPrompt,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Scene {
    /// The cursor's row and column.
    pub line: String,
    pub x: u16,
    pub y: u16,
    pub cursor_hidden: bool,
    /// Bracketed paste is on, as it is in a line editor.
    pub editing: bool,
    pub full_screen: bool,
    /// The whole of a full screen, or else the end of the output.
    pub text: String,
    /// How many bytes at the end of `text` came after the last input.
    pub new_bytes: usize,
}

impl Scene {
    pub fn hint(&self) -> ScreenHint {
        if self.full_screen {
            // Several gauges are a dashboard's.
            let gauges = self.text.lines().filter(|row| is_gauge(row)).count();
            let is_waiting = !self.text.trim().is_empty() && gauges != 1;
            return if is_waiting { ScreenHint::FullScreen } else { ScreenHint::NoPrompt };
        }
        let before = before_cursor(&self.line, self.x);
        let text = before.trim();
        let spaced = usize::from(self.x) > before.trim_end().width();
        let last = if text.is_empty() { self.recent().next().unwrap_or_default() } else { text };
        if last.starts_with(is_spinner) {
            return ScreenHint::NoPrompt;
        }
        if !text.is_empty() {
            match hint_of_line(&without_placeholders(text), spaced) {
                hint @ (ScreenHint::Question | ScreenHint::Label) => return hint,
                _ if self.editing && !self.cursor_hidden => return ScreenHint::Question,
                hint if !self.cursor_hidden => return hint,
                _ => {}
            }
        }
        if self.editing && !self.cursor_hidden {
            return ScreenHint::Question;
        }
        if self.cursor_hidden && self.recent().any(|line| starts_with_any(line, &["? ", "◆ "])) {
            ScreenHint::Asked
        } else if let Some(hints) = self.hints() {
            hints
        } else if self.is_new() && prompt_kind(last) == PromptKind::Question {
            ScreenHint::Asked
        } else if self.cursor_hidden
            && self.recent().any(|line| starts_with_any(line, &["❯", "> ", "» ", "● "]))
        {
            ScreenHint::Pointer
        } else if self.cursor_hidden && !reports_progress(last) {
            ScreenHint::Hidden
        } else {
            ScreenHint::NoPrompt
        }
    }

    pub fn shows_a_question(&self) -> bool {
        use ScreenHint::*;
        self.full_screen
            || matches!(self.hint(), Question | Label | Asked | Pointer)
            || self.asks_for_a_code()
    }

    /// Whether the latest output asks for something to be pasted, as a login does while it waits for a browser.
    pub fn asks_for_a_code(&self) -> bool {
        let Some(line) = self.recent().next().filter(|_| !self.full_screen && self.is_new()) else {
            return false;
        };
        let line = &without_placeholders(line);
        let has = |wanted: &[&str]| words(line).any(|word| wanted.contains(&word.as_str()));
        has(&["code", "token", "url", "pin"]) && (has(&["enter", "paste"]) || line.ends_with([':', '>']))
    }

    /// Whether any text came after the last input.
    fn is_new(&self) -> bool {
        self.text.len() - self.text.trim_end().len() < self.new_bytes
    }

    /// Whether the words at the cursor ask for a secret. `multiplexed`: a full screen may be tmux's.
    pub fn asks_for_secret(&self, multiplexed: bool) -> bool {
        let has_words = |line: &&str| line.contains(char::is_alphanumeric);
        if !self.full_screen {
            // A prompt that draws its own cursor may have its field on a line of its own.
            let above = self.recent().take(3).find(has_words).filter(|_| self.cursor_hidden);
            return names_a_secret(above.unwrap_or(&self.line));
        }
        let y = usize::from(self.y);
        if self.line.trim_start().starts_with(is_border) {
            let rows = Vec::from_iter(self.text.lines().take(y + 1));
            let label = rows.into_iter().rev().take(5).find(has_words);
            if label.is_some_and(|label| label.len() < 400 && is_about_a_secret(label)) {
                return true;
            }
        }
        // Not in a file that an editor shows, where more follows.
        let is_last = self.text.lines().nth(y + 1).is_none_or(str::is_empty);
        multiplexed && is_last && usize::from(self.x) >= self.line.width() && names_a_secret(&self.line)
    }

    /// The last lines that are not blank, the latest first.
    fn recent(&self) -> impl Iterator<Item = &str> {
        self.text.lines().rev().map(str::trim).filter(|line| !line.is_empty()).take(RECENT_LINES)
    }

    fn hints(&self) -> Option<ScreenHint> {
        let lines = Vec::from_iter(self.recent().map(str::to_lowercase));
        let is_hint = |line: &String| offers_shortcut(line) || WATCHING.iter().any(|it| line.contains(it));
        let latest = lines.iter().position(is_hint)?;
        Some(ScreenHint::Hints { keys: lines.iter().any(|line| offers_shortcut(line)), last: latest < 2 })
    }
}

/// The part of a row that is left of column `x`.
pub fn before_cursor(line: &str, x: u16) -> &str {
    let mut width = 0;
    let is_past = |character: char| {
        width += character.width().unwrap_or(0);
        width > x.into()
    };
    &line[..line.find(is_past).unwrap_or(line.len())]
}

/// `text` is what stands before the cursor, trimmed. `spaced`: there is a space between them.
fn hint_of_line(text: &str, spaced: bool) -> ScreenHint {
    let is_one_word = !text.contains(' ');
    let kind = prompt_kind(text);
    match text.chars().last().unwrap_or(' ') {
        _ if kind == PromptKind::Question || (kind == PromptKind::Repl && spaced) => ScreenHint::Question,
        _ if reports_progress(text) => ScreenHint::NoPrompt,
        ':' | '：' => ScreenHint::Label,
        '>' => ScreenHint::Question,
        '$' | '#' | '%' | ']' | ')' | '❯' | '›' | '»' if spaced => ScreenHint::Question,
        '$' | '#' if is_one_word && text.starts_with(char::is_alphabetic) => ScreenHint::Question,
        _ if ["> ", "? ", "$ ", "# "].iter().any(|it| text.contains(it)) => ScreenHint::Asked,
        _ if spaced && !text.contains(|it: char| it.is_ascii_digit() || "/_".contains(it)) => {
            ScreenHint::AfterText
        }
        _ => ScreenHint::NoPrompt,
    }
}

/// `Building: `, `Step 2: `, `checking for gcc... `, `40% 1.2MB/s`.
fn reports_progress(line: &str) -> bool {
    let words = Vec::from_iter(words(line).take(2));
    let first = words.first().map_or("", String::as_str);
    let is_step = ["step", "stage", "phase"].contains(&first) && words.len() > 1;
    // Not `String: `, nor `Working directory [.]: `.
    let is_gerund = first.len() > 6 && first.ends_with("ing") && !line.contains(['[', '(', '@', '>']);
    let is_share = |(at, _)| line[..at].ends_with(|it: char| it.is_ascii_digit());
    let has_share =
        line.match_indices('%').any(is_share) && (line.contains(' ') || first.parse::<u8>().is_ok());
    is_step || is_gerund || has_share || line.ends_with("..") || line.ends_with('…')
}

pub fn is_spinner(character: char) -> bool {
    matches!(character, '\u{2801}'..='\u{28FF}' | '◐'..='◓')
}

/// A border does not count as the start of a line.
fn starts_with_any(line: &str, signs: &[&str]) -> bool {
    let line = line.trim_start_matches(|it| is_border(it) || it == ' ');
    signs.iter().any(|sign| line.starts_with(sign))
}

fn is_border(character: char) -> bool {
    matches!(character, '\u{2500}'..='\u{259F}')
}

/// A percentage alone in a box.
fn is_gauge(row: &str) -> bool {
    let inside = row.trim_matches(|it| is_border(it) || it == ' ');
    row.contains(is_border) && inside.strip_suffix('%').is_some_and(|share| share.parse::<u8>().is_ok())
}

/// `press q to quit`, `press h + enter to show help`. `line` is in lower case.
fn offers_shortcut(line: &str) -> bool {
    line.match_indices("press ").any(|(at, press)| {
        let rest = &line[at + press.len()..];
        let is_one_key = rest
            .split(' ')
            .next()
            .is_some_and(|key| key.trim_matches(['\'', '"', '`', '<', '>', '[', ']']).len() == 1);
        is_one_key && words(rest).take(5).any(|word| SHORTCUT_ACTIONS.contains(&word.as_str()))
    })
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// The scene after `text` was printed.
    pub fn scene(text: &str) -> Scene {
        let line = text.rsplit('\n').next().unwrap_or_default();
        Scene {
            line: line.trim_end().into(),
            x: line.width() as u16,
            text: text.into(),
            new_bytes: text.len(),
            ..Scene::default()
        }
    }

    #[test]
    fn tells_prompts_from_reports() {
        let hints = [
            (
                ScreenHint::Question,
                &["Sure? ", "... ", "edge1#", "Reload? [confirm]", "--More--(8%)", "web1% "][..],
            ),
            (
                ScreenHint::Question,
                &["(END)", "Press any key to continue...", "Weiter (j/n) ", "Enter a name "],
            ),
            (ScreenHint::Label, &["Name: ", "String: ", "Working directory [.]: "]),
            (ScreenHint::Asked, &["Continue? [y/N]\n", ">>> x ="]),
            (
                ScreenHint::NoPrompt,
                &["", "Building: ", "Step 1: ", "checking... ", " 32,768  0%  0.00kB/s  0:00:00 "],
            ),
            (ScreenHint::NoPrompt, &["50%", "⠋ Which one? ", "Press CTRL+C to quit\n", "Why?\nBecause.\n"]),
            (ScreenHint::Hints { keys: true, last: true }, &["ready\n  press h + enter to show help\n"]),
        ];
        for (hint, texts) in hints {
            texts.iter().for_each(|text| assert_eq!(scene(text).hint(), hint, "{text:?}"));
        }
    }

    #[test]
    fn a_masked_secret_is_no_prompt() {
        for text in
            ["<secret:KEY>", "<secret:KEY> sent", "using <secret:KEY> ", "http://a/?token=<secret:KEY>\n"]
        {
            assert!(!scene(text).shows_a_question(), "{text:?}");
            assert_eq!(scene(text).hint(), ScreenHint::NoPrompt, "{text:?}");
        }
        assert_eq!(scene("<secret:KEY>> ").hint(), ScreenHint::Question);
    }

    #[test]
    fn a_question_that_was_answered_does_not_count() {
        assert_eq!(Scene { new_bytes: 1, ..scene("Press Enter to go on\n") }.hint(), ScreenHint::NoPrompt);
    }
}
