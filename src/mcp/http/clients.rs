//! The clients that hold an `Mcp-Session-Id`.
//!
//! rmcp's own session manager is not used: it lets a call wait on after its client has hung up,
//! does not keep calls in order, and puts no bound on the number of sessions.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use futures_util::{Stream, StreamExt};
use parking_lot::Mutex;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_server::session::{ServerSseMessage, SessionId, SessionManager};
use term::error::{Code, Error, Result};
use tokio_util::task::TaskTracker;

use super::link::{Link, Messages, ServerEnd};
use crate::os;

/// Few clients recover from a 404 by themselves, so a session must survive being idle overnight.
const IDLE_TIMEOUT: Duration = Duration::from_secs(24 * 3600);
const SWEEP_INTERVAL: Duration = Duration::from_secs(600);
/// Bounds the memory of scripts that initialize for every call and never send DELETE.
const MAX_CLIENTS: usize = 1024;
const ID_BYTES: usize = 16;

pub struct Clients {
    links: Mutex<HashMap<SessionId, Link>>,
    work: TaskTracker,
}

impl Clients {
    pub fn new(work: TaskTracker) -> Self {
        Self { links: Mutex::default(), work }
    }

    /// Never returns.
    pub async fn expire_abandoned(&self) {
        loop {
            tokio::time::sleep(SWEEP_INTERVAL).await;
            self.sweep(Instant::now());
        }
    }

    fn sweep(&self, now: Instant) {
        let is_abandoned = |link: &Link| link.idle_since().is_some_and(|since| since + IDLE_TIMEOUT <= now);
        self.links.lock().extract_if(|_, link| is_abandoned(link)).for_each(|(_, link)| link.close());
    }

    /// Makes room for one more client, evicting the longest idle if necessary. False if all are busy.
    pub fn make_room(&self) -> bool {
        let mut links = self.links.lock();
        while links.len() >= MAX_CLIENTS {
            let idle = links.iter().filter_map(|(id, link)| Some((link.idle_since()?, id.clone())));
            let Some(oldest) = idle.min().and_then(|(_, id)| links.remove(&id)) else { return false };
            oldest.close();
        }
        true
    }

    fn link(&self, id: &SessionId) -> Result<Link> {
        self.links.lock().get(id).cloned().ok_or_else(ended)
    }

    fn send_request(&self, id: &SessionId, message: ClientJsonRpcMessage) -> Result<Messages> {
        match message {
            ClientJsonRpcMessage::Request(request) => Ok(self.link(id)?.send_request(request)),
            _ => Err(Error::invalid("Only a request has an answer.")),
        }
    }
}

fn ended() -> Error {
    Error::new(Code::Ended, "The MCP session has ended. Send initialize again.")
}

impl SessionManager for Clients {
    type Error = Error;
    type Transport = ServerEnd;

    async fn create_session(&self) -> Result<(SessionId, ServerEnd)> {
        let id = SessionId::from(os::random_hex(ID_BYTES));
        let (link, transport) = Link::new(self.work.token());
        self.links.lock().insert(id.clone(), link);
        Ok((id, transport))
    }

    async fn initialize_session(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Result<ServerJsonRpcMessage> {
        self.send_request(id, message)?.next().await.ok_or_else(ended)
    }

    async fn has_session(&self, id: &SessionId) -> Result<bool> {
        Ok(self.links.lock().contains_key(id))
    }

    async fn close_session(&self, id: &SessionId) -> Result<()> {
        if let Some(link) = self.links.lock().remove(id) {
            link.close();
        }
        Ok(())
    }

    async fn create_stream(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static> {
        Ok(self.send_request(id, message)?.map(ServerSseMessage::from_message))
    }

    async fn accept_message(&self, id: &SessionId, message: ClientJsonRpcMessage) -> Result<()> {
        self.link(id).map(|link| link.notify(message))
    }

    async fn create_standalone_stream(
        &self,
        id: &SessionId,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static> {
        Ok(self.link(id)?.listen().map(ServerSseMessage::from_message))
    }

    /// Events carry no ids and are not replayed: the terminal itself keeps what was missed.
    async fn resume(
        &self,
        id: &SessionId,
        _last_event_id: String,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static> {
        self.create_standalone_stream(id).await
    }
}

#[cfg(test)]
mod tests {
    use rmcp::transport::Transport;

    use super::*;

    #[tokio::test]
    async fn a_session_expires_only_when_it_has_long_had_no_stream() {
        let clients = Clients::new(TaskTracker::new());
        let (abandoned, mut transport) = clients.create_session().await.unwrap();
        let (listening, _transport) = clients.create_session().await.unwrap();
        let stream = clients.link(&listening).unwrap().listen();

        clients.sweep(Instant::now() + IDLE_TIMEOUT / 2);
        assert!(clients.link(&abandoned).is_ok());
        clients.sweep(Instant::now() + IDLE_TIMEOUT);
        assert!(clients.link(&abandoned).is_err() && clients.link(&listening).is_ok());
        assert!(transport.receive().await.is_none());

        drop(stream);
        clients.sweep(Instant::now() + IDLE_TIMEOUT);
        assert!(clients.link(&listening).is_err());
    }

    #[tokio::test]
    async fn only_an_idle_client_gives_up_its_place() {
        let clients = Clients::new(TaskTracker::new());
        let mut streams = Vec::new();
        for _ in 0..MAX_CLIENTS {
            let (id, _) = clients.create_session().await.unwrap();
            streams.push((clients.link(&id).unwrap().listen(), id));
        }
        assert!(!clients.make_room());
        let (_, idle) = streams.swap_remove(7);
        assert!(clients.make_room());
        assert!(clients.link(&idle).is_err() && streams.iter().all(|(_, id)| clients.link(id).is_ok()));
    }
}
