//! The folder that a client says it is working in.

#![expect(deprecated, reason = "the newest revision drops roots, but today's clients have nothing else")]

use std::path::PathBuf;
use std::time::Duration;

use rmcp::{Peer, RoleServer};
use tokio::sync::Mutex;

/// Some clients offer roots and never answer.
const LIST_TIMEOUT: Duration = Duration::from_secs(2);

/// The answer, once there is one.
#[derive(Default)]
pub struct Roots(Mutex<Option<Option<PathBuf>>>);

impl Roots {
    pub async fn first(&self, peer: &Peer<RoleServer>) -> Option<PathBuf> {
        let mut known = self.0.lock().await;
        if known.is_none() {
            *known = Some(ask(peer).await);
        }
        known.clone().flatten()
    }

    pub async fn changed(&self) {
        *self.0.lock().await = None;
    }
}

async fn ask(peer: &Peer<RoleServer>) -> Option<PathBuf> {
    peer.peer_info()?.capabilities.roots.as_ref()?;
    let listed = tokio::time::timeout(LIST_TIMEOUT, peer.list_roots()).await.ok()?.ok()?;
    listed.roots.iter().filter_map(|root| path_of(&root.uri)).find(|path| path.is_dir())
}

fn path_of(uri: &str) -> Option<PathBuf> {
    let path = uri.strip_prefix("file://")?.trim_start_matches("localhost");
    let path = percent_encoding::percent_decode_str(path).decode_utf8().ok()?;
    // A Windows root is `file:///C:/dir`.
    Some(if cfg!(windows) { path.strip_prefix('/').unwrap_or(&path) } else { &path }.into())
}
