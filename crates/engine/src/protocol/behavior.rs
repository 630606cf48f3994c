//! Whose terminal a session is.

use super::Kind;

/// What differs between a shell that was started for an agent and one that a person shares.
#[derive(Debug, Clone, Copy)]
pub struct Behavior {
    pub kind: Kind,
    /// Turn off the history file and pagers.
    pub private_shell: bool,
    /// Answer programs' queries, such as for the cursor's position. A person's terminal does its own.
    pub answer_queries: bool,
    /// Discard a half-typed line to run a command, unless a person typed it.
    pub discard_typed_line: bool,
    /// A wait that begins at the prompt goes on, since someone may be about to type a command.
    pub wait_at_prompt: bool,
}

impl Behavior {
    pub const AGENT: Self = Self {
        kind: Kind::Pty,
        private_shell: true,
        answer_queries: true,
        discard_typed_line: true,
        wait_at_prompt: false,
    };
    pub const PERSON: Self = Self {
        kind: Kind::Shared,
        private_shell: false,
        answer_queries: false,
        discard_typed_line: false,
        wait_at_prompt: true,
    };
}
