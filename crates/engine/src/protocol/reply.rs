//! What a terminal answers.

use std::net::SocketAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use term::error::{Error, Result};
use term::output::{Excerpt, Page};
use term::screen::{Screen, Size};

use super::{CommandInfo, Info, InputTarget, Notice, Overview, ScreenFacts, Screenshot, Shown, Status};
use crate::protocol::recording::{Started, Summary};

/// The answer to an [`super::Op`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "nearly every reply is an outcome")]
pub enum Reply {
    Outcome(Outcome),
    Screenshot(Screenshot),
    Info(Info),
    Overview(Overview),
    History(Vec<CommandInfo>),
    RecordingStarted(Started),
    RecordingStopped(Summary),
    #[serde(rename = "Reader")]
    InputTarget(InputTarget),
    Frame(Frame),
    Redacted(Value),
    Done,
}

/// Converts between [`Reply`] and what each variant holds.
macro_rules! reply_variants {
    ($($variant:ident($type:ty)),*) => {$(
        impl From<$type> for Reply {
            fn from(value: $type) -> Self {
                Self::$variant(value)
            }
        }

        impl TryFrom<Reply> for $type {
            type Error = Error;

            fn try_from(reply: Reply) -> Result<Self> {
                match reply {
                    Reply::$variant(value) => Ok(value),
                    _ => Err(Error::bug("a reply of the wrong kind")),
                }
            }
        }
    )*};
}

reply_variants!(
    Frame(Frame),
    InputTarget(InputTarget),
    Outcome(Outcome),
    Screenshot(Screenshot),
    Info(Info),
    Overview(Overview),
    History(Vec<CommandInfo>),
    RecordingStarted(Started),
    RecordingStopped(Summary)
);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Frame {
    /// It grows whenever the screen may have changed.
    pub revision: u64,
    /// The caller's condition holds on a settled frame.
    pub has_settled: bool,
    /// Nothing is left that could change the screen that the caller saw.
    pub is_over: bool,
}

/// What a watcher of a session is sent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Update {
    /// Start from a fresh terminal of this size. The next output draws the whole screen.
    Reset(Size),
    /// Comes between those two, for a watcher that asked: a part of what prints the scrollback.
    History(String),
    Output(Vec<u8>),
    Resize(Size),
    /// Nothing follows.
    Exit(i32),
}

impl Update {
    /// Keeps `screen` a copy of the session's. Catch it up before reading it.
    pub fn apply(&self, screen: &mut Screen, scrollback: usize) {
        match self {
            Self::Reset(size) => *screen = Screen::new(*size, scrollback),
            Self::History(rows) => screen.feed_lazily(rows.as_bytes()),
            Self::Output(bytes) => screen.feed_lazily(bytes),
            Self::Resize(size) => screen.resize(*size),
            Self::Exit(_) => {}
        }
    }
}

/// The text that a call gives, and the status when it returned.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub output: Excerpt,
    /// A one-shot command's stderr, if that was asked for apart.
    pub stderr: Excerpt,
    pub status: Status,
    pub timed_out: bool,
    /// Whether a wait's condition came true.
    pub matched: Option<bool>,
    /// How long the command that this call ran has been running.
    pub elapsed: Option<Duration>,
    /// Set if the output is a full-screen program's screen.
    pub screen: Option<ScreenFacts>,
    /// The command that was read, if it was named.
    pub command: Option<CommandInfo>,
    pub usage: Usage,
    /// The input went to a password prompt, so it must not be logged.
    pub secret: bool,
    pub notices: Vec<Notice>,
    /// What the caller will have read once it gets this.
    pub shown: Shown,
    /// The caller has not been told this directory, or this login, yet.
    pub new_cwd: bool,
    pub new_login: bool,
    /// The caller has not been told yet that the command has ended.
    pub new_end: bool,
}

impl Outcome {
    pub fn of(status: Status) -> Self {
        Self { status, ..Self::default() }
    }

    pub fn of_page(page: Page) -> Self {
        let notices = Vec::from_iter(page.lost.then_some(Notice::OutputLost));
        Self { output: page.excerpt, notices, ..Self::default() }
    }
}

/// What a program that is still running is doing, as far as that can be seen.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub listening: Vec<SocketAddr>,
    /// The listeners whose address holds a secret, as masked text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub masked_listening: Vec<String>,
    /// Of one CPU, just now.
    pub cpu_percent: Option<u32>,
    /// How long it has used no CPU, if it has used none lately.
    pub idle_for: Option<Duration>,
    /// How long it has printed nothing.
    pub silent_for: Duration,
}

impl Usage {
    pub fn addresses(&self) -> Vec<String> {
        self.listening.iter().map(SocketAddr::to_string).chain(self.masked_listening.clone()).collect()
    }

    pub fn ports(&self) -> Vec<u16> {
        let port = |address: String| address.rsplit(':').next()?.parse().ok();
        let ports: std::collections::BTreeSet<_> = self.addresses().into_iter().filter_map(port).collect();
        ports.into_iter().collect()
    }
}
