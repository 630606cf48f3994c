//! Finding a stopped job behind a shell's prompt.

use std::time::{Duration, Instant};

use engine::protocol::Stopped;

use super::Session;
use crate::os;
use crate::task::blocking;

/// How long a job that was just started gets to reach its first read.
const START_TIMEOUT: Duration = Duration::from_millis(100);
const PAUSE: Duration = Duration::from_millis(2);

/// `is_new`: a job may have only just been started.
pub async fn find_stopped(session: &Session, is_new: bool) -> Option<Stopped> {
    let pty = session.link.pty()?;
    let deadline = Instant::now() + if is_new { START_TIMEOUT } else { Duration::ZERO };
    let find = move || {
        let shell = pty.leader()?.pid;
        loop {
            let jobs = os::jobs(shell);
            if !jobs.on_cpu || Instant::now() >= deadline {
                return jobs.stopped;
            }
            std::thread::sleep(PAUSE);
        }
    };
    Some(Stopped::Job { name: blocking(find).await.ok()??.name })
}
