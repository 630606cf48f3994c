//! A kept session as its server reaches it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use engine::protocol::{ClientId, ClientView, Kind, Op, Reply};
use term::error::{Code, Delivered, Error, Result};

use super::{DaemonClient, ask, greet};
use crate::host::remote::Remote;
use crate::host::wire::{DaemonRequest, SessionKey};
use crate::host::{Terminal, Updates};
use crate::queue::Turn;
use crate::session::Pace;

/// How often a long call checks that the host still answers.
const CHECK_INTERVAL: Duration = Duration::from_secs(2);

/// How a server came to a kept session.
pub struct Joined {
    /// Another process started it.
    pub is_rejoined: bool,
    /// What its latest clients were shown and told, the last to call last.
    pub(super) cursors: Vec<ClientView>,
}

impl Joined {
    /// The cursor that `client` left there.
    pub fn cursor_of(&self, client: ClientId) -> Option<&ClientView> {
        self.cursors.iter().find(|cursor| cursor.client == client)
    }

    /// The cursor for a client that is new there. It is most likely the last one, restarted, so its
    /// input is taken to be meant for the same shell and question.
    pub fn first_cursor(&self, client: ClientId) -> ClientView {
        self.cursors.last().map_or(ClientView::new(client), |last| last.inherited_by(client))
    }
}

pub struct KeptSession {
    host: Arc<DaemonClient>,
    key: SessionKey,
    socket: PathBuf,
    remote: Remote,
    joined: Arc<Joined>,
}

impl KeptSession {
    pub fn new(host: Arc<DaemonClient>, socket: PathBuf, key: SessionKey, joined: Arc<Joined>) -> Self {
        Self { host, remote: Remote::kept(socket.clone(), key.clone()), key, socket, joined }
    }

    async fn host_stops_answering(&self) -> Error {
        loop {
            tokio::time::sleep(CHECK_INTERVAL).await;
            if let Err(error @ Error { code: Code::Timeout, .. }) = greet(&self.socket).await {
                return error;
            }
        }
    }
}

#[async_trait]
impl Terminal for KeptSession {
    fn kind(&self) -> Kind {
        Kind::Pty
    }

    fn joined(&self) -> Option<Arc<Joined>> {
        Some(self.joined.clone())
    }

    async fn call(&self, op: Op, cursor: &ClientView, turn: Turn) -> Result<Reply> {
        let (closes, acts) = (matches!(op, Op::Close), matches!(op, Op::Run(_) | Op::Input(_)));
        // These wait for as long as someone listens, and an idle host must not wake.
        let is_checked = !matches!(op, Op::WaitForChange | Op::WaitForExit | Op::WaitForEnd(_));
        let unsure = |error: Error| if acts { error.with_delivered(Delivered::Maybe) } else { error };
        let reply = tokio::select! {
            reply = self.remote.call(op, cursor, turn) => reply,
            error = self.host_stops_answering(), if is_checked => Err(unsure(error)),
        };
        if closes && reply.is_ok() {
            self.host.forget(&self.key.id);
        }
        reply
    }

    async fn remember(&self, cursor: ClientView) {
        let _ = ask(&self.socket, DaemonRequest::Remember { key: self.key.clone(), cursor }).await;
    }

    fn watch(&self, pace: Pace) -> Result<Updates> {
        self.remote.watch(pace)
    }
}
