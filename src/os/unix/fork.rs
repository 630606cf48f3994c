//! System calls at the start and the end of any child process.

use std::io;

/// Node ignores SIGPIPE and SIGXFSZ, and an ignored signal stays ignored across exec.
pub(super) fn reset_signals(ignore_interrupts: bool) {
    for signal in 1..32 {
        let ignore = ignore_interrupts && matches!(signal, libc::SIGINT | libc::SIGQUIT);
        // SAFETY: it installs no handler.
        unsafe { libc::signal(signal, if ignore { libc::SIG_IGN } else { libc::SIG_DFL }) };
    }
}

/// Whether `pid` is a child of ours that has not been reaped. It needs no descriptor.
pub(super) fn is_child(pid: i32) -> bool {
    let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: the pointer is to a zeroed value of the type that the call fills.
    unsafe { libc::waitid(libc::P_PID, pid as libc::id_t, &mut std::mem::zeroed(), flags) == 0 }
}

pub(super) fn reap(pid: u32) -> i32 {
    let mut status = 0;
    // SAFETY: `status` is valid for writes.
    while unsafe { libc::waitpid(pid as i32, &mut status, 0) } == -1 {
        if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return -1;
        }
    }
    if libc::WIFSIGNALED(status) { 128 + libc::WTERMSIG(status) } else { libc::WEXITSTATUS(status) }
}
