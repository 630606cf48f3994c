//! The folder that a client says it is working in.

#![expect(deprecated, reason = "roots are deprecated, but clients have nothing else")]

use std::path::PathBuf;
use std::time::Duration;

use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{Peer, RoleServer};
use serde::Deserialize;
use tokio::sync::Mutex;

/// Some clients offer roots and never answer.
const LIST_TIMEOUT: Duration = Duration::from_secs(2);

/// The name of the request, and the state, of a call that ends to ask for them.
const KEY: &str = "roots";

/// The answer, once there is one.
#[derive(Default)]
pub struct Roots(Mutex<Option<Option<PathBuf>>>);

impl Roots {
    pub async fn first(&self, peer: &Peer<RoleServer>) -> Option<PathBuf> {
        let mut known = self.0.lock().await;
        let can_ask = peer.peer_info().is_some_and(|it| it.protocol_version < ProtocolVersion::V_2026_07_28);
        if known.is_none() && can_ask {
            *known = Some(ask(peer).await);
        }
        known.clone().flatten()
    }

    /// Gives the ending that asks for them if one is due, and takes the answer out of `call`.
    pub async fn required_for(&self, call: &mut CallToolRequestParams) -> Option<InputRequiredResult> {
        let mut known = self.0.lock().await;
        let answer = call.input_responses.as_mut().and_then(|responses| responses.remove(KEY));
        if call.request_state.take_if(|state| state == KEY).is_some() || answer.is_some() {
            *known = Some(answer.and_then(|it| first_folder(&ListRootsResult::deserialize(it).ok()?)));
        }
        (known.is_none() && call.request_state.is_none())
            .then(|| InputRequiredResult::new(Some([request()].into()), Some(KEY.into())))
    }

    pub async fn changed(&self) {
        *self.0.lock().await = None;
    }
}

/// From revision 2026-07-28 a server can ask only by ending a call, which the client makes again with the answer.
pub fn come_with_calls(context: &RequestContext<RoleServer>) -> bool {
    context.protocol_version().is_some_and(|it| it >= ProtocolVersion::V_2026_07_28)
        && context.client_capabilities().is_some_and(|it| it.roots.is_some())
}

pub fn request() -> (String, InputRequest) {
    (KEY.into(), InputRequest::ListRoots(ListRootsRequest::default()))
}

async fn ask(peer: &Peer<RoleServer>) -> Option<PathBuf> {
    peer.peer_info()?.capabilities.roots.as_ref()?;
    let listed = tokio::time::timeout(LIST_TIMEOUT, peer.list_roots()).await.ok()?.ok()?;
    first_folder(&listed)
}

fn first_folder(listed: &ListRootsResult) -> Option<PathBuf> {
    listed.roots.iter().filter_map(|root| path_of(&root.uri)).find(|path| path.is_dir())
}

fn path_of(uri: &str) -> Option<PathBuf> {
    let path = uri.strip_prefix("file://")?.trim_start_matches("localhost");
    let path = percent_encoding::percent_decode_str(path).decode_utf8().ok()?;
    // A Windows root is `file:///C:/dir`.
    Some(if cfg!(windows) { path.strip_prefix('/').unwrap_or(&path) } else { &path }.into())
}
