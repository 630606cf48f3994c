//! Connections between processes of one user: Unix sockets, or named pipes on Windows.
//!
//! On every platform a listener is found by a path, which is removed when its [`Claim`] is dropped.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tokio::io::{AsyncRead, AsyncWrite};

use super::platform::ipc as platform;
pub use platform::connect;

pub trait Duplex: AsyncRead + AsyncWrite + Send + Sync + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Duplex for T {}

pub type Stream = Box<dyn Duplex>;

pub struct Listener(platform::Listener);

/// A listener's path, which is removed when this is dropped.
pub struct Claim(PathBuf);

/// Listens at `path`, in place of a listener that crashed there. Nothing else is ever replaced.
pub fn listen(path: &Path) -> io::Result<(Listener, Claim)> {
    let listener = match platform::Listener::bind(path) {
        Err(error) if is_taken(&error) && remove_if_stale(path) => platform::Listener::bind(path),
        bound => bound,
    };
    Ok((Listener(listener?), Claim(path.to_owned())))
}

/// Whether [`listen`] failed because something is at the path.
pub fn is_taken(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::AddrInUse | ErrorKind::AlreadyExists)
}

/// Removes the file that a killed listener left at `path`. Returns true if it did.
pub fn remove_if_stale(path: &Path) -> bool {
    platform::is_stale(path) && std::fs::remove_file(path).is_ok()
}

impl Listener {
    /// The next connection from this user. Those of other users are closed unread.
    pub async fn accept(&mut self) -> io::Result<Stream> {
        self.0.accept().await
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}
