//! Asking Linux about one socket, as `ss` does. The layouts are those of sock_diag(7).

use std::net::{IpAddr, SocketAddr};
use std::os::fd::AsRawFd;

use nix::sys::socket::{AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType, recv, send, socket};

const SOCK_DIAG_BY_FAMILY: u16 = 20;
/// An `nlmsghdr` and an `inet_diag_req_v2`.
const REQUEST_SIZE: u32 = 16 + 56;
// Where fields are in the reply: an `nlmsghdr` and an `inet_diag_msg`.
const TYPE_AT: usize = 4;
const PORTS_AT: usize = 20;
const USER_AT: usize = 80;
const INODE_AT: usize = 84;

pub fn user_of(at: SocketAddr, connected_to: Option<SocketAddr>) -> Option<u32> {
    let ports = [at.port().to_be_bytes(), connected_to.map_or(0, |to| to.port()).to_be_bytes()].concat();
    let family = if at.ip().to_canonical().is_ipv4() { libc::AF_INET } else { libc::AF_INET6 };
    let (any_state, no_cookie, any_interface) = ([0xff; 4], [0xff; 8], [0; 4]);
    let request: [&[u8]; _] = [
        &REQUEST_SIZE.to_ne_bytes(),
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &(libc::NLM_F_REQUEST as u16).to_ne_bytes(),
        &[0; 8],
        &[family as u8, libc::IPPROTO_TCP as u8, 0, 0],
        &any_state,
        &ports,
        &octets(at),
        &connected_to.map(octets).unwrap_or_default(),
        &any_interface,
        &no_cookie,
    ];
    let flags = SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK;
    let kernel =
        socket(AddressFamily::Netlink, SockType::Datagram, flags, SockProtocol::NetlinkSockDiag).ok()?;
    send(kernel.as_raw_fd(), &request.concat(), MsgFlags::empty()).ok()?;
    let mut reply = [0; INODE_AT + 4];
    recv(kernel.as_raw_fd(), &mut reply, MsgFlags::empty()).ok()?;

    let number = |at: usize| reply[at..].first_chunk().copied().map(u32::from_ne_bytes);
    // Where there is no such connection, the kernel answers with a listener on that port if there is one.
    let is_match = reply[TYPE_AT..].starts_with(&SOCK_DIAG_BY_FAMILY.to_ne_bytes())
        && reply[PORTS_AT..].starts_with(&ports);
    if is_match && number(INODE_AT) != Some(0) { number(USER_AT) } else { None }
}

fn octets(address: SocketAddr) -> [u8; 16] {
    match address.ip().to_canonical() {
        IpAddr::V4(ip) => (u128::from(ip.to_bits()) << 96).to_be_bytes(),
        IpAddr::V6(ip) => ip.octets(),
    }
}
