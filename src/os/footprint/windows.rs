//! Windows, where limits are refused.

pub use policy::limits::Member;

use crate::os::Owner;

pub fn members(_owner: &Owner) -> Vec<Member> {
    Vec::new()
}

pub fn discount_shared_memory(_member: &mut Member) {}

pub fn kill(_members: &[Member]) {}

pub fn interrupt(_pid: u32) {}

pub fn prefer_as_oom_victim(_pid: u32) {}

pub fn oom_kills() -> Option<u64> {
    None
}
