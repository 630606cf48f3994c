//! Waiting for a file to be removed or replaced, by kqueue. A socket cannot be opened, so it is the
//! folder that is watched.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::ptr::{null, null_mut};

use nix::errno::Errno;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

pub struct FileWatch {
    queue: AsyncFd<OwnedFd>,
    _folder: File,
}

impl FileWatch {
    pub fn new(path: &Path) -> io::Result<Self> {
        let folder = path.parent().unwrap_or(path);
        let folder = File::options().read(true).custom_flags(libc::O_EVTONLY).open(folder)?;
        let change = libc::kevent {
            ident: folder.as_raw_fd() as usize,
            filter: libc::EVFILT_VNODE,
            flags: libc::EV_ADD | libc::EV_CLEAR,
            fflags: libc::NOTE_WRITE | libc::NOTE_DELETE | libc::NOTE_RENAME,
            data: 0,
            udata: null_mut(),
        };
        // SAFETY: the new descriptor is ours alone, and kevent reads the one change.
        let queue = unsafe {
            let queue = OwnedFd::from_raw_fd(Errno::result(libc::kqueue())?);
            Errno::result(libc::kevent(queue.as_raw_fd(), &change, 1, null_mut(), 0, null()))?;
            AsyncFd::register_with_interest(queue, Interest::READABLE)?
        };
        Ok(Self { queue, _folder: folder })
    }

    /// Resolves when the file may have gone.
    pub async fn changed(&self) -> io::Result<()> {
        let take = |queue: &OwnedFd| {
            let now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
            let mut event = std::mem::MaybeUninit::uninit();
            // SAFETY: there is room for the one event that is asked for.
            let count = unsafe { libc::kevent(queue.as_raw_fd(), null(), 0, event.as_mut_ptr(), 1, &now) };
            if Errno::result(count)? == 0 { Err(io::ErrorKind::WouldBlock.into()) } else { Ok(()) }
        };
        self.queue.async_io(Interest::READABLE, take).await
    }
}
