//! What Linux and macOS share.

mod child;
pub(super) mod console;
pub(super) mod ipc;
mod piped;
mod pty;
mod stdio;
mod tree;

use std::fs::DirBuilder;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;

use nix::errno::Errno;
use nix::unistd::{Pid, geteuid};

use super::Program;
pub use super::kernel::{LINE_LIMIT, cwd_of, utf8_locale};
use crate::error::{Code, Error, Result};
pub use piped::Piped;
pub use pty::Pty;
pub use stdio::{Stdin, Stdout};
pub use tree::end_processes;

/// A row of the process table.
#[derive(Debug, Clone)]
pub(super) struct Process {
    pub pid: i32,
    pub parent: i32,
    pub session: i32,
    /// When it started, in the kernel's own unit. With `pid`, it identifies a process uniquely.
    pub started: u64,
    pub name: String,
    pub zombie: bool,
    pub stopped: bool,
    /// Where its stack begins, which exec chooses at random and fork keeps. 0 where the system does not
    /// report it.
    pub stack: u64,
}

impl Process {
    pub fn program(&self) -> Program {
        let args = super::kernel::arguments(self.pid);
        let image = BuildHasherDefault::<DefaultHasher>::new().hash_one((self.stack, &args));
        Program { pid: self.pid as u32, name: self.name.clone(), args, image }
    }
}

pub fn is_alive(pid: u32) -> bool {
    i32::try_from(pid).is_ok_and(|pid| nix::sys::signal::kill(Pid::from_raw(pid), None) != Err(Errno::ESRCH))
}

/// Whether the process was suspended, as by Ctrl+Z.
pub fn is_stopped(pid: u32) -> bool {
    super::kernel::process(pid as i32).is_some_and(|process| process.stopped)
}

/// Who we are and where, as `user@host`.
pub fn user_at_host() -> String {
    let user = nix::unistd::User::from_uid(geteuid()).ok().flatten().map(|user| user.name);
    let host = nix::unistd::gethostname().unwrap_or_default();
    format!("{}@{}", user.unwrap_or_else(|| geteuid().to_string()), host.display())
}

/// The folder for sockets and hook files, which only this user can open. It is made if missing.
///
/// A desktop client and a login shell must agree on it though their variables differ, so on Linux
/// `/run/user/UID` is tried also when `XDG_RUNTIME_DIR` is not set, and `TMPDIR` plays no part.
pub fn runtime_dir() -> Result<PathBuf> {
    let uid = geteuid().as_raw();
    let is_ours = |dir: &PathBuf| dir.is_absolute() && dir.metadata().is_ok_and(|it| it.uid() == uid);
    let bases =
        [std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from), Some(format!("/run/user/{uid}").into())];
    create_private(
        bases.into_iter().flatten().find(is_ours).map_or_else(fallback_dir, |base| base.join("terminal-mcp")),
    )
}

/// Every folder in which a server of this user's may keep such files, for a sandbox to hide.
pub fn private_dirs() -> Result<Vec<PathBuf>> {
    let mut dirs = vec![runtime_dir()?];
    dirs.extend(create_private(fallback_dir()).ok().filter(|dir| *dir != dirs[0]));
    Ok(dirs)
}

/// Removes the runtime folder if it is empty. The one in /tmp stays: a sandbox may write there, and
/// its mask would not cover a folder that was recreated.
pub fn tidy_runtime_dir() {
    let _ = runtime_dir().ok().filter(|dir| *dir != fallback_dir()).map(std::fs::remove_dir);
}

fn fallback_dir() -> PathBuf {
    format!("/tmp/terminal-mcp-{}", geteuid()).into()
}

fn create_private(dir: PathBuf) -> Result<PathBuf> {
    let uid = geteuid().as_raw();
    let hint = "Set XDG_RUNTIME_DIR to a folder of your own";
    match DirBuilder::new().mode(0o700).create(&dir) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => {
            return Err(Error::io(format_args!("make {}", dir.display()), format_args!("{error}. {hint}")));
        }
        _ => {}
    }
    if dir.symlink_metadata().is_ok_and(|it| it.is_dir() && it.uid() == uid && it.mode() & 0o077 == 0) {
        return Ok(dir);
    }
    Err(Error::new(
        Code::Denied,
        format!("{} is not a folder that only you can open. {hint}.", dir.display()),
    ))
}

/// The member of a process group that has no child in it: `cc`, not `make`.
pub(super) fn innermost(group: &[Process]) -> Option<&Process> {
    group.iter().find(|process| group.iter().all(|other| other.parent != process.pid))
}

/// The living processes for which `wanted` holds, given their id.
pub(super) fn processes_where(wanted: impl Fn(Pid) -> bool) -> Vec<Process> {
    let pids = super::kernel::pids().into_iter().filter(|&pid| wanted(Pid::from_raw(pid)));
    pids.filter_map(super::kernel::process).filter(|process| !process.zombie).collect()
}
