//! What a pane's terminal device says about input. It is opened to be asked, and is never read.

use std::fs::File;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::OpenOptionsExt;

use engine::kernel::LineMode;
use engine::protocol::Info;

/// In line mode the kernel drops the rest of a longer line without a word.
pub const LINE_BYTES: usize = if cfg!(target_os = "linux") { 4095 } else { 1023 };

#[derive(Clone, Copy)]
pub struct Tty {
    pub mode: LineMode,
    /// There is input that the program has not read yet.
    pub unread: bool,
}

impl Tty {
    /// `None` when the device is not ours to open.
    pub fn of(info: &Info) -> Option<Self> {
        let mut options = File::options();
        options.read(true).custom_flags(libc::O_NOCTTY | libc::O_NONBLOCK);
        let device = options.open(info.tty_device.as_ref()?).ok()?;
        let mut unread: libc::c_int = 0;
        // SAFETY: FIONREAD writes one int, and the descriptor is open.
        unsafe { libc::ioctl(device.as_raw_fd(), libc::FIONREAD, &mut unread) };
        Some(Self { mode: crate::os::line_mode(device.as_fd())?, unread: unread > 0 })
    }
}
