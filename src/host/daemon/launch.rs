//! Starting a background host, once, however many servers want one at the same moment.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use term::error::{Code, Error, Result};

use super::sockets;
use crate::ipc::Connection;
use crate::task::blocking;
use crate::{os, process};

/// What a host prints once it listens.
pub const READY: &str = "ready";
const LOCK_NAME: &str = "host.lock";
const LOCK_INTERVAL: Duration = Duration::from_millis(10);
const START_TIMEOUT: Duration = Duration::from_secs(20);
/// What the host itself needs. Its sessions get none of these from it.
const VARIABLES: &[&str] = &[
    "PATH",
    "HOME",
    "TMPDIR",
    "XDG_RUNTIME_DIR",
    "LD_LIBRARY_PATH",
    "ELECTRON_RUN_AS_NODE",
    "SystemRoot",
    "USERPROFILE",
    "LOCALAPPDATA",
    "TEMP",
    "USERNAME",
    "COMPUTERNAME",
];

/// Node and our bin.
static PROGRAM: OnceLock<(PathBuf, PathBuf)> = OnceLock::new();

pub fn set_program(node: PathBuf, script: PathBuf) {
    let _ = PROGRAM.set((node, script));
}

pub fn program() -> Option<&'static (PathBuf, PathBuf)> {
    PROGRAM.get()
}

/// The socket of a host that is not one of those that `declined`.
pub async fn find_or_start(declined: &[PathBuf]) -> Result<PathBuf> {
    let starting = async {
        loop {
            if let Some(socket) = find(declined).await {
                return Ok(socket);
            }
            match Lock::try_take()? {
                // Whoever had it last may have just started one.
                Some(_lock) if find(declined).await.is_none() => blocking(start).await??,
                _ => tokio::time::sleep(LOCK_INTERVAL).await,
            }
        }
    };
    tokio::time::timeout(START_TIMEOUT, starting)
        .await
        .unwrap_or_else(|_| Err(failed("it was not ready in time")))
}

/// A new host's socket is there an instant before it listens. Asked then, it would seem to decline.
async fn find(declined: &[PathBuf]) -> Option<PathBuf> {
    for socket in sockets().into_iter().filter(|socket| !declined.contains(socket)) {
        if !Connection::connect(&socket).await.is_err_and(|error| error.code == Code::Ended) {
            return Some(socket);
        }
    }
    None
}

/// The right to start a host. Its file is removed afterwards, so that the folder can be.
struct Lock {
    path: PathBuf,
    file: File,
}

impl Lock {
    fn try_take() -> Result<Option<Self>> {
        let path = os::runtime_dir().map_err(failed)?.join(LOCK_NAME);
        match File::options().create(true).truncate(false).write(true).open(&path) {
            Ok(file) => Ok(Self::try_lock(path, file)),
            // A process that exits removes the folder if it is empty.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(failed(format_args!("{}: {error}", path.display()))),
        }
    }

    fn try_lock(path: PathBuf, file: File) -> Option<Self> {
        file.try_lock().ok()?;
        (file.metadata().ok()?.len() == 0).then(|| Self { path, file })
    }
}

impl Drop for Lock {
    /// A removed file gets a length, since whoever has opened it already can lock it next, beside its successor.
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path).and_then(|()| self.file.set_len(1));
    }
}

/// Blocks until the host listens.
fn start() -> Result<()> {
    let (node, script) = program().ok_or_else(|| failed("our own path is not known"))?;
    let (reader, writer) = std::io::pipe().map_err(failed)?;
    let mut command = Command::new(node);
    command.arg(script).arg("host").env_clear();
    command.envs(VARIABLES.iter().filter_map(|name| Some((name, process::variable(name)?))));
    // Any other folder could not be unmounted, or on Windows deleted, while the host runs.
    command.current_dir(node.ancestors().last().unwrap_or(node));
    command.stdin(Stdio::null()).stdout(writer.try_clone().map_err(failed)?).stderr(writer);
    os::spawn_detached(command).map_err(|error| failed(format_args!("{}: {error}", node.display())))?;
    let mut printed = Vec::new();
    for line in BufReader::new(reader).lines().map_while(std::io::Result::ok) {
        if line == READY {
            return Ok(());
        }
        printed.push(line);
    }
    Err(failed(if printed.is_empty() { "it ended at once".into() } else { printed.join(" ") }))
}

fn failed(cause: impl std::fmt::Display) -> Error {
    let cause = cause.to_string();
    let message = format!(
        "Could not start the background host that keeps sessions: {}. A client's own sandbox does not allow one: \
         run this outside it, or use the MCP server.",
        cause.trim_end_matches('.')
    );
    Error::new(Code::Io, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_file_that_was_opened_before_its_removal_gives_no_lock() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join(LOCK_NAME);
        let (open, lock) = (|| File::create(&path).unwrap(), |file| Lock::try_lock(path.clone(), file));
        let (first, early, late) = (open(), open(), open());
        let held = lock(first);
        assert!(held.is_some() && lock(early).is_none());
        drop(held);
        let next = lock(open());
        assert!(next.is_some() && lock(late).is_none() && path.exists());
    }
}
