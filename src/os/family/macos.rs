//! From libproc.

use super::Relations;
use crate::os::unix::macos;

/// sandbox-exec becomes the program.
pub const WRAPPER_FORKS: bool = false;

pub fn relations(pid: u32) -> Option<Relations> {
    let info: libc::proc_bsdinfo = macos::info(i32::try_from(pid).ok()?, libc::PROC_PIDTBSDINFO)?;
    Some(Relations { parent: info.pbi_ppid, group: info.pbi_pgid, foreground: info.e_tpgid })
}
