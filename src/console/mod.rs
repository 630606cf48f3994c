//! A session in a person's own terminal, as `share` and `attach` show it.

pub mod reports;
mod restore;
mod scrollback;
mod viewport;
mod window;

pub use restore::ModeRestorer;
pub use viewport::Viewport;
pub use window::{Window, window_size};
