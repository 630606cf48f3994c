//! Our own stdin and stdout, blocking whatever their flags say.
//!
//! Node makes them non-blocking as soon as any script touches `process.stdin` or `process.stdout`,
//! and std's handles then fail with EAGAIN.

use std::io;
use std::io::{Read, Write};
use std::os::fd::{AsFd, BorrowedFd};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd;

pub struct Stdin;
pub struct Stdout;

fn retry_blocking(
    descriptor: BorrowedFd<'_>,
    event: PollFlags,
    mut call: impl FnMut() -> nix::Result<usize>,
) -> io::Result<usize> {
    loop {
        match call() {
            Err(Errno::EAGAIN) => drop(poll(&mut [PollFd::new(descriptor, event)], PollTimeout::NONE)),
            Err(Errno::EINTR) => {}
            done => return Ok(done?),
        }
    }
}

impl Read for Stdin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let stdin = io::stdin();
        retry_blocking(stdin.as_fd(), PollFlags::POLLIN, || unistd::read(&stdin, buffer))
    }
}

impl Stdout {
    /// Writes all of `bytes` if that cannot block, and otherwise none.
    pub fn write_now(&self, bytes: &[u8]) -> bool {
        let stdout = io::stdout();
        let mut watched = [PollFd::new(stdout.as_fd(), PollFlags::POLLOUT)];
        bytes.len() <= libc::PIPE_BUF
            && poll(&mut watched, PollTimeout::ZERO) == Ok(1)
            && watched[0].revents() == Some(PollFlags::POLLOUT)
            && Stdout.write_all(bytes).is_ok()
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let stdout = io::stdout();
        retry_blocking(stdout.as_fd(), PollFlags::POLLOUT, || unistd::write(&stdout, bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
