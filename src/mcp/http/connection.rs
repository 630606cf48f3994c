//! TCP connections that can be closed by force.
//!
//! axum gives each connection a task that nothing can abort, and sets no time limit on it. But the
//! task ends when its socket fails, so the socket is made to fail.

use std::collections::VecDeque;
use std::io;
use std::io::IoSlice;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};
use std::time::Duration;

use axum::extract::connect_info::Connected;
use axum::serve::{IncomingStream, Listener};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Fuse, FusedFuture};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::OnceCell;
use tokio::time::{Instant, Sleep};
use tokio_util::sync::CancellationToken;

use super::load::{Load, STALL_TIMEOUT};
use crate::os;
use crate::os::user;
use crate::task::blocking;

/// How long a connection may stay open without sending an authenticated request.
const AUTH_TIMEOUT: Duration = Duration::from_secs(30);
/// What it may send in that time: the headers of a request, and the start of its body.
const MAX_UNAUTHENTICATED_BYTES: usize = 64 << 10;
/// Such connections may take a quarter of our descriptors, up to this many. Then the oldest gives way.
const MAX_UNAUTHENTICATED: usize = 512;
/// The time that each is sure to get, so that a burst of real clients do not push each other out.
const MIN_AUTH_TIME: Duration = Duration::from_millis(100);

pub struct Acceptor {
    socket: TcpListener,
    /// Cancelling it closes every connection.
    force_close: CancellationToken,
    load: Arc<Load>,
    /// Oldest first.
    unauthenticated: VecDeque<(Instant, Weak<PeerInfo>)>,
}

pub struct Connection {
    socket: TcpStream,
    force_close: Fuse<BoxFuture<'static, ()>>,
    peer: Peer,
    load: Arc<Load>,
    unauthenticated_bytes: usize,
    /// Runs while the client leaves us no room to write.
    stall: Option<Pin<Box<Sleep>>>,
}

/// The other end of one connection.
#[derive(Clone)]
pub struct Peer(Arc<PeerInfo>);

struct PeerInfo {
    theirs: SocketAddr,
    ours: Option<SocketAddr>,
    authenticated: AtomicBool,
    same_user: OnceCell<bool>,
    close: CancellationToken,
}

impl PeerInfo {
    fn is_authenticated(&self) -> bool {
        self.authenticated.load(Ordering::Relaxed)
    }
}

impl Peer {
    pub fn set_authenticated(&self) {
        self.0.authenticated.store(true, Ordering::Relaxed);
    }

    pub async fn is_same_user(&self) -> bool {
        let (theirs, Some(ours)) = (self.0.theirs, self.0.ours) else { return false };
        let ask = async || blocking(move || user::is_ours(theirs, Some(ours))).await.unwrap_or(false);
        *self.0.same_user.get_or_init(ask).await
    }
}

impl Connected<IncomingStream<'_, Acceptor>> for Peer {
    fn connect_info(stream: IncomingStream<'_, Acceptor>) -> Self {
        stream.io().peer.clone()
    }
}

impl Acceptor {
    pub fn new(socket: TcpListener, force_close: CancellationToken, load: Arc<Load>) -> Self {
        Self { socket, force_close, load, unauthenticated: VecDeque::new() }
    }

    /// Closes the oldest unauthenticated connections until there are fewer than `limit`.
    async fn make_room(&mut self, limit: usize) {
        loop {
            self.unauthenticated
                .retain(|(_, peer)| peer.upgrade().is_some_and(|peer| !peer.is_authenticated()));
            match self.unauthenticated.front().filter(|_| self.unauthenticated.len() >= limit) {
                None => return,
                Some((since, _)) if since.elapsed() < MIN_AUTH_TIME => {
                    tokio::time::sleep(MIN_AUTH_TIME / 10).await
                }
                Some((_, peer)) => {
                    peer.upgrade().inspect(|peer| peer.close.cancel());
                    self.unauthenticated.pop_front();
                }
            }
        }
    }
}

impl Listener for Acceptor {
    type Io = Connection;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Connection, SocketAddr) {
        loop {
            let accepted = self.socket.accept().await;
            let limit = (os::ipc::descriptor_limit() / 4).clamp(1, MAX_UNAUTHENTICATED);
            match accepted {
                Ok((socket, theirs)) => {
                    self.make_room(limit).await;
                    let close = self.force_close.child_token();
                    let connection = Connection::new(socket, theirs, AUTH_TIMEOUT, close, self.load.clone());
                    self.unauthenticated.push_back((Instant::now(), Arc::downgrade(&connection.peer.0)));
                    return (connection, theirs);
                }
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                // Most likely there is no descriptor left.
                Err(_) => {
                    self.make_room(1).await;
                    tokio::time::sleep(MIN_AUTH_TIME / 10).await;
                }
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }
}

impl Connection {
    fn new(
        socket: TcpStream,
        theirs: SocketAddr,
        auth_timeout: Duration,
        close: CancellationToken,
        load: Arc<Load>,
    ) -> Self {
        // An event stream's head and its reply are two small writes, and the second would wait 40 ms for an ACK.
        let _ = socket.set_nodelay(true);
        let authenticated = AtomicBool::new(false);
        let same_user = OnceCell::new();
        let info =
            Arc::new(PeerInfo { theirs, ours: socket.local_addr().ok(), authenticated, same_user, close });
        let peer = Peer(info.clone());
        let force_close = async move {
            let _ = tokio::time::timeout(auth_timeout, info.close.cancelled()).await;
            if info.is_authenticated() {
                info.close.cancelled().await;
            }
        };
        Self {
            socket,
            force_close: force_close.boxed().fuse(),
            peer,
            load,
            unauthenticated_bytes: 0,
            stall: None,
        }
    }

    /// Fails a write that has long been waiting, if unread replies fill their room.
    fn check_stall(&mut self, context: &mut Context<'_>, written: Done<usize>) -> Done<usize> {
        if written.is_ready() {
            self.stall = None;
            return written;
        }
        let stall = self.stall.get_or_insert_with(|| Box::pin(tokio::time::sleep(STALL_TIMEOUT)));
        while stall.poll_unpin(context).is_ready() {
            if self.load.has_too_much_unread() {
                return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
            }
            stall.as_mut().reset(Instant::now() + STALL_TIMEOUT);
        }
        Poll::Pending
    }

    fn socket_if_open(&mut self, context: &mut Context<'_>) -> io::Result<Pin<&mut TcpStream>> {
        if self.force_close.is_terminated() || self.force_close.poll_unpin(context).is_ready() {
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
        Ok(Pin::new(&mut self.socket))
    }
}

type Done<T> = Poll<io::Result<T>>;

impl AsyncRead for Connection {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Done<()> {
        if self.unauthenticated_bytes > MAX_UNAUTHENTICATED_BYTES && !self.peer.0.is_authenticated() {
            return Poll::Ready(Err(io::ErrorKind::InvalidData.into()));
        }
        let before = buffer.filled().len();
        let read = self.socket_if_open(context)?.poll_read(context, buffer);
        self.unauthenticated_bytes =
            self.unauthenticated_bytes.saturating_add(buffer.filled().len() - before);
        read
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Done<usize> {
        let written = self.socket_if_open(context)?.poll_write(context, bytes);
        self.check_stall(context, written)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Done<usize> {
        let written = self.socket_if_open(context)?.poll_write_vectored(context, parts);
        self.check_stall(context, written)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Done<()> {
        self.socket_if_open(context)?.poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Done<()> {
        self.socket_if_open(context)?.poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn an_unauthenticated_connection_times_out_and_others_close_at_shutdown() {
        let (listener, force_close) =
            (TcpListener::bind("127.0.0.1:0").await.unwrap(), CancellationToken::new());
        let connect = async || {
            let client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
            let (socket, theirs) = listener.accept().await.unwrap();
            (
                client,
                Connection::new(
                    socket,
                    theirs,
                    Duration::from_millis(1),
                    force_close.clone(),
                    Arc::default(),
                ),
            )
        };
        let ((mut client, mut authenticated), (_silent, mut unauthenticated)) =
            (connect().await, connect().await);
        authenticated.peer.set_authenticated();
        assert!(authenticated.read_u8().now_or_never().is_none());
        assert!(unauthenticated.read_u8().await.is_err());
        client.write_u8(7).await.unwrap();
        assert_eq!(authenticated.read_u8().await.unwrap(), 7);
        force_close.cancel();
        assert!(authenticated.read_u8().await.is_err());
    }
}
