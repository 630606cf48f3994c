//! What is said on a connection: one [`Request`], then its [`Response`]s.

use engine::protocol::{ClientView, Info, Op, Reply, Update};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use term::error::{Code, Error, Hint};

use super::{DaemonRequest, DaemonResponse, SessionKey};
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
