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

    /// From revision 2026-07-28 a server can ask only by ending a call, which the client makes again with the
    /// answer. This gives that ending if one is due, and takes the answer out of `call`.
    pub async fn required_for(
        &self,
        call: &mut CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Option<InputRequiredResult> {
        if context.protocol_version()? < ProtocolVersion::V_2026_07_28 {
            return None;
        }
        context.client_capabilities()?.roots?;
        let mut known = self.0.lock().await;
        if call.request_state.take_if(|state| state == KEY).is_some() {
            let answer = call.input_responses.take().and_then(|mut responses| responses.remove(KEY));
            *known = Some(answer.and_then(|it| first_folder(&ListRootsResult::deserialize(it).ok()?)));
        }
        if known.is_some() || call.request_state.is_some() {
            return None;
        }
        let request = InputRequest::ListRoots(ListRootsRequest::default());
        Some(InputRequiredResult::new(Some([(KEY.to_owned(), request)].into()), Some(KEY.into())))
    }

    pub async fn changed(&self) {
        *self.0.lock().await = None;
    }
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
