//! The CPU time and the listening ports of a session's processes, from libproc.

use std::net::SocketAddr;
use std::ptr::null_mut;
use std::time::Duration;

use super::unix::macos::{descriptors, process, resource_usage};
use super::unix::{Process, processes_where, take_trees};

/// The processes of `root`'s session, and their descendants.
fn members(root: u32) -> Vec<Process> {
    take_trees(
        &mut processes_where(|_| true),
        |it| it.session == root as i32,
        |it, above| it.parent == above.pid,
    )
}

/// The CPU time so far of the job in front in `root`'s terminal, and of `root`. None if a process of the
/// job cannot be seen into.
pub fn foreground_cpu(root: u32) -> Option<Duration> {
    let front = process(root as i32)?.foreground?;
    // A loop's short commands come and go between two samples, and leave their time with the shell.
    let job = processes_where(|pid| {
        pid.as_raw() == root as i32 || nix::unistd::getpgid(Some(pid)).is_ok_and(|it| it.as_raw() == front)
    });
    let ticks: u64 = job.iter().map(|process| ticks(process.pid)).sum::<Option<_>>()?;
    Duration::try_from_secs_f64(ticks as f64 / ticks_per_second()? as f64).ok()
}

/// With those of the children that it has reaped.
fn ticks(pid: i32) -> Option<u64> {
    let usage = resource_usage(pid)?;
    Some(usage.ri_user_time + usage.ri_system_time + usage.ri_child_user_time + usage.ri_child_system_time)
}

fn ticks_per_second() -> Option<u64> {
    let (mut rate, mut size) = (0u64, size_of::<u64>());
    // SAFETY: the name ends in NUL, and `rate` has the room that `size` states.
    unsafe {
        libc::sysctlbyname(c"hw.tbfrequency".as_ptr(), (&raw mut rate).cast(), &mut size, null_mut(), 0)
    };
    (rate > 0).then_some(rate)
}

/// The TCP addresses that `root`, or anything that it started, listens on.
pub fn listening(root: u32) -> Vec<SocketAddr> {
    let mut found = Vec::from_iter(members(root).iter().flat_map(|it| descriptors::listening(it.pid)));
    found.sort_by_key(|at| (at.port(), at.ip()));
    found.dedup();
    found
}
