//! The processes of an owner and their memory, for limits. What reads /proc finds nothing on macOS,
//! and then does nothing.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use nix::sys::signal;
use nix::sys::signal::Signal;
use nix::unistd::Pid;

pub use policy::limits::Member;

use crate::os::{Owner, unix};

/// Out of 1,000. It counts as half of the machine's memory.
const OOM_SCORE: &str = "500";
/// How long killed processes get to go, so that they are not counted again.
const EXIT_WAIT: Duration = Duration::from_millis(500);

pub fn members(owner: &Owner) -> Vec<Member> {
    let member = |process: unix::Process| Member {
        pid: process.pid as u32,
        parent: process.parent as u32,
        group: process.group as u32,
        started: process.started,
        memory: resident(process.pid).unwrap_or(0),
        name: process.name,
    };
    unix::processes_of(owner).into_iter().map(member).collect()
}

#[cfg(target_os = "linux")]
fn resident(pid: i32) -> Option<u64> {
    let pages: u64 =
        fs::read_to_string(format!("/proc/{pid}/statm")).ok()?.split(' ').nth(1)?.parse().ok()?;
    // SAFETY: it takes no pointer.
    Some(pages * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64)
}

#[cfg(target_os = "macos")]
fn resident(pid: i32) -> Option<u64> {
    // Unlike the resident size, this counts what has been compressed and not what is shared.
    Some(unix::macos::resource_usage(pid)?.ri_phys_footprint)
}

/// Leaves out mapped files, and counts only its share of what it has in common with others. That is slow.
pub fn discount_shared_memory(member: &mut Member) {
    match fs::read_to_string(format!("/proc/{}/smaps_rollup", member.pid)) {
        Ok(table) => {
            if let Some(own) = counter(&table, "Pss_Anon:").or(counter(&table, "Pss:")) {
                member.memory = (own + counter(&table, "Pss_Shmem:").unwrap_or(0)) * 1024;
            }
        }
        Err(_) if !is_alive(member) => member.memory = 0,
        Err(_) => {}
    }
}

/// Returns once they are gone.
pub fn kill(members: &[Member]) {
    for member in members.iter().filter(|member| is_alive(member)) {
        let pid = Pid::from_raw(member.pid as i32);
        // The group has the children that were started since the sample.
        let _ = if member.pid == member.group {
            signal::killpg(pid, Signal::SIGKILL)
        } else {
            signal::kill(pid, Signal::SIGKILL)
        };
    }
    unix::wait_until_gone(&Vec::from_iter(members.iter().map(identity)), Instant::now() + EXIT_WAIT);
}

fn identity(member: &Member) -> (i32, u64) {
    (member.pid as i32, member.started)
}

fn is_alive(member: &Member) -> bool {
    unix::is_living(&identity(member))
}

pub fn interrupt(pid: u32) {
    let _ = signal::kill(Pid::from_raw(pid as i32), Signal::SIGINT);
}

pub fn prefer_as_oom_victim(pid: u32) {
    let _ = fs::write(format!("/proc/{pid}/oom_score_adj"), OOM_SCORE);
}

/// How many processes the kernel has killed for want of memory: in our cgroup, or else on the machine.
pub fn oom_kills() -> Option<u64> {
    static FILE: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let groups = fs::read_to_string("/proc/self/cgroup").ok()?;
        let files = groups.lines().filter_map(|line| match line.split_once(':')?.1.split_once(':')? {
            ("memory", path) => Some(format!("/sys/fs/cgroup/memory{path}/memory.oom_control")),
            ("", path) => Some(format!("/sys/fs/cgroup{path}/memory.events")),
            _ => None,
        });
        files.chain(["/proc/vmstat".into()]).map(PathBuf::from).find(|file| file.exists())
    });
    counter(&fs::read_to_string(FILE.as_ref()?).ok()?, "oom_kill")
}

/// The number after `name` in one of the kernel's tables.
fn counter(table: &str, name: &str) -> Option<u64> {
    let mut rows = table.lines().map(str::split_whitespace);
    rows.find_map(|mut row| (row.next()? == name).then(|| row.next()?.parse().ok())?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_is_found_by_its_whole_name() {
        assert_eq!(counter("oom_kill_disable 0\nunder_oom 0\noom_kill 3\n", "oom_kill"), Some(3));
        assert_eq!(counter("Pss:  9 kB\nPss_Anon:   7 kB\n", "Pss_Anon:"), Some(7));
    }
}
