//! Looks past the foreground group: through relays, at readers outside it, and for stopped processes.

use std::fs::{File, OpenOptions};
use std::io::{ErrorKind, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};

use engine::kernel::{Activity, Jobs, LineMode, Probe, Program};
use nix::sys::signal::{Signal, killpg};
use nix::sys::termios::{OutputFlags, tcgetattr};
use nix::unistd::{Pid, getpgid, getsid};

use super::linux::foreground::{cpu_time, foreground, is_descendant, reading};
use super::linux::threads::{Threads, Wait};
use super::linux::{numbered_entries, process, read_line};
use super::terminal::{is_readable, line_mode};
use super::{Process, Pty, processes_where, remove_with_ancestors};

/// A larger tree is a build's or a server's, and walking it all would be slow.
const MAX_TREE: usize = 64;
const MAX_RELAYS: usize = 4;

/// `is_relay` knows by its name a relay that the kernel does not show as one.
pub fn probe(pty: &Pty, is_relay: fn(&Program) -> bool) -> Probe {
    let mut probe = Probe::of(pty.foreground(), pty.line_mode(), is_relay);
    let mut program = probe.front.clone();
    let mut terminal = None;
    for _ in 0..MAX_RELAYS {
        // In line mode it is not passing keys on.
        if probe.activity != Activity::Relaying || probe.mode.canonical {
            break;
        }
        let Some(relay) = &program else { break };
        let Some((inner, found)) = look_through(relay.pid as i32, &mut probe) else { break };
        if found.as_ref().is_some_and(is_relay) {
            probe.note_relay();
        }
        program = found;
        probe.inner.clone_from(&program);
        terminal = Some(inner);
    }
    probe.inner.take_if(|_| probe.activity == Activity::Relaying);
    let Some(program) = program else { return probe };
    let terminal = || terminal.or_else(|| Terminal::open(pty.name()?));
    let pid = program.pid as i32;
    match probe.activity {
        Activity::Working if !process(pid).is_some_and(|it| it.stopped) => {}
        Activity::Working | Activity::Asleep => {
            probe.stopped = stalled_on(pid);
            if probe.stopped.is_some() {
                probe.activity = Activity::Stalled;
            } else if probe.activity == Activity::Asleep {
                probe.activity =
                    terminal().and_then(|it| it.outside_reader(pid, probe.mode)).unwrap_or(probe.activity);
            }
        }
        Activity::Opaque if terminal().is_some_and(|it| it.has_blocked_reader()) => {
            let is_alone = numbered_entries(&format!("/proc/{pid}/task")).len() == 1;
            probe.activity =
                if is_alone { Activity::Reading } else { Activity::Listening { tick: None, occupied: true } };
            probe.output_piped = feeds_a_pipe(pid);
        }
        Activity::Muted { .. } => probe.output_piped = true,
        _ => probe.output_piped = Threads { pid, tty: 0 }.is_redirected(),
    }
    probe
}

/// Whether a later stage of its pipeline reads a pipe. That shows when its own files do not.
fn feeds_a_pipe(pid: i32) -> bool {
    let group = getpgid(Some(Pid::from_raw(pid)));
    let mut others = processes_where(|it| getpgid(Some(it)) == group);
    remove_with_ancestors(&mut others, pid);
    others.iter().any(|it| Threads { pid: it.pid, tty: 0 }.is_pipe(0))
}

/// Puts in `probe` what goes on on a relay's own terminal. Returns that terminal and its program, if
/// the relay has exactly one and we may open it.
fn look_through(relay: i32, probe: &mut Probe) -> Option<(Terminal, Option<Program>)> {
    let tree = tree(relay);
    let before = cpu_time(tree.get(..1)?);
    let is_leader = |it: &&Process| {
        it.pid == it.session
            && tree.iter().any(|parent| parent.pid == it.parent && parent.session == tree[0].session)
    };
    let mut leaders =
        tree.iter().filter(is_leader).filter_map(|it| Some((it.pid, controlling_terminal(it.pid)?)));
    let (Some((leader, (device, front))), None) = (leaders.next(), leaders.next()) else { return None };
    let group = processes_where(|pid| getpgid(Some(pid)) == Ok(front));
    let Some(terminal) = Terminal::of(leader, device) else {
        // Under sudo, all that shows is the use of the CPU.
        if foreground(&group, device, LineMode::RAW).activity == Activity::Working {
            probe.activity = Activity::Working;
        } else if tree.iter().all(|it| [tree[0].session, leader].contains(&it.session)) && feeds_a_pipe(relay)
        {
            let cpu = cpu_time(&tree).iter().map(|(seconds, nanos)| (seconds + nanos) as u64).sum();
            probe.activity = Activity::Muted { cpu };
        }
        return None;
    };
    let mode = line_mode(terminal.file.as_fd())?;
    let had_input = is_readable(terminal.file.as_fd());
    let found = foreground(&group, device, mode);
    let is_same_group = || {
        controlling_terminal(leader) == Some((device, front))
            && processes_where(|pid| getpgid(Some(pid)) == Ok(front)).len() == group.len()
    };
    let is_relay_asleep = || !Threads { pid: relay, tty: 0 }.waits().contains(&Wait::Running);
    let is_still = !had_input && is_same_group() && is_relay_asleep() && cpu_time(&tree[..1]) == before;
    probe.activity = if is_still { found.activity } else { Activity::Working };
    probe.mode = mode;
    Some((terminal, found.program))
}

/// The device of a process's terminal, and the group that is in front there.
fn controlling_terminal(pid: i32) -> Option<(u64, Pid)> {
    let process = process(pid).filter(|it| it.terminal != 0)?;
    Some((process.terminal, Pid::from_raw(process.foreground?)))
}

/// A process, and then its descendants.
fn tree(root: i32) -> Vec<Process> {
    let mut found = Vec::from_iter(process(root));
    let mut next = 0;
    while found.len() < MAX_TREE
        && let Some(pid) = found.get(next).map(|it| it.pid)
    {
        for thread in numbered_entries(&format!("/proc/{pid}/task")) {
            let children = read_line(&format!("/proc/{pid}/task/{thread}/children")).unwrap_or_default();
            found.extend(
                children.split(' ').filter_map(|it| process(it.parse().ok()?)).filter(|it| !it.zombie),
            );
        }
        next += 1;
    }
    found
}

/// The stopped process that the job of `member` waits for, if it has nothing else to do.
fn stalled_on(member: i32) -> Option<Program> {
    let leader = process(member)?.group;
    let tree = tree(if process(leader).is_some() { leader } else { member });
    let stopped = tree.iter().rfind(|it| it.stopped)?;
    let waits_for_it = |other: &Process| {
        let waits = Threads { pid: other.pid, tty: 0 }.waits();
        other.stopped
            || waits == [Wait::ChildOrPipe]
            || (is_descendant(&tree, stopped, other) && !waits.contains(&Wait::Running))
    };
    tree.iter().all(waits_for_it).then(|| stopped.program())
}

pub fn jobs(shell: u32) -> Jobs {
    let tree = tree(shell as i32);
    let jobs = tree.get(1..).unwrap_or_default();
    let runs = |it: &Process| !it.stopped && Threads { pid: it.pid, tty: 0 }.waits().contains(&Wait::Running);
    let stopped = jobs.iter().rfind(|it| it.stopped);
    let is_held =
        |it: &Process| it.stopped || stopped.is_some_and(|stopped| is_descendant(&tree, stopped, it));
    Jobs {
        on_cpu: jobs.iter().any(runs),
        all_stopped: stopped.is_some() && jobs.iter().all(is_held) && !has_orphans(shell as i32, &tree),
        stopped: stopped.map(Process::program),
    }
}

/// Whether the shell's session has a process that is neither in its `tree` nor one of its ancestors.
fn has_orphans(shell: i32, tree: &[Process]) -> bool {
    let session = getsid(Some(Pid::from_raw(shell)));
    let mut others = processes_where(|pid| getsid(Some(pid)) == session);
    remove_with_ancestors(&mut others, shell);
    others.iter().any(|other| tree.iter().all(|it| it.pid != other.pid))
}

/// Whether output processing is off. That is a part of raw mode which no line editor changes at its prompt.
pub fn is_left_raw(pty: &Pty) -> bool {
    let settings = pty.name().and_then(Terminal::open).and_then(|it| tcgetattr(&it.file).ok());
    settings.is_some_and(|it| !it.output_flags.contains(OutputFlags::OPOST))
}

/// Does for a stopped process's group what Ctrl+C does for the one in front.
pub fn interrupt_stopped(pid: u32) {
    if let Some(Process { stopped: true, group: group @ 2.., .. }) = process(pid as i32) {
        let group = Pid::from_raw(group);
        let _ = killpg(group, Signal::SIGINT).and_then(|()| killpg(group, Signal::SIGCONT));
    }
}

/// A terminal's slave side, opened so that nothing done with it blocks.
struct Terminal {
    file: File,
    device: u64,
}

impl Terminal {
    fn open(path: &str) -> Option<Self> {
        let file =
            OpenOptions::new().read(true).custom_flags(libc::O_NOCTTY | libc::O_NONBLOCK).open(path).ok()?;
        Some(Self { device: file.metadata().ok()?.rdev(), file })
    }

    /// Through a process that has it open, since a container or a sandbox has its own /dev/pts.
    fn of(pid: i32, device: u64) -> Option<Self> {
        Self::open(&Threads { pid, tty: device }.terminal_path()?)
    }

    /// Whether any process, whoever owns it, is blocked in a read of it. Such a reader holds the
    /// terminal's read lock, and so even a read of no bytes would block.
    #[allow(clippy::unused_io_amount)]
    fn has_blocked_reader(&self) -> bool {
        (&self.file).read(&mut []).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }

    /// How a process outside the job of `member` reads it, as the pinentry of a gpg agent does.
    fn outside_reader(&self, member: i32, mode: LineMode) -> Option<Activity> {
        if self.has_blocked_reader() {
            return Some(Activity::Reading);
        }
        let member = process(member)?;
        // Only one that was started on the job's behalf. One that is no child of it changes the mode.
        let may_be_any = !(mode.canonical && mode.echo);
        (if may_be_any { processes_where(|_| true) } else { tree(member.pid) })
            .into_iter()
            .filter(|it| it.session != member.session && it.started >= member.started)
            .map(|it| Threads { pid: it.pid, tty: self.device })
            .filter(|threads| threads.terminal_path().is_some())
            .find_map(|threads| reading(&threads.waits(), mode))
    }
}
