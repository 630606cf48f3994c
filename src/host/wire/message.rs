//! What is said on a connection: one [`Request`], then its [`Response`]s.

use engine::protocol::{ClientView, CommandReport, Info, Op, Reply, Update};
use serde::{Deserialize, Serialize};

use super::daemon::{DaemonRequest, DaemonResponse};
use super::failure::Failure;
use super::{SessionKey, notices, ops};
use crate::guard::ask::OpenQuestion;

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    List,
    /// A server's open questions. Asking tells it that a page is open which can answer them.
    Questions,
    /// The response says whether the question was open.
    Answer {
        id: String,
        allow: bool,
    },
    /// Answered with updates until the session ends. Output comes as raw frames.
    Watch(SessionKey),
    WatchWithHistory(SessionKey),
    /// Lists or reads a server's one-shot commands.
    OneShots(Op),
    /// Ends the one-shot command with this number.
    InterruptOneShot(u64),
    /// Answered with reports until the session ends. With no session, they are of the one-shot commands.
    Commands(Option<SessionKey>),
    /// Starting a recording is answered again, with its summary, when the session ends. Hanging up
    /// before that stops the recording.
    Call {
        session: SessionKey,
        #[serde(deserialize_with = "ops::whole")]
        op: Op,
        cursor: Box<ClientView>,
        /// A background host is to keep the cursor for the client's next process.
        #[serde(default)]
        remember: bool,
    },
    Kept(Box<DaemonRequest>),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Response {
    Listing(Listing),
    Questions(Vec<OpenQuestion>),
    Answered(bool),
    /// The call's turn is over, so the caller's next call may begin.
    Delivered,
    Reply(#[serde(with = "notices")] Box<Reply>),
    Update(Update),
    Commands(Report),
    Kept(#[serde(with = "notices")] DaemonResponse),
    Failed(Failure),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Listing {
    /// What tells this server from others. A shared terminal needs none.
    pub server: Option<String>,
    pub readonly: bool,
    pub sessions: Vec<(String, Info)>,
}

/// What has happened to the commands since the last report.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    /// Those that have ended since, and all that are running.
    pub commands: Vec<CommandReport>,
    /// The server has opened or closed a session.
    pub sessions_changed: bool,
    /// Nothing follows. It says why: `exited`, `stopped` with its server, or `closed`, in whose place it may
    /// say by whom, `agent` or `person`, or that it was left `unused`.
    pub end: Option<String>,
}
