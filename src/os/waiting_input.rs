//! Whether stdin has data or is about to, found out without reading it or waiting for it.

use std::io::{self, IsTerminal};

/// What a person has typed ahead does not count.
pub fn stdin_has_data() -> bool {
    // In this order, since a writer that ends meanwhile leaves its data.
    !io::stdin().is_terminal() && (is_in_pipeline() || waiting_bytes() > 0)
}

/// Whether another program writes to our stdin. Many callers hold a pipe to it themselves, and never write.
#[cfg(target_os = "linux")]
fn is_in_pipeline() -> bool {
    use super::unix::linux::{pids, writes_to};
    let pipe = std::fs::read_link("/proc/self/fd/0").unwrap_or_default();
    nix::sys::stat::fstat(io::stdin()).is_ok_and(|it| it.st_mode & libc::S_IFMT == libc::S_IFIFO)
        && !super::family::ancestors().any(|pid| writes_to(pid as i32, &pipe))
        && pids().into_iter().any(|pid| writes_to(pid, &pipe))
}

/// Only Linux shows another process's descriptors.
#[cfg(not(target_os = "linux"))]
fn is_in_pipeline() -> bool {
    false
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
