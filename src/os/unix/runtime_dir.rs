//! The private folder for sockets and hook files.

use std::fs::DirBuilder;
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use nix::unistd::geteuid;
use term::error::{Code, Error, Result};

use crate::os::{FolderLock, own_environment};

const ADVICE: &str = "Set XDG_RUNTIME_DIR to a folder of your own";

/// The folder for sockets and hook files, which only this user can open. It is made if missing.
///
/// A desktop client and a login shell must agree on it though their variables differ, so on Linux
/// `/run/user/UID` is tried also when `XDG_RUNTIME_DIR` is not set, and `TMPDIR` plays no part.
pub fn runtime_dir() -> Result<PathBuf> {
    let uid = geteuid().as_raw();
    let bases = [
        own_environment().get("XDG_RUNTIME_DIR").map(PathBuf::from),
        Some(format!("/run/user/{uid}").into()),
    ];
    create_private(
        bases
            .into_iter()
            .flatten()
            .find(|base| is_ours(base))
            .map_or_else(fallback_dir, |base| base.join("terminal-mcp")),
    )
}

/// Makes a folder that [`runtime_dir`] once gave, if it is missing, and checks that it is private.
pub fn restore_runtime_dir(dir: &Path) -> Result<()> {
    if let Some(base) = dir.parent().filter(|base| dir != fallback_dir() && !is_ours(base)) {
        // /run/user/UID is the login manager's to make: it would mount over ours.
        if !base.starts_with("/run/user") {
            let _ = DirBuilder::new().recursive(true).mode(0o700).create(base);
        }
        if base.exists() && !is_ours(base) {
            return Err(not_private(base));
        }
    }
    create_private(dir.to_owned()).map(drop)
}

fn is_ours(dir: &Path) -> bool {
    dir.is_absolute() && dir.metadata().is_ok_and(|it| it.uid() == geteuid().as_raw())
}

/// Every folder in which a server of this user's may keep such files, for a sandbox to hide.
pub fn private_dirs() -> Result<Vec<PathBuf>> {
    let mut dirs = vec![runtime_dir()?];
    dirs.extend(create_private(fallback_dir()).ok().filter(|dir| *dir != dirs[0]));
    Ok(dirs)
}

/// Removes the runtime folder if it is empty and no sandbox has it masked. The one in /tmp stays, or
/// another user could take its name.
pub fn tidy_runtime_dir() {
    if let Some(dir) = runtime_dir().ok().filter(|dir| *dir != fallback_dir()) {
        FolderLock::if_unused(&dir, || drop(std::fs::remove_dir(&dir)));
    }
}

fn fallback_dir() -> PathBuf {
    format!("/tmp/terminal-mcp-{}", geteuid()).into()
}

fn create_private(dir: PathBuf) -> Result<PathBuf> {
    let uid = geteuid().as_raw();
    match DirBuilder::new().mode(0o700).create(&dir) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => {
            return Err(Error::io(format_args!("make {}", dir.display()), format_args!("{error}. {ADVICE}")));
        }
        _ => {}
    }
    if dir.symlink_metadata().is_ok_and(|it| it.is_dir() && it.uid() == uid && it.mode() & 0o077 == 0) {
        return Ok(dir);
    }
    Err(not_private(&dir))
}

fn not_private(dir: &Path) -> Error {
    Error::new(Code::Denied, format!("{} is not a folder that only you can open. {ADVICE}.", dir.display()))
}
