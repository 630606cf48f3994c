//! A program on pipes, with no console window.

use std::io;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::process::{Command, Stdio};

use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use super::job::Job;
use super::reports::{self, Message, Reports};
use crate::error::{Error, Result};
use crate::os::{Launch, Owner, Report};

pub struct Piped {
    reports: Reports,
    pid: u32,
    _keep: Vec<Box<dyn std::any::Any + Send + Sync>>,
}

impl Piped {
    /// Unless `separate`, stdout and stderr share a pipe, which keeps their order.
    pub fn spawn(
        launch: Launch,
        owner: &Owner,
        stdin: Option<io::PipeReader>,
        separate: bool,
    ) -> Result<Self> {
        let failed = |error| Error::io(format_args!("start {}", launch.program.display()), error);
        let (sender, reports) = reports::channel();
        let pipe = |kind| -> io::Result<_> {
            let (reader, writer) = io::pipe()?;
            reports::forward(reader, kind, sender.clone())?;
            Ok(writer)
        };
        let stdout = pipe(Report::Output).map_err(failed)?;
        let stderr = if separate { pipe(Report::Errors) } else { stdout.try_clone() }.map_err(failed)?;
        let mut command = Command::new(&launch.program);
        match &launch.args[..] {
            // cmd does not know the `\"` with which an argument's quotes are usually escaped.
            [flags @ .., script] if flags == ["/d", "/s", "/c"] => {
                command.args(flags).raw_arg(format!("\"{}\"", script.display()))
            }
            args => command.args(args),
        };
        command.current_dir(&launch.cwd).env_clear().envs(&launch.env);
        command
            .stdin(stdin.map_or_else(Stdio::null, Stdio::from))
            .stdout(stdout)
            .stderr(stderr)
            .creation_flags(CREATE_NO_WINDOW);
        let mut child = command.spawn().map_err(failed)?;
        Job::around(child.as_raw_handle(), owner).inspect_err(|_| drop(child.kill()))?;
        let pid = child.id();
        let wait = move || {
            drop(sender.send(Message::Exited(child.wait().ok().and_then(|it| it.code()).unwrap_or(-1))))
        };
        reports::spawn(wait).map_err(failed)?;
        Ok(Self { reports, pid, _keep: launch.keep })
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Waits for output or the exit. After `Exited` it goes on with what background jobs print.
    pub fn next(&mut self, buffer: &mut [u8]) -> Report {
        self.reports.next(buffer, None)
    }
}
