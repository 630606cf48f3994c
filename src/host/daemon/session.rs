//! A kept session as its server reaches it.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use engine::protocol::{ClientId, ClientView, Kind, Op, Reply};
use term::error::{Code, Delivered, Error, Result};

use super::{DaemonClient, ask, greet};
use crate::host::remote::Remote;
use crate::host::wire::{DaemonRequest, ops};
use crate::host::{Terminal, Updates, records};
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

    /// Whether `client` left a command there, or if it is a new server, the client before it did.
    pub fn awaits_end(&self, client: ClientId) -> bool {
        let inherited = self.cursors.last().filter(|_| !client.is_command_line());
        self.cursor_of(client).or(inherited).is_some_and(ClientView::awaits_end)
    }

    /// The cursor for a client that is new there. It is most likely the last one, restarted, so its
    /// input is taken to be meant for the same shell and question.
    pub fn first_cursor(&self, client: ClientId) -> ClientView {
        self.cursors.last().map_or(ClientView::new(client), |last| last.inherited_by(client))
    }
}

pub(super) struct KeptSession {
    pub host: Arc<DaemonClient>,
    pub remote: Remote,
    pub joined: Arc<Joined>,
}

impl KeptSession {
    /// The command line's next process must notice if this shell has gone while it `is_engaged` there.
    fn note(&self, cursor: &ClientView, is_engaged: bool) {
        if cursor.client.is_command_line() {
            let key = &self.remote.key;
            records::set_left_in(&self.host.project(), &key.id, key.pid.filter(|_| is_engaged));
        }
    }

    async fn host_stops_answering(&self) -> Error {
        loop {
            tokio::time::sleep(CHECK_INTERVAL).await;
            if let Err(error @ Error { code: Code::Timeout, .. }) = greet(&self.remote.socket).await {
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
        let (closes, acts) = (matches!(op, Op::Close), ops::acts(&op));
        // These wait for as long as someone listens, and an idle host must not wake.
        let is_checked = !matches!(op, Op::WaitForChange | Op::WaitForExit | Op::WaitForEnd(_));
        let unsure = |error: Error| if acts { error.with_delivered(Delivered::Maybe) } else { error };
        let is_news = matches!(op, Op::News);
        if op.text().is_some() {
            self.note(cursor, true);
        }
        let reply = tokio::select! {
            reply = self.remote.call(op, cursor, turn) => reply,
            error = self.host_stops_answering(), if is_checked => Err(unsure(error)),
        };
        if let (Ok(Reply::Outcome(outcome)), false) = (&reply, is_news) {
            self.note(cursor, ClientView::knowing(outcome.status.clone()).is_engaged());
        }
        if closes && reply.is_ok() {
            let (project, id) = (self.host.project(), &self.remote.key.id);
            let is_missed = |last: &ClientView| !last.client.is_command_line() && last.is_engaged();
            if self.host.is_command_line() && self.joined.cursors.last().is_some_and(is_missed) {
                records::note_closed(&project, id);
            }
            self.host.forget(&project, id);
        }
        reply
    }

    async fn remember(&self, cursor: ClientView) {
        self.note(&cursor, cursor.is_engaged());
        let _ =
            ask(&self.remote.socket, DaemonRequest::Remember { key: self.remote.key.clone(), cursor }).await;
    }

    async fn log_denied(&self, command: String, outcome: serde_json::Value) {
        let _ =
            ask(&self.remote.socket, DaemonRequest::Denied(self.remote.key.clone(), command, outcome)).await;
    }

    fn watch(&self, pace: Pace) -> Result<Updates> {
        self.remote.watch(pace)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::host::wire::SessionKey;
    use crate::process::SessionSpec;

    #[tokio::test]
    async fn a_stuck_host_may_have_acted_on_any_op_that_does_more_than_read() {
        let dir = tempfile::tempdir().unwrap();
        let socket = dir.path().join("stuck.sock");
        let _never_answers = std::os::unix::net::UnixListener::bind(&socket).unwrap();
        let session = KeptSession {
            host: DaemonClient::new(Duration::ZERO, &SessionSpec::new(dir.path().into()), 1),
            remote: Remote::kept(socket, SessionKey { id: "default".into(), pid: None }),
            joined: Arc::new(Joined { is_rejoined: false, cursors: Vec::new() }),
        };
        let view = ClientView::new(ClientId::default());
        let call = |op| session.call(op, &view, Turn::default());
        let (close, status) = tokio::join!(call(Op::Close), call(Op::Status));
        assert_eq!(close.unwrap_err().delivered, Some(Delivered::Maybe));
        assert_eq!(status.unwrap_err().delivered, None);
    }
}
