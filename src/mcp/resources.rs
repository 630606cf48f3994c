//! Each session as a resource, `terminal://session/{session_id}`.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use engine::protocol::{Op, Outcome, Part, Reply, View};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rmcp::model::*;
use rmcp::{ErrorData, Peer, RoleServer};
use term::error::{Error, Result};
use term::output::Budget;
use tokio_util::task::AbortOnDropHandle;

use super::wording;
use crate::workspace::{DEFAULT, Handle, Workspace};

const PREFIX: &str = "terminal://session/";
const MIME_TYPE: &str = "text/plain";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// How much of a session its resource holds.
pub const VIEW: View = View { part: Part::Last(1000), budget: Budget::Bytes(256 << 10) };
/// A flood makes no more notifications than this allows.
const UPDATE_INTERVAL: Duration = Duration::from_millis(100);

pub fn id_of(uri: &str) -> Result<String, ErrorData> {
    let id = uri.strip_prefix(PREFIX).and_then(|id| percent_decode_str(id).decode_utf8().ok());
    id.map(Into::into)
        .ok_or_else(|| missing(Error::invalid(format!("Resources are named {PREFIX}{{session_id}}."))))
}

pub fn missing(error: Error) -> ErrorData {
    ErrorData::resource_not_found(wording::error(&error, wording::Face::Tools), None)
}

/// Every id that can be read, which `default` always can.
pub async fn ids(workspace: &Workspace) -> Vec<String> {
    let mut ids = workspace.known_ids().await;
    if !ids.iter().any(|id| id == DEFAULT) {
        ids.insert(0, DEFAULT.to_owned());
    }
    ids
}

pub async fn list(workspace: &Workspace) -> ListResourcesResult {
    let resource = |id: String| {
        let uri = format!("{PREFIX}{}", utf8_percent_encode(&id, ESCAPED));
        Resource::new(uri, &id)
            .with_description(format!("What the terminal {id} shows"))
            .with_mime_type(MIME_TYPE)
    };
    ListResourcesResult::with_all_items(ids(workspace).await.into_iter().map(resource).collect())
}

pub fn templates() -> ListResourceTemplatesResult {
    let template = ResourceTemplate::new(format!("{PREFIX}{{session_id}}"), "session");
    let template =
        template.with_description("A terminal's screen and recent history").with_mime_type(MIME_TYPE);
    ListResourceTemplatesResult::with_all_items(vec![template])
}

pub fn contents(outcome: &Outcome, uri: &str) -> ReadResourceResult {
    let text = outcome.output.render(|gap| format!("[… {} lines left out …]", gap.lines));
    ReadResourceResult::new(vec![ResourceContents::text(text, uri).with_mime_type(MIME_TYPE)])
}

/// Calls `tell` after each change, until it returns false or the session is closed.
pub async fn follow<F: Future<Output = bool>>(
    workspace: &Workspace,
    mut handle: Handle,
    tell: impl Fn() -> F,
) {
    loop {
        if workspace.call_once::<Reply>(&handle, Op::WaitForChange).await.is_err() {
            // The id may get a fresh shell.
            match workspace.successor(&handle).await {
                Some(next) => handle = next,
                None => return,
            }
        }
        // Told after the pause, so that what is printed during it is not missed.
        tokio::time::sleep(UPDATE_INTERVAL).await;
        if !tell().await {
            return;
        }
    }
}

/// One client's subscriptions, which end with it.
#[derive(Default)]
pub struct Subscriptions(Mutex<HashMap<String, AbortOnDropHandle<()>>>);

impl Subscriptions {
    pub fn add(&self, workspace: &Arc<Workspace>, handle: Handle, uri: String, peer: Peer<RoleServer>) {
        let (workspace, key) = (workspace.clone(), uri.clone());
        let task = tokio::spawn(async move {
            let tell = || async {
                peer.notify_resource_updated(ResourceUpdatedNotificationParam::new(uri.clone())).await.is_ok()
            };
            follow(&workspace, handle, tell).await;
        });
        self.0.lock().insert(key, AbortOnDropHandle::new(task));
    }

    pub fn remove(&self, uri: &str) {
        self.0.lock().remove(uri);
    }
}
