//! Questions about either end of a terminal.

use std::os::fd::BorrowedFd;

use engine::kernel::LineMode;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::termios::{LocalFlags, tcgetattr};

pub fn line_mode(descriptor: BorrowedFd<'_>) -> Option<LineMode> {
    let flags = tcgetattr(descriptor).ok()?.local_flags;
    Some(LineMode {
        canonical: flags.contains(LocalFlags::ICANON),
        echo: flags.contains(LocalFlags::ECHO),
        signals: flags.contains(LocalFlags::ISIG),
    })
}

pub fn is_readable(descriptor: BorrowedFd<'_>) -> bool {
    let mut watched = [PollFd::new(descriptor, PollFlags::POLLIN)];
    // A descriptor that was hung up, as `login` does, claims to be readable for ever.
    poll(&mut watched, PollTimeout::ZERO).is_ok() && watched[0].revents() == Some(PollFlags::POLLIN)
}
