//! A program on pipes, with no console window.

use std::io;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::process::{Command, Stdio};

use term::error::{Error, Result};
use windows_sys::Win32::System::Threading::{CREATE_NO_WINDOW, CREATE_SUSPENDED};

use super::job::Job;
use super::reports;
use super::reports::{Message, Reports};
use crate::os::command_line::arguments;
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
        let (sender, reports) = reports::channel(1 + usize::from(separate));
        let pipe = |kind| -> io::Result<_> {
            let (reader, writer) = io::pipe()?;
            reports::forward(reader, kind, sender.clone(), <[u8]>::to_vec)?;
            Ok(writer)
        };
        let stdout = pipe(Report::Output).map_err(failed)?;
        let stderr = if separate { pipe(Report::Errors) } else { stdout.try_clone() }.map_err(failed)?;
        let mut command = Command::new(&launch.program);
        // A batch file's arguments pass through cmd, and the standard library knows how to escape for that.
        match launch.program.extension().is_some_and(|it| it.eq_ignore_ascii_case("exe")) {
            true => command.raw_arg(arguments(&launch.args)),
            false => command.args(&launch.args),
        };
        command.current_dir(&launch.cwd).env_clear().envs(&launch.env);
        command
            .stdin(stdin.map_or_else(Stdio::null, Stdio::from))
            .stdout(stdout)
            .stderr(stderr)
            .creation_flags(CREATE_NO_WINDOW | CREATE_SUSPENDED);
        let mut child = command.spawn().map_err(failed)?;
        Job::start(child.as_raw_handle(), owner)?;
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
