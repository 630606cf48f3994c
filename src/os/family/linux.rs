//! From `/proc/PID/stat`.

use super::Relations;

/// bubblewrap forks, and waits.
pub const WRAPPER_FORKS: bool = true;

pub fn relations(pid: u32) -> Option<Relations> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name comes first, and may hold any bytes.
    let stat = String::from_utf8_lossy(&stat);
    let fields = Vec::from_iter(stat.rsplit_once(')')?.1.split_ascii_whitespace());
    let [_, parent, group, _, _, foreground, ..] = fields[..] else { return None };
    // With no terminal, `foreground` is -1.
    Some(Relations {
        parent: parent.parse().ok()?,
        group: group.parse().ok()?,
        foreground: foreground.parse().unwrap_or(0),
    })
}
