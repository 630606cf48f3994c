//! A program on pipes, with no terminal.

use std::fs::File;
use std::io;
use std::io::{PipeReader, Read};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use term::error::{Error, Result};

use super::child::Child;
use crate::os::{Launch, Owner, Report};

pub struct Piped {
    child: Child,
    /// Stdout and, if it is separate, stderr, until each is closed.
    pipes: [Option<PipeReader>; 2],
    stage: Stage,
}

enum Stage {
    Running,
    /// The child has ended, and this much of each pipe is still its output.
    Draining([usize; 2]),
    Reported,
}

impl Piped {
    /// Unless `separate`, stdout and stderr share a pipe, which keeps their order.
    pub fn spawn(launch: Launch, owner: &Owner, stdin: Option<PipeReader>, separate: bool) -> Result<Self> {
        let open = || -> io::Result<_> {
            let stdin =
                stdin.map_or_else(|| File::open("/dev/null").map(OwnedFd::from), |pipe| Ok(pipe.into()))?;
            let (output, stdout) = io::pipe()?;
            let errors = if separate { Some(io::pipe()?) } else { None };
            let (errors, stderr) = errors.unzip();
            let stderr = stderr.map_or_else(|| stdout.try_clone(), Ok)?;
            Ok(([Some(output), errors], [stdin, stdout.into(), stderr.into()]))
        };
        let (pipes, stdio) = open()
            .map_err(|error| Error::io("open a pipe", format_args!("{error}. Close some sessions first")))?;
        Ok(Self { child: Child::spawn(launch, owner, stdio, false)?, pipes, stage: Stage::Running })
    }

    pub fn pid(&self) -> u32 {
        self.child.pid
    }

    /// Waits for output or the exit. After `Exited` it goes on with what background jobs print.
    pub fn next(&mut self, buffer: &mut [u8]) -> Report {
        loop {
            let index = match &self.stage {
                Stage::Draining(left) => match left.iter().position(|&count| count > 0) {
                    Some(index) => index,
                    None => {
                        self.stage = Stage::Reported;
                        return Report::Exited(self.child.reap());
                    }
                },
                Stage::Reported if self.pipes.iter().all(Option::is_none) => return Report::Closed,
                _ => match self.wait() {
                    Some(index) => index,
                    None => continue,
                },
            };
            let count = match self.pipes[index].as_ref().map_or(Ok(0), |mut pipe| pipe.read(buffer)) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                read => read.unwrap_or(0),
            };
            if let Stage::Draining(left) = &mut self.stage {
                left[index] = if count == 0 { 0 } else { left[index].saturating_sub(count) };
            }
            match (count, index) {
                (0, _) => self.pipes[index] = None,
                (_, 0) => return Report::Output(count),
                _ => return Report::Errors(count),
            }
        }
    }

    /// Waits, and returns the index of a readable pipe. None if the child exited or the poll failed.
    fn wait(&mut self) -> Option<usize> {
        let exit = matches!(self.stage, Stage::Running).then(|| self.child.exit());
        // Stderr is looked at before stdout, which is likelier to be a flood.
        let all = [exit, self.pipes[1].as_ref().map(AsFd::as_fd), self.pipes[0].as_ref().map(AsFd::as_fd)];
        let mut watched: Vec<_> =
            all.iter().flatten().map(|&it| PollFd::new(it, PollFlags::POLLIN)).collect();
        poll(&mut watched, PollTimeout::NONE).ok()?;
        let slots = (0..all.len()).filter(|&slot| all[slot].is_some());
        let (slot, _) = slots.zip(&watched).find(|(_, it)| it.any().unwrap_or(true))?;
        if slot == 0 {
            self.stage = Stage::Draining(self.pipes.each_ref().map(|pipe| pipe.as_ref().map_or(0, unread)));
            return None;
        }
        Some(2 - slot)
    }
}

fn unread(pipe: &PipeReader) -> usize {
    let mut count: libc::c_int = 0;
    // SAFETY: FIONREAD writes one int.
    unsafe { libc::ioctl(pipe.as_raw_fd(), libc::FIONREAD, &mut count) };
    count as usize
}
