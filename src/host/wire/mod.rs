//! The host's protocol: what terminal-mcp's processes say to each other.
//!
//! Hosts outlive upgrades, so the JSON is a stored format, protocol 1. `__test__/fixtures/host-1.json` has
//! its first shapes and `host-1-page.json` those for the page. The tests here fail if one is no longer read or
//! written.
//!
//! | to | do only this |
//! |---|---|
//! | rename a type's field or variant | Keep its old name with `#[serde(rename)]`. |
//! | add a notice or a hint | Add it. An older reader gets the notice's text, and goes without the hint. |
//! | add an op, or a field to one | Add it, with `#[serde(default)]` and unset as null, false or `[]`. An older host is never left to ignore it: see [`ops`]. |
//! | add a field to a reply | Add it, with `#[serde(default)]`. An older reader ignores it. |
//! | add a request | Add it. An older host refuses it, and goes on. |
//! | rely on a change of behaviour | Name it in [`FEATURES`], and ask with `remote::has_feature`. |
//!
//! What restricts a session refuses unknown fields, so that an older host declines what it could not enforce.

mod daemon;
mod failure;
mod message;
mod notices;
pub mod ops;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub use daemon::{DaemonRequest, DaemonResponse, Find, Found, Open, Rights};
pub use message::{Listing, Report, Request, Response};
use serde::{Deserialize, Serialize};
use term::error::{Code, Delivered, Error};

use crate::ipc;

/// It refuses an op that has a field which it does not know.
pub const WHOLE_OPS: &str = "whole-ops";
/// What this release does beyond protocol 1.
const FEATURES: &[&str] = &[WHOLE_OPS, "locked-records", "umask"];

/// What a process with sessions says of itself.
#[derive(Debug, Serialize, Deserialize)]
pub struct Hello {
    pub release: String,
    pub sessions: usize,
    #[serde(default)]
    pub features: BTreeSet<String>,
}

impl Hello {
    pub fn ours(sessions: usize) -> Self {
        let features = FEATURES.iter().map(|name| name.to_string()).collect();
        Self { release: env!("CARGO_PKG_VERSION").into(), sessions, features }
    }

    pub fn is_of_this_release(&self) -> bool {
        let ours = Self::ours(0);
        self.release == ours.release && self.features == ours.features
    }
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

pub fn wrong_answer() -> Error {
    ipc::garbled("an answer of the wrong kind")
}

/// The refusal of a request that the process with the session does not understand.
pub fn not_understood(cause: impl std::fmt::Display) -> Error {
    let message = format!("The request made no sense to the process that has the session ({cause}).");
    Error::new(Code::Unsupported, message).with_delivered(Delivered::No).with_advice(
        "That process is from an earlier release. Do without this, or restart it; a background host ends \
         when all its sessions are closed.",
    )
}
