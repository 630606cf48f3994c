//! A copy of one file between this machine and wherever a session's shell is.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use term::error::{Code, Error, Result};
use term::output::Budget;

use super::{Notice, Outcome, RUN_TIMEOUT, Run, quote};
use crate::shell::quote_word;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Upload,
    Download,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileCopy {
    pub direction: Direction,
    /// It is absolute.
    pub local: PathBuf,
    /// From the shell's directory, or with `~/` from its home.
    pub remote: String,
    pub overwrite: bool,
    /// With none, it goes on for as long as data moves.
    pub timeout: Option<Duration>,
}

impl FileCopy {
    /// A copy is a command like any other. The rules, the screen and the history know it as this `cp`.
    pub fn into_run(self) -> Result<Run> {
        let local = self.local.to_string_lossy();
        if self.remote.is_empty() || self.remote.contains('\0') || local.contains('\0') {
            return Err(Error::invalid("A file's name cannot be empty, or hold a NUL character."));
        }
        let (local, remote) = match self.remote.strip_prefix("~/") {
            Some(rest) => (quote_word(&local), format!("~/{}", quote_word(rest))),
            None => (quote_word(&local), quote_word(&self.remote)),
        };
        let command = match self.direction {
            Direction::Upload => format!("cp -- {local} {remote} # upload"),
            Direction::Download => format!("cp -- {remote} {local} # download"),
        };
        let run = Run::new(command, self.timeout.unwrap_or(RUN_TIMEOUT), Budget::Bytes(1500));
        Ok(Run { copy: Some(self), ..run })
    }

    /// `cause` is in the system's words, and is about the local file if `is_local`.
    pub fn failure(&self, is_local: bool, cause: &str) -> Error {
        let is_source = is_local == (self.direction == Direction::Upload);
        let (code, advice) = match cause {
            "No such file or directory" if is_source => (Code::NotFound, ""),
            "No such file or directory" => (Code::NotFound, "Make its folder first. "),
            "Is a directory" if is_source => {
                (Code::InvalidArgument, "Pack a folder with tar, and copy that. ")
            }
            "Is a directory" => (Code::InvalidArgument, "Name the file in that folder. "),
            "File exists" => (Code::InvalidArgument, "Set overwrite to replace it. "),
            "Permission denied" => (Code::Denied, ""),
            "Checksum mismatch" => {
                (Code::Io, "The file changed meanwhile, or the terminal damaged the data. ")
            }
            _ if cause.starts_with("There is no ") => {
                (Code::Unsupported, "A copy needs it where the shell is. ")
            }
            _ => (Code::Io, ""),
        };
        let (side, path) = if is_local {
            ("local", self.local.to_string_lossy())
        } else {
            ("remote", (&self.remote).into())
        };
        let (verb, path) = (if is_source { "read" } else { "write" }, quote::name(&path));
        Error::new(code, format!("Could not {verb} the {side} file {path}: {cause:.200}."))
            .with_advice(format_args!("{advice}Nothing was copied."))
    }

    pub fn local_failure(&self, error: impl Into<std::io::Error>) -> Error {
        let cause = error.into().to_string();
        self.failure(true, cause.split(" (os error").next().unwrap_or_default())
    }
}

impl Outcome {
    /// The size of the file, if the call copied one.
    pub fn copied(&self) -> Option<u64> {
        self.notices
            .iter()
            .find_map(|notice| if let Notice::Copied(size) = notice { Some(*size) } else { None })
    }
}
