//! Where sessions live: in this process, in another one behind a socket, or in tmux or a Mac app.
//!
//! ```text
//! server --calls--------> share    one session, in the person's window
//! ls, attach, view --+--> share
//!                    +--> server   the sessions that it started
//! run, send, … ------+
//! server ------------+--> host     the sessions that are kept, in [`daemon`]
//! ```
//!
//! A process that has sessions [publishes](publish) them on a socket in the user's private folder. A
//! connection carries one request and its answers. So closing it cancels the call, a slow watcher
//! holds up nobody, and there is nothing to reconnect: either side may start first.

pub mod daemon;
mod end_log;
pub mod external;
mod local;
mod one_shots;
mod parent_shares;
mod publish;
mod records;
mod remote;
mod service;
mod wire;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
pub use end_log::EndLogger;
use engine::protocol::{ClientView, Info, Kind, Notice, Op, Reply, Update};
use futures_util::stream::BoxStream;
pub use local::LocalHost;
pub use one_shots::OneShots;
pub use parent_shares::{shared_id, shell_variable};
pub use publish::Publication;
pub use records::project_of;
pub use remote::RemoteHost;
use term::error::{Code, Error, Result};
pub use wire::Report;

use crate::process::SessionSpec;
use crate::queue::Turn;
use crate::session::{Pace, Session};

/// A session's screen, and then all that changes it.
pub type Updates = BoxStream<'static, Result<Update>>;

/// A session's commands, and then all that happens to them.
pub type Reports = BoxStream<'static, Result<Report>>;

/// One session of any kind.
#[async_trait]
pub trait Terminal: Send + Sync {
    fn kind(&self) -> Kind;

    /// See [`crate::session::Session::call`]. What a kind cannot do is refused by name.
    async fn call(&self, op: Op, cursor: &ClientView, turn: Turn) -> Result<Reply>;

    fn watch(&self, _pace: Pace) -> Result<Updates> {
        Err(self.kind().cannot("be watched"))
    }

    fn reports(&self) -> Result<Reports> {
        Err(self.kind().cannot("report its commands"))
    }

    /// Set for a kept session.
    fn joined(&self) -> Option<Arc<daemon::Joined>> {
        None
    }

    /// Has a kept session remember `cursor`, after a reply that it could not know would be passed on.
    async fn remember(&self, _cursor: ClientView) {}

    /// Tells the server that has the session of a command that the rules kept from it.
    async fn log_denied(&self, _command: String, _outcome: serde_json::Value) {}

    /// Set for a session in this process.
    fn local(&self) -> Option<&Session> {
        None
    }
}

/// A session under its id.
#[derive(Clone)]
pub struct Entry {
    pub id: String,
    pub terminal: Arc<dyn Terminal>,
    /// Changes when the id passes to another session.
    pub generation: u64,
}

impl Entry {
    /// Asks the session something that no client hears of. `T` is what its [`Reply`] holds, or the reply itself.
    pub async fn query<T: TryFrom<Reply, Error: Into<Error>>>(&self, op: Op) -> Result<T> {
        self.terminal.call(op, &Default::default(), Turn::default()).await?.try_into().map_err(Into::into)
    }
}

/// A session that a host has, with what decides whether a call can use it as it is.
pub struct Existing {
    pub entry: Entry,
    /// It can only be read, or restarted.
    pub has_ended: bool,
    /// These are known of a session that its host opened.
    pub shell_name: Option<String>,
    pub dir: Option<PathBuf>,
}

impl From<Entry> for Existing {
    fn from(entry: Entry) -> Self {
        Self { entry, has_ended: false, shell_name: None, dir: None }
    }
}

pub struct Opened {
    pub entry: Entry,
    /// False if another server has just started a session under the id, which this is.
    pub is_new: bool,
}

/// What sets a host apart from the others.
#[derive(Debug, Clone, Copy, Default)]
pub struct Capabilities {
    /// It opens and restarts sessions, under any id that no other host claims.
    pub opens: bool,
    /// Those sessions outlive this process.
    pub keeps: bool,
    /// Its sessions were opened to agents on purpose, so one may become active unasked.
    pub is_shared: bool,
    /// Listing it may put a dialog in front of the person, so it is listed only on request.
    pub may_ask_permission: bool,
}

/// A row of a listing.
#[derive(Clone)]
pub struct Listed<T = Entry> {
    pub session: T,
    pub info: Info,
    /// What names it among the sessions of all servers, each of which may have a `default`.
    pub address: String,
    /// It is the tab or pane that the person is looking at.
    pub frontmost: bool,
    pub readonly: bool,
}

impl Listed {
    fn new(session: Entry, info: Info) -> Self {
        Self { address: session.id.clone(), session, info, frontmost: false, readonly: false }
    }
}

#[async_trait]
pub trait Host: Send + Sync {
    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    /// Whether `id` is this host's to answer for. It asks no other process.
    fn claims(&self, id: &str) -> bool;

    /// Its sessions, and an error for each place that could not be asked. A program that is not
    /// installed or not running has neither.
    async fn list(&self) -> Vec<Result<Listed>>;

    async fn find(&self, id: &str) -> Result<Option<Existing>> {
        let listed = self.list().await.into_iter().collect::<Result<Vec<_>, Error>>()?;
        Ok(listed.into_iter().find(|listed| listed.session.id == id).map(|listed| listed.session.into()))
    }

    /// Whether it has a session of this id, but only with wider rights than this server's.
    async fn is_out_of_reach(&self, _id: &str) -> bool {
        false
    }

    /// Starts a session under an id that is free or whose session has ended.
    async fn open(&self, id: &str, _spec: SessionSpec) -> Result<Opened> {
        Err(cannot_start(id))
    }

    /// Puts a fresh shell in the place of a session that has ended, by default in the same directory.
    async fn restart(
        &self,
        id: &str,
        _shell: Option<String>,
        _cwd: Option<PathBuf>,
    ) -> Result<(Entry, Vec<Notice>)> {
        Err(cannot_start(id))
    }
}

fn cannot_start(id: &str) -> Error {
    Error::new(Code::Unsupported, format!("No shell can be started as {id:?}. Give another session_id."))
}

/// The address of a server's session. `server` is the server's label, or a kept session's process id.
pub fn address(id: &str, server: &str) -> String {
    format!("{id}@{server}")
}
