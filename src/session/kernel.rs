//! Asking the kernel about a session's processes. It reads /proc, so it is for the pump, with no lock held.

use std::path::{Path, PathBuf};

use engine::detect::is_relay;
use engine::kernel::{LineMode, Sample};
use engine::shell::Dialect;
use engine::state::{Process, SampleRequest, ShellCheck, ShellReport};

use crate::os::{self, Pty};

pub fn sample(pty: &Pty, request: &SampleRequest) -> Sample {
    // In this order: if nothing is unread, and then the program is asleep, and then nothing is
    // left to print, it has done all that it will do. Any other order can miss a step.
    let unread_input = pty.has_input();
    let no_jobs = request.at_prompt && !pty.has_jobs();
    let probe = os::probe(pty, is_relay);
    let unread_output = pty.has_output();
    let leader = request.at_prompt.then(|| pty.leader()).flatten();
    let program = probe.inner.as_ref().or(probe.front.as_ref());
    Sample {
        jobs_stopped: !no_jobs && leader.as_ref().is_some_and(|shell| os::jobs(shell.pid).all_stopped),
        unread_input,
        unread_output,
        raw_output: !probe.relays && probe.mode == LineMode::RAW && os::is_left_raw(pty),
        no_jobs,
        leader_image: leader.map(|leader| leader.image),
        program_dir: program.and_then(|program| os::cwd_of(program.pid)).map(to_utf8),
        moved_dir: request.running_shell.as_ref().and_then(|(pid, marked)| moved_dir(*pid, marked)),
        probe,
    }
}

/// Looks up a newly hooked shell's process, and whether the shell's directory still exists.
pub fn check_shell(pty: &Pty, ShellCheck { is_new, dir, .. }: &ShellCheck) -> ShellReport {
    let process = is_new.then(|| pty.leader()).map(|leader| {
        // PowerShell's `cd` does not move its process.
        let is_shell = |name| Dialect::of(name).is_some_and(|dialect| dialect != Dialect::PowerShell);
        let pid = leader.as_ref().filter(|leader| is_shell(&leader.name)).map(|leader| leader.pid);
        Process { image: leader.as_ref().map(|leader| leader.image), pid }
    });
    // A name that is not UTF-8 reaches us altered, so its absence says nothing.
    let is_deleted = |dir: &Path| !dir.exists() && !dir.to_string_lossy().contains('\u{FFFD}');
    ShellReport { process, dir_deleted: dir.as_deref().is_some_and(is_deleted), is_raw: os::is_left_raw(pty) }
}

fn moved_dir(shell: u32, marked: &Path) -> Option<PathBuf> {
    // The kernel resolves links, which the shell's own name for a directory keeps.
    let marked = marked.canonicalize().ok()?;
    os::cwd_of(shell).filter(|dir| *dir != marked).map(to_utf8)
}

/// A path that is not UTF-8 cannot be serialized, and a status is, to be masked or sent to another process.
fn to_utf8(dir: PathBuf) -> PathBuf {
    dir.to_string_lossy().into_owned().into()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_directory_that_is_not_utf8_can_be_serialized() {
        let parent = tempfile::tempdir().unwrap();
        let dir = parent.path().join(OsStr::from_bytes(b"caf\xe9"));
        std::fs::create_dir(&dir).unwrap();
        let mut child = Command::new("cat").current_dir(dir).stdin(Stdio::piped()).spawn().unwrap();
        let cwd = moved_dir(child.id(), parent.path());
        child.wait().unwrap();
        assert!(serde_json::to_string(&cwd).unwrap().ends_with("caf\u{FFFD}\""));
    }
}
