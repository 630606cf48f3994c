//! Asking the kernel what the foreground group waits for, in the way that `waiting.rs` describes.
//!
//! That rests on details that Apple does not promise. So it is first tried on programs whose state is
//! known, and until it has passed, a sleeping program is [`Activity::Opaque`].

use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::process::{Child, Command, Stdio};
use std::ptr::{null, null_mut};
use std::sync::{LazyLock, Once};
use std::time::{Duration, Instant};

use engine::kernel::{Activity, Foreground, LineMode};
use nix::fcntl::{FcntlArg, FdFlag, fcntl};

use super::{descriptors, info};
use crate::os::unix::{Process, innermost};
use crate::os::waiting::{Counters, Member, Reaction, judge};

/// A woken thread is back asleep within microseconds, unless the machine is busy.
const SETTLE_STEP: Duration = Duration::from_micros(200);
const SETTLE_STEPS: usize = 25;
/// Time for the trial's two programs to start and fall asleep.
const TRIAL_TIMEOUT: Duration = Duration::from_secs(3);
/// How many times in a row the trial must come out right.
const TRIAL_ROUNDS: usize = 5;

static TRIAL: LazyLock<Result<(), String>> = LazyLock::new(|| try_probe().map_err(|error| error.to_string()));

/// Whether the probe has passed its trial, or why not. Blocks until that is known.
pub fn prove_probe() -> Result<(), String> {
    TRIAL.clone()
}

fn is_proved() -> bool {
    static START: Once = Once::new();
    START.call_once(|| drop(std::thread::Builder::new().name("probe-trial".into()).spawn(prove_probe)));
    LazyLock::get(&TRIAL).is_some_and(Result::is_ok)
}

pub fn foreground(group: &[Process], tty: u64, mode: LineMode) -> Foreground {
    let is_proved = is_proved();
    let on_cpu = |process: &Process| counters(process.pid).is_some_and(|it| it.is_running);
    let (activity, reader) = if group.is_empty() || group.iter().any(|it| it.stopped || on_cpu(it)) {
        (Activity::Working, None)
    } else {
        let members = is_proved.then(|| examine(group, tty)).flatten();
        members.map_or((Activity::Opaque, None), |members| judge(&members, mode))
    };
    let program = reader.map(|index| &group[index]).or(innermost(group)).map(Process::program);
    Foreground { activity, program }
}

/// None if a member cannot be seen into, as a setuid one cannot.
fn examine(group: &[Process], tty: u64) -> Option<Vec<Member>> {
    let pids = Vec::from_iter(group.iter().map(|process| process.pid));
    // Something else may wake a process at just that moment, but hardly twice.
    let (first, second) = (reactions(&pids, tty)?, reactions(&pids, tty)?);
    let members = pids.iter().zip(first).zip(second).map(|((&pid, first), second)| Member {
        reaction: if first == second { first } else { Reaction::Ran },
        in_kqueue: descriptors::kqueue_watches(pid, tty),
        has_socket: !descriptors::of_type(pid, libc::PROX_FDTYPE_SOCKET).is_empty(),
        has_child: has_child(pid),
    });
    Some(members.collect())
}

fn reactions(pids: &[i32], tty: u64) -> Option<Vec<Reaction>> {
    let sample = || pids.iter().map(|&pid| counters(pid)).collect::<Option<Vec<_>>>();
    let before = sample()?;
    drop(open_terminal(tty).ok()?);
    let mut after = Vec::new();
    for _ in 0..SETTLE_STEPS {
        std::thread::sleep(SETTLE_STEP);
        after = sample()?;
        if !after.iter().any(|it| it.is_running) {
            break;
        }
    }
    Some(before.into_iter().zip(after).map(|(before, after)| Reaction::between(before, after)).collect())
}

fn counters(pid: i32) -> Option<Counters> {
    let task: libc::proc_taskinfo = info(pid, libc::PROC_PIDTASKINFO)?;
    Some(Counters {
        switches: task.pti_csw,
        system_calls: task.pti_syscalls_unix.wrapping_add(task.pti_syscalls_mach),
        is_running: task.pti_numrunning > 0,
    })
}

fn has_child(pid: i32) -> bool {
    let mut first = 0;
    // SAFETY: it writes at most the one id that there is room for.
    unsafe { libc::proc_listchildpids(pid, (&raw mut first).cast(), size_of::<i32>() as i32) };
    first > 0
}

fn open_terminal(device: u64) -> io::Result<File> {
    let path = format!("/dev/ttys{:03}", libc::minor(device as libc::dev_t));
    if std::fs::metadata(&path)?.rdev() != device {
        return Err(io::Error::other(format!("{path} is another terminal")));
    }
    OpenOptions::new().read(true).custom_flags(libc::O_NOCTTY | libc::O_NONBLOCK).open(path)
}

/// Ended when dropped.
struct Subject(Child);

impl Drop for Subject {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Of two programs on one terminal, the one that reads it must wake, and the one that sleeps must not.
fn try_probe() -> io::Result<()> {
    let pty = nix::pty::openpty(None, None)?;
    // If we are killed, the reader must see the terminal close.
    fcntl(&pty.master, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
    let terminal = File::from(pty.slave);
    let device = terminal.metadata()?.rdev();
    let start = |program: &str, argument: &str| {
        let mut command = Command::new(program);
        command.arg(argument).env_clear().stdin(terminal.try_clone()?);
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Subject)
    };
    let subjects = [start("/bin/cat", "-")?, start("/bin/sleep", "10")?];
    let pids = subjects.each_ref().map(|subject| subject.0.id() as i32);

    let (deadline, mut passed) = (Instant::now() + TRIAL_TIMEOUT, 0);
    while passed < TRIAL_ROUNDS {
        std::thread::sleep(SETTLE_STEP);
        let seen = reactions(&pids, device);
        passed = if seen.as_deref() == Some(&[Reaction::Woke, Reaction::Slept]) { passed + 1 } else { 0 };
        if passed == 0 && Instant::now() > deadline {
            return Err(io::Error::other(format!("a reader and a sleeper were seen as {seen:?}")));
        }
    }
    try_kqueue(&terminal, device)
}

/// A kqueue of our own must show up once it watches the terminal, and not before.
fn try_kqueue(terminal: &File, device: u64) -> io::Result<()> {
    let is_seen = || descriptors::kqueue_watches(std::process::id() as i32, device);
    let seen_before = is_seen();
    // SAFETY: the new descriptor is checked and is ours alone, and `event` outlives the call.
    let _kqueue = unsafe {
        let kqueue = OwnedFd::from_raw_fd(nix::errno::Errno::result(libc::kqueue())?);
        let mut event: libc::kevent = std::mem::zeroed();
        (event.ident, event.filter, event.flags) =
            (terminal.as_raw_fd() as usize, libc::EVFILT_READ, libc::EV_ADD);
        libc::kevent(kqueue.as_raw_fd(), &event, 1, null_mut(), 0, null());
        kqueue
    };
    if is_seen() && !seen_before {
        Ok(())
    } else {
        Err(io::Error::other("a kqueue's events could not be listed"))
    }
}
