//! Starting a process that nothing which ends us will end.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::unix::{kernel, tag};

/// It is not our child, and is in a session of its own, so a client that kills our tree or our
/// process group passes it by.
pub fn spawn_detached(mut command: Command) -> io::Result<()> {
    #[cfg(target_os = "macos")]
    command.arg0(tag::DETACHED);
    let untagged = tag::Tag::none();
    let detach = move || {
        // SAFETY: both calls are async-signal-safe, and the child that goes on has only this thread.
        match unsafe { libc::fork() } {
            -1 => return Err(io::Error::last_os_error()),
            0 => {}
            // SAFETY: as above.
            _ => unsafe { libc::_exit(0) },
        }
        nix::unistd::setsid()?;
        kernel::isolate_child(false);
        untagged.apply();
        Ok(())
    };
    // SAFETY: `detach` allocates nothing and takes no lock.
    unsafe { command.pre_exec(detach) };
    command.spawn()?.wait().map(drop)
}
