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

struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    fn try_take() -> Result<Option<Self>> {
        let path = os::runtime_dir().map_err(failed)?.join(LOCK_NAME);
        match File::options().create(true).append(true).read(true).open(&path) {
            Ok(file) => Ok(file.try_lock().is_ok().then(|| Self { path, _file: file })),
            // A process that exits removes the folder if it is empty.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(failed(format_args!("{}: {error}", path.display()))),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

/// Blocks until the host listens.
fn start() -> Result<()> {
    let (node, script) = PROGRAM.get().ok_or_else(|| failed("our own path is not known"))?;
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
