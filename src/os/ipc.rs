//! Connections between processes of one user: Unix sockets, or named pipes on Windows.
//!
//! On every platform a listener is found by a path, which is removed when its [`Claim`] is dropped.

use std::io;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
pub use platform::connect;
use tokio::time::Instant;

use super::file_watch::FileWatch;
use super::platform::ipc as platform;
pub use super::stream::{Duplex, Stream};
use super::{file_id, restore_runtime_dir};

/// A cleaner gets this long to finish: `rm -r` fails if a file appears in a folder that it has emptied.
const REPAIR_DELAY: Duration = Duration::from_millis(250);
/// How often the path is checked while it cannot be watched, or cannot be made again.
const CHECK_INTERVAL: Duration = Duration::from_secs(2);

/// It listens again if its path is deleted.
pub struct Listener {
    inner: platform::Listener,
    path: Arc<ClaimedPath>,
    watch: Option<FileWatch>,
    /// The runtime folder, if the path is in it.
    runtime_dir: Option<PathBuf>,
    /// When to look at the path next, whether or not the watch reports anything.
    check_at: Option<Instant>,
}

/// A listener's path, which is removed when this is dropped.
pub struct Claim(Arc<ClaimedPath>);

struct ClaimedPath {
    path: PathBuf,
    /// Which file is ours. None once the claim is dropped.
    id: Mutex<Option<(u64, u64)>>,
}

/// Listens at `path`, in place of a listener that crashed there. Nothing else is ever replaced.
/// `runtime_dir` is made again if it is deleted.
pub fn listen(path: &Path, runtime_dir: Option<&Path>) -> io::Result<(Listener, Claim)> {
    let inner = bind(path)?;
    let path = Arc::new(ClaimedPath { path: path.to_owned(), id: Mutex::new(Some(id_of(path))) });
    let runtime_dir = runtime_dir.map(Path::to_owned);
    let listener =
        Listener { inner, path: path.clone(), watch: None, runtime_dir, check_at: Some(Instant::now()) };
    Ok((listener, Claim(path)))
}

fn bind(path: &Path) -> io::Result<platform::Listener> {
    match platform::Listener::bind(path) {
        Err(error) if is_taken(&error) && remove_if_stale(path) => platform::Listener::bind(path),
        bound => bound,
    }
}

/// The id of a file that we have just made. If it is gone already, one that no file has.
fn id_of(path: &Path) -> (u64, u64) {
    file_id(path).unwrap_or_default()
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
        loop {
            let (watch, check_at) = (self.watch.as_ref(), self.check_at);
            let due = async {
                match (check_at, watch) {
                    (None, Some(watch)) => drop(watch.changed().await),
                    (Some(time), _) => tokio::time::sleep_until(time).await,
                    (None, None) => std::future::pending().await,
                }
            };
            tokio::select! {
                accepted = self.inner.accept() => return accepted,
                () = due => {}
            }
            self.check_at = match check_at {
                None => Some(Instant::now() + REPAIR_DELAY),
                Some(_) => self.repair().err().map(|_| Instant::now() + CHECK_INTERVAL),
            };
        }
    }

    /// Makes the path lead to us, and watches it.
    fn repair(&mut self) -> io::Result<()> {
        let path = &self.path.path;
        let mut claimed = self.path.id.lock();
        let Some(id) = claimed.as_mut() else {
            self.watch = None;
            return Ok(());
        };
        if file_id(path) != Some(*id) {
            self.watch = None;
            self.runtime_dir.as_deref().map_or(Ok(()), restore_runtime_dir).map_err(io::Error::other)?;
            self.inner = bind(path)?;
            *id = id_of(path);
        }
        if self.watch.is_none() {
            self.watch = Some(FileWatch::new(path)?);
        }
        // It may have gone before the watch began.
        if file_id(path) == Some(*id) { Ok(()) } else { Err(ErrorKind::NotFound.into()) }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // A process in another PID namespace may have taken the name since ours was deleted.
        let ClaimedPath { path, id } = &*self.0;
        if id.lock().take() == file_id(path) {
            let _ = std::fs::remove_file(path);
        }
    }
}

/// How many connections and files may be open at once.
#[cfg(unix)]
pub fn descriptor_limit() -> usize {
    // SAFETY: it takes no pointer.
    usize::try_from(unsafe { libc::sysconf(libc::_SC_OPEN_MAX) }).unwrap_or(usize::MAX)
}

#[cfg(windows)]
pub fn descriptor_limit() -> usize {
    usize::MAX
}
