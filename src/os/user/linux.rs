//! Finds the user who owns a loopback socket. `SO_PEERCRED` does not work for TCP, so the client's socket
//! is looked up.
//!
//! A socket that was closed has no inode and can be listed as root's, whoever made it. It counts as
//! nobody's, or anyone who sends and hangs up at once would get into a server that root runs.

mod diag;
mod table;

use std::net::SocketAddr;

pub(super) use table::address;

/// Whether our user owns the socket bound to `at`. With no `connected_to`, that means a listener.
pub fn is_ours(at: SocketAddr, connected_to: Option<SocketAddr>) -> bool {
    // The tables take milliseconds to read, but some kernels and containers offer nothing else.
    let user = diag::user_of(at, connected_to).or_else(|| table::user_of(at, connected_to));
    user == Some(nix::unistd::geteuid().as_raw())
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};
    use std::time::{Duration, Instant};

    use super::*;

    #[test]
    fn a_socket_has_a_user_only_while_it_is_held() {
        let us = Some(nix::unistd::geteuid().as_raw());
        // Not every machine has IPv6.
        let listeners = [Some(TcpListener::bind("127.0.0.1:0").unwrap()), TcpListener::bind("[::1]:0").ok()];
        for listener in listeners.into_iter().flatten() {
            for user_of in [diag::user_of, table::user_of] {
                let server = listener.local_addr().unwrap();
                let client = TcpStream::connect(server).unwrap();
                let (_accepted, peer) = listener.accept().unwrap();
                assert_eq!((user_of(server, None), user_of(peer, Some(server))), (us, us));
                assert_eq!((user_of(peer, None), user_of(server, Some(server))), (None, None));
                drop(client);
                // Another test's fork holds a copy until it execs.
                let deadline = Instant::now() + Duration::from_secs(10);
                while user_of(peer, Some(server)).is_some() {
                    assert!(Instant::now() < deadline, "a closed socket still has a user");
                }
            }
        }
    }
}
