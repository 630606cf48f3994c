use std::fs::File;
use std::io::{IsTerminal, Read, stdin, stdout};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::termios::{SetArg, Termios, cfmakeraw, tcgetattr, tcsetattr};

use super::QUIT_KEYS;

/// Holds the terminal in raw mode, which also keeps a recorded line feed from gaining a carriage return.
pub struct Console {
    terminal: File,
    before: Termios,
}

impl Console {
    /// `None` unless stdout is a terminal.
    pub fn open() -> Option<Self> {
        let input = stdin();
        let output = stdout();
        if !output.is_terminal() {
            return None;
        }
        // Not /dev/tty, which macOS cannot poll.
        let terminal = if input.is_terminal() { input.as_fd() } else { output.as_fd() };
        let terminal = File::from(terminal.try_clone_to_owned().ok()?);
        let before = tcgetattr(&terminal).ok()?;
        let mut raw = before.clone();
        cfmakeraw(&mut raw);
        tcsetattr(&terminal, SetArg::TCSADRAIN, &raw).ok()?;
        Some(Self { terminal, before })
    }

    /// Waits for up to `pause`, and returns true if the viewer quit or the terminal is gone.
    pub fn wait_for_quit(&mut self, pause: Duration) -> bool {
        let began = Instant::now();
        loop {
            let left =
                PollTimeout::try_from(pause.saturating_sub(began.elapsed())).unwrap_or(PollTimeout::MAX);
            match poll(&mut [PollFd::new(self.terminal.as_fd(), PollFlags::POLLIN)], left) {
                Ok(0) => return false,
                Err(nix::Error::EINTR) => continue,
                Ok(_) | Err(_) => {}
            }
            let mut keys = [0; 256];
            match self.terminal.read(&mut keys) {
                Ok(count @ 1..) if !keys[..count].iter().any(|key| QUIT_KEYS.contains(key)) => {}
                _ => return true,
            }
        }
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        // Flushing drops what was typed at the recording, which the shell would take for a command.
        let _ = tcsetattr(&self.terminal, SetArg::TCSAFLUSH, &self.before);
    }
}
