//! One small `sh` for the whole process, which ends every tagged process once we are gone.
//!
//! It reads its script from a pipe that only we can write to, so it sleeps until the kernel closes
//! that pipe, as it does even after SIGKILL. It is not our child, and has no tag or owner, so whatever
//! ends our tree or our process group passes it by.

use std::fs::File;
use std::io;
use std::io::{PipeWriter, Write};
use std::os::fd::AsFd;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use parking_lot::Mutex;

use super::Tag;
use crate::os::Launch;
use crate::os::unix::{fork, kernel};

const SCRIPT: &str = include_str!("watchdog.sh");

struct Watchdog {
    pipe: Option<PipeWriter>,
    groups: Vec<u64>,
}

static WATCHDOG: Mutex<Watchdog> = Mutex::new(Watchdog { pipe: None, groups: Vec::new() });

/// Adds a group of tags. It starts the watchdog if there is none, or if someone has killed it.
pub fn watch(group: u64) {
    let Watchdog { pipe, groups } = &mut *WATCHDOG.lock();
    let is_new = !groups.contains(&group);
    if is_new {
        groups.push(group);
    }
    let written = match pipe.take().filter(has_reader) {
        Some(running) if is_new => announce(running, &[group]),
        Some(running) => Ok(running),
        None => start().and_then(|started| announce(started, groups)),
    };
    *pipe = written
        .inspect_err(|error| tracing::warn!("Daemons may outlive a SIGKILL: no watchdog started ({error})."))
        .ok();
}

pub fn is_watching(group: u64) -> bool {
    WATCHDOG.lock().groups.contains(&group)
}

fn announce(mut pipe: PipeWriter, groups: &[u64]) -> io::Result<PipeWriter> {
    groups.iter().try_for_each(|group| pipe.write_all(format!("groups=\"$groups|{group}\"\n").as_bytes()))?;
    Ok(pipe)
}

fn has_reader(pipe: &PipeWriter) -> bool {
    poll(&mut [PollFd::new(pipe.as_fd(), PollFlags::empty())], PollTimeout::ZERO) != Ok(1)
}

fn start() -> io::Result<PipeWriter> {
    let (reader, mut writer) = io::pipe()?;
    writer.write_all(SCRIPT.as_bytes())?;
    let path = crate::os::own_environment().text("PATH").unwrap_or_default().to_owned();
    let launch = Launch {
        program: "/bin/sh".into(),
        // A background command's stdin is /dev/null unless it is redirected.
        args: vec!["-c".into(), "exec 3<&0; /bin/sh -s tmcp-watchdog <&3 3<&- &".into()],
        cwd: "/".into(),
        // The system's folders first: a sandboxed command may be able to write to some in PATH.
        env: [("PATH".into(), format!("/usr/bin:/bin:/run/current-system/sw/bin:{path}").into())].into(),
        ..Launch::default()
    };
    let null = File::options().write(true).open("/dev/null")?;
    let stdio = [reader.into(), null.try_clone()?.into(), null.into()];
    let prepare = || {
        fork::reset_signals(false);
        nix::unistd::setsid()?;
        kernel::isolate_child(false);
        Tag(None).apply();
        Ok(())
    };
    fork::reap(kernel::spawn(&launch, stdio, prepare)?);
    Ok(writer)
}
