//! The proxy's listener, inside a network namespace that has nothing but loopback.
//!
//! A socket stays in the namespace that it was made in, whoever holds it. So no relay has to run inside:
//! bubblewrap pauses before the program, a forked child of ours enters its namespace, makes a socket and
//! passes it back, and we accept on it from outside.

use std::fs::File;
use std::io;
use std::io::{IoSliceMut, Write};
use std::net::{Ipv4Addr, SocketAddrV4, TcpListener};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixStream;

use nix::errno::Errno;
use nix::fcntl::{OFlag, openat};
use nix::sys::socket::{Backlog, ControlMessageOwned, MsgFlags, SockaddrIn, bind, listen, recvmsg};
use nix::sys::stat::Mode;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, fork};
use term::error::{Error, Result};

use super::Options;
use crate::sandbox::confined::proxy::{Allowlist, NOTICE, Proxy, ProxySocket};

/// The usual port of a proxy. The namespace is new, so it is free.
pub const PORT: u16 = 3128;

/// What bubblewrap writes first to `--info-fd` and `--json-status-fd`.
#[derive(serde::Deserialize)]
struct Info {
    #[serde(rename = "child-pid")]
    pid: u32,
}

/// Waits for the id of the sandbox's first process. None if the launch was never started.
pub(super) fn first_process(report: &io::PipeReader) -> Option<u32> {
    let Info { pid } = serde_json::Deserializer::from_reader(report).into_iter().next()?.ok()?;
    Some(pid)
}

pub(super) fn start(allowlist: Allowlist, options: &mut Options) -> Result<Proxy> {
    let pipe = || io::pipe().map_err(|cause| Error::io("start the sandbox's proxy", cause));
    let (info, their_info) = pipe()?;
    let (their_pause, mut pause) = pipe()?;
    let their_info = options.pass(OwnedFd::from(their_info).into());
    let their_pause = options.pass(OwnedFd::from(their_pause).into());
    options.add(["--info-fd", &their_info, "--block-fd", &their_pause]);

    Proxy::start(allowlist, move || {
        let pid = first_process(&info)?;
        // A PID can be reused, but an open /proc/PID always refers to the same process.
        let process = File::open(format!("/proc/{pid}")).ok()?;
        let listener = listen_inside(&process);
        let notify = move |text: &str| drop(notify(&process, text));
        if let Err(cause) = &listener {
            notify(&format!("no network, because the proxy could not listen inside: {cause}"));
        }
        let _ = pause.write_all(b"\n");
        Some(ProxySocket { listener: listener.ok()?, notify: Box::new(notify) })
    })
}

/// Adds a line to the sandbox's stderr. It is reopened each time: if we held it open, its reader would
/// never see EOF.
pub(super) fn notify(process: &File, text: &str) -> io::Result<()> {
    let flags = OFlag::O_WRONLY | OFlag::O_NOCTTY | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
    let mut stderr = File::from(openat(process, "fd/2", flags, Mode::empty())?);
    let kind = stderr.metadata()?.file_type();
    if kind.is_fifo() || kind.is_char_device() {
        stderr.write_all(format!("{NOTICE} {text}\n").as_bytes())?;
    }
    Ok(())
}

fn listen_inside(process: &File) -> io::Result<TcpListener> {
    let network = openat(process, "ns/net", OFlag::O_RDONLY | OFlag::O_CLOEXEC, Mode::empty())?;
    // Not ns/user: bubblewrap moves on to a second user namespace, which does not own the network
    // namespace.
    // SAFETY: this request takes no argument, and returns a new descriptor that nothing else owns.
    let owner = unsafe {
        OwnedFd::from_raw_fd(Errno::result(libc::ioctl(network.as_raw_fd(), libc::NS_GET_USERNS))?)
    };
    let (ours, theirs) = UnixStream::pair()?;

    // Only a process with one thread may enter a user namespace.
    // SAFETY: the child makes only system calls, allocates nothing, and leaves by _exit.
    let child = match unsafe { fork() }? {
        ForkResult::Parent { child } => child,
        ForkResult::Child => {
            let sent = send_socket(owner.as_raw_fd(), network.as_raw_fd(), theirs.as_raw_fd());
            // SAFETY: _exit runs none of the handlers that belong to the parent.
            unsafe { libc::_exit(if sent { 0 } else { Errno::last_raw() }) }
        }
    };
    loop {
        match waitpid(child, None) {
            Err(Errno::EINTR) => {}
            Ok(WaitStatus::Exited(_, errno @ 1..)) => return Err(io::Error::from_raw_os_error(errno)),
            _ => break,
        }
    }

    let socket = receive_socket(&ours)?;
    // Any address, because loopback may not be up yet, and there is no other.
    bind(socket.as_raw_fd(), &SockaddrIn::from(SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, PORT)))?;
    listen(&socket, Backlog::MAXCONN)?;
    Ok(socket.into())
}

/// Runs in the forked child. nix's `sendmsg` allocates, which is not safe there.
fn send_socket(owner: RawFd, network: RawFd, channel: RawFd) -> bool {
    const FD_BYTES: u32 = size_of::<RawFd>() as u32;
    // SAFETY: every pointer is to a local that outlives the call. `control` is aligned for a header,
    // and larger than one header with one descriptor.
    unsafe {
        if libc::setns(owner, libc::CLONE_NEWUSER) < 0 || libc::setns(network, libc::CLONE_NEWNET) < 0 {
            return false;
        }
        let socket = libc::socket(libc::AF_INET, libc::SOCK_STREAM, 0);
        let (mut byte, mut control) = (0u8, [0usize; 4]);
        let mut data = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
        let mut message: libc::msghdr = std::mem::zeroed();
        message.msg_iov = &raw mut data;
        message.msg_iovlen = 1;
        message.msg_control = control.as_mut_ptr().cast();
        message.msg_controllen = libc::CMSG_SPACE(FD_BYTES) as _;
        let header = libc::CMSG_FIRSTHDR(&message);
        (*header).cmsg_level = libc::SOL_SOCKET;
        (*header).cmsg_type = libc::SCM_RIGHTS;
        (*header).cmsg_len = libc::CMSG_LEN(FD_BYTES) as _;
        libc::CMSG_DATA(header).cast::<RawFd>().write_unaligned(socket);
        socket >= 0 && libc::sendmsg(channel, &message, 0) == 1
    }
}

fn receive_socket(channel: &UnixStream) -> io::Result<OwnedFd> {
    let mut byte = [0];
    let mut control = nix::cmsg_space!(RawFd);
    let mut data = [IoSliceMut::new(&mut byte)];
    let flags = MsgFlags::MSG_CMSG_CLOEXEC | MsgFlags::MSG_DONTWAIT;
    match recvmsg::<()>(channel.as_raw_fd(), &mut data, Some(&mut control), flags)?.cmsgs()?.next() {
        Some(ControlMessageOwned::ScmRights(fds)) if fds.len() == 1 => {
            // SAFETY: the kernel has just made this descriptor for us.
            Ok(unsafe { OwnedFd::from_raw_fd(fds[0]) })
        }
        _ => Err(io::Error::other("no socket came back")),
    }
}
