//! What is said on a connection: one [`Request`], then its [`Response`]s.
//!
//! A background host outlives upgrades, so [`super::daemon::wire`]'s rules hold for all that is sent.

use engine::protocol::{ClientView, Info, Op, Reply, Update};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use term::error::{Code, Error, Hint};

use super::daemon::wire::{DaemonRequest, DaemonResponse};
use crate::guard::ask::OpenQuestion;
use crate::ipc;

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
    /// Starting a recording is answered again, with its summary, when the session ends. Hanging up
    /// before that stops the recording.
    Call {
        session: SessionKey,
        op: Op,
        cursor: Box<ClientView>,
        /// A background host is to keep the cursor for the client's next process.
        #[serde(default)]
        remember: bool,
    },
    Kept(Box<DaemonRequest>),
}

/// An id can pass to a fresh shell, which must not get input that was meant for the old one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionKey {
    pub id: String,
    pub pid: Option<u32>,
}

impl SessionKey {
    pub fn kept_is_gone(&self) -> Error {
        let id = &self.id;
        Error::new(
            Code::Ended,
            format!("The kept session {id:?} is gone: it was closed, or lost with its background host."),
        )
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Response {
    Listing(Listing),
    Questions(Vec<OpenQuestion>),
    Answered(bool),
    /// The call's turn is over, so the caller's next call may begin.
    Delivered,
    Reply(Box<Reply>),
    Update(Update),
    Kept(DaemonResponse),
    Failed(Failure),
}

/// An error in protocol 1's terms, with its parts beside that for a reader that knows them.
#[derive(Debug, Serialize, Deserialize)]
pub struct Failure {
    code: Code,
    message: String,
    hint: Option<Hint>,
    screen: Option<String>,
    #[serde(default)]
    parts: Value,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let (message, parts) = (error.sentences(), serde_json::json!(error));
        Self { code: error.code, message, hint: error.hint, screen: error.screen, parts }
    }
}

impl From<Failure> for Error {
    fn from(Failure { code, message, hint, screen, parts }: Failure) -> Self {
        serde_json::from_value(parts).unwrap_or_else(|_| Self { hint, screen, ..Self::new(code, message) })
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Listing {
    /// What tells this server from others. A shared terminal needs none.
    pub server: Option<String>,
    pub readonly: bool,
    pub sessions: Vec<(String, Info)>,
}

pub fn wrong_answer() -> Error {
    ipc::garbled("an answer of the wrong kind")
}
