//! Windows: ConPTY for terminals, and a job object around each program.

mod conpty;
pub(super) mod console;
mod environment;
pub(super) mod ipc;
mod job;
mod piped;
mod process;
mod pty;
mod reports;

use std::ffi::OsStr;
use std::io;
use std::io::{Read, Write};
use std::os::windows::ffi::OsStrExt;
use std::path::PathBuf;

pub use conpty::check_console;
pub use environment::{complete_environment, find_program};
pub(super) use job::Job;
pub use job::{end_processes, is_alive};
pub use piped::Piped;
pub use pty::Pty;
use term::error::{Error, Result};
use windows_sys::Win32::System::SystemInformation::{ComputerNameDnsHostname, GetComputerNameExW};

pub fn utf8_locale() -> &'static str {
    "C.UTF-8"
}

/// Windows keeps it in the process's own memory. The shell's hooks report it instead.
pub fn cwd_of(_pid: u32) -> Option<PathBuf> {
    None
}

/// The folder for hook files. It inherits the profile's permissions, which admit only its user.
pub fn runtime_dir() -> Result<PathBuf> {
    let dir = dirs::data_local_dir().unwrap_or_else(std::env::temp_dir).join("terminal-mcp").join("run");
    std::fs::create_dir_all(&dir)
        .map_err(|error| Error::io(format_args!("make {}", dir.display()), error))?;
    Ok(dir)
}

pub fn private_dirs() -> Result<Vec<PathBuf>> {
    Ok(vec![runtime_dir()?])
}

pub fn restore_runtime_dir(_dir: &std::path::Path) -> Result<()> {
    runtime_dir().map(drop)
}

/// Removes the runtime folder if it is empty.
pub fn tidy_runtime_dir() {
    let _ = runtime_dir().map(std::fs::remove_dir);
}

pub struct Stdin;
pub struct Stdout;

impl Read for Stdin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        io::stdin().read(buffer)
    }
}

impl Stdout {
    /// Always false: Windows cannot say whether a write to a pipe would block.
    pub fn write_now(&self, _bytes: &[u8]) -> bool {
        false
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

/// Windows has no Ctrl+Z for processes.
pub fn is_stopped(_pid: u32) -> bool {
    false
}

/// Who we are and where, as `user@host`.
pub fn user_at_host() -> String {
    let mut host = [0; 256];
    let mut length = host.len() as u32;
    // SAFETY: `host` has the room that `length` states.
    let found = unsafe { GetComputerNameExW(ComputerNameDnsHostname, host.as_mut_ptr(), &mut length) } != 0;
    let host = String::from_utf16_lossy(&host[..if found { length as usize } else { 0 }]);
    format!("{}@{host}", std::env::var("USERNAME").unwrap_or_default())
}

/// With a NUL at the end.
fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}
