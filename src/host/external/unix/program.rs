//! Runs tmux or osascript, for a limited time.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use term::error::{Code, Error, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::runtime::Handle;
use tokio::time::timeout;

/// A stopped tmux server, or an app behind a dialog, never answers.
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// Desktop clients on macOS pass a PATH without the package managers' folders.
const MAC_FOLDERS: &str = "/usr/bin:/opt/homebrew/bin:/usr/local/bin:/opt/local/bin";

pub fn find(name: &str) -> Option<PathBuf> {
    let elsewhere = || which::which_in(name, cfg!(target_os = "macos").then_some(MAC_FOLDERS), "/");
    which::which(name).or_else(|_| elsewhere()).ok()
}

/// The program's stdout, or its stderr if it failed. `if_stuck` says what to do when it does not answer.
pub fn run(program: &Path, args: &[&str], input: &str, if_stuck: &str) -> Result<Result<String, String>> {
    let name = program.file_name().unwrap_or_default().display();
    let failure = |cause: io::Error| match cause.kind() {
        io::ErrorKind::TimedOut => Error::new(
            Code::Timeout,
            format!("{name} gave no answer in {}s. {if_stuck}", TIME_LIMIT.as_secs()),
        ),
        _ => Error::io(format_args!("run {name}"), cause),
    };
    let mut command = Command::new(program);
    command.env_remove("TERMINAL_MCP_TOKEN");
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(failure)?;
    let printed = Handle::current()
        .block_on(async { timeout(TIME_LIMIT, converse(&mut child, input.as_bytes())).await? });
    if printed.is_err() {
        let _ = child.kill();
    }
    let status = child.wait().map_err(failure)?;
    let [stdout, stderr] =
        printed.map_err(failure)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(if status.success() { Ok(stdout) } else { Err(stderr.trim().to_owned()) })
}

/// Feeds and drains the child until it closes both outputs. A thread for each pipe would outlive the
/// time limit: tmux hands its pipes to its server, so killing it does not close them.
async fn converse(child: &mut Child, input: &[u8]) -> io::Result<[Vec<u8>; 2]> {
    let (Some(stdin), Some(stdout), Some(stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    // A child that stopped reading says why on stderr.
    let write = async { Ok(Sender::from_owned_fd(stdin.into())?.write_all(input).await) };
    let (_, stdout, stderr) = tokio::try_join!(write, read(stdout.into()), read(stderr.into()))?;
    Ok([stdout, stderr])
}

async fn read(pipe: OwnedFd) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    Receiver::from_owned_fd(pipe)?.read_to_end(&mut bytes).await.map(|_| bytes)
}
