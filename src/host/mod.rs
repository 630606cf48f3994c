//! Where sessions live: in this process, in another one behind a socket, or in tmux or a Mac app.
//!
//! ```text
//! server --calls--------> share    one session, in the person's window
//! ls, attach, view --+--> share
//!                    +--> server   the sessions that it started
//! server ------------+--> host     the sessions that are kept, in [`daemon`]
//! ```
//!
//! A process that has sessions [publishes](publish) them on a socket in the user's private folder. A
//! connection carries one request and its answers. So closing it cancels the call, a slow watcher
//! holds up nobody, and there is nothing to reconnect: either side may start first.

pub mod daemon;
pub mod external;
mod local;
mod one_shots;
mod parent_shares;
mod publish;
mod remote;
mod service;
mod wire;

use std::sync::Arc;

use async_trait::async_trait;
use engine::protocol::{ClientView, Info, Kind, Op, Reply, Update};
use futures_util::stream::BoxStream;
pub use local::{LocalHost, nearest_dir};
pub use one_shots::OneShots;
pub use parent_shares::{shared_id, shell_variable};
pub use publish::Publication;
pub use remote::RemoteHost;
use term::error::{Error, Result};
use term::screen::Snapshot;

use crate::guard::ask::OpenQuestion;
use crate::queue::Turn;
use crate::session::Pace;

/// A session's screen, and then all that changes it.
pub type Updates = BoxStream<'static, Result<Update>>;

/// One session of any kind.
#[async_trait]
pub trait Terminal: Send + Sync {
    fn kind(&self) -> Kind;

    /// See [`crate::session::Session::call`]. What a kind cannot do is refused by name.
    async fn call(&self, op: Op, cursor: &ClientView, turn: Turn) -> Result<Reply>;

    fn watch(&self, _pace: Pace) -> Result<Updates> {
        Err(self.kind().cannot("be watched"))
    }

    /// Set for a kept session.
    fn joined(&self) -> Option<Arc<daemon::Joined>> {
        None
    }

    /// Has a kept session remember `cursor`, after a reply that it could not know would be passed on.
    async fn remember(&self, _cursor: ClientView) {}

    /// The screen, if it can be had without waiting.
    fn snapshot(&self) -> Option<Snapshot> {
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

/// A session that was started for an agent, with what decides whether a call can use it as it is.
pub struct Existing {
    pub entry: Entry,
    pub has_ended: bool,
    pub shell_name: String,
    pub dir: std::path::PathBuf,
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
    /// Whether its sessions were opened to agents on purpose, so that one may become active unasked.
    fn is_shared(&self) -> bool {
        false
    }

    /// Whether listing it may put a dialog in front of the person, so that it is listed only on request.
    fn may_ask_permission(&self) -> bool {
        false
    }

    /// Whether `id` is this host's to answer for. It must not block.
    fn claims(&self, id: &str) -> bool;

    /// Its sessions, and an error for each place that could not be asked. A program that is not
    /// installed or not running has neither.
    async fn list(&self) -> Vec<Result<Listed>>;

    /// What its servers' rules are asking. Calling this tells them that someone is there to answer.
    async fn questions(&self) -> Vec<OpenQuestion> {
        Vec::new()
    }

    /// Returns false if it has no such question open.
    async fn answer(&self, _id: &str, _allow: bool) -> bool {
        false
    }

    async fn find(&self, id: &str) -> Result<Option<Entry>> {
        let listed = self.list().await.into_iter().collect::<Result<Vec<_>, Error>>()?;
        Ok(listed.into_iter().map(|listed| listed.session).find(|session| session.id == id))
    }
}

/// The address of a server's session. `server` is the server's label, or a kept session's process id.
pub fn address(id: &str, server: &str) -> String {
    format!("{id}@{server}")
}
