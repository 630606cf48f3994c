//! Where a hooked shell is between one prompt and the next.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// Reading the user's rc files.
    Starting,
    /// We are typing hooks into it.
    Installing,
    Prompt {
        drawn: bool,
    },
    /// A line was entered at the prompt and has not begun: it may turn out empty or unfinished.
    Entered,
    /// We typed the trigger, and the shell has not acted on it. Only the shell ends this phase.
    Triggered,
    Running {
        /// Our wrapper will report the end. It does not for a typed or an interrupted command.
        wrapped: bool,
    },
}
