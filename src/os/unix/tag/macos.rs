//! macOS has no spare attribute that children inherit, and hides the environment of Apple's programs. So a
//! thread wakes at each fork of an owner's process, and notes the child in a [`Lineage`].

use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use nix::errno::Errno;
use parking_lot::Mutex;

use super::kernel;
use super::lineage::Lineage;
use crate::os::Owner;

/// The first argument of a process that must outlive the session which started it.
pub const DETACHED: &str = "tmcp-detached";

static LINEAGE: LazyLock<Mutex<Lineage>> = LazyLock::new(Mutex::default);

/// The kqueue that reports forks. If there is none, nothing is followed.
static FORKS: LazyLock<i32> = LazyLock::new(|| {
    // SAFETY: it takes no pointer.
    let queue = unsafe { libc::kqueue() };
    let _ = std::thread::Builder::new().name("forks".into()).spawn(move || {
        let mut events = std::mem::MaybeUninit::<[libc::kevent; 64]>::uninit();
        // SAFETY: there is room for as many events as are asked for.
        while unsafe { libc::kevent(queue, null(), 0, events.as_mut_ptr().cast(), 64, null()) } >= 0
            || Errno::last() == Errno::EINTR
        {
            // A child may have forked before it was watched.
            while LINEAGE.lock().update(kernel::pids, kernel::unique_ids, is_detached, watch) {}
        }
    });
    queue
});

#[derive(Debug, Clone, Copy)]
pub struct Tag;

impl Tag {
    pub fn none() -> Self {
        Self
    }

    pub fn for_child(_owner: &Owner) -> Self {
        Self
    }

    pub fn apply(self) {}
}

pub fn follow(pid: i32, owner: &Owner) {
    if let Some([id, _]) = kernel::unique_ids(pid) {
        LINEAGE.lock().0.insert(pid, (id, Some(owner.clone())));
        watch(pid);
    }
}

fn watch(pid: i32) {
    let (filter, flags, fflags) = (libc::EVFILT_PROC, libc::EV_ADD, libc::NOTE_FORK);
    let change = libc::kevent { ident: pid as usize, filter, flags, fflags, data: 0, udata: null_mut() };
    // SAFETY: it reads the one change. The kernel drops that when the process ends.
    unsafe { libc::kevent(*FORKS, &change, 1, null_mut(), 0, null()) };
}

fn is_detached(pid: i32) -> bool {
    kernel::arguments(pid).first().is_some_and(|it| it == DETACHED)
}

pub fn is_tagged(pid: i32, owner: &Owner) -> bool {
    kernel::unique_ids(pid).is_some_and(|[id, _]| LINEAGE.lock().owns(owner, pid, id)) && !is_detached(pid)
}
