//! macOS has no spare attribute that children inherit and that another process can read.

use crate::os::Owner;

#[derive(Debug, Clone, Copy)]
pub struct Tag;

impl Tag {
    pub fn none() -> Self {
        Self
    }

    pub fn for_child(_owner: &Owner) -> Self {
        Self
    }

    pub fn apply(self) {}
}

pub fn is_tagged(_pid: i32, _owner: &Owner) -> bool {
    false
}
