//! Files that a copy reads or writes, while a sandboxed program may be changing the links on the way.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

/// A file or folder that exists.
pub struct Pinned {
    /// On Linux it goes on leading there, whatever is renamed.
    pub path: PathBuf,
    /// Where it is, with no links.
    pub real: PathBuf,
    _handle: Option<File>,
}

impl Pinned {
    #[cfg(target_os = "linux")]
    pub fn new(path: &Path) -> io::Result<Self> {
        use std::os::fd::AsRawFd;
        use std::os::unix::fs::OpenOptionsExt;
        let handle = File::options().read(true).custom_flags(libc::O_PATH).open(path)?;
        let path = PathBuf::from(format!("/proc/self/fd/{}", handle.as_raw_fd()));
        Ok(Self { real: path.read_link()?, path, _handle: Some(handle) })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn new(path: &Path) -> io::Result<Self> {
        path.canonicalize().map(|real| Self { path: real.clone(), real, _handle: None })
    }
}

/// Only the permissions: a copy does not hand on the right to run as a file's owner.
#[cfg(unix)]
pub fn mode_of(file: &File) -> io::Result<u32> {
    Ok(std::os::unix::fs::MetadataExt::mode(&file.metadata()?) & 0o777)
}

/// Some file systems have no modes, so it cannot fail.
#[cfg(unix)]
pub fn set_mode(file: &File, mode: u32) {
    let _ = file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode & 0o777));
}

#[cfg(windows)]
pub fn mode_of(_file: &File) -> io::Result<u32> {
    Ok(0o644)
}

#[cfg(windows)]
pub fn set_mode(_file: &File, _mode: u32) {}
