//! Unix sockets. Both ends ask the kernel who the other is, since `--socket` may be in any folder.

use std::fs::Permissions;
use std::io::ErrorKind;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::Path;
use std::{fs, io};

use nix::unistd::geteuid;
use tokio::net::{UnixListener, UnixStream};

use crate::os::stream::Stream;

/// What fits in macOS's 104 bytes with its NUL. Linux has four more, but one limit for both is simpler.
const MAX_PATH_BYTES: usize = 103;

pub struct Listener(UnixListener);

impl Listener {
    pub fn bind(path: &Path) -> io::Result<Self> {
        let listener = UnixListener::bind(check_length(path)?)?;
        fs::set_permissions(path, Permissions::from_mode(0o600))?;
        Ok(Self(listener))
    }

    pub async fn accept(&mut self) -> io::Result<Stream> {
        loop {
            if let Ok(stream) = check_peer(self.0.accept().await?.0) {
                return Ok(stream);
            }
        }
    }
}

pub async fn connect(path: &Path) -> io::Result<Stream> {
    check_peer(UnixStream::connect(check_length(path)?).await?)
}

pub fn is_stale(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| it.file_type().is_socket())
        && std::os::unix::net::UnixStream::connect(path)
            .is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused)
}

fn check_peer(stream: UnixStream) -> io::Result<Stream> {
    if stream.peer_cred()?.uid() == geteuid().as_raw() {
        return Ok(Box::new(stream));
    }
    Err(io::Error::new(ErrorKind::PermissionDenied, "it belongs to another user"))
}

fn check_length(path: &Path) -> io::Result<&Path> {
    if path.as_os_str().len() <= MAX_PATH_BYTES {
        return Ok(path);
    }
    Err(io::Error::new(
        ErrorKind::InvalidInput,
        format!("a socket's path has at most {MAX_PATH_BYTES} bytes"),
    ))
}
