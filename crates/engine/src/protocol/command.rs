//! One command of a session, as its history lists it.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use term::error::without_end;
use term::output::{Budget, Excerpt};

/// How much of a command's text a listing shows.
const SHORT_TEXT_BYTES: usize = 120;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Who {
    Agent,
    Person,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandInfo {
    pub id: u64,
    pub text: String,
    pub who: Who,
    /// See [`super::Status::host`].
    #[serde(default)]
    pub host: Option<String>,
    pub has_ended: bool,
    /// None while it runs, and if its shell did not report one.
    pub exit_code: Option<i32>,
    pub duration: Duration,
    /// Of output.
    pub lines: u64,
}

/// A command as it is sent to a process that follows them all.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CommandReport {
    pub info: CommandInfo,
    /// Of a one-shot command.
    pub cwd: Option<String>,
    /// Why it did not end by itself, in a word or two.
    pub ended_by: Option<String>,
    /// None for all but the latest commands.
    pub output: Option<Excerpt>,
}

impl CommandReport {
    /// This much is sent of the output of this many commands.
    pub const OUTPUT: Budget = Budget::Bytes(32 << 10);
    pub const MAX_OUTPUTS: usize = 100;
    /// It was ended with its session or its server, or by a call to close it.
    pub const CLOSED: &str = "closed";
}

impl CommandInfo {
    /// The start of its text, on one line.
    pub fn short_text(&self) -> String {
        without_end(self.text.trim(), SHORT_TEXT_BYTES).replace('\n', " ↵ ").replace(char::is_control, " ")
    }
}
