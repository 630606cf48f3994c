//! How long the clients that we know wait for a call.

use std::time::Duration;

/// Left for the reply to be made and to arrive.
const MARGIN: Duration = Duration::from_secs(5);
/// Claude Code has no limit to speak of: it moves a call to the background after two minutes. A
/// wait with no timeout must still end some time.
const CLAUDE_CODE_WAIT: Duration = Duration::from_secs(25 * 60);
/// What a client that we do not know is assumed to wait.
const USUAL_LIMIT: Duration = Duration::from_secs(60);
/// Typing has its effect soon or never. A longer wait is for `wait_for`.
pub const MAX_TYPING_WAIT: Duration = Duration::from_secs(60);
/// A timeout of this many seconds was probably meant as milliseconds.
pub const SUSPECT_TIMEOUT: Duration = Duration::from_secs(1000);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TimeLimit {
    /// What a wait with no condition and no timeout takes, if the client is known.
    pub bare_wait: Option<Duration>,
    pub max_wait: Duration,
}

impl TimeLimit {
    /// `name` is the one that the client gives for itself.
    pub fn of(name: &str) -> Self {
        let gives_up_after = |seconds| {
            let wait = Duration::from_secs(seconds) - MARGIN;
            Self { bare_wait: Some(wait), max_wait: wait }
        };
        match name.to_ascii_lowercase().as_str() {
            "claude-code" => Self { bare_wait: Some(CLAUDE_CODE_WAIT), max_wait: Duration::MAX },
            "gemini-cli-mcp-client" => gives_up_after(600),
            "codex-mcp-client" => gives_up_after(300),
            "claude-ai" | "cline" => gives_up_after(60),
            _ => Self { bare_wait: None, max_wait: Duration::MAX },
        }
    }

    /// Whether the client may have given up, without saying so, on a call that took this long.
    pub fn may_have_passed(self, took: Duration) -> bool {
        took > self.bare_wait.map_or(USUAL_LIMIT, |_| self.max_wait.saturating_add(MARGIN))
    }
}
