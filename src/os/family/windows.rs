//! A console has no foreground group: TERM and KILL end the whole job, shell and all.

use super::Relations;

pub const WRAPPER_FORKS: bool = false;

pub fn relations(_pid: u32) -> Option<Relations> {
    None
}
