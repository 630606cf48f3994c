//! An owner's tag on a process: a number kept as its soft limit on file locks.
//!
//! Linux has not enforced that limit since 2.4, so no program sets it. It survives fork, exec, `setsid`
//! and `env -i`, and can be read even for a process that hides its memory, as ssh-agent does. Unlike a
//! subreaper it costs no process for each session, and still holds once we have been killed.
//!
//! A tag has 19 digits: 11 for a child of [`Owner::process`], its *group*, and 8 for a child of that.

#[path = "watchdog.rs"]
mod watchdog;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::os::Owner;

const GROUPS: std::ops::Range<u64> = 10_000_000_000..90_000_000_000;
const GROUP_SIZE: u64 = 100_000_000;
/// How /proc/PID/limits names it.
const LIMIT_NAME: &str = "Max file locks";

#[derive(Debug, Clone, Copy)]
pub struct Tag(Option<u64>);

impl Tag {
    pub fn none() -> Self {
        Self(None)
    }

    /// The tag for a child that is about to start. From now on the child cannot outlive us, unless its
    /// owner is independent.
    pub fn for_child(owner: &Owner) -> Self {
        let number = number(owner);
        number.inspect(|number| watchdog::watch(number / GROUP_SIZE));
        Self(number)
    }

    /// Runs in the child before exec. It also drops a tag that we inherited.
    pub fn apply(self) {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: both calls get a pointer to a live local.
        unsafe {
            if libc::getrlimit(libc::RLIMIT_LOCKS, &mut limit) == 0 {
                // Under a low hard limit this fails, and the process is found by its session or environment.
                limit.rlim_cur = self.0.unwrap_or(limit.rlim_max);
                libc::setrlimit(libc::RLIMIT_LOCKS, &limit);
            }
        }
    }
}

/// Whether a process has the tag of `owner`, or of one of its descendants.
pub fn is_tagged(pid: i32, owner: &Owner) -> bool {
    read(pid).is_some_and(|tag| match owner.as_str().matches('.').count() {
        0 => owner == Owner::process() && watchdog::is_watching(tag / GROUP_SIZE),
        1 => number(owner).is_some_and(|own| own / GROUP_SIZE == tag / GROUP_SIZE),
        2 => number(owner) == Some(tag),
        _ => false,
    })
}

fn number(owner: &Owner) -> Option<u64> {
    let mut parts = owner.as_str().split('.');
    let process = parts.next().filter(|&process| process == Owner::process().as_str())?;
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((process, parts.next()?));
    let group = GROUPS.start + hash % (GROUPS.end - GROUPS.start);
    let member: u64 = parts.next().and_then(|part| part.parse().ok()).unwrap_or(0);
    Some(group * GROUP_SIZE + member % GROUP_SIZE)
}

fn read(pid: i32) -> Option<u64> {
    let limits = std::fs::read_to_string(format!("/proc/{pid}/limits")).ok()?;
    limits.split_once(LIMIT_NAME)?.1.split_whitespace().next()?.parse().ok()
}
