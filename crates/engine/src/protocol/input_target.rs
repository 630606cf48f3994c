//! Who reads a terminal's input, which decides whether the rules apply to it.

use std::sync::LazyLock;

use policy::rules::Syntax;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::Status;
use crate::shell;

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
        static PROMPTS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            ["^.*?[$#%❯»λ]( |$)", "^.+?[$#%❯»λ>]( |$)"]
                .map(|it| Regex::new(it).expect("the pattern is valid"))
        });
        let program = status.foreground.as_deref().unwrap_or_default();
        let shell = Syntax::of(program);
        let syntax = shell.unwrap_or_default();
        let may_be_shell = shell.is_some() || is_relayed || shell::is_relay(program) || program.is_empty();
        let (kind, line) =
            match PROMPTS[usize::from(syntax != Syntax::Posix)].find(row).filter(|_| may_be_shell) {
                Some(prompt) if prompt.end() == row.len() => (TargetKind::FreshPrompt, ""),
                Some(prompt) => (TargetKind::Prompt, &row[prompt.end()..]),
                None if is_reading && !may_be_shell => (TargetKind::Program, ""),
                None => (TargetKind::Unknown, row),
            };
        Self::new(kind, line.to_owned(), syntax, status)
    }

    pub fn is_prompt(&self) -> bool {
        !matches!(self.kind, TargetKind::Unknown | TargetKind::Program)
    }
}
