//! A terminal as a listing shows it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use term::error::{Code, Error};
use term::screen::Size;

use super::Status;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Pty,
    Shared,
    Tmux,
    TerminalApp,
    Iterm2,
    /// A command on pipes, which no listing has.
    OneShot,
}

impl Kind {
    /// The refusal for something that this kind of session cannot do.
    pub fn cannot(self, what: &str) -> Error {
        Error::new(Code::Unsupported, format!("A {} session cannot {what}.", self.name()))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Pty => "pty",
            Self::Shared => "shared",
            Self::Tmux => "tmux",
            Self::TerminalApp => "terminal-app",
            Self::Iterm2 => "iterm2",
            Self::OneShot => "one-shot",
        }
    }
}

/// A terminal's row in a listing.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Info {
    pub kind: Kind,
    /// The title, or what it runs.
    pub name: String,
    pub status: Status,
    pub pid: Option<u32>,
    pub shell: Option<PathBuf>,
    pub size: Size,
    pub tty_device: Option<String>,
    /// Unix seconds of the last output; 0 when not known.
    pub last_activity: f64,
    pub window_id: Option<String>,
    pub tab_id: Option<String>,
    pub kept: Option<KeptInfo>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct KeptInfo {
    pub project: PathBuf,
    /// Unix seconds at which it expires if it is not used. None is never.
    pub until: Option<u64>,
}

impl Info {
    /// The fields that `list_sessions`, `ls --json` and the page share.
    pub fn row(&self, id: &str) -> Value {
        let mut row = json!({
            "session_id": id,
            "kind": self.kind,
            "name": self.name,
            "state": self.status.state,
            "exit_code": self.status.exit_code,
            "cwd": self.status.cwd.as_deref().map(|dir| dir.to_string_lossy()),
            "host": self.status.host,
            "foreground": self.status.foreground,
            "pid": self.pid,
            "cols": self.size.cols,
            "rows": self.size.rows,
            "tty_device": self.tty_device,
            "last_activity": self.last_activity,
        });
        if self.kind == Kind::Pty {
            row["kept"] = self.kept.is_some().into();
        }
        if let Some(kept) = &self.kept {
            row["project"] = kept.project.to_string_lossy().into();
            row["kept_until"] = kept.until.into();
        }
        row
    }
}
