//! Confining what sessions run.
//!
//! A [`Policy`] is what a person wrote. A [`Sandbox`] is that policy resolved and tested on this machine.
//! It starts nothing itself: it rewrites a [`Launch`](crate::os::Launch) so that the program starts
//! inside bubblewrap or Seatbelt, and every launch gets a sandbox of its own.

#[cfg(unix)]
mod confined;
mod dialog;
mod domain;
mod parse;
mod policy;
mod recipe;
#[cfg(not(unix))]
mod unconfined;

#[cfg(unix)]
pub use confined::Sandbox;
pub use dialog::dialog;
pub use policy::Policy;
pub use recipe::Recipe;
#[cfg(not(unix))]
pub use unconfined::Sandbox;
