//! Telling whether the kernel's out-of-memory killer ended a job.

use std::time::{Duration, Instant};

use crate::os::footprint::oom_kills;

/// What a shell reports for a program that SIGKILL ended.
const KILLED: i32 = 128 + 9;
/// The count is read again before a command if it is older than this.
const MAX_AGE: Duration = Duration::from_secs(1);

/// The kernel counts its kills but names them only in a log that users cannot read, so a count that
/// rose while a job died of SIGKILL is all that can be known.
#[derive(Default)]
pub struct OomCounter(Option<(Instant, Option<u64>)>);

impl OomCounter {
    pub fn before_command(&mut self) {
        if self.0.is_none_or(|(read, _)| read.elapsed() > MAX_AGE) {
            self.0 = Some((Instant::now(), oom_kills()));
        }
    }

    /// Whether the killer probably caused this exit code. Each kill is reported once.
    pub fn explains(&mut self, exit_code: Option<i32>) -> bool {
        if exit_code != Some(KILLED) {
            return false;
        }
        let now = oom_kills();
        self.0.replace((Instant::now(), now)).is_some_and(|(_, before)| before.is_some() && now > before)
    }
}
