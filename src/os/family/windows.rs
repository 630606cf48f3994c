//! A console has no foreground group: TERM and KILL end the whole job, shell and all.

pub fn ancestors() -> impl Iterator<Item = u32> {
    std::iter::empty()
}

pub fn shell_is_in_front(_root: u32, _wrapped: bool) -> bool {
    true
}
