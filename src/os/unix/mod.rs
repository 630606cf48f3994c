//! Linux and macOS. What differs between them is in `kernel`, which is one or the other.

mod child;
pub(super) mod console;
mod environment;
mod fork;
#[cfg(target_os = "linux")]
pub(super) mod inspect;
pub(super) mod ipc;
#[cfg(any(test, target_os = "macos"))]
#[path = "tag/lineage.rs"]
mod lineage;
#[cfg(target_os = "linux")]
pub(super) mod linux;
#[cfg(target_os = "macos")]
pub(super) mod macos;
mod piped;
mod pty;
mod runtime_dir;
mod stdio;
#[cfg_attr(target_os = "linux", path = "tag/linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "tag/macos.rs")]
pub(super) mod tag;
pub(super) mod terminal;
mod tree;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use engine::kernel::Program;
pub use environment::{complete_environment, find_program};
pub use kernel::{cwd_of, utf8_locale};
#[cfg(target_os = "linux")]
pub(super) use linux as kernel;
#[cfg(target_os = "macos")]
pub(super) use macos as kernel;
use nix::errno::Errno;
use nix::unistd::{Pid, geteuid};
pub use piped::Piped;
pub use pty::Pty;
pub use runtime_dir::{private_dirs, restore_runtime_dir, runtime_dir, tidy_runtime_dir};
pub use stdio::{Stdin, Stdout};
use term::error::Result;
pub use tree::end_processes;
pub(super) use tree::{is_living, processes_of, take_trees, wait_until_gone};

/// A row of the process table.
#[derive(Debug, Clone)]
pub(super) struct Process {
    pub pid: i32,
    pub parent: i32,
    pub group: i32,
    pub session: i32,
    /// The group that is in front on its terminal. None if the system does not tell us.
    pub foreground: Option<i32>,
    /// The device number of its terminal, or 0.
    #[cfg(target_os = "linux")]
    pub terminal: u64,
    /// Its CPU time, with that of the children that it has reaped.
    #[cfg(target_os = "linux")]
    pub ticks: u32,
    /// When it started, in the kernel's own unit. With `pid`, it identifies a process uniquely.
    pub started: u64,
    pub name: String,
    pub zombie: bool,
    pub stopped: bool,
    /// What exec changes and fork keeps: on Linux, where its stack begins. 0 where the system does not
    /// report it.
    pub stack: u64,
}

impl Process {
    pub fn program(&self) -> Program {
        let args = kernel::arguments(self.pid);
        let image = BuildHasherDefault::<DefaultHasher>::new().hash_one((self.stack, &args));
        Program { pid: self.pid as u32, name: self.name.clone(), args, image }
    }
}

pub fn is_alive(pid: u32) -> bool {
    i32::try_from(pid).is_ok_and(|pid| nix::sys::signal::kill(Pid::from_raw(pid), None) != Err(Errno::ESRCH))
}

/// Whether the process was suspended, as by Ctrl+Z.
pub fn is_stopped(pid: u32) -> bool {
    kernel::process(pid as i32).is_some_and(|process| process.stopped)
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

/// The member of a process group that has no child in it: `cc`, not `make`.
pub(super) fn innermost(group: &[Process]) -> Option<&Process> {
    group.iter().find(|process| group.iter().all(|other| other.parent != process.pid))
}

/// The living processes for which `wanted` holds, given their id.
pub(super) fn processes_where(wanted: impl Fn(Pid) -> bool) -> Vec<Process> {
    let pids = kernel::pids().into_iter().filter(|&pid| wanted(Pid::from_raw(pid)));
    pids.filter_map(kernel::process).filter(|process| !process.zombie).collect()
}

pub(super) fn remove_with_ancestors(processes: &mut Vec<Process>, mut pid: i32) {
    while let Some(index) = processes.iter().position(|process| process.pid == pid) {
        pid = processes.swap_remove(index).parent;
    }
}
