//! What each thread of a process is blocked on, from the system call that it sits in.

use std::ffi::CString;
use std::fs;
use std::fs::File;
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt};
use std::time::Duration;

use super::{numbered_entries, read_line, split_stat};

/// A wait on more descriptors than this is a server's, and looking at each would be slow.
const MAX_DESCRIPTORS: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::os) enum Wait {
    Running,
    /// A plain read of the terminal.
    Terminal,
    /// `poll`, `select` or `epoll`.
    Poll(Watched),
    Timer,
    /// A connection, or a lock with a time limit.
    Event,
    /// A child or a pipe: the other process determines whether work is going on.
    ChildOrPipe,
    Other,
    /// We lack permission to inspect the thread.
    Hidden,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::os) struct Watched {
    pub terminal: bool,
    pub network: bool,
    /// An inotify instance.
    pub files: bool,
    /// The master side of another terminal.
    pub master: bool,
    pub count: usize,
    pub timeout: Option<Duration>,
}

pub(in crate::os) struct Threads {
    pub pid: i32,
    /// The device number of the terminal.
    pub tty: u64,
}

impl Threads {
    /// The wait of each thread, the main one first.
    pub fn waits(&self) -> Vec<Wait> {
        let mut threads = numbered_entries(&format!("/proc/{}/task", self.pid));
        threads.sort_by_key(|&thread| thread != self.pid);
        threads.into_iter().map(|thread| self.wait(&format!("/proc/{}/task/{thread}", self.pid))).collect()
    }

    fn wait(&self, task: &str) -> Wait {
        let is_asleep = || {
            let stat = read_line(&format!("{task}/stat")).unwrap_or_default();
            split_stat(&stat).is_some_and(|(_, fields)| !matches!(fields[0], "R" | "D" | "T"))
        };
        match self.last_call(task) {
            // A thread that is being woken, or that a signal stops or ends, still shows its last call.
            Wait::Hidden | Wait::Terminal | Wait::Poll(Watched { terminal: true, .. }) if !is_asleep() => {
                Wait::Running
            }
            wait => wait,
        }
    }

    fn last_call(&self, task: &str) -> Wait {
        let Ok(line) = read_line(&format!("{task}/syscall")) else { return Wait::Hidden };
        let mut words = line.split_whitespace();
        let Some(Ok(number)) = words.next().map(str::parse::<libc::c_long>) else { return Wait::Running };
        let args: Vec<u64> =
            words.filter_map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok()).collect();
        // With no arguments it is outside any call: in a page fault, or stopped.
        let &[a, b, c, d, e, ..] = &args[..] else { return Wait::Running };
        let millis = |value: u64| u64::try_from(value as i32).ok().map(Duration::from_millis);
        match number {
            libc::SYS_read | libc::SYS_readv | libc::SYS_splice => self.read(a),
            libc::SYS_sendfile => self.read(b),
            libc::SYS_write | libc::SYS_writev if self.is_pipe(a) => Wait::ChildOrPipe,
            libc::SYS_write | libc::SYS_writev => Wait::Running,
            libc::SYS_wait4 | libc::SYS_waitid | libc::SYS_rt_sigsuspend => Wait::ChildOrPipe,
            libc::SYS_nanosleep | libc::SYS_clock_nanosleep => Wait::Timer,
            libc::SYS_accept | libc::SYS_accept4 | libc::SYS_recvfrom => Wait::Event,
            libc::SYS_futex if d != 0 => Wait::Event,
            libc::SYS_ppoll => self.poll_wait(self.polled(a, b), self.time_at(c, 1)),
            libc::SYS_pselect6 => self.poll_wait(self.selected(a, b), self.time_at(e, 1)),
            libc::SYS_epoll_pwait => self.poll_wait(self.epolled(a), millis(d)),
            libc::SYS_epoll_pwait2 => self.poll_wait(self.epolled(a), self.time_at(d, 1)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_poll => self.poll_wait(self.polled(a, b), millis(c)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_select => self.poll_wait(self.selected(a, b), self.time_at(e, 1000)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_epoll_wait => self.poll_wait(self.epolled(a), millis(d)),
            // A call resumed after Ctrl+Z keeps its arguments but loses its number.
            libc::SYS_restart_syscall => match read_line(&format!("{task}/wchan")).unwrap_or_default() {
                function if function.contains("poll") => self.poll_wait(self.polled(a, b), millis(c)),
                _ => Wait::Timer,
            },
            _ => Wait::Other,
        }
    }

    fn read(&self, descriptor: u64) -> Wait {
        match self.file(descriptor) {
            Some(file) if self.is_terminal(&file) => Wait::Terminal,
            Some(file) if file.file_type().is_fifo() => Wait::ChildOrPipe,
            _ => Wait::Other,
        }
    }

    fn poll_wait(&self, descriptors: Vec<u64>, timeout: Option<Duration>) -> Wait {
        if descriptors.is_empty() && timeout.is_some() {
            return Wait::Timer;
        }
        let count = descriptors.len();
        let mut watched = Watched { count, timeout, network: count >= MAX_DESCRIPTORS, ..Watched::default() };
        for descriptor in descriptors {
            let Some(file) = self.file(descriptor) else { continue };
            watched.terminal |= self.is_terminal(&file);
            watched.master |= file.rdev() == libc::makedev(5, 2);
            watched.files = watched.files
                || (file.mode() & libc::S_IFMT == 0 || file.is_file()) && self.is_inotify(descriptor);
            watched.network =
                watched.network || (file.file_type().is_socket() && self.is_network(descriptor));
        }
        Wait::Poll(watched)
    }

    fn polled(&self, address: u64, count: u64) -> Vec<u64> {
        let entries = self.memory(address, (count as usize).min(MAX_DESCRIPTORS) * size_of::<libc::pollfd>());
        let reads = |entry: &&[u8; 8]| {
            i16::from_ne_bytes([entry[4], entry[5]]) & (libc::POLLIN | libc::POLLRDNORM) != 0
        };
        let descriptor = |&[a, b, c, d, ..]: &[u8; 8]| u64::try_from(i32::from_ne_bytes([a, b, c, d])).ok();
        entries.as_chunks().0.iter().filter(reads).filter_map(descriptor).collect()
    }

    fn selected(&self, count: u64, address: u64) -> Vec<u64> {
        let count = (count as usize).min(libc::FD_SETSIZE);
        let bits = self.memory(address, count.div_ceil(8));
        let is_set = |&bit: &usize| bits.get(bit / 8).is_some_and(|byte| byte >> (bit % 8) & 1 == 1);
        (0..count).filter(is_set).map(|bit| bit as u64).take(MAX_DESCRIPTORS).collect()
    }

    /// From lines such as `tfd: 17 events: 19 data: …`.
    fn epolled(&self, descriptor: u64) -> Vec<u64> {
        let info = fs::read_to_string(format!("/proc/{}/fdinfo/{descriptor}", self.pid)).unwrap_or_default();
        let reading = |line: &str| {
            let mut words = line.strip_prefix("tfd:")?.split_whitespace();
            let descriptor = words.next()?.parse().ok()?;
            (u32::from_str_radix(words.nth(1)?, 16).ok()? & libc::EPOLLIN as u32 != 0).then_some(descriptor)
        };
        let mut descriptors: Vec<u64> = info.lines().filter_map(reading).collect();
        descriptors.sort_unstable();
        descriptors.truncate(MAX_DESCRIPTORS);
        descriptors
    }

    /// A `timespec` or `timeval`, whose second field counts `unit` nanoseconds.
    fn time_at(&self, address: u64, unit: u64) -> Option<Duration> {
        let bytes = self.memory(address, 16);
        let &[seconds, fraction] = bytes.as_chunks().0 else { return None };
        let fraction = Duration::from_nanos(u64::from_ne_bytes(fraction).saturating_mul(unit));
        Some(Duration::from_secs(u64::from_ne_bytes(seconds)).saturating_add(fraction))
    }

    fn memory(&self, address: u64, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        let mut read = || File::open(format!("/proc/{}/mem", self.pid))?.read_exact_at(&mut bytes, address);
        if address != 0 && read().is_ok() { bytes } else { Vec::new() }
    }

    fn file(&self, descriptor: u64) -> Option<fs::Metadata> {
        fs::metadata(format!("/proc/{}/fd/{}", self.pid, descriptor as u32)).ok()
    }

    pub fn is_pipe(&self, descriptor: u64) -> bool {
        self.file(descriptor).is_some_and(|file| file.file_type().is_fifo())
    }

    /// Whether its output or its errors go to a pipe, a file or nowhere.
    pub fn is_redirected(&self) -> bool {
        let misses =
            |file: fs::Metadata| !file.file_type().is_char_device() || file.rdev() == libc::makedev(1, 3);
        [1, 2].into_iter().filter_map(|it| self.file(it)).any(misses)
    }

    /// Whether it has asked for a signal when the terminal has input, and so need not wait on it.
    pub fn is_signalled_of_input(&self) -> bool {
        let is_async = |descriptor: u64| {
            let info = read_line(&format!("/proc/{}/fdinfo/{descriptor}", self.pid)).unwrap_or_default();
            let flags = info
                .lines()
                .find_map(|line| i32::from_str_radix(line.strip_prefix("flags:")?.trim(), 8).ok());
            flags.is_some_and(|flags| flags & libc::O_ASYNC != 0)
        };
        self.files().any(|(descriptor, file)| self.is_terminal(&file) && is_async(descriptor))
    }

    fn files(&self) -> impl Iterator<Item = (u64, fs::Metadata)> {
        let descriptors =
            numbered_entries(&format!("/proc/{}/fd", self.pid)).into_iter().take(MAX_DESCRIPTORS);
        descriptors.filter_map(|it| Some((it as u64, self.file(it as u64)?)))
    }

    fn is_inotify(&self, descriptor: u64) -> bool {
        let target = fs::read_link(format!("/proc/{}/fd/{descriptor}", self.pid));
        target.is_ok_and(|target| target.as_os_str() == "anon_inode:inotify")
    }

    /// The path by which it has the terminal open under its own name. `/dev/tty` may be another.
    pub fn terminal_path(&self) -> Option<String> {
        let (descriptor, _) =
            self.files().find(|(_, file)| file.file_type().is_char_device() && file.rdev() == self.tty)?;
        Some(format!("/proc/{}/fd/{descriptor}", self.pid))
    }

    fn is_terminal(&self, file: &fs::Metadata) -> bool {
        let dev_tty = libc::makedev(5, 0);
        file.file_type().is_char_device() && [self.tty, dev_tty].contains(&file.rdev())
    }

    /// Event loops wake themselves through Unix sockets, so only the protocol identifies a server.
    fn is_network(&self, descriptor: u64) -> bool {
        let Ok(path) = CString::new(format!("/proc/{}/fd/{descriptor}", self.pid)) else { return false };
        let mut name = [0u8; 32];
        // SAFETY: both strings end in NUL, and the length is that of `name`.
        unsafe {
            libc::getxattr(
                path.as_ptr(),
                c"system.sockprotoname".as_ptr(),
                name.as_mut_ptr().cast(),
                name.len(),
            )
        };
        name.starts_with(b"TCP") || name.starts_with(b"UDP")
    }
}
