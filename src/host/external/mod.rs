//! Panes and tabs of the person's own terminal.
//!
//! Their output never passes through us. A backend can only list its panes, copy one's text and type
//! into one, so new output is the difference between two copies, and a wait is a series of copies that
//! is taken only while a call is waiting.

#[cfg(unix)]
mod unix;

use std::sync::Arc;

use super::Host;

/// The places to look on this platform. Making them costs nothing.
pub fn hosts() -> Vec<Arc<dyn Host>> {
    #[cfg(unix)]
    return unix::hosts();
    #[cfg(not(unix))]
    Vec::new()
}
