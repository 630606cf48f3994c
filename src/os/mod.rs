//! Everything that differs between platforms, behind one set of names.
//!
//! [`Pty`] and [`Piped`] start a program and are pumped by one thread, which must outlive it.
//! [`Pty::foreground`] asks the kernel what the foreground program is doing, and [`end_processes`]
//! ends all that an [`Owner`] started.

pub mod console;
#[cfg_attr(unix, path = "detach/unix.rs")]
#[cfg_attr(windows, path = "detach/windows.rs")]
mod detach;
mod environment;
#[cfg_attr(unix, path = "family/unix.rs")]
#[cfg_attr(windows, path = "family/windows.rs")]
pub mod family;
#[cfg_attr(target_os = "linux", path = "file_watch/linux.rs")]
#[cfg_attr(target_os = "macos", path = "file_watch/macos.rs")]
#[cfg_attr(windows, path = "file_watch/windows.rs")]
mod file_watch;
mod folder;
#[cfg_attr(unix, path = "footprint/unix.rs")]
#[cfg_attr(windows, path = "footprint/windows.rs")]
pub mod footprint;
pub mod ipc;
mod kill_on_drop;
mod launch;
#[cfg(not(target_os = "linux"))]
mod no_inspect;
mod owner;
mod pinned;
mod small_file;
mod stream;

#[cfg_attr(target_os = "linux", path = "usage/linux.rs")]
#[cfg_attr(target_os = "macos", path = "usage/macos.rs")]
#[cfg_attr(windows, path = "usage/windows.rs")]
pub mod usage;
#[cfg_attr(target_os = "linux", path = "user/linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "user/unsupported.rs")]
pub mod user;
mod waiting_input;

// The pure parts of other platforms are tested everywhere.
#[cfg(any(windows, test))]
#[path = "windows/command_line.rs"]
mod command_line;
#[cfg(any(target_os = "macos", test))]
#[path = "unix/macos/waiting.rs"]
mod waiting;

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use detach::spawn_detached;
pub use environment::{Environment, PROJECT_SETTINGS, own_environment, remember_environment};
pub use folder::{FolderLock, file_id};
pub use kill_on_drop::KillOnDrop;
pub use launch::Launch;
#[cfg(not(target_os = "linux"))]
pub use no_inspect::{interrupt_stopped, is_left_raw, jobs, probe};
pub use owner::{Owner, random_hex};
pub use pinned::{Pinned, mode_of, set_mode};
pub use platform::{
    Piped, Pty, Stdin, Stdout, check_console, complete_environment, cwd_of, end_processes, find_program,
    is_alive, is_stopped, private_dirs, restore_runtime_dir, runtime_dir, tidy_runtime_dir, user_at_host,
    utf8_locale,
};
pub use policy::Env;
pub use small_file::read_small_file;
#[cfg(unix)]
use unix as platform;
#[cfg(target_os = "linux")]
pub use unix::inspect::{interrupt_stopped, is_left_raw, jobs, probe};
#[cfg(target_os = "linux")]
pub use unix::linux::reading_own_stderr;
#[cfg(target_os = "macos")]
pub use unix::macos::prove_probe;
#[cfg(unix)]
pub use unix::terminal::line_mode;
pub use waiting_input::stdin_has_data;
#[cfg(windows)]
use windows as platform;

/// What [`Pty::next`] and [`Piped::next`] report. Counts are of bytes put in the caller's buffer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Report {
    Output(usize),
    /// From a separate stderr.
    Errors(usize),
    Timeout,
    /// The program's exit code, or 128 + the signal. All that it printed has been reported.
    Exited(i32),
    /// Any background processes have closed the pipes too.
    Closed,
}

/// Only Linux shows another process's descriptors.
#[cfg(not(target_os = "linux"))]
pub fn reading_own_stderr(_leader: u32) -> Option<String> {
    None
}

/// For the rest of the thread's life. Elsewhere than on Linux `nice` applies to the whole process, and is left alone.
pub fn lower_thread_priority() {
    // SAFETY: it takes no pointer. At 5 the thread still gets a quarter of a core that it shares.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::nice(5);
    }
}

/// None on Windows. To read it is to set it, so a file that is made at that instant is private.
pub fn umask() -> Option<u32> {
    #[cfg(unix)]
    {
        static ONE_AT_A_TIME: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock();
        let mask = nix::sys::stat::umask(nix::sys::stat::Mode::from_bits_truncate(0o077));
        nix::sys::stat::umask(mask);
        Some(mask.bits() as _)
    }
    #[cfg(windows)]
    None
}

/// Only the probe for macOS has a trial to pass.
#[cfg(not(target_os = "macos"))]
pub fn prove_probe() -> Result<(), String> {
    Ok(())
}
