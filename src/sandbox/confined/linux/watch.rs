//! What mounts cannot protect, and a thread watches for instead.
//!
//! **Read-only paths that do not exist yet, in a writable folder.** A mount needs an existing mount
//! point, and a placeholder file would clutter the project and break git. So these paths cannot be
//! protected, nor can we tell who created one. Those that would run automatically, and that the user has
//! no reason to create meanwhile, are quarantined as they appear. The rest, such as a client's settings
//! folder, are only reported.
//!
//! **The runtime folders, where the sandbox can see their parent.** Deleting one from outside takes its
//! mask away. The sandbox could then write the command files of unconfined sessions, and could hold the
//! new folder open before any new mask was in place. So it is killed.

use std::fs::File;
use std::io;
use std::io::{PipeReader, PipeWriter};
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use term::error::{Code, Error, Result};

use super::{Options, bridge};
use crate::os;
use crate::os::FolderLock;
use crate::sandbox::confined::protected;
use crate::sandbox::confined::view::{Access, View};

/// Checks once more when it is dropped, at the end of the launch.
pub struct Watch {
    quarantine: Vec<PathBuf>,
    reported: Vec<PathBuf>,
    /// Closing it ends the thread. None when there is nothing to watch.
    _stop: Option<PipeWriter>,
    /// They keep cleaners away from the masked folders, and their inode numbers from being used again.
    /// The thread does not hold them, so that a folder can be removed as soon as the sandbox has ended.
    _locks: Vec<FolderLock>,
}

impl Watch {
    pub(super) fn start(view: &View, options: &mut Options) -> Result<Self> {
        // This one can have a placeholder: git normally creates it too, and accepts an empty one.
        for hooks in unprotected(view).filter(|path| path.ends_with(".git/hooks")) {
            let _ = std::fs::create_dir(hooks);
        }
        let (quarantine, reported): (Vec<_>, _) =
            unprotected(view).cloned().partition(|path| protected::runs_automatically(path, &view.home));
        let exposed = view.runtime_dirs.iter().filter(|dir| view.parent_access(dir) != Access::Hidden);
        let (locks, masks): (_, Vec<_>) = exposed.map(|dir| (FolderLock::new(dir), Mask::new(dir))).unzip();
        let is_needed = !quarantine.is_empty() || !masks.is_empty();
        let stop = is_needed.then(|| Watcher::spawn(quarantine.clone(), masks, options)).transpose();
        let stop = stop.map_err(|cause| {
            let message = format!(
                "The sandbox cannot be enforced: its guard on files such as .git/commondir needs inotify \
                 ({cause}). Close some sessions or programs, or raise ulimit -n and the sysctls \
                 fs.inotify.max_user_instances and max_user_watches."
            );
            Error::new(Code::Limit, message)
        })?;
        Ok(Self { quarantine, reported, _stop: stop, _locks: locks })
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.quarantine.iter().for_each(|path| quarantine(path));
        for path in self.reported.iter().filter(|path| path.symlink_metadata().is_ok()) {
            let path = path.display();
            tracing::warn!("{path} appeared while a sandboxed command ran. Read it before anything runs it.");
        }
    }
}

/// A runtime folder that is masked.
struct Mask {
    path: PathBuf,
    id: Option<(u64, u64)>,
}

impl Mask {
    fn new(path: &Path) -> Self {
        Self { id: os::file_id(path), path: path.to_owned() }
    }

    fn is_lost(&self) -> bool {
        self.id.is_none() || os::file_id(&self.path) != self.id
    }
}

struct Watcher {
    events: Inotify,
    quarantine: Vec<PathBuf>,
    masks: Vec<Mask>,
    /// Where bubblewrap reports the sandbox's first process.
    status: PipeReader,
    stopped: PipeReader,
}

impl Watcher {
    fn spawn(quarantine: Vec<PathBuf>, masks: Vec<Mask>, options: &mut Options) -> io::Result<PipeWriter> {
        let (stopped, stop) = io::pipe()?;
        let (status, their_status) = io::pipe()?;
        let their_status = options.pass(OwnedFd::from(their_status).into());
        options.add(["--json-status-fd", &their_status]);
        let watcher =
            Self { events: Inotify::init(InitFlags::IN_CLOEXEC)?, quarantine, masks, status, stopped };
        watcher.add_watches()?;
        std::thread::Builder::new().name("sandbox-watch".into()).spawn(move || watcher.run())?;
        Ok(stop)
    }

    fn run(self) {
        let reason = loop {
            // Before the checks, so that nothing is missed in a folder that was just made.
            if let Err(cause) = self.add_watches() {
                break format!("its guarded paths can no longer be watched ({cause})");
            }
            self.quarantine.iter().for_each(|path| quarantine(path));
            if let Some(mask) = self.masks.iter().find(|mask| mask.is_lost()) {
                break format!("{} was deleted, and so is no longer hidden from it", mask.path.display());
            }
            match self.wait_for_event() {
                Ok(true) | Err(Errno::EINTR) => {}
                Ok(false) => return,
                Err(cause) => break format!("its guarded paths can no longer be watched ({cause})"),
            }
        };
        self.kill_sandbox(&reason);
    }

    fn add_watches(&self) -> io::Result<()> {
        // A folder that is open or has a bound socket reports its own deletion late, so ask its parent.
        let removal = AddWatchFlags::IN_DELETE | AddWatchFlags::IN_MOVE;
        let creation = AddWatchFlags::IN_CREATE | AddWatchFlags::IN_MOVED_TO | AddWatchFlags::IN_DELETE_SELF;
        let masks = self.masks.iter().map(|mask| (&mask.path, removal));
        for (path, events) in masks.chain(self.quarantine.iter().map(|path| (path, creation))) {
            let add = AddWatchFlags::from_bits_retain(libc::IN_MASK_ADD) | AddWatchFlags::IN_MOVE_SELF;
            let mut folders = path.ancestors().skip(1);
            let mut added = folders.by_ref().map(|folder| self.events.add_watch(folder, events | add));
            added.find(|added| !matches!(added, Err(Errno::ENOENT | Errno::ENOTDIR))).transpose()?;
            for above in folders {
                // One that we cannot read is not ours to move either.
                let _ = self.events.add_watch(above, add);
            }
        }
        Ok(())
    }

    /// Returns false once the launch has ended.
    fn wait_for_event(&self) -> nix::Result<bool> {
        let mut watched =
            [self.stopped.as_fd(), self.events.as_fd()].map(|it| PollFd::new(it, PollFlags::POLLIN));
        poll(&mut watched, PollTimeout::NONE)?;
        if watched[0].any() != Some(false) {
            return Ok(false);
        }
        self.events.read_events().map(|_| true)
    }

    /// The kernel ends a whole PID namespace with its first process.
    fn kill_sandbox(&self, reason: &str) {
        let Some(pid) = bridge::first_process(&self.status) else { return };
        // After that bubblewrap reports only the exit, when the id may be another process's.
        let mut ended = [PollFd::new(self.status.as_fd(), PollFlags::empty())];
        if poll(&mut ended, PollTimeout::ZERO) == Ok(1) {
            return;
        }
        if let Ok(process) = File::open(format!("/proc/{pid}")) {
            let _ = bridge::notify(&process, &format!("ended, because {reason}. A new session will work."));
        }
        let _ = kill(Pid::from_raw(pid as i32), Signal::SIGKILL);
        tracing::warn!("A sandbox was ended, because {reason}.");
        // bubblewrap would die of SIGPIPE as it reports the exit.
        let _ = io::copy(&mut &self.status, &mut io::sink());
    }
}

/// Renames it, so that nothing is lost if the person made it after all.
fn quarantine(path: &Path) {
    if path.symlink_metadata().is_err() {
        return;
    }
    let aside = path.with_added_extension(format!("untrusted-{}", os::random_hex(4)));
    if std::fs::rename(path, &aside).is_ok() {
        tracing::warn!(
            "{} appeared while a sandboxed command ran, and was moved to {}.",
            path.display(),
            aside.display()
        );
    }
}

pub fn warning(view: &View) -> Option<String> {
    let path = unprotected(view)
        .find(|path| path.parent() == Some(&view.home) && !protected::runs_automatically(path, &view.home))?
        .display();
    Some(format!(
        "The home folder is writable, so a command can create a settings file that is not there yet, such as {path}."
    ))
}

fn unprotected(view: &View) -> impl Iterator<Item = &PathBuf> {
    let is_unprotected =
        |path: &&PathBuf| view.access(path) == Access::Read && view.parent_access(path) == Access::Write;
    view.allowed.keys().filter(is_unprotected).filter(|path| path.symlink_metadata().is_err())
}
