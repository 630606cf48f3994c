//! Who reads a terminal's input, which decides whether the rules apply to it.

use policy::rules::{Entered, Script, Syntax};
use policy::secrets::replace_placeholders;
use serde::{Deserialize, Serialize};

use super::Status;
use crate::prompt::after_shell_prompt;
use crate::shell;

/// In a row whose prompt cannot be told, a command is looked for at each of its first so many words.
const MAX_PROMPT_WORDS: usize = 12;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct InputTarget {
    pub kind: TargetKind,
    /// What Enter would enter, with any unfinished lines before it. For a prompt that cannot be read,
    /// and an unknown reader, it is the cursor's row.
    pub line: String,
    pub syntax: Syntax,
    /// A paste of several lines is taken as one, and none of it is entered.
    pub takes_paste: bool,
    pub status: Status,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum TargetKind {
    /// A shell's prompt at which no key was pressed, so text arrives as it is sent.
    FreshPrompt,
    Prompt,
    /// A shell's prompt where the line cannot be told from the rest, as in a search of its history.
    UnreadablePrompt,
    /// It may be a shell, or nothing may be reading until a shell does.
    Unknown,
    Program,
}

impl InputTarget {
    pub fn new(kind: TargetKind, line: String, syntax: Syntax, status: Status) -> Self {
        Self { kind, line, syntax, takes_paste: false, status }
    }

    /// For a terminal with no hooks to say. `row` is the cursor's.
    pub fn by_look(status: Status, row: &str, is_relayed: bool, is_reading: bool) -> Self {
        let program = status.foreground.as_deref().unwrap_or_default();
        let shell = Syntax::of(program);
        let syntax = shell.unwrap_or_default();
        let may_be_shell = shell.is_some() || is_relayed || shell::is_relay(program) || program.is_empty();
        let (kind, line) = match after_shell_prompt(row, syntax != Syntax::Posix) {
            Some("") if may_be_shell => (TargetKind::FreshPrompt, ""),
            Some(line) if may_be_shell => (TargetKind::Prompt, line),
            _ if is_reading && !may_be_shell => (TargetKind::Program, ""),
            _ => (TargetKind::Unknown, row),
        };
        Self::new(kind, line.to_owned(), syntax, status)
    }

    pub fn is_prompt(&self) -> bool {
        !matches!(self.kind, TargetKind::Unknown | TargetKind::Program)
    }

    /// Whether the question that a client was `told` of has gone, and left its answer to a possible shell.
    pub fn has_lost_question(&self, told: &Status) -> bool {
        let has_moved_on = told.command_id != self.status.command_id || self.status.is_finished();
        self.kind != TargetKind::Program && (told.secret_prompt || (told.is_asking() && has_moved_on))
    }

    /// What a person is shown of the line that `text` would complete.
    pub fn line_with(&self, text: &str) -> String {
        let before = if text.is_empty() || self.kind == TargetKind::Prompt { &self.line } else { "" };
        format!("{before}{text}").trim().to_owned()
    }

    /// Each script that `text` and Enter could come to, and why they may come to something else still.
    pub fn readings(&self, text: &str) -> (Vec<Script>, Option<&'static str>) {
        let line = replace_placeholders(&self.line, "SECRET");
        let script = |start: &str, source| Script {
            source,
            ..Script::command(&format!("{start}{text}"), self.syntax)
        };
        let doubt = match self.kind {
            TargetKind::FreshPrompt | TargetKind::Prompt => {
                return (vec![script(&line, Entered::Typed)], None);
            }
            TargetKind::Program => return (vec![script("", Entered::MaybeTyped)], None),
            TargetKind::UnreadablePrompt => Some("the line at the prompt cannot be read from the screen"),
            // The kernel echoes an arrow key like this when no program is reading keys.
            TargetKind::Unknown => line
                .contains("^[")
                .then_some("the keys will reach the shell later, and may recall any command"),
        };
        let words = line.match_indices(' ').map(|(at, _)| at + 1).take(MAX_PROMPT_WORDS);
        let starts = [0, line.len()].into_iter().chain(words);
        (starts.map(|start| script(&line[start..], Entered::MaybeTyped)).collect(), doubt)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_with_no_known_prompt_is_read_from_each_word() {
        let behind_ssh = |row| InputTarget::by_look(Status::default(), row, true, true);
        let texts = |row| Vec::from_iter(behind_ssh(row).readings("x").0.into_iter().map(|it| it.text));
        assert_eq!(texts("me@web:~$ rm "), ["rm x"]);
        assert_eq!(texts("web → rm "), ["web → rm x", "x", "→ rm x", "rm x", "x"]);
        assert!(behind_ssh("^[[A").readings("").1.is_some());
    }
}
