//! The host's protocol: what terminal-mcp's processes say to each other.
//!
//! Hosts outlive upgrades, so this is a stored format: `__test__/fixtures/host-1.json` must always
//! pass. Add only variants, and fields that have a default and are left out at it. What restricts a
//! session refuses unknown fields, so that an older host declines what it could not enforce.

mod daemon;
mod message;

pub use daemon::{DaemonRequest, DaemonResponse, Find, Found, Hello, Open, Rights, Spec};
pub use message::{Listing, Request, Response};
use serde::{Deserialize, Serialize};
use term::error::{Code, Error};

use crate::ipc;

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

pub fn wrong_answer() -> Error {
    ipc::garbled("an answer of the wrong kind")
}
