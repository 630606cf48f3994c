//! One session's private folder, for its hook files and its next command.

use std::fs::{self, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;

use crate::error::{Error, Result};
use crate::os;

const PREFIX: &str = "hooks-";

/// Removed when dropped.
#[derive(Debug)]
pub struct Folder(PathBuf);

impl Folder {
    pub fn create() -> Result<Self> {
        static SWEEP: Once = Once::new();
        let parent = os::runtime_dir()?;
        SWEEP.call_once(|| sweep(&parent));
        let path = parent.join(format!("{PREFIX}{}-{}", std::process::id(), os::random_hex(6)));
        // Another server, as it ends, removes the parent if that is empty.
        let made = fs::create_dir(&path).or_else(|error| match os::runtime_dir() {
            Ok(_) if error.kind() == ErrorKind::NotFound => fs::create_dir(&path),
            _ => Err(error),
        });
        made.map_err(|error| Error::io(format_args!("make {}", path.display()), error))?;
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Leaves a command's script where the hooks look for it. An empty one withdraws it.
    pub fn post_command(&self, script: &str) -> Result<()> {
        self.write("command", script).map(drop)
    }

    pub fn write(&self, name: &str, content: &str) -> Result<PathBuf> {
        let path = self.0.join(name);
        // Written over and then cut: emptying a file first makes ext4 flush it, at over 1 ms a time.
        let write = || {
            let mut file = OpenOptions::new().write(true).create(true).truncate(false).open(&path)?;
            file.write_all(content.as_bytes())?;
            file.set_len(content.len() as u64)
        };
        match write() {
            Ok(()) => Ok(path),
            Err(error) => {
                let way_out = "Free some space there, or close this session and start another";
                Err(Error::io(format_args!("write {}", path.display()), format_args!("{error}. {way_out}")))
            }
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

/// Removes the folders of servers that were killed.
fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let pid = name.to_str().and_then(|name| name.strip_prefix(PREFIX)?.split('-').next()?.parse().ok());
        if pid.is_some_and(|pid| !os::is_alive(pid)) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
