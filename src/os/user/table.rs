//! Finding a socket in Linux's tables of all of them.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, SocketAddr};

/// An IPv6 socket that dials an IPv4 address, as Java's do, is in the second.
const TABLES: [&str; 2] = ["/proc/net/tcp", "/proc/net/tcp6"];
/// A table is read a page at a time, and can skip a row when others come and go in between.
const MAX_ATTEMPTS: usize = 3;

pub fn user_of(at: SocketAddr, connected_to: Option<SocketAddr>) -> Option<u32> {
    let tables = std::iter::repeat_n(TABLES, MAX_ATTEMPTS).flatten().filter_map(|path| File::open(path).ok());
    let mut rows = tables.flat_map(|table| BufReader::new(table).lines().map_while(Result::ok));
    rows.find_map(|row| user_in(&row, at, connected_to))
}

fn user_in(row: &str, at: SocketAddr, connected_to: Option<SocketAddr>) -> Option<u32> {
    let fields: Vec<_> = row.split_ascii_whitespace().collect();
    let [_, local, remote, _, _, _, _, user, _, inode, ..] = fields[..] else { return None };
    let plain = |address: SocketAddr| (address.ip().to_canonical(), address.port());
    let remote = address(remote).filter(|remote| remote.port() != 0);
    let is_match =
        inode != "0" && plain(address(local)?) == plain(at) && remote.map(plain) == connected_to.map(plain);
    if is_match { user.parse().ok() } else { None }
}

/// `0100007F:1F90`: the address is 32-bit words, each printed as a number of this machine's byte order.
pub fn address(text: &str) -> Option<SocketAddr> {
    let (words, port) = text.split_once(':')?;
    let mut bytes = Vec::new();
    for start in (0..words.len()).step_by(8) {
        bytes.extend(u32::from_str_radix(words.get(start..start + 8)?, 16).ok()?.to_ne_bytes());
    }
    let ip = <[u8; 4]>::try_from(&bytes[..])
        .map(IpAddr::from)
        .or(<[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from));
    Some(SocketAddr::new(ip.ok()?, u16::from_str_radix(port, 16).ok()?))
}

#[cfg(all(test, target_endian = "little"))]
mod tests {
    use super::*;

    #[test]
    fn an_ipv4_connection_is_found_in_the_ipv6_table() {
        let mapped = "0000000000000000FFFF00000100007F";
        let row = |inode| format!("0: {mapped}:C000 {mapped}:1F90 01 0:0 00:0 0 1000 0 {inode} 1");
        let at = "127.0.0.1:49152".parse().unwrap();
        let to = "127.0.0.1:8080".parse().ok();
        assert_eq!(user_in(&row(77), at, to), Some(1000));
        assert_eq!(user_in(&row(0), at, to), None);
    }
}
