//! The MCP server.
//!
//! One [`Server`] holds what all clients share. Each client gets a [`Handler`] on it, over stdio or
//! HTTP. Every tool is one entry of a table in `tools/`, from which its schema, its argument
//! checks, read-only mode and the reference page all follow.

mod arguments;
mod ask;
mod attach_hint;
mod audit;
mod call;
mod dispatch;
mod handler;
pub mod http;
mod message;
mod outbox;
mod password;
mod prompts;
mod reply;
mod resources;
mod roots;
mod status_line;
mod stdio;
mod time_limit;
mod tools;
mod wording;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use arguments::{Kind, Param};
pub use handler::Handler;
pub use reply::{Face, Reply};
pub use stdio::serve_stdio;
use term::error::Result;
use tokio::sync::OnceCell;
pub use tools::{Selection, params_of};

use self::ask::WaitingCalls;
use crate::guard::audit::Audit;
use crate::recording;
use crate::viewer::PasswordPage;
use crate::workspace::Workspace;

/// The largest message that a client may send.
pub const MAX_MESSAGE_BYTES: usize = 16 << 20;

/// What the command line says about the tools.
#[derive(Debug, Clone)]
pub struct Settings {
    /// For the tools that run or wait, if it was given.
    pub timeout: Option<Duration>,
    pub readonly: bool,
    /// The server was started in `/` or the home folder, so sessions start in a client's root.
    pub prefer_roots: bool,
    pub tools: Selection,
    /// What `startRecording` does where the call does not say.
    pub recording: recording::Options,
    pub audit_log: Option<PathBuf>,
}

pub struct Server {
    pub workspace: Arc<Workspace>,
    pub settings: Settings,
    pub audit: Option<Audit>,
    waiting_calls: WaitingCalls,
    /// Started when it is first needed.
    password_page: OnceCell<PasswordPage>,
}

impl Server {
    pub fn new(settings: Settings, workspace: Arc<Workspace>) -> Result<Arc<Self>> {
        let defaults = &workspace.settings().defaults;
        let audit = settings.audit_log.as_deref().map(|path| Audit::open(path, defaults)).transpose()?;
        Ok(Arc::new(Self {
            workspace,
            settings,
            audit,
            waiting_calls: WaitingCalls::default(),
            password_page: OnceCell::new(),
        }))
    }
}
