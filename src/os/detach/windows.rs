//! Starting a process that nothing which ends us will end.

use std::io;
use std::os::windows::process::CommandExt;
use std::process::Command;

use windows_sys::Win32::System::Threading::{CREATE_BREAKAWAY_FROM_JOB, CREATE_NO_WINDOW};

/// It has a hidden console of its own. If our job forbids leaving it, the process ends with that job.
pub fn spawn_detached(mut command: Command) -> io::Result<()> {
    let free = command.creation_flags(CREATE_NO_WINDOW | CREATE_BREAKAWAY_FROM_JOB).spawn();
    free.or_else(|_| command.creation_flags(CREATE_NO_WINDOW).spawn()).map(drop)
}
