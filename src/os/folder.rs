//! Keeping a private folder: telling others that it is in use, and noticing that it was replaced.

use std::fs::{File, TryLockError};
use std::path::Path;

/// Marks a folder as in use until it is dropped, or this process dies.
///
/// It is a shared `flock`, which works across PID namespaces, and which systemd-tmpfiles also respects.
/// Where a folder cannot be locked, as on Windows, it does nothing.
#[derive(Debug)]
pub struct FolderLock {
    _file: Option<File>,
}

impl FolderLock {
    pub fn new(folder: &Path) -> Self {
        Self { _file: File::open(folder).ok().inspect(|file| drop(file.try_lock_shared())) }
    }

    /// Runs `remove` unless some process has the folder locked.
    pub fn if_unused(folder: &Path, remove: impl FnOnce()) {
        let file = File::open(folder);
        let is_unused = match &file {
            Ok(file) => !matches!(file.try_lock(), Err(TryLockError::WouldBlock)),
            Err(_) => cfg!(windows),
        };
        if is_unused {
            remove();
        }
    }
}

/// Tells a file from one that later takes its path. None if nothing is there.
#[cfg(unix)]
pub fn file_id(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    path.symlink_metadata().ok().map(|found| (found.dev(), found.ino()))
}

#[cfg(windows)]
pub fn file_id(path: &Path) -> Option<(u64, u64)> {
    use std::os::windows::fs::MetadataExt;
    path.symlink_metadata().ok().map(|found| (0, found.creation_time()))
}
