//! From libproc.

use super::Relations;

/// sandbox-exec becomes the program.
pub const WRAPPER_FORKS: bool = false;

pub fn relations(pid: u32) -> Option<Relations> {
    let pid = i32::try_from(pid).ok()?;
    let size = size_of::<libc::proc_bsdinfo>() as i32;
    // SAFETY: `info` is the struct that the flavour names, and zeroes are valid in it.
    let (filled, info) = unsafe {
        let mut info: libc::proc_bsdinfo = std::mem::zeroed();
        (libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, (&raw mut info).cast(), size), info)
    };
    (filled == size).then_some(Relations {
        parent: info.pbi_ppid,
        group: info.pbi_pgid,
        foreground: info.e_tpgid,
    })
}
