//! Waiting for a file to be removed or replaced, by inotify.

use std::io;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::path::Path;

use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

pub struct FileWatch(AsyncFd<Events>);

struct Events(Inotify);

impl AsRawFd for Events {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_fd().as_raw_fd()
    }
}

impl FileWatch {
    pub fn new(path: &Path) -> io::Result<Self> {
        let events = Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK)?;
        // IN_DELETE_SELF comes only once a socket is closed, but its link count changes at once.
        events.add_watch(path, AddWatchFlags::IN_ATTRIB | AddWatchFlags::IN_MOVE_SELF)?;
        for folder in path.ancestors().skip(1) {
            // One that we cannot read is not ours to move either.
            let _ = events.add_watch(folder, AddWatchFlags::IN_MOVE_SELF);
        }
        // SAFETY: `Events` owns its descriptor, and always gives the same one.
        Ok(Self(unsafe { AsyncFd::register_with_interest(Events(events), Interest::READABLE) }?))
    }

    /// Resolves when the file may have gone.
    pub async fn changed(&self) -> io::Result<()> {
        self.0.async_io(Interest::READABLE, |events| Ok(events.0.read_events()?)).await.map(drop)
    }
}
