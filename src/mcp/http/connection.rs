//! TCP connections that can be closed by force.
//!
//! axum gives each connection a task that nothing can abort, and sets no time limit on it. But the
//! task ends when its socket fails, so the socket is made to fail.

use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use axum::extract::connect_info::Connected;
use axum::serve::{IncomingStream, Listener};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Fuse, FusedFuture};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::os::user;
use crate::task::blocking;

/// How long a connection may stay open without sending an authenticated request.
const AUTH_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Acceptor {
    pub socket: TcpListener,
    /// Cancelling it closes every connection.
    pub force_close: CancellationToken,
}

pub struct Connection {
    socket: TcpStream,
    force_close: Fuse<BoxFuture<'static, ()>>,
    peer: Peer,
}

/// The other end of one connection.
#[derive(Clone)]
pub struct Peer(Arc<PeerInfo>);

struct PeerInfo {
    theirs: SocketAddr,
    ours: Option<SocketAddr>,
    authenticated: AtomicBool,
    same_user: OnceCell<bool>,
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

impl Listener for Acceptor {
    type Io = Connection;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Connection, SocketAddr) {
        let (socket, theirs) = Listener::accept(&mut self.socket).await;
        (Connection::new(socket, theirs, AUTH_TIMEOUT, self.force_close.clone()), theirs)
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
        force_close: CancellationToken,
    ) -> Self {
        // An event stream's head and its reply are two small writes, and the second would wait 40 ms for an ACK.
        let _ = socket.set_nodelay(true);
        let authenticated = AtomicBool::new(false);
        let same_user = OnceCell::new();
        let info = Arc::new(PeerInfo { theirs, ours: socket.local_addr().ok(), authenticated, same_user });
        let peer = Peer(info.clone());
        let force_close = async move {
            let _ = tokio::time::timeout(auth_timeout, force_close.cancelled()).await;
            if info.authenticated.load(Ordering::Relaxed) {
                force_close.cancelled().await;
            }
        };
        Self { socket, force_close: force_close.boxed().fuse(), peer }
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
        self.socket_if_open(context)?.poll_read(context, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Done<usize> {
        self.socket_if_open(context)?.poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Done<usize> {
        self.socket_if_open(context)?.poll_write_vectored(context, parts)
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
            (client, Connection::new(socket, theirs, Duration::from_millis(1), force_close.clone()))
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
