//! Checks that a sandbox really starts. Finding the program is not enough: the kernel's settings,
//! AppArmor or a container may forbid its namespaces.

use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Output, Stdio};

use term::error::{Code, Error, Result};

use crate::os::Launch;

const EXPECTED_OUTPUT: &str = "confined";

pub fn launch() -> Launch {
    let args = vec!["-c".into(), format!("echo {EXPECTED_OUTPUT}").into()];
    Launch { program: "/bin/sh".into(), args, cwd: "/".into(), ..Launch::default() }
}

/// Runs the wrapped [`launch`]. `advice` suggests a fix from its error output.
pub fn run(wrapped: Launch, advice: fn(&str) -> &'static str) -> Result<()> {
    let program = wrapped.program.display().to_string();
    let cause = match output(wrapped) {
        Ok(output) => {
            let stderr = String::from_utf8_lossy(&output.stderr).trim().to_owned();
            let worked = output.status.success() && output.stdout.trim_ascii() == EXPECTED_OUTPUT.as_bytes();
            if worked && !stderr.contains(super::proxy::NOTICE) {
                return Ok(());
            }
            if stderr.is_empty() { format!("{program} ended with {}", output.status) } else { stderr }
        }
        Err(cause) => format!("{program}: {cause}"),
    };
    Err(Error::new(
        Code::Unsupported,
        format!("The sandbox cannot be enforced ({cause}). {}", advice(&cause)),
    ))
}

pub fn output(launch: Launch) -> std::io::Result<Output> {
    let inherit: Vec<_> = launch.inherit.iter().map(AsRawFd::as_raw_fd).collect();
    let mut command = Command::new(&launch.program);
    command.args(&launch.args).current_dir(&launch.cwd).env_clear().envs(&launch.env).stdin(Stdio::null());
    // SAFETY: between fork and exec this calls only fcntl, which is async-signal-safe.
    unsafe {
        command.pre_exec(move || {
            for fd in &inherit {
                libc::fcntl(*fd, libc::F_SETFD, 0);
            }
            Ok(())
        });
    }
    command.output()
}
