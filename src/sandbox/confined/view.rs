//! What one launch may reach: plain data, in which no path has a link.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use super::resolve::Links;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Hidden,
    Read,
    Write,
}

/// Paths sort by component, so each collection yields a folder before what is in it.
#[derive(Debug, Clone, Default)]
pub struct View {
    /// The most specific entry decides.
    pub allowed: BTreeMap<PathBuf, Access>,
    /// The policy's `blocked`. It overrides `allowed`.
    pub blocked: BTreeSet<PathBuf>,
    /// Our own files, hidden like the blocked ones.
    pub private: BTreeSet<PathBuf>,
    /// Those of them that hold sessions' command files and sockets.
    pub runtime_dirs: BTreeSet<PathBuf>,
    /// The launch's own hook folders, readable although they are private.
    pub hook_dirs: BTreeSet<PathBuf>,
    /// The sockets that `readWrite` names one by one. They alone may lead out of the sandbox.
    pub sockets: BTreeSet<PathBuf>,
    /// The links that lead to what is allowed.
    pub links: Links,
    pub home: PathBuf,
    /// The server's variables, which name its sockets and git's files.
    pub env: crate::os::Environment,
}

impl View {
    pub fn access(&self, path: &Path) -> Access {
        if path.ancestors().any(|folder| self.hook_dirs.contains(folder)) {
            Access::Read
        } else if self.is_denied(path) {
            Access::Hidden
        } else {
            path.ancestors().find_map(|folder| self.allowed.get(folder).copied()).unwrap_or(Access::Hidden)
        }
    }

    /// Whether `path` is hidden on purpose, and not just left unlisted.
    pub fn is_denied(&self, path: &Path) -> bool {
        path.ancestors().any(|folder| self.blocked.contains(folder) || self.private.contains(folder))
    }

    /// The access to the folder that holds `path`.
    pub fn parent_access(&self, path: &Path) -> Access {
        path.parent().map_or(Access::Hidden, |parent| self.access(parent))
    }
}

pub fn is_socket(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.file_type().is_socket())
}
