//! Which kind of shell a script is for, and how much of it a POSIX parser can read.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Syntax {
    /// bash, zsh and sh.
    #[default]
    Posix,
    Fish,
    /// Also cmd, which ignores case and has backslashes in its paths too.
    PowerShell,
}

/// With its paths as a POSIX shell would have them. Commands and patterns alike go through this.
pub fn from_powershell(text: &str) -> String {
    static HOME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i-u)\$env:USERPROFILE").expect("it is valid"));
    HOME.replace_all(text, "$$HOME").replace('\\', "/").replace('\r', "\n")
}

impl Syntax {
    /// That of a command for which no shell is named.
    pub const USUAL: Self = if cfg!(windows) { Self::PowerShell } else { Self::Posix };

    /// From a shell's name or path. None if it is not a shell that we know.
    pub fn of(program: &str) -> Option<Self> {
        let file = program.rsplit(['/', '\\']).next()?.trim_start_matches('-').to_ascii_lowercase();
        match file
            .trim_end_matches(".exe")
            .trim_end_matches(|it: char| it.is_ascii_digit() || ".-".contains(it))
        {
            "sh" | "bash" | "rbash" | "zsh" | "dash" | "ash" | "ksh" | "mksh" | "oksh" | "yash" => {
                Some(Self::Posix)
            }
            "fish" | "csh" | "tcsh" | "nu" | "elvish" | "xonsh" => Some(Self::Fish),
            "pwsh" | "powershell" | "cmd" => Some(Self::PowerShell),
            _ => None,
        }
    }

    /// The text as a POSIX shell would have it, and whether it means the same there.
    pub(super) fn as_posix(self, text: &str) -> (String, bool) {
        let text = match self {
            Self::Posix => return (text.to_owned(), true),
            Self::Fish => text.to_owned(),
            Self::PowerShell => from_powershell(text),
        };
        let mut quote = None;
        let mut previous = ' ';
        let is_plain = text.chars().all(|next| {
            let is_special = match (quote, next) {
                (Some(open), _) if open == next => {
                    quote = None;
                    previous == '\\'
                }
                (Some('"'), _) => next == '`' || (next == '(' && previous == '$'),
                (Some(_), _) => false,
                (None, '"' | '\'') => quote.replace(next).is_some(),
                (None, '@') => previous == ' ' && self == Self::PowerShell,
                (None, '#') => previous == '<',
                (None, _) => "(){}`\\‘’“”–—".contains(next),
            };
            previous = next;
            !is_special
        });
        (text, is_plain)
    }
}
