//! Whether stdin has data, found out without reading it or waiting for it.

use std::io::{self, IsTerminal};

/// What a person has typed ahead does not count.
pub fn stdin_has_data() -> bool {
    !io::stdin().is_terminal() && waiting_bytes() > 0
}

#[cfg(unix)]
fn waiting_bytes() -> u64 {
    let mut count: libc::c_int = 0;
    // SAFETY: FIONREAD writes one int. It leaves it alone where it fails, as for /dev/null.
    unsafe { libc::ioctl(libc::STDIN_FILENO, libc::FIONREAD, &raw mut count) };
    count.max(0) as u64
}

#[cfg(windows)]
fn waiting_bytes() -> u64 {
    use std::os::windows::io::{AsHandle, AsRawHandle};
    use std::ptr::null_mut;

    use windows_sys::Win32::System::Pipes::PeekNamedPipe;

    let mut count = 0;
    // SAFETY: with no buffer it writes only `count`, and it fails for a handle that is no pipe.
    if unsafe {
        PeekNamedPipe(io::stdin().as_raw_handle(), null_mut(), 0, null_mut(), &mut count, null_mut())
    } != 0
    {
        return count.into();
    }
    let file = io::stdin().as_handle().try_clone_to_owned().map(std::fs::File::from);
    file.and_then(|file| file.metadata()).map_or(0, |it| it.len())
}
