//! A kept session as its server reaches it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use engine::protocol::{ClientId, Kind, Op, ReadCursor, Reply};
use term::error::{Code, Error, Hint, Result};

use super::wire::Ask;
use super::{KeptHost, ask, greet};
use crate::host::protocol::SessionKey;
use crate::host::remote::Remote;
use crate::host::{Terminal, Updates};
use crate::ipc;
use crate::queue::Turn;
use crate::session::Pace;

/// How often a long call checks that the host still answers.
const CHECK_INTERVAL: Duration = Duration::from_secs(2);

/// How a server came to a kept session.
pub struct Joined {
    /// Another process started it.
    pub is_rejoined: bool,
    /// What its latest clients were shown and told, the last to call last.
    pub(super) cursors: Vec<ReadCursor>,
}

impl Joined {
    /// The cursor that `client` left there.
    pub fn cursor_of(&self, client: ClientId) -> Option<&ReadCursor> {
        self.cursors.iter().find(|cursor| cursor.client == client)
    }

    /// The cursor for a client that is new there. It is most likely the last one, restarted, so its
    /// input is taken to be meant for the same shell and question.
    pub fn first_cursor(&self, client: ClientId) -> ReadCursor {
        let mut cursor = self.cursors.last().cloned().unwrap_or_default();
        cursor.client = client;
        cursor.restart();
        cursor
    }
}

pub struct KeptSession {
    host: Arc<KeptHost>,
    key: SessionKey,
    socket: PathBuf,
    remote: Remote,
    joined: Arc<Joined>,
}

impl KeptSession {
    pub fn new(host: Arc<KeptHost>, socket: PathBuf, key: SessionKey, joined: Arc<Joined>) -> Self {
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

    async fn call(&self, op: Op, cursor: &ReadCursor, turn: Turn) -> Result<Reply> {
        let (closes, acts) = (matches!(op, Op::Close), matches!(op, Op::Run(_) | Op::Input(_)));
        // These wait for as long as someone listens, and an idle host must not wake.
        let is_checked = !matches!(op, Op::WaitForChange | Op::WaitForExit | Op::WaitForEnd(_));
        let unsure = |error: Error| if acts { error.with_hint(Hint::MayHaveRun) } else { error };
        let reply = tokio::select! {
            reply = self.remote.call(op, cursor, turn) => reply,
            error = self.host_stops_answering(), if is_checked => Err(unsure(error)),
        };
        match reply {
            Ok(_) if closes => drop(self.host.forget(&self.key.id)),
            Err(error) if error.message == ipc::gone().message => {
                let message = format!(
                    "The kept session {:?} is gone: it was closed, or lost with its background host.",
                    self.key.id
                );
                return Err(Error { message, ..error });
            }
            _ => {}
        }
        reply
    }

    async fn remember(&self, cursor: ReadCursor) {
        let _ = ask(&self.socket, Ask::Remember { key: self.key.clone(), cursor }).await;
    }

    fn watch(&self, pace: Pace) -> Result<Updates> {
        self.remote.watch(pace)
    }
}
