//! Accepting connections, and closing those that are in the way.
//!
//! hyper limits the time and the size of a request's head. It has no limit on how many connections
//! stay silent, nor on how long a write may wait, so those two are here.

use std::collections::VecDeque;
use std::io;
use std::io::IoSlice;
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};
use std::time::Duration;

use axum::Router;
use futures_util::FutureExt;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWrite;
use tokio::net::tcp::OwnedWriteHalf;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::OnceCell;
use tokio::time::{Instant, Sleep, sleep};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::replies::Replies;
use super::{SMALL_BYTES, STALL_TIMEOUT};
use crate::os::{ipc, user};
use crate::task::blocking;

/// How long a connection may take to send the head of its next request.
const HEAD_TIMEOUT: Duration = Duration::from_secs(30);
/// Connections with no accepted request may take a quarter of our descriptors, up to this many.
const MAX_UNAUTHENTICATED: usize = 512;
/// The time that each is sure to get, so that a burst of real clients do not push each other out.
const MIN_AUTH_TIME: Duration = Duration::from_millis(100);

/// The other end of one connection. Each request carries it as an extension.
pub struct Peer {
    theirs: SocketAddr,
    ours: Option<SocketAddr>,
    since: Instant,
    authenticated: AtomicBool,
    same_user: OnceCell<bool>,
    close: CancellationToken,
}

impl Peer {
    pub fn set_authenticated(&self) {
        self.authenticated.store(true, Ordering::Relaxed);
    }

    pub async fn is_same_user(&self) -> bool {
        let (theirs, Some(ours)) = (self.theirs, self.ours) else { return false };
        let ask = async || blocking(move || user::is_ours(theirs, Some(ours))).await.unwrap_or(false);
        *self.same_user.get_or_init(ask).await
    }
}

#[derive(Clone)]
pub struct Connections {
    pub routes: Router,
    pub replies: Arc<Replies>,
    pub work: TaskTracker,
    /// Closes each connection after its current reply.
    pub stop: CancellationToken,
    /// Closes every connection at once.
    pub force_close: CancellationToken,
}

impl Connections {
    /// Never returns. Dropping it closes the port.
    pub async fn accept(self, listener: TcpListener) {
        let mut unauthenticated = VecDeque::new();
        loop {
            match listener.accept().await {
                Ok((socket, theirs)) => {
                    let limit = (ipc::descriptor_limit() / 4).clamp(1, MAX_UNAUTHENTICATED);
                    close_oldest(&mut unauthenticated, limit).await;
                    let close = self.force_close.child_token();
                    let peer = Arc::new(Peer {
                        theirs,
                        ours: socket.local_addr().ok(),
                        since: Instant::now(),
                        authenticated: AtomicBool::new(false),
                        same_user: OnceCell::new(),
                        close: close.clone(),
                    });
                    unauthenticated.push_back(Arc::downgrade(&peer));
                    self.work.spawn(close.run_until_cancelled_owned(self.clone().serve(socket, peer)));
                }
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                // Most likely there is no descriptor left.
                Err(_) => {
                    close_oldest(&mut unauthenticated, 1).await;
                    sleep(MIN_AUTH_TIME / 10).await;
                }
            }
        }
    }

    async fn serve(self, socket: TcpStream, peer: Arc<Peer>) {
        // An event stream's head and its reply are two small writes, and the second would wait 40 ms for an ACK.
        let _ = socket.set_nodelay(true);
        let (reader, socket) = socket.into_split();
        let io = TokioIo::new(tokio::io::join(reader, Writer { socket, replies: self.replies, stall: None }));
        let routes = TowerToHyperService::new(self.routes);
        let service = service_fn(move |mut request| {
            request.extensions_mut().insert(peer.clone());
            request.extensions_mut().insert(peer.theirs);
            routes.call(request)
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(SMALL_BYTES);
        let mut connection = pin!(http.serve_connection(io, service));
        if self.stop.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
}

/// Closes the oldest connections with no accepted request, until there are fewer than `limit`.
async fn close_oldest(peers: &mut VecDeque<Weak<Peer>>, limit: usize) {
    loop {
        peers.retain(|peer| peer.upgrade().is_some_and(|peer| !peer.authenticated.load(Ordering::Relaxed)));
        if peers.len() < limit {
            return;
        }
        if peers[0].upgrade().is_some_and(|oldest| oldest.since.elapsed() < MIN_AUTH_TIME) {
            sleep(MIN_AUTH_TIME / 10).await;
        } else if let Some(oldest) = peers.pop_front().and_then(|peer| peer.upgrade()) {
            oldest.close.cancel();
        }
    }
}

/// Fails a write that has waited long, if unread replies fill their room.
struct Writer {
    socket: OwnedWriteHalf,
    replies: Arc<Replies>,
    /// Runs while the client leaves us no room to write.
    stall: Option<Pin<Box<Sleep>>>,
}

type Polled<T> = Poll<io::Result<T>>;

impl AsyncWrite for Writer {
    fn poll_write_vectored(mut self: Pin<&mut Self>, cx: &mut Context, parts: &[IoSlice]) -> Polled<usize> {
        let written = Pin::new(&mut self.socket).poll_write_vectored(cx, parts);
        if written.is_ready() {
            self.stall = None;
            return written;
        }
        while self.stall.get_or_insert_with(|| Box::pin(sleep(STALL_TIMEOUT))).poll_unpin(cx).is_ready() {
            if self.replies.is_full() {
                return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
            }
            self.stall = None;
        }
        Poll::Pending
    }

    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Polled<usize> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    /// Otherwise hyper copies a reply into a buffer of its own, where it is not counted.
    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Polled<()> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Polled<()> {
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}
