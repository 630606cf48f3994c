//! The person's terminal, through termios.

use std::io::{stdin, stdout};

use nix::sys::signal::{Signal, kill};
use nix::sys::termios::{SetArg, Termios, cfmakeraw, tcgetattr, tcsetattr};
use nix::unistd::{Pid, ttyname};
use term::error::{Error, Result};

/// While it lives, every key reaches us as it is and our output is not translated.
pub struct RawMode(Termios);

// Both changes take effect immediately (TCSANOW): draining would hang on a stalled terminal, and flushing
// would lose what was typed ahead.
impl RawMode {
    pub fn enter() -> Result<Self> {
        let failed = |error| Error::io("take over the terminal", error);
        let before = tcgetattr(stdin()).map_err(failed)?;
        let mut raw = before.clone();
        cfmakeraw(&mut raw);
        tcsetattr(stdin(), SetArg::TCSANOW, &raw).map_err(failed)?;
        Ok(Self(before))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = tcsetattr(stdin(), SetArg::TCSANOW, &self.0);
    }
}

/// Columns and rows. A serial line, or a PTY that nobody sized, says 0 for both.
pub fn size() -> Option<(u16, u16)> {
    let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: this request writes one `winsize`, and `size` is one.
    let succeeded = unsafe { libc::ioctl(libc::STDOUT_FILENO, libc::TIOCGWINSZ, &mut size) } == 0;
    succeeded.then_some((size.ws_col, size.ws_row))
}

/// The terminal's device.
pub fn name() -> Option<String> {
    Some(ttyname(stdout()).ok()?.to_string_lossy().into_owned())
}

/// Sends SIGHUP, as closing the window would. The shell saves its history and deals with its own jobs.
pub fn hang_up(shell: u32) {
    if let Ok(pid @ 1..) = i32::try_from(shell) {
        let _ = kill(Pid::from_raw(pid), Signal::SIGHUP);
    }
}
