//! The terminal that a person runs us in.

use std::io::{IsTerminal, Read, stdin, stdout};

use term::error::{Error, Result};
use tokio::sync::mpsc;

#[cfg(unix)]
use super::Stdin as Keyboard;
#[cfg(windows)]
use super::platform::console::Keyboard;
#[cfg(windows)]
pub use super::platform::console::resizes;
pub use super::platform::console::{RawMode, hang_up, name, size};

/// A paste arrives in parts of this size, a few at a time; the rest waits in the terminal.
const CHUNK_BYTES: usize = 16 << 10;
const MAX_QUEUED_CHUNKS: usize = 4;

/// Whether stdin and stdout are both terminals.
pub fn is_present() -> bool {
    stdin().is_terminal() && stdout().is_terminal()
}

/// Refuses `command` unless there is a terminal.
pub fn require(command: &str) -> Result<()> {
    if is_present() {
        return Ok(());
    }
    Err(Error::invalid(format!("`{command}` needs a terminal. Run it with no pipe or redirection.")))
}

/// A channel that signals each resize of the window. On Unix that is the SIGWINCH channel itself.
#[cfg(unix)]
pub fn resizes(signalled: tokio::sync::watch::Receiver<()>) -> tokio::sync::watch::Receiver<()> {
    signalled
}

/// All that the terminal sends from now on. It ends when the terminal is gone.
pub fn input() -> Result<mpsc::Receiver<Vec<u8>>> {
    let (sender, receiver) = mpsc::channel(MAX_QUEUED_CHUNKS);
    let read = move || {
        let mut buffer = vec![0; CHUNK_BYTES];
        while let Ok(count @ 1..) = Keyboard.read(&mut buffer)
            && sender.blocking_send(buffer[..count].to_vec()).is_ok()
        {}
    };
    let thread = std::thread::Builder::new().name("keyboard".into()).spawn(read);
    thread.map(|_| receiver).map_err(|error| Error::io("start a thread", error))
}

/// Whether writing this many bytes to stderr is sure not to block.
#[cfg(unix)]
pub fn stderr_has_room(bytes: usize) -> bool {
    use std::os::fd::AsFd;

    use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

    let stderr = std::io::stderr();
    bytes <= libc::PIPE_BUF
        && poll(&mut [PollFd::new(stderr.as_fd(), PollFlags::POLLOUT)], PollTimeout::ZERO) == Ok(1)
}

/// A console is always read, and a pipe does not say.
#[cfg(windows)]
pub fn stderr_has_room(_bytes: usize) -> bool {
    std::io::stderr().is_terminal()
}
