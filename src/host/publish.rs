//! Offering this process's sessions on a socket.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use term::error::Result;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::LocalHost;
use super::service::{Server, Service, Shared, answer};
use super::wire::Response;
use crate::guard::ask::Questions;
use crate::guard::audit::Audit;
use crate::ipc::{Connection, HOST_PREFIX, SERVER_PREFIX, Socket, SocketLocation};
use crate::os::ipc::Claim;
use crate::queue::Queue;
use crate::session::Session;

/// How long the calls to a shell that has ended get to answer. A stalled watcher never does.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// A listening socket. Dropping it closes and removes it.
pub struct Publication {
    _claim: Claim,
    _accepting: AbortOnDropHandle<()>,
    connections: TaskTracker,
}

impl Publication {
    /// Lets `ls`, `attach` and `view` reach a server's sessions. Also returns the server's label.
    pub fn of_server(
        host: Arc<LocalHost>,
        questions: Arc<Questions>,
        readonly: bool,
        audit: Option<Audit>,
    ) -> Result<(Self, String)> {
        // The library can run several servers in one process.
        static STARTED: AtomicU32 = AtomicU32::new(0);
        let label = match STARTED.fetch_add(1, Ordering::Relaxed) {
            0 => std::process::id().to_string(),
            earlier => format!("{}.{}", std::process::id(), earlier + 1),
        };
        let socket = SocketLocation::Folder.listen(&format!("{SERVER_PREFIX}{label}"))?;
        // Listing removes stale sockets. It is spawned so as not to delay the first reply.
        tokio::spawn(async { SocketLocation::Folder.sockets() });
        let server =
            Server { label: label.clone(), host, questions, readonly, audit, cursors: Default::default() };
        Ok((Self::start(socket, Arc::new(server)), label))
    }

    pub(super) fn of_host(daemon: Arc<dyn Service>) -> Result<Self> {
        let socket = SocketLocation::Folder.listen(&format!("{HOST_PREFIX}{}", std::process::id()))?;
        Ok(Self::start(socket, daemon))
    }

    /// Opens a person's session to servers as well.
    pub fn of_shared(socket: Socket, session: Arc<Session>, readonly: bool, audit: Option<Audit>) -> Self {
        Self::start(socket, Arc::new(Shared { session, calls: Queue::default(), audit, readonly }))
    }

    fn start((mut listener, claim): Socket, service: Arc<dyn Service>) -> Self {
        let connections = TaskTracker::new();
        let tracker = connections.clone();
        let accepting = tokio::spawn(async move {
            loop {
                let (mut connection, service) = (Connection::accept(&mut listener).await, service.clone());
                tracker.spawn(async move {
                    if let Err(error) = answer(&*service, &mut connection).await {
                        let _ = connection.send(&Response::Failed(error.into())).await;
                    }
                });
            }
        });
        Self { _claim: claim, _accepting: AbortOnDropHandle::new(accepting), connections }
    }

    /// Closes the socket, and lets the calls under way answer: one of them may have run `exit`.
    pub async fn finish(self) {
        let connections = self.connections.clone();
        drop(self);
        connections.close();
        let _ = tokio::time::timeout(DRAIN_TIMEOUT, connections.wait()).await;
    }
}
