//! What is said on a connection: one [`Request`], then its [`Response`]s.
//!
//! A change that the release before could misread needs a new [`crate::ipc::frame::VERSION`].

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::terminal::{Info, Op, ReadCursor, Reply, Update};

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    List,
    /// Answered with updates until the session ends. Output comes as raw frames.
    Watch(SessionKey),
    /// Starting a recording is answered again, with its summary, when the session ends. Hanging up
    /// before that stops the recording.
    Call {
        session: SessionKey,
        op: Op,
        cursor: Box<ReadCursor>,
    },
}

/// An id can pass to a fresh shell, which must not get input that was meant for the old one.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SessionKey {
    pub id: String,
    pub pid: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Response {
    Listing(Listing),
    /// The call's turn is over, so the caller's next call may begin.
    Delivered,
    Reply(Box<Reply>),
    Update(Update),
    Failed(Error),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Listing {
    /// What tells this server from others. A shared terminal needs none.
    pub server: Option<String>,
    pub readonly: bool,
    pub sessions: Vec<(String, Info)>,
}
