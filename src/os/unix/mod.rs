//! What Linux and macOS share.

mod child;
pub(super) mod console;
mod environment;
pub(super) mod ipc;
mod piped;
mod pty;
mod stdio;
#[cfg_attr(target_os = "linux", path = "tag/linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "tag/unsupported.rs")]
mod tag;
mod tree;

use std::fs::DirBuilder;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::unistd::{Pid, geteuid};

pub use super::kernel::{LINE_LIMIT, cwd_of, utf8_locale};
use super::{FolderLock, Program};
use crate::error::{Code, Error, Result};
pub use environment::{complete_environment, find_program};
pub use piped::Piped;
pub use pty::Pty;
pub use stdio::{Stdin, Stdout};
pub(super) use tag::Tag;
pub use tree::end_processes;
pub(super) use tree::processes_of;

/// [`Pty::has_output`] is exact.
pub const SHOWS_UNREAD_OUTPUT: bool = true;

const WAY_OUT: &str = "Set XDG_RUNTIME_DIR to a folder of your own";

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

/// Only Windows has a choice of consoles.
pub fn check_console() -> Option<Result<String>> {
    None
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
    let bases =
        [std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from), Some(format!("/run/user/{uid}").into())];
    create_private(
        bases
            .into_iter()
            .flatten()
            .find(|base| is_ours(base))
            .map_or_else(fallback_dir, |base| base.join("terminal-mcp")),
    )
}

/// Makes a folder that [`runtime_dir`] once gave, if it is missing, and checks that it is private.
pub fn restore_runtime_dir(dir: &Path) -> Result<()> {
    if let Some(base) = dir.parent().filter(|base| dir != fallback_dir() && !is_ours(base)) {
        // /run/user/UID is the login manager's to make: it would mount over ours.
        if !base.starts_with("/run/user") {
            let _ = DirBuilder::new().recursive(true).mode(0o700).create(base);
        }
        if base.exists() && !is_ours(base) {
            return Err(not_private(base));
        }
    }
    create_private(dir.to_owned()).map(drop)
}

fn is_ours(dir: &Path) -> bool {
    dir.is_absolute() && dir.metadata().is_ok_and(|it| it.uid() == geteuid().as_raw())
}

/// Every folder in which a server of this user's may keep such files, for a sandbox to hide.
pub fn private_dirs() -> Result<Vec<PathBuf>> {
    let mut dirs = vec![runtime_dir()?];
    dirs.extend(create_private(fallback_dir()).ok().filter(|dir| *dir != dirs[0]));
    Ok(dirs)
}

/// Removes the runtime folder if it is empty and no sandbox has it masked. The one in /tmp stays, or
/// another user could take its name.
pub fn tidy_runtime_dir() {
    if let Some(dir) = runtime_dir().ok().filter(|dir| *dir != fallback_dir()) {
        FolderLock::if_unused(&dir, || drop(std::fs::remove_dir(&dir)));
    }
}

fn fallback_dir() -> PathBuf {
    format!("/tmp/terminal-mcp-{}", geteuid()).into()
}

fn create_private(dir: PathBuf) -> Result<PathBuf> {
    let uid = geteuid().as_raw();
    match DirBuilder::new().mode(0o700).create(&dir) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => {
            return Err(Error::io(
                format_args!("make {}", dir.display()),
                format_args!("{error}. {WAY_OUT}"),
            ));
        }
        _ => {}
    }
    if dir.symlink_metadata().is_ok_and(|it| it.is_dir() && it.uid() == uid && it.mode() & 0o077 == 0) {
        return Ok(dir);
    }
    Err(not_private(&dir))
}

fn not_private(dir: &Path) -> Error {
    Error::new(Code::Denied, format!("{} is not a folder that only you can open. {WAY_OUT}.", dir.display()))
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
