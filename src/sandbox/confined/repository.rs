//! Where git keeps a repository's state, which need not be below the files that it tracks.

use std::path::{Path, PathBuf};

use super::git_config::text;
use super::resolve::resolve;

pub struct Repository {
    /// Where hooks run: the top of the tracked files, or a bare repository itself.
    pub top: PathBuf,
    /// The git folder with this checkout's index.
    pub own: PathBuf,
    /// The git folder with the objects, hooks and settings. It differs in a linked worktree.
    pub common: PathBuf,
}

impl Repository {
    /// The repository whose top is `folder`.
    pub fn at(folder: &Path) -> Option<Self> {
        let git = folder.join(".git");
        let own = if git.is_dir() {
            git
        } else if let Some(pointer) = text(&git) {
            folder.join(pointer.strip_prefix("gitdir:")?.trim())
        } else if folder.join("HEAD").is_file() && folder.join("refs").is_dir() {
            folder.into()
        } else {
            return None;
        };
        let common = text(&own.join("commondir")).map_or_else(|| own.clone(), |path| own.join(path.trim()));
        Some(Self { top: folder.into(), own: resolve(&own), common: resolve(&common) })
    }
}
