//! From `/proc/PID/stat`.

use super::Relations;
use crate::os::unix::linux::{read_line, split_stat};

/// bubblewrap forks, and waits.
pub const WRAPPER_FORKS: bool = true;

pub fn relations(pid: u32) -> Option<Relations> {
    let stat = read_line(&format!("/proc/{pid}/stat")).ok()?;
    let (_, fields) = split_stat(&stat)?;
    let [_, parent, group, _, _, foreground, ..] = fields[..] else { return None };
    // With no terminal, `foreground` is -1.
    Some(Relations {
        parent: parent.parse().ok()?,
        group: group.parse().ok()?,
        foreground: foreground.parse().unwrap_or(0),
    })
}
