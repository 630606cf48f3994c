//! For systems that do not report a TCP socket's owner: no socket is known to be ours.

use std::net::SocketAddr;

pub fn is_ours(_at: SocketAddr, _connected_to: Option<SocketAddr>) -> bool {
    false
}
