//! The processes of an owner and their memory, for limits.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use policy::limits::Member;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;
