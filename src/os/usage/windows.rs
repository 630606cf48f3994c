//! The CPU time and the listening ports of a session's processes, from its job.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use windows_sys::Win32::Foundation::{ERROR_INSUFFICIENT_BUFFER, NO_ERROR};
use windows_sys::Win32::NetworkManagement::IpHelper::{
    GetExtendedTcpTable, MIB_TCP6ROW_OWNER_PID, MIB_TCPROW_OWNER_PID, TCP_TABLE_OWNER_PID_LISTENER,
};
use windows_sys::Win32::Networking::WinSock::{ADDRESS_FAMILY, AF_INET, AF_INET6};

use super::windows::Job;

/// A job counts time in these.
const TICK_NANOS: u64 = 100;

/// The CPU time so far of all that `root` has started, since a console has no foreground.
pub fn foreground_cpu(root: u32) -> Option<Duration> {
    let ticks = u64::try_from(Job::of(root)?.cpu_time()).ok().filter(|&ticks| ticks > 0)?;
    Some(Duration::from_nanos(ticks * TICK_NANOS))
}

/// The TCP addresses that `root`, or anything that it started, listens on.
pub fn listening(root: u32) -> Vec<SocketAddr> {
    let members = Job::of(root).map(|job| job.members()).unwrap_or_default();
    let v4 = listeners::<MIB_TCPROW_OWNER_PID>(AF_INET).into_iter();
    let v4 = v4.map(|row| (row.dwOwningPid, IpAddr::from(row.dwLocalAddr.to_ne_bytes()), row.dwLocalPort));
    let v6 = listeners::<MIB_TCP6ROW_OWNER_PID>(AF_INET6).into_iter();
    let v6 = v6.map(|row| (row.dwOwningPid, IpAddr::from(row.ucLocalAddr), row.dwLocalPort));
    let ours = v4.chain(v6).filter(|(pid, ..)| members.contains(pid));
    let mut found = Vec::from_iter(ours.map(|(_, ip, port)| SocketAddr::new(ip, u16::from_be(port as u16))));
    found.sort_by_key(|at| (at.port(), at.ip()));
    found.dedup();
    found
}

/// `Row` must be the row of that family's table, which is a count and then the rows.
fn listeners<Row: Copy>(family: ADDRESS_FAMILY) -> Vec<Row> {
    let mut table = vec![0u32; 1024];
    loop {
        let mut bytes = size_of_val(&table[..]) as u32;
        let (start, class) = (table.as_mut_ptr(), TCP_TABLE_OWNER_PID_LISTENER);
        // SAFETY: `table` has the room that `bytes` states, and on success holds as many rows as it says.
        unsafe {
            match GetExtendedTcpTable(start.cast(), &mut bytes, 0, family.into(), class, 0) {
                NO_ERROR => return std::slice::from_raw_parts(start.add(1).cast(), *start as usize).to_vec(),
                ERROR_INSUFFICIENT_BUFFER => table.resize(bytes as usize, 0),
                _ => return Vec::new(),
            }
        }
    }
}
