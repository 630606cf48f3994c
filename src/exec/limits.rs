//! A one-shot command's limits.

use std::sync::{Arc, LazyLock};

use engine::protocol::{Notice, Outcome};
use parking_lot::Mutex;
use policy::limits::Limits;

use super::Execution;
use crate::guard::limiter::Limiter;
use crate::guard::oom::OomCounter;
use crate::os::Owner;
use crate::task::blocking;

pub static OOM_KILLS: LazyLock<Mutex<OomCounter>> = LazyLock::new(Mutex::default);

/// Samples until nothing is left of the command, which may be after its reply.
pub fn enforce_limits(execution: &Arc<Execution>, limits: Limits, owner: &Owner) {
    let Some(mut limiter) = Limiter::new(limits, owner, execution.pid) else { return };
    let execution = execution.clone();
    tokio::spawn(async move {
        let mut pause = Limiter::FIRST_PAUSE;
        loop {
            tokio::time::sleep(pause).await;
            let execution = execution.clone();
            let sampling = blocking(move || {
                (
                    limiter.sample(&[], |breach| execution.notices.lock().push(Notice::OverLimit(breach))),
                    limiter,
                )
            });
            match sampling.await {
                Ok((sample, same)) if sample.has_jobs => (pause, limiter) = (sample.pause, same),
                _ => return,
            }
        }
    });
}

/// What killed it, unless that was its timeout.
pub fn cause_of_end(execution: &Execution, outcome: &Outcome) -> Vec<Notice> {
    let mut notices = execution.notices.lock();
    if notices.is_empty() && !outcome.timed_out && OOM_KILLS.lock().explains(outcome.status.exit_code) {
        notices.push(Notice::OutOfMemory);
    }
    notices.clone()
}
