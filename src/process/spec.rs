//! All that is needed to start a session.

use std::path::PathBuf;
use std::sync::Arc;

use engine::protocol::Behavior;
use engine::protocol::recording;
use policy::Guards;
use policy::rules::Rules;
use policy::secrets::Secrets;
use term::screen::Size;

use crate::os::Environment;
use crate::sandbox::Sandbox;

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
    /// The environment of the server that asked for it, which may be another process.
    pub inherited: Environment,
    /// That server's, if it is another process.
    pub umask: Option<u32>,
    /// A variable with no value is removed.
    pub env: Vec<(String, Option<String>)>,
    pub size: Size,
    pub scrollback: usize,
    /// Load the user's rc files.
    pub rc: bool,
    pub behavior: Behavior,
    pub sandbox: Option<Arc<Sandbox>>,
    pub guards: Guards,
    /// Every caller meets these beside its own, and so does a terminal-mcp that is started inside.
    pub rules: Option<Arc<Rules>>,
    /// The set that it adds its secrets to and masks by. Clones of a spec share it.
    pub secrets: Secrets,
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
            inherited: super::inherited().into(),
            umask: None,
            env: Vec::new(),
            size: Size::DEFAULT,
            scrollback: Self::SCROLLBACK,
            rc: true,
            behavior: Behavior::AGENT,
            sandbox: None,
            guards: Guards::default(),
            rules: None,
            secrets: Secrets::default(),
            record: None,
            record_dir: PathBuf::new(),
        }
    }
}
