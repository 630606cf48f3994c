//! Ending everything that an owner started.
//!
//! A process is the owner's if we started it, if it shares a session with or descends from one that
//! is, or if its [tag](super::tag) or its environment says so. Daemons leave the session and are
//! reparented, `env -i` drops the variable, and `su` may reset the tag.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use engine::shell::is_shell;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getsid};
use parking_lot::Mutex;

use super::{Process, fork, kernel, processes_where, tag};
use crate::os::Owner;

/// Time to clean up between SIGTERM and SIGKILL, well inside the two seconds that a shutdown may take.
const GRACE_PERIOD: Duration = Duration::from_millis(500);
/// A process stuck in the kernel outlasts SIGKILL, and must not hold us.
const KILL_TIMEOUT: Duration = Duration::from_millis(1000);

/// A process id and its start time, which a later process with the same id does not share.
type Identity = (i32, u64);

/// For a child that was started when the process table could not be read.
const UNKNOWN_START: u64 = u64::MAX;

/// Each owner's living child, or what that child left in its session.
static ROOTS: LazyLock<Mutex<HashMap<Owner, Vec<Identity>>>> = LazyLock::new(Mutex::default);

/// Those that are cleaning up. A cancelled call and a shutdown may both end them, and only the first asks.
static ASKED: Mutex<Vec<Identity>> = Mutex::new(Vec::new());

fn identity(process: &Process) -> Identity {
    (process.pid, process.started)
}

pub(super) fn adopt(owner: &Owner, pid: u32) {
    #[cfg(target_os = "macos")]
    tag::follow(pid as i32, owner);
    let started = kernel::process(pid as i32).map_or(UNKNOWN_START, |it| it.started);
    ROOTS.lock().entry(owner.clone()).or_default().push((pid as i32, started));
}

/// Records the processes that outlived a child. This must happen now, before its session id can be
/// reused.
pub(super) fn release(owner: &Owner, pid: u32) {
    let left = processes_where(|other| getsid(Some(other)) == Ok(Pid::from_raw(pid as i32)));
    let mut roots = ROOTS.lock();
    let Some(entry) = roots.get_mut(owner) else { return };
    // An earlier session of the same id may have left some too.
    entry.retain(|&(root, _)| root != pid as i32);
    entry.extend(left.iter().map(identity));
    if entry.is_empty() {
        roots.remove(owner);
    }
}

/// Asks the owner's processes to end, then kills those that have not. It blocks until they are gone.
pub fn end_processes(owner: &Owner) {
    let mut roots: Vec<Identity> = Vec::new();
    roots.extend(
        ROOTS.lock().extract_if(|it, _| owner.includes(it.as_str().as_bytes())).flat_map(|(_, it)| it),
    );
    with_spare_descriptors(|| end_members(owner, roots.clone()));
    // Any child that is left was missed, because the process table could not be read.
    let is_same = |pid, started| kernel::process(pid).is_none_or(|it| it.started == started);
    for &(pid, _) in roots.iter().filter(|&&(pid, started)| fork::is_child(pid) && is_same(pid, started)) {
        let _ = kill(Pid::from_raw(pid), Signal::SIGKILL);
    }
}

/// Closing a session must work when descriptors have run out, and reading /proc takes one. So `work` runs
/// on a thread with its own descriptor table, which starts empty.
#[cfg(target_os = "linux")]
fn with_spare_descriptors(work: impl Fn() + Sync) {
    const CLOSE_RANGE_UNSHARE: libc::c_uint = 1 << 1;
    let unshared = || {
        // SAFETY: neither call takes a pointer. They close only this thread's copies, and `work` uses no
        // descriptor from outside.
        unsafe {
            let closed = libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, CLOSE_RANGE_UNSHARE) == 0;
            // Before Linux 5.9.
            if !closed && libc::unshare(libc::CLONE_FILES) == 0 {
                (3..1024).for_each(|descriptor| _ = libc::close(descriptor));
            }
        }
        work();
    };
    std::thread::scope(|scope| {
        if std::thread::Builder::new().name("end-processes".into()).spawn_scoped(scope, unshared).is_err() {
            work();
        }
    });
}

/// libproc needs no descriptor.
#[cfg(not(target_os = "linux"))]
fn with_spare_descriptors(work: impl Fn() + Sync) {
    work();
}

fn end_members(owner: &Owner, known: Vec<Identity>) {
    let began = Instant::now();
    let mut left = members(owner, &known);
    let (mut asked, mut fresh) = (ASKED.lock(), left.clone());
    asked.retain(is_living);
    take_trees(&mut fresh, |it| asked.contains(&identity(it)), |it, above| it.parent == above.pid);
    asked.extend(fresh.iter().map(identity));
    drop(asked);
    ask_to_end(&fresh, began + GRACE_PERIOD * 4 / 5);
    let mut deadline = began + GRACE_PERIOD;
    while !left.is_empty() {
        let known = Vec::from_iter(left.iter().map(identity));
        wait_until_gone(&known, deadline);
        if began.elapsed() > KILL_TIMEOUT {
            return;
        }
        left = members(owner, &known);
        send(&left, &[Signal::SIGKILL]);
        deadline = Instant::now() + GRACE_PERIOD / 10;
    }
}

/// Programs clean up on TERM, and a HUP cuts that short. An interactive shell ends only on HUP, and passes it on
/// to its jobs. So a shell's turn comes once its children are gone, or at `deadline`. Until then it is stopped,
/// or it would go on to its next command.
fn ask_to_end(all: &[Process], deadline: Instant) {
    let children = |pid| all.iter().filter(move |it| it.parent == pid);
    let has_jobs =
        |it: &Process| children(it.pid).any(|job| job.session == it.session && job.group != it.group);
    let (mut shells, programs): (Vec<_>, Vec<_>) =
        all.iter().partition(|it| is_shell(&it.name) || has_jobs(it));
    send(shells.iter().copied(), &[Signal::SIGSTOP]);
    send(programs.iter().copied(), &[Signal::SIGTERM, Signal::SIGCONT]);
    while !shells.is_empty() {
        let is_late = Instant::now() >= deadline;
        let due =
            shells.extract_if(.., |shell| is_late || !children(shell.pid).any(|it| is_living(&identity(it))));
        send(due.filter(|it| is_living(&identity(it))), &[Signal::SIGHUP, Signal::SIGTERM, Signal::SIGCONT]);
        // One such as su stops itself when its child stops.
        let free = all.iter().filter(|it| !shells.iter().any(|shell| shell.pid == it.pid));
        let is_stopped = |it: &&Process| kernel::process(it.pid).is_some_and(|now| now.stopped);
        send(free.filter(is_stopped).filter(|it| is_living(&identity(it))), &[Signal::SIGCONT]);
        std::thread::sleep(Duration::from_millis(shells.len().min(1) as u64));
    }
}

fn send<'a>(processes: impl IntoIterator<Item = &'a Process>, signals: &[Signal]) {
    for process in processes {
        signals.iter().for_each(|&signal| _ = kill(Pid::from_raw(process.pid), signal));
    }
}

/// Only a parent can wait for a process, so this polls, at growing intervals.
pub(in crate::os) fn wait_until_gone(processes: &[Identity], deadline: Instant) {
    let mut pause = Duration::from_micros(250);
    while processes.iter().any(is_living) && Instant::now() < deadline {
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(16));
    }
}

pub(in crate::os) fn is_living(&(pid, started): &Identity) -> bool {
    kernel::process(pid).is_some_and(|it| it.started == started && !it.zombie)
}

/// Takes the roots, and their descendants, out of `rest`.
pub(in crate::os) fn take_trees<T>(
    rest: &mut Vec<T>,
    is_root: impl Fn(&T) -> bool,
    is_child: impl Fn(&T, &T) -> bool,
) -> Vec<T> {
    let mut found: Vec<_> = rest.extract_if(.., |it| is_root(it)).collect();
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        let children = Vec::from_iter(rest.extract_if(.., |it| is_child(it, parent)));
        found.extend(children);
        next += 1;
    }
    found
}

/// The owner's living processes.
pub(in crate::os) fn processes_of(owner: &Owner) -> Vec<Process> {
    let roots = ROOTS.lock().get(owner).cloned().unwrap_or_default();
    members(owner, &roots)
}

fn members(owner: &Owner, known: &[Identity]) -> Vec<Process> {
    let us = std::process::id() as i32;
    let since = kernel::process(us).map_or(0, |it| it.started);
    let mut rest = processes_where(|pid| pid.as_raw() != us);
    rest.retain(|process| process.started >= since);

    let prefix = format!("{}=", Owner::VARIABLE);
    let names_owner = |pid| {
        let environment = kernel::environment(pid);
        environment
            .split(|&byte| byte == 0)
            .filter_map(|it| it.strip_prefix(prefix.as_bytes()))
            .any(|it| owner.includes(it))
    };
    let is_known = |it: &Process| {
        known.contains(&identity(it)) || (it.parent == us && known.contains(&(it.pid, UNKNOWN_START)))
    };
    let is_root = |it: &Process| is_known(it) || tag::is_tagged(it.pid, owner) || names_owner(it.pid);
    take_trees(&mut rest, is_root, |it, above| it.parent == above.pid || it.session == above.pid)
}
