//! Starting a child in a session of its own, and learning when it ends.
//!
//! portable-pty is not used: it turns a bad directory into the home folder, reports a failed
//! exec as success, and loses the signal that killed the child. `tokio::process` is not used either:
//! Node takes its SIGCHLD handler away.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::OnceLock;

use term::error::{Code, Error, Result};

use super::fork::{reap, reset_signals};
use super::tag::Tag;
use super::{kernel, tree};
use crate::os::{Launch, Owner};

pub(super) struct Child {
    code: OnceLock<i32>,
    pub pid: u32,
    owner: Owner,
    /// Readable once the child has ended.
    exit: OwnedFd,
    _keep: Vec<Box<dyn std::any::Any + Send + Sync>>,
}

impl Child {
    /// With `on_terminal`, the child's stdin becomes its controlling terminal.
    pub fn spawn(mut launch: Launch, owner: &Owner, stdio: [OwnedFd; 3], on_terminal: bool) -> Result<Self> {
        launch.env.insert(Owner::VARIABLE.into(), owner.as_str().into());
        let inherit: Vec<_> = launch.inherit.iter().map(AsRawFd::as_raw_fd).collect();
        let Launch { ignore_interrupts, umask, .. } = launch;
        let tag = Tag::for_child(owner);
        let spawned = kernel::spawn(&launch, stdio, move || {
            tag.apply();
            // SAFETY: it takes no pointer.
            umask.map(|mask| unsafe { libc::umask(mask as libc::mode_t) });
            prepare(on_terminal, ignore_interrupts, &inherit)
        });
        let pid = spawned.map_err(|error| explain(&launch, &error))?;
        let exit = kernel::exit_descriptor(pid).map_or_else(|| exit_pipe(pid), Ok).map_err(|error| {
            kill_and_reap(pid);
            explain(&launch, &error)
        })?;
        tree::adopt(owner, pid);
        Ok(Self { code: OnceLock::new(), pid, owner: owner.clone(), exit, _keep: launch.keep })
    }

    pub fn exit(&self) -> BorrowedFd<'_> {
        self.exit.as_fd()
    }

    /// Collects the exit code of a child that has ended.
    pub fn reap(&self) -> i32 {
        *self.code.get_or_init(|| reap(self.pid))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // If the child was not reaped, its pump is gone and nothing else will reap it.
        if self.code.get().is_none() {
            kill_and_reap(self.pid);
        }
        tree::release(&self.owner, self.pid);
    }
}

fn kill_and_reap(pid: u32) {
    // SAFETY: it takes no pointer, and the id is still our child's until that is reaped.
    unsafe { libc::kill(pid as i32, libc::SIGKILL) };
    reap(pid);
}

/// Runs in the child before exec, so it allocates nothing and makes only async-signal-safe calls.
fn prepare(on_terminal: bool, ignore_interrupts: bool, inherit: &[i32]) -> io::Result<()> {
    reset_signals(ignore_interrupts);
    #[cfg(target_os = "linux")]
    kernel::raise_oom_score();
    // SAFETY: plain system calls on this process and on descriptors that it holds.
    unsafe {
        if libc::setsid() == -1 || (on_terminal && libc::ioctl(0, libc::TIOCSCTTY as _, 0) == -1) {
            return Err(io::Error::last_os_error());
        }
        // A child on a terminal needs no parent-death signal: it gets SIGHUP, which lets the shell pass
        // it on to its jobs.
        kernel::isolate_child(!on_terminal);
        for &descriptor in inherit {
            libc::fcntl(descriptor, libc::F_SETFD, 0);
        }
    }
    Ok(())
}

/// Where the kernel has no descriptor for a process, a thread waits and then closes a pipe.
fn exit_pipe(pid: u32) -> io::Result<OwnedFd> {
    let (reader, writer) = io::pipe()?;
    std::thread::Builder::new().name("exit-watch".into()).spawn(move || {
        // SAFETY: `info` is valid for writes. WNOWAIT leaves the child to be reaped by its pump.
        unsafe {
            let mut info = std::mem::zeroed();
            while libc::waitid(libc::P_PID, pid, &mut info, libc::WEXITED | libc::WNOWAIT) == -1
                && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
            {}
        }
        drop(writer);
    })?;
    Ok(reader.into())
}

fn explain(launch: &Launch, error: &io::Error) -> Error {
    let program = launch.program.display();
    let (code, hint) = match error.raw_os_error() {
        Some(libc::ENOENT) => (Code::NotFound, "Check that it, and the interpreter on its #! line, exist."),
        Some(libc::EACCES) => {
            (Code::Denied, "Check that it is executable and that the directory can be entered.")
        }
        Some(libc::E2BIG) => (Code::Limit, "Pass less in its arguments and environment."),
        Some(libc::EMFILE | libc::ENFILE | libc::EAGAIN | libc::ENOMEM) => {
            (Code::Limit, "Close some sessions, or raise the limit (ulimit).")
        }
        _ => (Code::Io, "Check the program and the directory."),
    };
    Error::new(code, format!("Could not start {program} in {}: {error}. {hint}", launch.cwd.display()))
}
