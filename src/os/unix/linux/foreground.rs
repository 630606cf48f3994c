//! Classifies the foreground group's activity, from what each of its threads is blocked on.

use std::time::Duration;

use engine::kernel::{Activity, Foreground, LineMode};
use engine::shell::is_shell;

use super::threads::{Threads, Wait, Watched};
use crate::os::unix::{Process, innermost};

/// A program that reads keys on one thread and draws on another gets this long to draw.
const DRAW_DELAY: Duration = Duration::from_millis(20);
/// A wait for a line that is shorter than this is a loop that checks for input between other work.
const MIN_PROMPT_TIMEOUT: Duration = Duration::from_millis(500);

pub(in crate::os) fn foreground(group: &[Process], tty: u64, mode: LineMode) -> Foreground {
    let before = cpu_time(group);
    let (mut activity, reader) = classify(group, tty, mode);
    // Threads are looked at one by one. If any ran meanwhile, it may have woken one already seen.
    if activity != Activity::Supervising && cpu_time(group) != before {
        activity = Activity::Working;
    }
    let program = reader.or(innermost(group)).map(|process| process.program());
    Foreground { activity, program }
}

fn classify(group: &[Process], tty: u64, mode: LineMode) -> (Activity, Option<&Process>) {
    let mut members: Vec<(&Process, Vec<Wait>)> = Vec::new();
    for process in group {
        let waits = Threads { pid: process.pid, tty }.waits();
        // One that was just stopped still shows the call that it was in.
        if process.stopped || waits.is_empty() || waits.contains(&Wait::Running) {
            // `load & read`, or a job that a shell at its prompt began before it had job control.
            let prompts =
                |it: &Process, waits| reading(waits, mode).is_some() && is_shell(&it.program().name);
            let parent = members.iter().find(|(it, waits)| {
                is_descendant(group, process, it) && (only_reads(waits) || prompts(it, waits))
            });
            return parent.map_or((Activity::Working, None), |(it, _)| (Activity::Supervising, Some(it)));
        }
        members.push((process, waits));
    }
    let signalled = || {
        let is_it = |it: &&Process| !mode.canonical && Threads { pid: it.pid, tty }.is_signalled_of_input();
        Some((group.iter().rfind(is_it)?, Activity::Listening { tick: Some(DRAW_DELAY), occupied: true }))
    };
    let reader = members.iter().rev().find_map(|(process, waits)| Some((*process, reading(waits, mode)?)));
    let reader = reader.or_else(signalled);
    let Some((reader, activity)) = reader else {
        // The last, which is what `sudo` runs.
        return match members.iter().rfind(|(_, waits)| waits.contains(&Wait::Hidden)) {
            Some((process, _)) => (Activity::Opaque, Some(process)),
            None if members.is_empty() => (Activity::Working, None),
            None => (Activity::Asleep, None),
        };
    };
    // `sudo x | slow` asks for its password whatever the rest is doing.
    if mode.hides_a_line() {
        return (activity, Some(reader));
    }
    let busy = |waits: &[Wait]| waits[0] != Wait::ChildOrPipe && reading(waits, mode).is_none();
    let others = members.iter().filter(|(it, waits)| busy(waits) && !is_descendant(group, reader, it));
    let (children, siblings): (Vec<_>, Vec<_>) = others.partition(|(it, _)| is_descendant(group, it, reader));
    let threads = Threads { pid: reader.pid, tty };
    let is_blocked = members.iter().any(|(it, waits)| it.pid == reader.pid && only_reads(waits));
    let activity = match activity {
        Activity::Relaying => activity,
        // `make | less` and `cat | slow`.
        _ if !siblings.is_empty() && (threads.is_pipe(0) || threads.is_pipe(1)) => Activity::Piped,
        _ if (siblings.is_empty() && children.is_empty()) || is_blocked => activity,
        _ if children.iter().any(|(_, waits)| waits[0] == Wait::Timer) => Activity::Supervising,
        Activity::Watching { .. } => activity,
        Activity::Listening { tick, .. } => Activity::Listening { tick, occupied: true },
        Activity::Polling { tick } => Activity::Listening { tick: Some(tick), occupied: true },
        _ => Activity::Listening { tick: None, occupied: true },
    };
    (activity, Some(reader))
}

/// Whether a process can do nothing more until it gets input.
fn only_reads(waits: &[Wait]) -> bool {
    waits == [Wait::Terminal]
}

/// How a process whose threads have these waits is reading the terminal, if it is.
pub(in crate::os) fn reading(waits: &[Wait], mode: LineMode) -> Option<Activity> {
    let on_terminal =
        |wait: &Wait| matches!(wait, Wait::Terminal | Wait::Poll(Watched { terminal: true, .. }));
    let index = waits.iter().position(on_terminal)?;
    let (tick, network) = match waits[index] {
        Wait::Poll(Watched { master: true, .. }) => return Some(Activity::Relaying),
        // `read -t 30`: a question with a time limit.
        Wait::Poll(Watched { count: 1, timeout: Some(limit), .. })
            if mode.canonical && limit > MIN_PROMPT_TIMEOUT =>
        {
            (None, false)
        }
        Wait::Poll(Watched { count: 1, timeout: Some(tick), .. }) if !mode.canonical && index == 0 => {
            return Some(Activity::Polling { tick });
        }
        Wait::Poll(Watched { timeout, network, .. }) => (timeout, network),
        _ => (None, false),
    };
    if waits.iter().any(|wait| matches!(wait, Wait::Poll(Watched { files: true, .. }))) {
        return Some(Activity::Watching { tick });
    }
    let main_is_busy = index > 0
        && (waits.contains(&Wait::Timer)
            || matches!(waits[0], Wait::Event | Wait::Poll(Watched { network: true, .. })));
    let occupied = tick.is_some() || network || main_is_busy;
    let hands_over = !mode.canonical && waits.len() > 1 && (index > 0 || waits[0] == Wait::Terminal);
    let tick = tick.or(hands_over.then_some(DRAW_DELAY));
    Some(if occupied || hands_over { Activity::Listening { tick, occupied } } else { Activity::Reading })
}

pub(in crate::os) fn is_descendant(group: &[Process], process: &Process, ancestor: &Process) -> bool {
    let parent_of = |child: &&Process| group.iter().find(|it| it.pid == child.parent);
    let line = std::iter::successors(Some(process), parent_of).take(group.len());
    line.skip(1).any(|it| it.pid == ancestor.pid)
}

/// Exact to the nanosecond, unlike the ticks in /proc.
pub(in crate::os) fn cpu_time(group: &[Process]) -> Vec<(i64, i64)> {
    let of = |process: &Process| {
        let mut clock = 0;
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: both pointers are to live locals of the right type.
        unsafe {
            if libc::clock_getcpuclockid(process.pid, &mut clock) == 0 {
                libc::clock_gettime(clock, &mut time);
            }
        }
        (time.tv_sec, time.tv_nsec)
    };
    group.iter().map(of).collect()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;
    use std::process::Command;

    use nix::sys::signal::{Signal, kill};
    use nix::sys::wait::{WaitPidFlag, waitpid};
    use nix::unistd::Pid;

    use super::*;

    #[test]
    fn a_reader_that_stops_after_it_was_listed_is_not_reading() {
        let terminal = nix::pty::openpty(None, None).unwrap();
        let slave = std::fs::File::from(terminal.slave);
        let tty = slave.metadata().unwrap().rdev();
        let mut reader = Command::new("head").stdin(slave).spawn().unwrap();
        let pid = Pid::from_raw(reader.id() as i32);
        let listed = [super::super::process(pid.as_raw()).unwrap()];
        let activity = || foreground(&listed, tty, LineMode::RAW).activity;
        let deadline = std::time::Instant::now() + Duration::from_secs(30);
        while activity() != Activity::Reading {
            assert!(std::time::Instant::now() < deadline, "it never read");
        }

        kill(pid, Signal::SIGSTOP).unwrap();
        waitpid(pid, Some(WaitPidFlag::WUNTRACED)).unwrap();
        let seen = [activity(), activity()];
        reader.kill().and_then(|()| reader.wait()).unwrap();
        assert_eq!(seen, [Activity::Working; 2]);
    }
}
