//! A session in a person's own terminal, as `share` and `attach` show it.

pub mod reports;
mod restore;
mod viewport;

pub use restore::ModeRestorer;
pub use viewport::Viewport;
