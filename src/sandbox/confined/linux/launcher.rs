//! Two steps that must run inside the sandbox, just before the program starts.
//!
//! The first restores SIGINT and SIGQUIT, which bubblewrap was started ignoring. The second applies
//! Landlock, the only thing that can tell a Unix socket made inside from one that leads out. It forbids
//! mounting, so it must come after bubblewrap, which has no option for it. We ship no executable, and
//! perl is the one program on nearly every system that can make a system call and starts in a
//! millisecond. Without it, `env` takes the first step and the second is left out.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use term::error::{Error, Result};

use super::{Options, memfd, nul_terminated};
use crate::os::Launch;
use crate::sandbox::confined::resolve::resolve;
use crate::sandbox::confined::view::{Access, View, is_socket};

const SCRIPT: &str = include_str!("launcher.pl");

/// From linux/landlock.h, with the version of Landlock that brought each: Linux 6.12 and 7.1.
const SCOPE_ABSTRACT_SOCKET: (u64, i64) = (1, 6);
const REFER_AND_RESOLVE_UNIX: (u64, i64) = (1 << 13 | 1 << 16, 9);
const CREATE_RULESET_VERSION: libc::c_uint = 1;

#[derive(Debug, Clone)]
pub enum Launcher {
    Perl { perl: PathBuf, landlock: i64 },
    Env,
}

impl Launcher {
    pub fn find(view: &View) -> Self {
        let candidates =
            ["/usr/bin/perl", "/run/current-system/sw/bin/perl"].map(|path| resolve(path.as_ref()));
        // It runs before Landlock does, so a session must not be able to replace it.
        let Some(perl) =
            candidates.into_iter().find(|perl| perl.is_file() && view.access(perl) == Access::Read)
        else {
            return Self::Env;
        };
        // SAFETY: with this flag the call reads no memory, and returns the version or -1.
        let landlock = unsafe {
            libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, CREATE_RULESET_VERSION)
        };
        Self::Perl { perl, landlock }
    }

    pub fn blocks_abstract_sockets(&self) -> bool {
        self.bits(SCOPE_ABSTRACT_SOCKET) != 0
    }

    pub fn blocks_socket_files(&self) -> bool {
        self.bits(REFER_AND_RESOLVE_UNIX) != 0
    }

    fn bits(&self, (bits, since): (u64, i64)) -> u64 {
        if matches!(self, Self::Perl { landlock, .. } if *landlock >= since) { bits } else { 0 }
    }

    /// The command for bubblewrap to run, which starts `launch` with its environment.
    pub(super) fn command(
        &self,
        launch: &Launch,
        view: &View,
        options: &mut Options,
    ) -> Result<Vec<OsString>> {
        let mut command: Vec<OsString> = match self {
            Self::Perl { perl, .. } => {
                // perl itself gets no variables: PERL5OPT or LD_PRELOAD would run ahead of Landlock.
                let numbers =
                    [REFER_AND_RESOLVE_UNIX, SCOPE_ABSTRACT_SOCKET].map(|of| self.bits(of).to_string());
                let mut words: Vec<&OsStr> = numbers.iter().map(OsStr::new).collect();
                words.extend(
                    view.sockets.iter().filter(|path| is_socket(path)).map(|socket| socket.as_os_str()),
                );
                words.push(OsStr::new(""));
                words.extend(launch.env.iter().flat_map(|(name, value)| [name.as_os_str(), value]));
                let script = memfd(&[SCRIPT.as_bytes(), &nul_terminated(&words)?].concat())?;
                vec![perl.into(), format!("/dev/fd/{}", options.pass(script)).into()]
            }
            Self::Env if launch.program.as_os_str().as_encoded_bytes().contains(&b'=') => {
                return Err(Error::invalid(
                    "Without perl, the sandbox cannot start a program with = in its path.",
                ));
            }
            Self::Env => {
                for (name, value) in &launch.env {
                    options.add([OsStr::new("--setenv"), name, value]);
                }
                vec!["/usr/bin/env".into(), "--default-signal=INT,QUIT".into()]
            }
        };
        command.push(launch.program.clone().into());
        command.extend(launch.args.iter().cloned());
        Ok(command)
    }
}
