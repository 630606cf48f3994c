//! Linux: the process table and much more, from /proc.

pub(super) mod foreground;
mod spawn;
pub(super) mod threads;

use std::fs;
use std::io::{Read, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::path::{Path, PathBuf};

pub(in crate::os) use foreground::foreground;
pub(in crate::os) use spawn::spawn;

use super::Process;

pub fn utf8_locale() -> &'static str {
    "C.UTF-8"
}

pub fn cwd_of(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok().filter(|dir| dir.is_dir())
}

/// The name of a process in `leader`'s session that has made its stderr pipe its stdin.
///
/// vim does that when stdin is not a terminal, and then waits for a key that cannot come.
pub fn reading_own_stderr(leader: u32) -> Option<String> {
    let reads_stderr = |pid: &i32| {
        let [input, errors] = [0, 2].map(|fd| fs::read_link(format!("/proc/{pid}/fd/{fd}")).ok());
        input == errors && input.is_some_and(|target| target.to_string_lossy().starts_with("pipe:"))
    };
    let members = pids().into_iter().filter_map(process).filter(|member| member.session == leader as i32);
    members.filter(|member| reads_stderr(&member.pid)).map(|member| member.name).next()
}

/// Whether `pid` has `file` open only for writing. `file` is what a descriptor's link reads.
pub(in crate::os) fn writes_to(pid: i32, file: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let mut descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    descriptors.any(|it| {
        fs::read_link(it.path()).is_ok_and(|target| target == file)
            && it.metadata().is_ok_and(|link| link.mode() & 0o600 == 0o200)
    })
}

pub(in crate::os) fn pids() -> Vec<i32> {
    numbered_entries("/proc")
}

pub(super) fn numbered_entries(dir: &str) -> Vec<i32> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// One of /proc's one-line files, in a single read.
pub(in crate::os) fn read_line(path: &str) -> std::io::Result<String> {
    let mut buffer = [0; 1024];
    let count = fs::File::open(path)?.read(&mut buffer)?;
    Ok(String::from_utf8_lossy(&buffer[..count]).into_owned())
}

/// A `stat` line's name and the fields after it. The name may hold spaces and parentheses.
pub(in crate::os) fn split_stat(stat: &str) -> Option<(&str, Vec<&str>)> {
    let (head, fields) = stat.rsplit_once(") ")?;
    Some((head.split_once('(')?.1, fields.split(' ').collect()))
}

pub(in crate::os) fn process(pid: i32) -> Option<Process> {
    let stat = read_line(&format!("/proc/{pid}/stat")).ok()?;
    let (name, fields) = split_stat(&stat)?;
    Some(Process {
        pid,
        // A main thread that has returned is a zombie while the other threads run on.
        zombie: matches!(fields[0], "Z" | "X") && matches!(*fields.get(17)?, "0" | "1"),
        stopped: fields[0] == "T",
        parent: fields.get(1)?.parse().ok()?,
        group: fields.get(2)?.parse().ok()?,
        session: fields.get(3)?.parse().ok()?,
        terminal: fields.get(4)?.parse().unwrap_or(0),
        foreground: fields.get(5)?.parse().ok(),
        ticks: fields.get(11..15)?.iter().filter_map(|field| field.parse().ok()).fold(0, u32::saturating_add),
        started: fields.get(19)?.parse().ok()?,
        stack: fields.get(25)?.parse().ok()?,
        name: name.to_owned(),
    })
}

/// `NAME=value` entries, each ended by a NUL.
pub(in crate::os) fn environment(pid: i32) -> Vec<u8> {
    fs::read(format!("/proc/{pid}/environ")).unwrap_or_default()
}

pub(in crate::os) fn arguments(pid: i32) -> Vec<String> {
    let line = read_line(&format!("/proc/{pid}/cmdline")).unwrap_or_default();
    line.split_terminator('\0').map(str::to_owned).collect()
}

/// A descriptor that becomes readable when the process ends. Linux 5.3 and later have them.
pub(in crate::os) fn exit_descriptor(pid: u32) -> Option<OwnedFd> {
    // SAFETY: pidfd_open takes no pointers, and what it returns is ours alone.
    unsafe {
        let descriptor = libc::syscall(libc::SYS_pidfd_open, pid, 0);
        (descriptor >= 0).then(|| OwnedFd::from_raw_fd(descriptor as i32))
    }
}

/// Between fork and exec: when memory runs out, the kernel is to take the child's processes before us.
/// It takes the largest otherwise, and beside many small workers that is the server.
pub(in crate::os) fn raise_oom_score() -> Option<()> {
    /// In thousandths of the memory. Another program that holds more than this still goes first.
    const RAISE: i32 = 300;
    let mut file = fs::File::options().read(true).write(true).open("/proc/self/oom_score_adj").ok()?;
    let mut text = [b' '; 8];
    let len = file.read(&mut text).ok()?;
    let ours: i32 = str::from_utf8(&text[..len]).ok()?.trim().parse().ok()?;
    write!(&mut text[..], "{:<8}", (ours + RAISE).min(1000)).ok()?;
    file.write_all(&text).ok()
}

/// Between fork and exec: keeps the host's descriptors from the child and, with `die_with_us`, has
/// the kernel kill it when the spawning thread goes, even by SIGKILL.
pub(in crate::os) fn isolate_child(die_with_us: bool) {
    const CLOSE_RANGE_CLOEXEC: libc::c_uint = 1 << 2;
    // SAFETY: none of these calls takes a pointer.
    unsafe {
        if libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, CLOSE_RANGE_CLOEXEC) != 0 {
            // Before Linux 5.11. What Node inherited has low numbers, and what it opens is already
            // close-on-exec.
            for descriptor in 3..1024 {
                libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
        }
        if die_with_us {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        }
    }
}
