//! The CPU time and the listening ports of a session's processes, from /proc.

use std::collections::HashSet;
use std::fs;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::time::Duration;

use super::unix::linux::{pids, process};
use super::unix::{Process, take_trees};
use super::user::address;

/// /proc counts time in these on every architecture that Node runs on.
const TICK: Duration = Duration::from_millis(10);
const LISTEN: &str = "0A";

fn is_child(member: &Process, parent: &Process) -> bool {
    member.parent == parent.pid
}

fn members(root: u32) -> Vec<Process> {
    let mut all = pids().into_iter().filter_map(process).collect();
    take_trees(&mut all, |it| it.pid == root as i32 || it.session == root as i32, is_child)
}

/// The CPU time so far of the job in front in `root`'s terminal, and of the shells that started it.
pub fn foreground_cpu(root: u32) -> Option<Duration> {
    let mut rest = members(root);
    let mut job =
        take_trees(&mut rest, |it| it.foreground == Some(it.group) && it.session == root as i32, is_child);
    // A loop's short commands come and go between two samples, and leave their time with the shell.
    while let Some(index) = rest.iter().position(|it| job.iter().any(|child| child.parent == it.pid)) {
        job.push(rest.swap_remove(index));
    }
    job.iter().map(|it| it.ticks).reduce(u32::saturating_add).map(|ticks| TICK * ticks)
}

/// The TCP addresses that `root`, or anything that it started, listens on.
pub fn listening(root: u32) -> Vec<SocketAddr> {
    let (mut sockets, mut namespaces, mut holders) = (HashSet::new(), HashSet::new(), Vec::new());
    for Process { pid, .. } in members(root) {
        let before = sockets.len();
        sockets.extend(socket_inodes(pid));
        // A sandbox may have a network of its own.
        if sockets.len() > before && namespaces.insert(fs::read_link(format!("/proc/{pid}/ns/net")).ok()) {
            holders.push(pid);
        }
    }
    let tables = holders.iter().flat_map(|pid| ["tcp", "tcp6"].map(|name| format!("/proc/{pid}/net/{name}")));
    let rows = tables.flat_map(|table| listeners(&table));
    let mut found = Vec::from_iter(rows.filter(|(inode, _)| sockets.contains(inode)).map(|(_, at)| at));
    found.sort_by_key(|at| (at.port(), at.ip()));
    found.dedup();
    found
}

fn socket_inodes(pid: i32) -> impl Iterator<Item = u64> {
    fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten().filter_map(|entry| {
        fs::read_link(entry.path()).ok()?.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
    })
}

/// The kernel lists listeners first, and the rest of the table is slow to read.
fn listeners(table: &str) -> Vec<(u64, SocketAddr)> {
    let rows =
        File::open(table).into_iter().flat_map(|file| BufReader::new(file).lines().map_while(Result::ok));
    let parse = |row: String| match row.split_ascii_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, LISTEN, _, _, _, _, _, inode, ..] => Some((inode.parse().ok()?, address(local)?)),
        _ => None,
    };
    rows.skip(1).map_while(parse).collect()
}
