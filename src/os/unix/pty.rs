//! A program on a pseudo-terminal.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use engine::kernel::{Activity, Foreground, LineMode, Program};
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, FdFlag, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::pty::{OpenptyResult, Winsize, openpty};
use nix::sys::signal::{Signal, killpg};
use nix::sys::stat::Mode;
use nix::sys::termios;
use nix::sys::termios::{FlushArg, InputFlags, LocalFlags, OutputFlags, SetArg};
use nix::unistd;
use nix::unistd::{Pid, getpgid, getsid, tcgetpgrp};
use parking_lot::Mutex;
use term::error::{Code, Error, Result};

use super::child::Child;
use super::terminal::{is_readable, line_mode};
use super::{kernel, processes_where, remove_with_ancestors};
use crate::os::{Launch, Owner, Report};

/// The most that the kernel holds for a terminal. More after the exit comes from a job left behind.
const MAX_OUTPUT_AFTER_EXIT: usize = 128 << 10;

pub struct Pty {
    master: OwnedFd,
    /// Held to see unread input, and so that the master never reports an end before the child does.
    slave: File,
    name: String,
    child: Child,
    /// Input that the kernel has had no room for yet.
    queue: Mutex<VecDeque<u8>>,
    /// A socket pair that wakes the pump, which reads the first.
    wake: (UnixStream, UnixStream),
    /// How much more may be read now that the child has ended.
    remaining: Mutex<Option<usize>>,
}

impl Pty {
    pub fn spawn(mut launch: Launch, owner: &Owner, cols: u16, rows: u16) -> Result<Self> {
        let open = || -> std::io::Result<_> {
            let OpenptyResult { master, slave } = openpty(&window_size(cols, rows), None)?;
            for end in [&master, &slave] {
                fcntl(end, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
            }
            fcntl(&master, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
            let name = unistd::ttyname(&slave)?.to_string_lossy().into_owned();
            // Without this, Backspace in line mode erases one byte of a character.
            let mut settings = termios::tcgetattr(&slave)?;
            settings.input_flags |= InputFlags::IUTF8;
            termios::tcsetattr(&slave, SetArg::TCSANOW, &settings)?;
            let wake = UnixStream::pair()?;
            wake.1.set_nonblocking(true)?;
            let stdio = [slave.try_clone()?, slave.try_clone()?, slave.try_clone()?];
            Ok((master, File::from(slave), name, wake, stdio))
        };
        let (master, slave, name, wake, stdio) = open().map_err(|error| {
            // That error's own text reads as a full disk.
            let is_used_up = error.raw_os_error() == Some(libc::ENOSPC);
            let cause = if is_used_up { "the system has none left".into() } else { error.to_string() };
            let hint = "Close some sessions, or raise the limit on open files or terminals.";
            Error::new(Code::Limit, format!("Could not open a terminal: {cause}. {hint}"))
        })?;
        // Whoever sets this wants gpg to ask on the terminal in use.
        launch.env.entry("GPG_TTY".into()).and_modify(|it| *it = name.as_str().into());
        let child = Child::spawn(launch, owner, stdio, true)?;
        Ok(Self { master, slave, name, child, queue: Mutex::default(), wake, remaining: Mutex::default() })
    }

    pub fn pid(&self) -> u32 {
        self.child.pid
    }

    pub fn name(&self) -> Option<&str> {
        Some(&self.name)
    }

    /// Waits for output, the exit or [`Self::wake`], passing on queued input meanwhile. Only the
    /// pump calls it.
    pub fn next(&self, buffer: &mut [u8], timeout: Option<Duration>) -> Report {
        // Rounded up, since poll counts whole milliseconds and would otherwise spin.
        let millis = |time: Duration| PollTimeout::try_from(time.as_micros().div_ceil(1000));
        let timeout = timeout.map_or(PollTimeout::NONE, |time| millis(time).unwrap_or(PollTimeout::MAX));
        let mut remaining = self.remaining.lock();
        loop {
            if let Some(left) = remaining.as_mut() {
                let count = if *left > 0 { self.read(buffer) } else { 0 };
                *left = left.saturating_sub(count);
                return if count > 0 { Report::Output(count) } else { Report::Exited(self.child.reap()) };
            }
            let writing = if self.flush() { PollFlags::empty() } else { PollFlags::POLLOUT };
            let mut watched = [
                PollFd::new(self.master.as_fd(), PollFlags::POLLIN | writing),
                PollFd::new(self.wake.0.as_fd(), PollFlags::POLLIN),
                PollFd::new(self.child.exit(), PollFlags::POLLIN),
            ];
            if poll(&mut watched, timeout) == Ok(0) {
                return Report::Timeout;
            }
            let [output, woken, exited] = watched.map(|it| it.any().unwrap_or(true));
            if woken {
                let _ = (&self.wake.0).read(&mut [0; 64]);
            }
            if exited {
                *remaining = Some(MAX_OUTPUT_AFTER_EXIT);
            } else if output && let count @ 1.. = self.read(buffer) {
                return Report::Output(count);
            } else if woken {
                return Report::Timeout;
            }
        }
    }

    /// Makes [`Self::next`] return, as at a timeout.
    pub fn wake(&self) {
        let _ = (&self.wake.1).write(&[0]);
    }

    /// One read, which gives 4 KB at most. Gathering more is slower: the kernel holds only about
    /// 12 KB, so the program would stand still while we handled a larger chunk.
    fn read(&self, buffer: &mut [u8]) -> usize {
        loop {
            match unistd::read(&self.master, buffer) {
                Err(Errno::EINTR) => {}
                done => return done.unwrap_or(0),
            }
        }
    }

    /// Never blocks: a program that does not read must not stall its own output.
    pub fn write(&self, bytes: &[u8]) {
        self.queue.lock().extend(bytes);
        if !self.flush() {
            self.wake();
        }
    }

    /// Writes as much queued input as fits. Returns true if the queue is now empty.
    fn flush(&self) -> bool {
        let mut queue = self.queue.lock();
        while !queue.is_empty() {
            match unistd::write(&self.master, queue.as_slices().0).map_err(std::io::Error::from) {
                Ok(count @ 1..) => drop(queue.drain(..count)),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() != ErrorKind::WouldBlock => queue.clear(),
                _ => return false,
            }
        }
        queue.shrink_to(256);
        true
    }

    /// How many bytes of input wait for room in the kernel.
    pub fn queued(&self) -> usize {
        self.queue.lock().len()
    }

    /// Drops input that the program has not read.
    pub fn discard_input(&self) {
        self.queue.lock().clear();
        let _ = termios::tcflush(&self.slave, FlushArg::TCIFLUSH);
    }

    /// Undoes Ctrl+S. On macOS a shell cannot finish exiting while its output is held.
    pub fn resume_output(&self) {
        if cfg!(target_os = "macos") {
            let _ = termios::tcflow(&self.slave, termios::FlowArg::TCOON);
        }
    }

    /// Whether the program has input still to read.
    ///
    /// This polls and does not count with FIONREAD, because Linux moves bytes between the two ends in
    /// a work queue, and only poll and read wait for that.
    pub fn has_input(&self) -> bool {
        self.queued() > 0 || is_readable(self.slave.as_fd())
    }

    /// Whether there is output that the pump has not yet read.
    pub fn has_output(&self) -> bool {
        is_readable(self.master.as_fd())
    }

    pub fn line_mode(&self) -> LineMode {
        line_mode(self.master.as_fd()).unwrap_or(LineMode::RAW)
    }

    /// Tells a shell that waits at the named `pipe` whether the modes are the usual ones, which spares it
    /// starting `stty`. The first call makes the pipe.
    pub fn tell_modes(&self, pipe: &Path) {
        let are_usual = termios::tcgetattr(&self.master).is_ok_and(|it| {
            it.local_flags.contains(LocalFlags::ICANON | LocalFlags::ISIG | LocalFlags::ECHO)
                && it.input_flags.contains(InputFlags::ICRNL)
                && it.output_flags.contains(OutputFlags::OPOST | OutputFlags::ONLCR)
        });
        match File::options().write(true).custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW).open(pipe) {
            Ok(mut pipe) => drop(pipe.write(if are_usual { b"usual\n" } else { b"other\n" })),
            Err(_) => drop(unistd::mkfifo(pipe, Mode::S_IRUSR | Mode::S_IWUSR)),
        }
    }

    pub fn foreground(&self) -> Foreground {
        let group = tcgetpgrp(&self.master).ok();
        let in_group = |pid| group.is_some() && getpgid(Some(pid)).ok() == group;
        let members = processes_where(in_group);
        let mut found =
            kernel::foreground(&members, self.slave.metadata().map_or(0, |it| it.rdev()), self.line_mode());
        // A process that forked after the listing, and then fell asleep, would seem to have no child at
        // work.
        if !found.activity.is_busy()
            && !processes_where(in_group).iter().map(|it| it.pid).eq(members.iter().map(|it| it.pid))
        {
            found.activity = Activity::Working;
        }
        found
    }

    /// The leader of the foreground group, which at a prompt is the shell.
    pub fn leader(&self) -> Option<Program> {
        Some(kernel::process(tcgetpgrp(&self.master).ok()?.as_raw())?.program())
    }

    /// Whether anything but the shell, and what wraps it, is alive in the terminal's session.
    pub fn has_jobs(&self) -> bool {
        let session = Pid::from_raw(self.child.pid as i32);
        let mut others = processes_where(|pid| getsid(Some(pid)) == Ok(session));
        // Not even the shell: the process table could not be read.
        if others.is_empty() {
            return true;
        }
        remove_with_ancestors(&mut others, tcgetpgrp(&self.master).map_or(0, Pid::as_raw));
        !others.is_empty()
    }

    pub fn resize(&self, cols: u16, rows: u16) -> Result<()> {
        // SAFETY: this request reads one `winsize`.
        let result =
            unsafe { libc::ioctl(self.master.as_raw_fd(), libc::TIOCSWINSZ, &window_size(cols, rows)) };
        Errno::result(result).map(drop).map_err(|error| Error::io("resize the terminal", error))
    }

    /// Signals the foreground group. `name` is such as `INT`, `sigterm` or `9`.
    pub fn signal(&self, name: &str) -> Result<()> {
        let upper = name.trim().to_ascii_uppercase();
        let signal = match upper.parse::<i32>() {
            Ok(number) => Signal::try_from(number),
            Err(_) => Signal::from_str(&format!("SIG{}", upper.trim_start_matches("SIG"))),
        };
        let signal = signal.map_err(|_| {
            Error::invalid(format!(
                "Unknown signal {name:?}. Use a number or a name such as INT, TERM, KILL or HUP."
            ))
        })?;
        // Group 0, which a terminal with no foreground reports, would mean our own.
        let group =
            tcgetpgrp(&self.master).and_then(|it| if it.as_raw() > 1 { Ok(it) } else { Err(Errno::ESRCH) });
        group
            .and_then(|group| killpg(group, signal))
            .map_err(|error| Error::io(format_args!("send {signal}"), error))
    }
}

fn window_size(cols: u16, rows: u16) -> Winsize {
    Winsize { ws_row: rows, ws_col: cols, ws_xpixel: 0, ws_ypixel: 0 }
}
