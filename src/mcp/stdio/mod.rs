//! The server on stdin and stdout.
//!
//! rmcp's own transport is not used: it drops a line that is not JSON silently, fails when
//! Node has made the descriptors non-blocking, and cannot note the order in which calls came.

mod batches;
mod lines;

use std::cell::Cell;
use std::io;
use std::io::BufReader;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rmcp::model::*;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use term::error::{Error, Result};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use self::batches::Batches;
use super::dispatch::Ticket;
use super::outbox::Outbox;
use super::{Handler, Server};
use crate::os;
use crate::queue::Queue;

/// Calls in flight when stdin closes get this long, so that `echo CALL | terminal-mcp` has an answer.
const SHUTDOWN_GRACE: Duration = Duration::from_millis(400);
/// Messages that are read ahead of the server.
const MAX_READ_AHEAD: usize = 16;

/// Serves until stdin or stdout closes, or until `stop`.
pub async fn serve_stdio(server: Arc<Server>, stop: CancellationToken) -> Result<()> {
    let handler = Handler::new(server);
    let closed = CancellationToken::new();
    let cancel = stop.child_token();
    let _cancel_calls = cancel.clone().drop_guard();
    let transport =
        Stdio::start(handler.arrivals.clone(), &closed).map_err(|error| Error::io("read stdin", error))?;
    let outbox = transport.outbox.clone();
    let serving = async {
        match handler.serve_with_ct(transport, cancel).await {
            Ok(service) => drop(service.waiting().await),
            Err(error) => tracing::debug!("no MCP session began: {error}"),
        }
        outbox.emptied().await;
    };
    let hung_up = async {
        closed.cancelled().await;
        tokio::time::sleep(SHUTDOWN_GRACE).await;
    };
    tokio::select! {
        () = serving => {}
        () = hung_up => {}
        () = stop.cancelled() => {}
    }
    Ok(())
}

struct Stdio {
    incoming: mpsc::Receiver<ClientJsonRpcMessage>,
    outbox: Outbox,
    batches: Batches,
}

impl Stdio {
    fn start(arrivals: Queue, closed: &CancellationToken) -> io::Result<Self> {
        let (received, incoming) = mpsc::channel(MAX_READ_AHEAD);
        let outbox = Outbox::open(closed.clone())?;
        let (replies, batches) = (outbox.clone(), Batches::default());
        let open = batches.clone();
        let on_eof = closed.clone().drop_guard();
        std::thread::Builder::new().name("stdin".into()).spawn(move || {
            let _on_eof = on_eof;
            let last_read = Cell::new(Instant::now());
            let input = BufReader::with_capacity(64 << 10, TimedStdin(&last_read));
            lines::read_messages(input, |messages, is_batch| {
                let errors = messages
                    .iter()
                    .filter_map(|it| Some(it.as_ref().err()?.to_json().to_string().into_bytes()));
                if is_batch {
                    let ids = messages.iter().filter_map(|it| match it {
                        Ok(JsonRpcMessage::Request(request)) => Some(request.id.clone()),
                        _ => None,
                    });
                    open.open((ids.collect(), errors.collect()), &replies);
                } else {
                    errors.for_each(|line| replies.post(line));
                }
                messages.into_iter().flatten().all(|mut message| {
                    if let JsonRpcMessage::Request(it) = &mut message
                        && matches!(it.request, ClientRequest::CallToolRequest(_))
                    {
                        it.request.extensions_mut().insert(Ticket::take(&arrivals, last_read.get()));
                        it.request.extensions_mut().insert(replies.clone());
                    } else if let JsonRpcMessage::Notification(it) = &message
                        && let ClientNotification::CancelledNotification(it) = &it.notification
                    {
                        open.settle(it.params.request_id.as_ref(), None, &replies);
                    }
                    received.blocking_send(message).is_ok()
                })
            });
        })?;
        Ok(Self { incoming, outbox, batches })
    }
}

/// Notes the time of each read. Calls that came in one read were sent before the reply to any of them.
struct TimedStdin<'a>(&'a Cell<Instant>);

impl io::Read for TimedStdin<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        os::Stdin.read(buffer).inspect(|_| self.0.set(Instant::now()))
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        mut message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        super::message::shorten_error(&mut message);
        let id = match &message {
            JsonRpcMessage::Response(it) => Some(&it.id),
            JsonRpcMessage::Error(it) => it.id.as_ref(),
            _ => None,
        };
        let posted =
            serde_json::to_vec(&message).map(|line| self.batches.settle(id, Some(line), &self.outbox));
        let outbox = self.outbox.clone();
        // Whoever sends notifications is slowed to the client's pace.
        async move {
            outbox.has_room().await;
            Ok(posted?)
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
