//! Windows: ConPTY for terminals, and a job object around each program.

pub(super) mod console;
pub(super) mod ipc;
mod job;
mod piped;
mod pty;
mod reports;

use std::io::{self, Read, Write};
use std::path::PathBuf;

pub use job::{end_processes, is_alive};
pub use piped::Piped;
pub use pty::Pty;

use crate::error::{Error, Result};

/// The console has no limit that we could work around.
pub const LINE_LIMIT: usize = usize::MAX;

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
    let [user, host] = ["USERNAME", "COMPUTERNAME"].map(|name| std::env::var(name).unwrap_or_default());
    format!("{user}@{host}")
}
