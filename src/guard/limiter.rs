//! Enforces [`Limits`] by sampling an owner's processes.
//!
//! Cgroups would be exact, but most machines do not let a user make one, and macOS has none. An rlimit
//! counts address space, or all of a user's processes, and makes a program fail with no cause named.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use policy::limits::{Breach, Limits, jobs};

use crate::os::{Owner, footprint};
use crate::task::blocking;

const MIN_PAUSE: Duration = Duration::from_millis(20);
const MAX_PAUSE: Duration = Duration::from_millis(250);
/// The next sample comes before a program that takes this much a second could pass the limit.
const BYTES_PER_SECOND: f64 = 4e9;
/// The pause is at least this many times as long as a sample takes, unless the limit is near.
const MIN_PAUSE_RATIO: u32 = 20;

pub struct Limiter {
    limits: Limits,
    owner: Owner,
    /// The last sample ended a job. What is left of that is not reported again.
    has_just_killed: bool,
}

pub struct Sample {
    /// Whether anything but the shells is alive.
    pub has_jobs: bool,
    /// Until the next one.
    pub pause: Duration,
}

/// Calls `sample`, which may block, after each pause that it asks for, until it breaks.
pub async fn keep_sampling<T: Send + 'static>(
    mut sample: impl FnMut() -> ControlFlow<T, Duration> + Send + 'static,
) -> Option<T> {
    let mut pause = MIN_PAUSE;
    loop {
        tokio::time::sleep(pause).await;
        match blocking(move || (sample(), sample)).await.ok()? {
            (ControlFlow::Continue(next), same) => (pause, sample) = (next, same),
            (ControlFlow::Break(result), _) => return Some(result),
        }
    }
}

impl Limiter {
    /// None if there is no limit. `root` and all that it starts become the first to go if the whole
    /// machine runs out of memory.
    pub fn new(limits: Limits, owner: &Owner, root: u32) -> Option<Self> {
        if limits.max_memory.is_some() {
            footprint::prefer_as_oom_victim(root);
        }
        limits.is_set().then(|| Self { limits, owner: owner.clone(), has_just_killed: false })
    }

    /// Ends any job that has passed a limit. It blocks. `report` is called first, so that whoever sees
    /// the job end can tell why. The last of `shells` is the one in use.
    pub fn sample(&mut self, shells: &[u32], report: impl FnOnce(Breach)) -> Sample {
        let began = Instant::now();
        let mut members = footprint::members(&self.owner);
        let cost = began.elapsed();
        let total = |members: &[footprint::Member]| members.iter().map(|it| it.memory).sum::<u64>();
        let max_memory = self.limits.max_memory.unwrap_or(u64::MAX);
        if total(&members) > max_memory {
            members.iter_mut().for_each(footprint::discount_shared_memory);
        }
        let remedy = self.limits.remedy(&members, shells);
        let was_killing = std::mem::replace(&mut self.has_just_killed, remedy.is_some());
        if let Some(remedy) = remedy {
            if !was_killing {
                report(remedy.breach);
            }
            let is_alive = |pid: &&u32| members.iter().any(|member| member.pid == **pid);
            if let Some(shell) = shells.iter().rfind(is_alive).filter(|_| remedy.interrupts_shell) {
                footprint::interrupt(*shell);
            }
            footprint::kill(&remedy.kill);
            return Sample { has_jobs: true, pause: Duration::ZERO };
        }
        let headroom = Duration::from_secs_f64((max_memory - total(&members)) as f64 / BYTES_PER_SECOND);
        let for_processes =
            if self.limits.max_processes.is_some() { cost * MIN_PAUSE_RATIO } else { MAX_PAUSE };
        Sample {
            has_jobs: !jobs(&members, shells).is_empty(),
            pause: headroom.min(for_processes.max(MIN_PAUSE * 2)).clamp(MIN_PAUSE, MAX_PAUSE),
        }
    }
}
