//! macOS: the program starts under `sandbox-exec`, which applies a profile and becomes the program.

use std::ffi::{CStr, OsString};
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use term::error::{Error, Result};

use super::proxy::{Allowlist, Proxy, ProxySocket};
use super::seatbelt::{NetworkAccess, Profile};
use super::view::View;
use crate::os::Launch;
use crate::sandbox::policy::Network;

/// Never looked up on PATH, where a session might have put one of its own.
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// Readable under every policy. Not the whole of /System: /System/Volumes/Data is the users' disk.
#[rustfmt::skip]
pub const SYSTEM: &[&str] = &[
    "/usr", "/bin", "/sbin", "/etc", "/opt", "/Applications", "/Library", "/System/Library",
    "/System/Applications", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/nix/store",
    "/var/db/dyld", "/var/db/timezone", "/var/db/xcode_select_link", "/var/select", "/var/run/resolv.conf",
];

/// Writable under the default policy.
pub const FALLBACK_TEMP: &str = "/tmp";

/// The temporary folder that macOS gives each user. It goes with /tmp, because `mktemp` uses it
/// whatever TMPDIR says.
pub fn user_temp() -> Option<PathBuf> {
    let mut buffer = [0u8; libc::PATH_MAX as usize];
    // SAFETY: confstr writes no more than the length that it is given, which is the buffer's.
    let length =
        unsafe { libc::confstr(libc::_CS_DARWIN_USER_TEMP_DIR, buffer.as_mut_ptr().cast(), buffer.len()) };
    // The length counts the NUL. It is 0 on failure, and more than the buffer's if the path was cut.
    let path = CStr::from_bytes_with_nul(buffer.get(..length)?).ok()?.to_str().ok()?;
    Some(PathBuf::from(path)).filter(|path| path.is_absolute())
}

#[derive(Debug)]
pub struct Enforcer;

impl Enforcer {
    pub fn find(_view: &View) -> Result<Self> {
        Ok(Self)
    }

    /// None about files: Seatbelt checks a path when it is used, so its rules cover paths that are created later.
    pub fn warnings(&self, _view: &View, network: &Network) -> Vec<String> {
        let listens = matches!(network, Network::Allowlist(it) if Allowlist(it.clone()).opens_loopback());
        let text = "With localhost allowed, commands can listen on any of this Mac's addresses.";
        Vec::from_iter(listens.then(|| text.into()))
    }

    pub fn wrap(&self, mut launch: Launch, view: &View, network: &Network) -> Result<Launch> {
        let network_access = match network {
            Network::All => NetworkAccess::All,
            Network::None => NetworkAccess::Nothing,
            Network::Allowlist(domains) => {
                let failed = |cause| Error::io("start the sandbox's proxy", cause);
                let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(failed)?;
                let port = listener.local_addr().map_err(failed)?.port();
                let allowlist = Allowlist(domains.clone());
                allowlist.set_proxy_env(port, &mut launch.env);
                let access = if allowlist.opens_loopback() {
                    NetworkAccess::Local
                } else {
                    NetworkAccess::Proxy(port)
                };
                // There is no way from here to the session's terminal, so refusals are only logged.
                let socket = ProxySocket { listener, notify: Box::new(|_| {}) };
                launch.keep.push(Box::new(Proxy::start(allowlist, || Some(socket))?));
                access
            }
        };
        let mut args = Profile::new(view, network_access).arguments();
        args.extend([OsString::from("--"), launch.program.into()]);
        args.append(&mut launch.args);
        // The environment is passed as it is: the loader ignores DYLD_* for a program of the system's.
        // `Malloc*` is not ignored, and some of those make the allocator write a log before the
        // profile applies.
        launch.env.retain(|name, _| !name.as_encoded_bytes().starts_with(b"Malloc"));
        Ok(Launch { program: SANDBOX_EXEC.into(), args, ..launch })
    }
}

/// Suggests a fix, given the stderr of a sandbox that failed to start.
pub fn advice(stderr: &str) -> &'static str {
    if stderr.contains("sandbox_apply") {
        "Seatbelt does not nest: start terminal-mcp from outside any other sandbox."
    } else {
        "Check that /usr/bin/sandbox-exec works, and the policy's paths."
    }
}
