//! Runs tmux or osascript, for a limited time.

use std::fs::File;
use std::io;
use std::io::{Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use term::error::{Code, Error, Result};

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
    let printed = converse(&mut child, input.as_bytes());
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
fn converse(child: &mut Child, mut input: &[u8]) -> io::Result<[Vec<u8>; 2]> {
    let deadline = Instant::now() + TIME_LIMIT;
    let mut stdin = non_blocking(child.stdin.take())?;
    let mut outputs = [non_blocking(child.stdout.take())?, non_blocking(child.stderr.take())?];
    let mut printed = [Vec::new(), Vec::new()];
    loop {
        match stdin.as_mut().map(|pipe| pipe.write(input)) {
            Some(Ok(count)) if count < input.len() => input = &input[count..],
            Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
            // A child that stopped reading says why on stderr.
            _ => stdin = None,
        }
        for (pipe, bytes) in outputs.iter_mut().zip(&mut printed) {
            match pipe.as_mut().map(|pipe| pipe.read_to_end(bytes)) {
                Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
                Some(Err(error)) => return Err(error),
                _ => *pipe = None,
            }
        }
        if outputs.iter().all(Option::is_none) {
            return Ok(printed);
        }
        let left = deadline.checked_duration_since(Instant::now()).ok_or(io::ErrorKind::TimedOut)?;
        let readable = outputs.iter().flatten().map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLIN));
        let writable = stdin.iter().map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLOUT));
        let left = PollTimeout::try_from(left).unwrap_or(PollTimeout::MAX);
        match poll(&mut readable.chain(writable).collect::<Vec<_>>(), left) {
            Ok(_) | Err(nix::Error::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

fn non_blocking(pipe: Option<impl Into<OwnedFd>>) -> io::Result<Option<File>> {
    let Some(pipe) = pipe.map(Into::into) else { return Ok(None) };
    fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok(Some(pipe.into()))
}
