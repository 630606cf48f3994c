//! Linux: bubblewrap for the namespaces and mounts, seccomp and Landlock for what they leave open.
//!
//! ```text
//! bwrap -> bwrap (process 1 inside) -> launcher.pl or env, which becomes the program
//! ```

mod bridge;
mod launcher;
mod mounts;
mod seccomp;
mod sockets;
mod watch;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Seek, Write};
use std::os::fd::AsRawFd;
use std::path::PathBuf;

use launcher::Launcher;
use mounts::Mounts;
use nix::sys::memfd::{MFdFlags, memfd_create};
use term::error::{Code, Error, Result};

use super::proxy::Allowlist;
use super::resolve::resolve;
use super::view::{Access, View};
use crate::os::{Launch, Owner};
use crate::sandbox::policy::Network;

/// Readable under every policy. Not /run or the whole of /var: the system's sockets and other
/// people's data are there. resolv.conf is named because it is often a link into /run.
#[rustfmt::skip]
pub const SYSTEM: &[&str] = &[
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/etc/resolv.conf", "/opt", "/sys",
    "/snap", "/nix/store", "/nix/var/nix/profiles", "/gnu/store", "/run/current-system",
    "/home/linuxbrew/.linuxbrew", "/var/lib/dpkg", "/var/lib/rpm", "/var/lib/pacman",
    "/var/lib/ca-certificates", "/var/cache/fontconfig",
];

/// Each sandbox has an empty one of its own.
pub const FALLBACK_TEMP: &str = "/dev/shm";

/// A second temporary folder that goes with /tmp. Linux has none.
pub fn user_temp() -> Option<PathBuf> {
    None
}

#[derive(Debug)]
pub struct Enforcer {
    bwrap: PathBuf,
    launcher: Launcher,
    filter: Vec<u8>,
}

impl Enforcer {
    pub fn find(view: &View) -> Result<Self> {
        let refuse =
            |cause| Error::new(Code::Unsupported, format!("The sandbox cannot be enforced: {cause}."));
        let path = view.env.get("PATH").unwrap_or("/usr/bin:/bin".as_ref());
        let bwrap = which::which_in("bwrap", Some(path), "/").map(|found| resolve(&found)).map_err(|_| {
            refuse(
                "bwrap is not on PATH. Install bubblewrap (apt, dnf or pacman has it under that name)".into(),
            )
        })?;
        if view.access(&bwrap) == Access::Write {
            let bwrap = bwrap.display();
            return Err(refuse(format!(
                "a command could replace {bwrap}. Put the system's bubblewrap first on PATH"
            )));
        }
        let filter = seccomp::filter().map_err(|cause| refuse(format!("seccomp: {cause}")))?;
        Ok(Self { bwrap, launcher: Launcher::find(view), filter })
    }

    pub fn warnings(&self, view: &View, network: &Network) -> Vec<String> {
        let mut warnings = Mounts::plan(view, &sockets::HostSockets::default()).warnings;
        warnings.extend(watch::warning(view));
        if *network == Network::All && !self.launcher.blocks_abstract_sockets() {
            warnings.extend(sockets::abstract_warning());
        }
        warnings
    }

    pub fn wrap(&self, mut launch: Launch, view: &View, network: &Network) -> Result<Launch> {
        let mut options = Options::default();
        // No --new-session: it would take the terminal away, and job control and Ctrl+C with it.
        // What it guards against, typing into the terminal, is left to the seccomp filter.
        options.add(["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-cgroup-try"]);
        options.add(["--die-with-parent", "--cap-drop", "ALL"]);
        let filter = options.pass(memfd(&self.filter)?);
        options.add(["--seccomp", &filter]);

        if *network != Network::All {
            options.add(["--unshare-net"]);
        }
        if let Network::Allowlist(domains) = network {
            let allowlist = Allowlist(domains.clone());
            allowlist.set_proxy_env(bridge::PORT, &mut launch.env);
            launch.keep.push(Box::new(bridge::start(allowlist, &mut options)?));
        }

        launch.keep.push(Box::new(watch::Watch::start(view, &mut options)?));
        let host_sockets = sockets::HostSockets::find(view, !self.launcher.blocks_socket_files());
        Mounts::plan(view, &host_sockets).write(&mut options)?;
        options.add([OsStr::new("--chdir"), launch.cwd.as_os_str()]);
        let command = self.launcher.command(&launch, view, &mut options)?;

        // The options go in a file, so that `ps` does not show them or the variables among them.
        let file = memfd(&nul_terminated(&options.words)?)?;
        let mut args: Vec<OsString> = vec!["--args".into(), options.pass(file).into(), "--".into()];
        args.extend(command);
        launch.inherit.append(&mut options.files);
        // bubblewrap starts unconfined, so nothing that the caller chose may reach its loader.
        // The owner stays, since a session's processes are found by it.
        launch.env.retain(|name, _| name == Owner::VARIABLE);
        // It shares the program's process group, and would die of the program's Ctrl+C.
        Ok(Launch { program: self.bwrap.clone(), args, ignore_interrupts: true, ..launch })
    }
}

/// Suggests a fix, given the stderr of a sandbox that failed to start.
pub fn advice(stderr: &str) -> &'static str {
    let mentions = |words: &[&str]| words.iter().any(|word| stderr.contains(word));
    let apparmor = std::fs::read("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");
    if mentions(&["Unknown option"]) {
        "Update bubblewrap to 0.10 or later, or to your distribution's latest security update."
    } else if mentions(&["default-signal"]) {
        "Install perl, or coreutils 8.31 or later."
    } else if !mentions(&["namespace", "uid map", "RTM_NEW", "not permitted", "mount proc"]) {
        "Check that bubblewrap works, and the policy's paths."
    } else if apparmor.is_ok_and(|setting| setting.starts_with(b"1")) {
        "AppArmor keeps user namespaces from bubblewrap. Install apparmor-profiles, link \
         /usr/share/apparmor/extra-profiles/bwrap-userns-restrict into /etc/apparmor.d, and reload AppArmor."
    } else {
        "bubblewrap needs user namespaces: see the sysctls user.max_user_namespaces and \
         kernel.unprivileged_userns_clone, or, in a container, its security options."
    }
}

/// bubblewrap's options, and the open files that they name by number.
#[derive(Default)]
struct Options {
    words: Vec<OsString>,
    files: Vec<File>,
}

impl Options {
    fn add<const N: usize>(&mut self, words: [impl AsRef<OsStr>; N]) {
        self.words.extend(words.iter().map(|word| word.as_ref().to_owned()));
    }

    /// Lets the child inherit `file`, and returns its descriptor number.
    fn pass(&mut self, file: File) -> String {
        let number = file.as_raw_fd().to_string();
        self.files.push(file);
        number
    }
}

/// A NUL within a word would end it early, and make an option of the rest.
fn nul_terminated(words: &[impl AsRef<OsStr>]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for word in words.iter().map(|word| word.as_ref().as_encoded_bytes()) {
        if word.contains(&0) {
            return Err(Error::invalid("A path or a variable cannot hold a NUL character."));
        }
        bytes.extend(word);
        bytes.push(0);
    }
    Ok(bytes)
}

fn memfd(bytes: &[u8]) -> Result<File> {
    let write = || -> std::io::Result<File> {
        let mut file = File::from(memfd_create(c"sandbox", MFdFlags::MFD_CLOEXEC)?);
        file.write_all(bytes)?;
        file.rewind()?;
        Ok(file)
    };
    write().map_err(|cause| Error::io("prepare the sandbox", cause))
}

#[cfg(test)]
mod tests;
