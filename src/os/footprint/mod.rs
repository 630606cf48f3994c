//! The processes of an owner and their memory, for limits.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    pub pid: u32,
    pub parent: u32,
    /// Its process group.
    pub group: u32,
    /// When it started, in the kernel's own unit.
    pub started: u64,
    pub name: String,
    /// Resident bytes.
    pub memory: u64,
}
