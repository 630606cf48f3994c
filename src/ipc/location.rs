//! Where sockets are: `shared-PID.sock`, `server-PID.sock` and `host-PID.sock` in the private folder, or `--socket`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use term::error::{Error, Result};

use crate::os;
use crate::os::ipc;

pub const SHARED_PREFIX: &str = "shared-";
pub const SERVER_PREFIX: &str = "server-";
pub const HOST_PREFIX: &str = "host-";
const SUFFIX: &str = ".sock";
/// A server that exits removes the folder if it is empty, which can be just after we made it.
const MAX_TRIES: usize = 4;

pub type Socket = (ipc::Listener, ipc::Claim);

#[derive(Debug, Clone)]
pub enum SocketLocation {
    Folder,
    /// The socket of one shared terminal.
    Named(PathBuf),
}

impl SocketLocation {
    /// `socket` is `--socket`, which the settings have made absolute.
    pub fn new(socket: Option<&Path>) -> Self {
        socket.map_or(Self::Folder, |path| Self::Named(path.into()))
    }

    /// The socket called `name`, whether or not it exists.
    pub fn path(&self, name: &str) -> Result<PathBuf> {
        match self {
            Self::Folder => Ok(os::runtime_dir()?.join(format!("{name}{SUFFIX}"))),
            Self::Named(path) => Ok(path.clone()),
        }
    }

    /// Needs the runtime.
    pub fn listen(&self, name: &str) -> Result<Socket> {
        let mut tries = 1;
        loop {
            let path = self.path(name)?;
            let (folder, way_out) = match self {
                Self::Folder => (path.parent(), "Set XDG_RUNTIME_DIR to another folder"),
                Self::Named(_) => (None, "Give --socket another path"),
            };
            let cause = match ipc::listen(&path, folder) {
                Ok(socket) => return Ok(socket),
                Err(error) if error.kind() == ErrorKind::NotFound && tries < MAX_TRIES => {
                    tries += 1;
                    continue;
                }
                Err(error) if ipc::is_taken(&error) => "a file or a socket in use is there".into(),
                Err(error) => error.to_string(),
            };
            return Err(Error::io(
                format_args!("listen at {}", path.display()),
                format_args!("{cause}. {way_out}"),
            ));
        }
    }

    /// The sockets there, in a steady order. Those that killed processes left are removed on the way.
    pub fn sockets(&self) -> Result<Vec<PathBuf>> {
        if let Self::Named(path) = self {
            return Ok(vec![path.clone()]);
        }
        let entries = std::fs::read_dir(os::runtime_dir()?).into_iter().flatten().flatten();
        // A socket is stale only if its process is gone and it refuses: a pid means nothing across
        // containers, and a new socket refuses for an instant before it listens.
        let is_live =
            |path: &PathBuf| pid_of(path).is_some_and(|pid| os::is_alive(pid) || !ipc::remove_if_stale(path));
        let mut sockets: Vec<_> = entries.map(|entry| entry.path()).filter(is_live).collect();
        sockets.sort_by_cached_key(|path| (!is_of(path, SHARED_PREFIX), pid_of(path), path.clone()));
        Ok(sockets)
    }

    /// The same, of one kind of process.
    pub fn sockets_with(&self, prefix: &str) -> Result<Vec<PathBuf>> {
        let mut sockets = self.sockets()?;
        sockets.retain(|path| matches!(self, Self::Named(_)) || is_of(path, prefix));
        Ok(sockets)
    }
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// Whether a socket is of the kind of process that `prefix` stands for.
pub fn is_of(path: &Path, prefix: &str) -> bool {
    file_name(path).starts_with(prefix)
}

/// The process that a socket in the folder is named for.
pub fn pid_of(path: &Path) -> Option<u32> {
    let name = file_name(path).strip_suffix(SUFFIX)?;
    [SHARED_PREFIX, SERVER_PREFIX, HOST_PREFIX]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))?
        .split('.')
        .next()?
        .parse()
        .ok()
}

/// Whether the process behind a socket is stopped, as by Ctrl+Z. Connecting still succeeds, but no answer comes.
pub fn is_suspended(socket: &Path) -> bool {
    pid_of(socket).is_some_and(os::is_stopped)
}
