//! The whole session, on a model of a terminal and a fake clock.

mod first_law;
mod machine;
pub mod shell;
mod timeouts;
mod transfers;
mod world;

use std::time::Instant;

/// Any moment will do for a fake clock to start from.
#[allow(clippy::disallowed_methods)]
pub fn start_of_time() -> Instant {
    Instant::now()
}
