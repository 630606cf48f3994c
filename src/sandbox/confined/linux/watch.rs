//! Read-only paths that do not exist yet, in a writable folder.
//!
//! A mount needs an existing mount point, and a placeholder file would clutter the project and break git.
//! So these paths cannot be protected, nor can we tell who created one. Those that would run
//! automatically, and that the user has no reason to create meanwhile, are quarantined as they appear.
//! The rest, such as a client's settings folder, are only reported.

use std::io::{PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};

use crate::os;
use crate::sandbox::confined::guarded;
use crate::sandbox::confined::view::{Access, View};

/// Checks once more when it is dropped, at the end of the launch.
pub struct Watch {
    quarantine: Vec<PathBuf>,
    reported: Vec<PathBuf>,
    /// Closing it ends the thread. None when the system had no inotify watch left.
    _stop: Option<PipeWriter>,
}

impl Watch {
    pub fn start(view: &View) -> Self {
        // This one can have a placeholder: git normally creates it too, and accepts an empty one.
        for hooks in unprotected(view).filter(|path| path.ends_with(".git/hooks")) {
            let _ = std::fs::create_dir(hooks);
        }
        let (quarantine, reported): (Vec<_>, _) =
            unprotected(view).cloned().partition(|path| guarded::runs_automatically(path, &view.home));
        let stop = if quarantine.is_empty() { None } else { spawn_watcher(quarantine.clone()).ok() };
        Self { quarantine, reported, _stop: stop }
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

fn spawn_watcher(paths: Vec<PathBuf>) -> std::io::Result<PipeWriter> {
    let events = Inotify::init(InitFlags::IN_CLOEXEC)?;
    for folder in paths.iter().filter_map(|path| path.parent()) {
        events.add_watch(folder, AddWatchFlags::IN_CREATE | AddWatchFlags::IN_MOVED_TO)?;
    }
    let (stopped, stop) = std::io::pipe()?;
    std::thread::Builder::new().name("sandbox-watch".into()).spawn(move || {
        while wait_for_creation(&events, &stopped) {
            paths.iter().for_each(|path| quarantine(path));
        }
    })?;
    Ok(stop)
}

fn wait_for_creation(events: &Inotify, stopped: &PipeReader) -> bool {
    let mut watched = [stopped.as_fd(), events.as_fd()].map(|it| PollFd::new(it, PollFlags::POLLIN));
    match poll(&mut watched, PollTimeout::NONE) {
        Ok(_) => watched[0].any() == Some(false) && events.read_events().is_ok(),
        Err(cause) => cause == Errno::EINTR,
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
        .find(|path| path.parent() == Some(&view.home) && !guarded::runs_automatically(path, &view.home))?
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
