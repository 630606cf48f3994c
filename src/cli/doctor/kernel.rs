//! Whether the kernel shows what a program is blocked on, which is how we tell a prompt from a busy
//! program.

use std::path::Path;
use std::time::{Duration, Instant};

use engine::kernel::Activity;
use term::error::{Code, Error, Result};
use term::screen::Size;

use crate::os::{Owner, Pty};
use crate::process::Shell;
use crate::{os, process};

/// Time for sh to reach its `read` on a loaded machine. A kernel that hides it uses all of this.
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
const POLL_INTERVAL: Duration = Duration::from_millis(5);
const FALLBACK_NOTE: &str = "a question is recognized by the cursor and a pause in the output";

/// Starts a program that reads its terminal, and looks at it. Blocks.
pub fn check_wait_detection() -> Result<String> {
    if cfg!(windows) {
        return Ok(format!("this system does not show what a program waits on, so {FALLBACK_NOTE}"));
    }
    os::prove_probe().map_err(|cause| {
        let message = format!("The kernel probe failed its self-test ({cause}), so {FALLBACK_NOTE}.");
        Error::new(Code::Unsupported, message)
    })?;
    let root = Path::new("/");
    let env = process::environment(process::inherited(), root, &[])?;
    let launch = Shell::find(Some("sh"), &env, root)?.launch_command("read line", env, root);
    let pty = Pty::spawn(launch, &Owner::process().child(), Size::DEFAULT.cols, Size::DEFAULT.rows)?;
    let deadline = Instant::now() + PROBE_TIMEOUT;
    while Instant::now() < deadline {
        if pty.foreground().activity == Activity::Reading {
            let trial = if cfg!(target_os = "macos") { "the probe passed its self-test, and " } else { "" };
            return Ok(format!("{trial}the kernel shows when a program is reading the terminal"));
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    let hint = match scope.trim() {
        _ if cfg!(target_os = "macos") => "The probe passed its self-test, but missed a shell's `read`.",
        "2" => "Set the sysctl kernel.yama.ptrace_scope to 1.",
        "3" => "Set the sysctl kernel.yama.ptrace_scope to 1, and reboot.",
        _ => "It takes a readable /proc/PID/syscall: see the container's runtime, AppArmor or SELinux.",
    };
    Err(Error::new(
        Code::Denied,
        format!("The kernel hides what a program waits on, so {FALLBACK_NOTE}. {hint}"),
    ))
}
