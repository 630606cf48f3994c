//! Unix sockets that lead out of the sandbox. A read-only mount does not stop a connection to one, and
//! tmux, ssh-agent, Docker or an X server would do for a session what it may not do itself.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::sandbox::confined::resolve::resolve;
use crate::sandbox::confined::view::{Access, View, is_socket};

#[derive(Debug, Default)]
pub struct HostSockets {
    /// Folders to swap for empty ones, in which a session can start a tmux of its own.
    pub folders: BTreeSet<PathBuf>,
    pub sockets: BTreeSet<PathBuf>,
}

impl HostSockets {
    /// With `all`, every socket that is bound now; without, only tmux's, and the rest is Landlock's job.
    pub fn find(view: &View, all: bool) -> Self {
        let is_open = |path: &PathBuf| view.access(path) != Access::Hidden && !view.sockets.contains(path);

        let name = format!("tmux-{}", nix::unistd::getuid());
        let bases = view.env.path("TMUX_TMPDIR").into_iter().chain(["/tmp".into()]);
        let mut folders: BTreeSet<_> = bases.map(|base| resolve(&base).join(&name)).filter(is_open).collect();
        for folder in &folders {
            // Create it as tmux would. It must exist to be covered, or a tmux started later would be
            // reachable.
            let _ = std::fs::DirBuilder::new().mode(0o700).create(folder);
        }
        folders.retain(|folder| folder.symlink_metadata().is_ok_and(|found| found.is_dir()));

        // $TMUX is "socket,pid,session".
        let tmux = view.env.text("TMUX").and_then(|value| value.rsplitn(3, ',').last().map(PathBuf::from));
        let bound = if all { bound() } else { BTreeSet::new() };
        let sockets = tmux.into_iter().chain(view.env.path("SSH_AUTH_SOCK")).chain(bound);
        let sockets = sockets.filter(|path| path.is_absolute()).map(|path| resolve(&path));
        let is_covered = |path: &Path| folders.iter().any(|folder| path.starts_with(folder));
        let sockets = sockets.filter(|path| is_open(path) && is_socket(path) && !is_covered(path)).collect();
        Self { folders, sockets }
    }
}

/// The warning for a system that cannot block abstract sockets, which have no file to mask.
pub fn abstract_warning() -> Option<String> {
    let names = bound().into_iter().map(|name| name.to_string_lossy().into_owned());
    let mut names = names.filter(|name| name.starts_with('@'));
    let name = names.find(|name| name.contains("X11-unix") || name.contains("dbus"))?;
    Some(format!(
        "Commands can reach the desktop through the abstract socket {name}. \
         To stop that, use the network mode none or allowlist, or Linux 6.12 with Landlock and perl."
    ))
}

/// The names of the sockets in our network namespace. Abstract ones start with `@`.
fn bound() -> BTreeSet<PathBuf> {
    let table = std::fs::read("/proc/net/unix").unwrap_or_default();
    // The name is the last column and may hold spaces; those before it hold only digits.
    let name = |line: &[u8]| {
        let start = line.iter().position(|byte| b"/@".contains(byte))?;
        Some(PathBuf::from(OsStr::from_bytes(&line[start..])))
    };
    table.split(|byte| *byte == b'\n').filter_map(name).collect()
}
