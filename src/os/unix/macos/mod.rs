//! macOS: the process table, from libproc.

pub(in crate::os) mod descriptors;
mod foreground;

use std::ffi::{CStr, OsStr};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

pub(in crate::os) use foreground::foreground;
pub use foreground::prove_probe;

use super::Process;

/// Its struct has 56 bytes: `p_uniqueid` at 16, `p_puniqueid` at 24 and `p_idversion` at 32.
const PROC_PIDUNIQIDENTIFIERINFO: i32 = 17;

pub fn utf8_locale() -> &'static str {
    "en_US.UTF-8"
}

/// `T` must be the plain C struct that `flavor` fills.
pub(in crate::os) fn info<T>(pid: i32, flavor: i32) -> Option<T> {
    let mut value = MaybeUninit::<T>::zeroed();
    let size = size_of::<T>() as i32;
    // SAFETY: the kernel writes at most `size` bytes, and any bytes are a valid C struct.
    unsafe {
        (libc::proc_pidinfo(pid, flavor, 0, value.as_mut_ptr().cast(), size) == size)
            .then(|| value.assume_init())
    }
}

pub(in crate::os) fn resource_usage(pid: i32) -> Option<libc::rusage_info_v2> {
    // SAFETY: `usage` is the struct that the flavour names, and zeroes are valid in it.
    unsafe {
        let mut usage: libc::rusage_info_v2 = std::mem::zeroed();
        (libc::proc_pid_rusage(pid, libc::RUSAGE_INFO_V2, (&raw mut usage).cast()) == 0).then_some(usage)
    }
}

fn c_text(characters: &[libc::c_char]) -> Vec<u8> {
    characters.iter().map(|&character| character as u8).take_while(|&byte| byte != 0).collect()
}

pub fn cwd_of(pid: u32) -> Option<PathBuf> {
    let paths: libc::proc_vnodepathinfo = info(pid as i32, libc::PROC_PIDVNODEPATHINFO)?;
    Some(OsStr::from_bytes(&c_text(paths.pvi_cdir.vip_path.as_flattened())).into())
}

pub(in crate::os) fn pids() -> Vec<i32> {
    // SAFETY: with no buffer it only counts; with one, it writes at most the size given.
    unsafe {
        let mut pids = vec![0; libc::proc_listallpids(std::ptr::null_mut(), 0).max(0) as usize + 64];
        let count = libc::proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as i32);
        pids.truncate(count.max(0) as usize);
        pids.retain(|&pid| pid > 0);
        pids
    }
}

pub(in crate::os) fn process(pid: i32) -> Option<Process> {
    // The short form can be read for a setuid program too; the start time cannot.
    let short: libc::proc_bsdshortinfo = info(pid, libc::PROC_PIDT_SHORTBSDINFO)?;
    let full: Option<libc::proc_bsdinfo> = info(pid, libc::PROC_PIDTBSDINFO);
    Some(Process {
        pid,
        parent: short.pbsi_ppid as i32,
        group: short.pbsi_pgid as i32,
        foreground: full.map(|it| it.e_tpgid as i32),
        session: nix::unistd::getsid(Some(nix::unistd::Pid::from_raw(pid))).ok()?.as_raw(),
        started: full.map_or(0, |it| it.pbi_start_tvsec * 1_000_000 + it.pbi_start_tvusec),
        name: String::from_utf8_lossy(&c_text(&short.pbsi_comm)).into_owned(),
        stack: exec_version(&short).unwrap_or(0),
        stopped: short.pbsi_status == libc::SSTOP,
        zombie: short.pbsi_status == libc::SZOMB,
    })
}

/// A number that every exec changes. So does fork, so a process that has only forked takes its parent's.
fn exec_version(process: &libc::proc_bsdshortinfo) -> Option<u64> {
    const PROC_FLAG_EXEC: u32 = 0x4000;
    if process.pbsi_flags & PROC_FLAG_EXEC == 0 && process.pbsi_ppid > 1 {
        return exec_version(&info(process.pbsi_ppid as i32, libc::PROC_PIDT_SHORTBSDINFO)?);
    }
    let words: [u32; 14] = info(process.pbsi_pid as i32, PROC_PIDUNIQIDENTIFIERINFO)?;
    Some(words[8].into())
}

/// Its own and its parent's.
pub(super) fn unique_ids(pid: i32) -> Option<[u64; 2]> {
    info(pid, PROC_PIDUNIQIDENTIFIERINFO).map(|words: [u64; 7]| [words[2], words[3]])
}

/// The argument count, the program's path, the arguments and the environment, each ended by NULs.
pub(in crate::os) fn environment(pid: i32) -> Vec<u8> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid];
    let mut size = 0;
    let mut ask = |buffer: *mut u8, size: &mut usize| {
        // SAFETY: `buffer` is null, which asks for the size, or has room for `size` bytes.
        unsafe { libc::sysctl(name.as_mut_ptr(), 3, buffer.cast(), size, std::ptr::null_mut(), 0) == 0 }
    };
    if !ask(std::ptr::null_mut(), &mut size) {
        return Vec::new();
    }
    let mut bytes = vec![0; size];
    let filled = ask(bytes.as_mut_ptr(), &mut size);
    bytes.truncate(if filled { size } else { 0 });
    bytes
}

pub(in crate::os) fn arguments(pid: i32) -> Vec<String> {
    let block = environment(pid);
    let Some((count, rest)) = block.split_first_chunk() else { return Vec::new() };
    let path = CStr::from_bytes_until_nul(rest).map_or(0, CStr::count_bytes);
    let words = rest[path..].split(|&byte| byte == 0).skip_while(|word| word.is_empty());
    words
        .take(u32::from_ne_bytes(*count) as usize)
        .map(|word| String::from_utf8_lossy(word).into_owned())
        .collect()
}

/// Returns the child's id. `prepare` runs in it, and must make only async-signal-safe calls.
pub(in crate::os) fn spawn(
    launch: &crate::os::Launch,
    [stdin, stdout, stderr]: [OwnedFd; 3],
    prepare: impl FnMut() -> std::io::Result<()> + Send + Sync + 'static,
) -> std::io::Result<u32> {
    let mut command = std::process::Command::new(&launch.program);
    command.args(&launch.args).current_dir(&launch.cwd).env_clear().envs(&launch.env);
    command.stdin(stdin).stdout(stdout).stderr(stderr);
    // SAFETY: that is what the caller promises of `prepare`.
    unsafe { command.pre_exec(prepare) };
    Ok(command.spawn()?.id())
}

pub(in crate::os) fn exit_descriptor(_pid: u32) -> Option<OwnedFd> {
    None
}

/// Between fork and exec: keeps our descriptors from the child. The standard library marks a pipe
/// close-on-exec in a second step, so one that another thread has just made is not yet marked.
///
/// macOS has no signal for a parent's death.
pub(in crate::os) fn isolate_child(_die_with_us: bool) {
    let mut buffer = descriptors::new_buffer();
    let capacity = buffer.len();
    let listed = descriptors::list_into(std::process::id() as i32, &mut buffer);
    let last = listed.last().map_or(2, |it| it.proc_fd);
    // SAFETY: neither call takes a pointer.
    unsafe {
        let end = if listed.len() < capacity { last + 1 } else { libc::getdtablesize() };
        for descriptor in 3..end {
            libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
        }
    }
}
