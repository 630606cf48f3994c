//! All that is needed to start a session.

use std::path::PathBuf;
use std::sync::Arc;

use super::Kind;
use crate::guard::Guards;
use crate::os::Env;
use crate::recording;
use crate::sandbox::Sandbox;
use crate::screen::Size;

#[derive(Debug, Clone)]
pub struct SessionSpec {
    /// A name on PATH or a path. None is the platform's usual shell.
    pub shell: Option<String>,
    /// What the shell runs instead of showing a prompt.
    pub command: Option<String>,
    /// With these, `command` is a program, which is started with no shell.
    pub args: Option<Vec<String>>,
    /// It must exist.
    pub cwd: PathBuf,
    /// The directory that its server starts sessions in, by which a person finds it.
    pub project: PathBuf,
    /// The environment of the server that asked for it, if that is another process.
    pub inherited: Option<Arc<Env>>,
    /// A variable with no value is removed.
    pub env: Vec<(String, Option<String>)>,
    pub size: Size,
    pub scrollback: usize,
    /// Load the user's rc files.
    pub rc: bool,
    pub behavior: Behavior,
    pub sandbox: Option<Arc<Sandbox>>,
    pub guards: Guards,
    /// Record from the first byte.
    pub record: Option<recording::Options>,
    /// The user's own folder for recordings. Any other must be one that the sandbox may write to.
    pub record_dir: PathBuf,
}

impl SessionSpec {
    pub const SCROLLBACK: usize = 10_000;

    pub fn new(cwd: PathBuf) -> Self {
        Self {
            shell: None,
            command: None,
            args: None,
            project: cwd.clone(),
            cwd,
            inherited: None,
            env: Vec::new(),
            size: Size::DEFAULT,
            scrollback: Self::SCROLLBACK,
            rc: true,
            behavior: Behavior::AGENT,
            sandbox: None,
            guards: Guards::default(),
            record: None,
            record_dir: PathBuf::new(),
        }
    }
}

/// What differs between a shell that was started for an agent and one that a person shares.
#[derive(Debug, Clone, Copy)]
pub struct Behavior {
    pub kind: Kind,
    /// Turn off the history file and pagers.
    pub private_shell: bool,
    /// Answer programs' queries, such as for the cursor's position. A person's terminal does its own.
    pub answer_queries: bool,
    /// Discard a half-typed line to run a command, instead of refusing the command.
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
