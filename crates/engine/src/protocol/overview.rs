//! What a person who follows a session is shown of it, beside its screen and its commands.

use std::path::PathBuf;

use policy::rules::Rules;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Overview {
    /// The directory that its server started in.
    pub project: PathBuf,
    pub scrollback: usize,
    /// Those that it was made with.
    pub rules: Option<Rules>,
    pub prompt: Option<Prompt>,
    /// None if they were not asked for.
    pub ports: Option<Vec<u16>>,
    /// Changes with any input or output.
    pub revision: u64,
    /// Changes when a command begins or ends.
    pub commands_revision: u64,
    /// During a copy, how many bytes have arrived, and of how many.
    pub copied: Option<(u64, u64)>,
}

/// A program's question, which a person may have to answer.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Prompt {
    /// It names this prompt only until something is typed, or something else is asked.
    pub id: u64,
    pub line: String,
    pub is_password: bool,
}
