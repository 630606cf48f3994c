//! Where neither can be seen.

use std::net::SocketAddr;
use std::time::Duration;

pub fn foreground_cpu(_root: u32) -> Option<Duration> {
    None
}

pub fn listening(_root: u32) -> Vec<SocketAddr> {
    Vec::new()
}
