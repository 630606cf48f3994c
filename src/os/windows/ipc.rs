//! Named pipes. They live outside the file system, so the path is a file that holds the pipe's name.
//!
//! The pipe admits only its owner. Its name has the listener's process id in it, which a client
//! checks, since any user may take over the name of a pipe that is gone.

use std::fs::File;
use std::io;
use std::io::{ErrorKind, Read, Write};
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr::null_mut;
use std::time::Duration;

use tokio::net::windows::named_pipe::{ClientOptions, NamedPipeServer, ServerOptions};
use windows_sys::Win32::Foundation::{ERROR_PIPE_BUSY, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::SECURITY_ATTRIBUTES;
use windows_sys::Win32::System::Pipes::{GetNamedPipeServerProcessId, WaitNamedPipeW};

use crate::os::random_hex;
use crate::os::stream::Stream;

const PREFIX: &str = r"\\.\pipe\terminal-mcp-";
/// All access for the owner, and none for anyone else. The default would let everyone read.
const OWNER_ONLY: &str = "D:P(A;;GA;;;OW)";
/// Windows's own limit on a pipe's name.
const MAX_NAME_BYTES: u64 = 256;
/// A pipe is busy from one client's arrival until the listener has made the next instance.
const BUSY_RETRY_DELAY: Duration = Duration::from_millis(5);
const MAX_BUSY_RETRIES: usize = 400;

pub struct Listener {
    name: String,
    next: NamedPipeServer,
}

impl Listener {
    pub fn bind(path: &Path) -> io::Result<Self> {
        let name = format!("{PREFIX}{}-{}", std::process::id(), random_hex(16));
        let next = instance(&name, true)?;
        File::create_new(path)?.write_all(name.as_bytes())?;
        Ok(Self { name, next })
    }

    pub async fn accept(&mut self) -> io::Result<Stream> {
        let connected = self.next.connect().await;
        let pipe = std::mem::replace(&mut self.next, instance(&self.name, false)?);
        connected.map(|()| Box::new(pipe) as Stream)
    }
}

fn instance(name: &str, first: bool) -> io::Result<NamedPipeServer> {
    let rule = super::wide(OWNER_ONLY);
    let mut attributes =
        SECURITY_ATTRIBUTES { nLength: size_of::<SECURITY_ATTRIBUTES>() as u32, ..Default::default() };
    // SAFETY: `rule` ends in a NUL, and the descriptor that is made from it is freed after its one use.
    unsafe {
        let descriptor = &raw mut attributes.lpSecurityDescriptor;
        if ConvertStringSecurityDescriptorToSecurityDescriptorW(
            rule.as_ptr(),
            SDDL_REVISION_1,
            descriptor,
            null_mut(),
        ) == 0
        {
            return Err(io::Error::last_os_error());
        }
        let pipe = ServerOptions::new()
            .first_pipe_instance(first)
            .create_with_security_attributes_raw(name, (&raw mut attributes).cast());
        LocalFree(attributes.lpSecurityDescriptor);
        pipe
    }
}

pub async fn connect(path: &Path) -> io::Result<Stream> {
    let (name, listener) = read_pipe_file(path)?;
    for _ in 0..MAX_BUSY_RETRIES {
        let pipe = match ClientOptions::new().open(&name) {
            Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY as i32) => {
                tokio::time::sleep(BUSY_RETRY_DELAY).await;
                continue;
            }
            opened => opened?,
        };
        let mut peer = 0;
        // SAFETY: the handle is open, and `peer` outlives the call.
        if unsafe { GetNamedPipeServerProcessId(pipe.as_raw_handle(), &mut peer) } == 0 || peer != listener {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it belongs to another process"));
        }
        return Ok(Box::new(pipe));
    }
    Err(ErrorKind::TimedOut.into())
}

/// The pipe is asked, since Windows soon gives a dead listener's id to another process.
pub fn is_stale(path: &Path) -> bool {
    // SAFETY: the name ends in a NUL.
    let is_free = |name: String| unsafe { WaitNamedPipeW(super::wide(name).as_ptr(), 1) } != 0;
    read_pipe_file(path)
        .is_ok_and(|(name, _)| !is_free(name) && io::Error::last_os_error().kind() == ErrorKind::NotFound)
}

/// The pipe's name, and the process that made it.
fn read_pipe_file(path: &Path) -> io::Result<(String, u32)> {
    let mut name = String::new();
    File::open(path)?.take(MAX_NAME_BYTES).read_to_string(&mut name)?;
    let listener = name.strip_prefix(PREFIX).and_then(|rest| rest.split('-').next()?.parse().ok());
    Ok((name, listener.ok_or(ErrorKind::ConnectionRefused)?))
}
