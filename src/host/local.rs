//! The sessions of this process.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use engine::protocol::{ClientView, Kind, Notice, Op, Reply};
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use term::error::{Code, Error, Hint, Result};
use tokio::sync::watch;

use super::{Capabilities, Entry, Existing, Host, Listed, Opened, Terminal, Updates};
use crate::os::Owner;
use crate::process::SessionSpec;
use crate::queue::Turn;
use crate::recording::StopReason;
use crate::session::{Feed, Pace, Session};
use crate::task::blocking;
use crate::{exec, os, session};

pub struct LocalHost {
    pub one_shots: Arc<exec::Store>,
    /// The parent of the owner of every session and one-shot command.
    owner: Owner,
    max_sessions: usize,
    table: Mutex<Table>,
    changed: watch::Sender<()>,
}

#[derive(Default)]
struct Table {
    /// Oldest first.
    named: Vec<(Entry, Arc<Session>)>,
    /// These are freed when their program has ended and their last handle is dropped.
    unlisted: Vec<Weak<Session>>,
    /// How many sessions are being started.
    reserved: usize,
    generation: u64,
    is_closed: bool,
}

impl LocalHost {
    pub fn new(max_sessions: usize, project: PathBuf) -> Self {
        Self {
            one_shots: exec::Store::new(project),
            owner: Owner::process().child(),
            max_sessions,
            table: Mutex::default(),
            changed: Default::default(),
        }
    }

    pub fn new_owner(&self) -> Owner {
        self.owner.child()
    }

    pub fn get(&self, id: &str) -> Option<(Entry, Arc<Session>)> {
        self.table.lock().named.iter().find(|(entry, _)| entry.id == id).cloned()
    }

    /// Oldest first.
    pub fn sessions(&self) -> Vec<(Entry, Arc<Session>)> {
        self.table.lock().named.clone()
    }

    /// Notified when a session is added or removed.
    pub fn changed(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    pub fn is_closed(&self) -> bool {
        self.table.lock().is_closed
    }

    /// Starts a session that only its entry reaches.
    pub async fn open_unlisted(&self, spec: SessionSpec) -> Result<Entry> {
        let _reservation = self.reserve()?;
        let session = session::open(spec, self.new_owner(), Vec::new()).await?;
        let mut table = self.table.lock();
        table.unlisted.retain(|known| known.strong_count() > 0);
        table.unlisted.push(Arc::downgrade(&session));
        let id = format!("terminal-{}", table.generation);
        Ok(table.entry(id, &session))
    }

    /// Frees the id of a session that was closed.
    pub fn remove(&self, closed: &Entry) {
        self.table.lock().named.retain(|(entry, _)| !Arc::ptr_eq(&entry.terminal, &closed.terminal));
        self.changed.send_replace(());
    }

    /// Finishes every recording and ends every process.
    pub async fn shut_down(&self) {
        let sessions: Vec<_> = {
            let mut table = self.table.lock();
            table.is_closed = true;
            let named = table.named.iter().map(|(_, session)| session.clone());
            named.chain(table.unlisted.iter().filter_map(Weak::upgrade)).collect()
        };
        self.changed.send_replace(());
        sessions.iter().for_each(|session| session.note_closing("stopped"));
        join_all(sessions.iter().map(|session| session.stop_recordings(StopReason::ServerShutdown))).await;
        let owner = self.owner.clone();
        let _ = blocking(move || os::end_processes(&owner)).await;
        join_all(sessions.iter().map(|session| session.wait_for_cleanup())).await;
        self.table.lock().named.clear();
    }

    /// Holds a slot for a new session. The slot of one that has ended counts as free.
    fn reserve(&self) -> Result<Reservation<'_>> {
        let mut table = self.table.lock();
        if table.is_closed {
            return Err(Error::new(Code::Aborted, "The server is shutting down."));
        }
        let max = self.max_sessions;
        let is_full = |taken: usize| taken + table.reserved >= max;
        let live = || table.named.iter().filter(|(_, session)| session.exit_code().is_none()).count();
        if is_full(table.named.len()) && is_full(live()) {
            return Err(Error::new(Code::Limit, format!("All {max} sessions are in use."))
                .with_hint(Hint::CloseASession));
        }
        table.reserved += 1;
        Ok(Reservation(self))
    }
}

/// `dir` or, if it was deleted, its nearest parent and a notice that says so.
fn nearest_dir(dir: &Path) -> (PathBuf, Option<Notice>) {
    let parent = dir.ancestors().find(|it| it.is_dir()).unwrap_or(Path::new("/")).to_owned();
    let notice =
        (parent != dir).then(|| Notice::StartedInParent { deleted: dir.to_owned(), parent: parent.clone() });
    (parent, notice)
}

impl Table {
    fn entry(&mut self, id: String, session: &Arc<Session>) -> Entry {
        self.generation += 1;
        Entry { id, terminal: Arc::new(session.clone()), generation: self.generation }
    }
}

struct Reservation<'a>(&'a LocalHost);

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.0.table.lock().reserved -= 1;
    }
}

#[async_trait]
impl Host for LocalHost {
    fn capabilities(&self) -> Capabilities {
        Capabilities { opens: true, ..Capabilities::default() }
    }

    fn claims(&self, id: &str) -> bool {
        self.get(id).is_some()
    }

    async fn list(&self) -> Vec<Result<Listed>> {
        let list = |(entry, session): (Entry, Arc<Session>)| async move {
            Ok(Listed::new(entry, session.info().await))
        };
        join_all(self.sessions().into_iter().map(list)).await
    }

    async fn find(&self, id: &str) -> Result<Option<Existing>> {
        Ok(self.get(id).map(|(entry, session)| Existing {
            entry,
            has_ended: session.exit_code().is_some(),
            shell_name: Some(session.shell_name()),
            dir: Some(session.local_dir()),
        }))
    }

    async fn open(&self, id: &str, spec: SessionSpec) -> Result<Opened> {
        let _reservation = self.reserve()?;
        // What an ended session of this id left running is still the id's to close.
        let owner = self.get(id).map_or_else(|| self.new_owner(), |(_, old)| old.owner().clone());
        let session = session::open(spec, owner, Vec::new()).await?;
        let mut table = self.table.lock();
        let entry = table.entry(id.to_owned(), &session);
        let named = &mut table.named;
        match named.iter_mut().find(|(old, _)| old.id == id) {
            Some(old) => *old = (entry.clone(), session),
            None => named.push((entry.clone(), session)),
        }
        if named.len() > self.max_sessions
            && let Some(index) =
                named.iter().position(|(old, session)| old.id != id && session.exit_code().is_some())
        {
            let (_, evicted) = named.remove(index);
            tokio::spawn(async move { evicted.close().await });
        }
        self.changed.send_replace(());
        Ok(Opened { entry, is_new: true })
    }

    async fn restart(
        &self,
        id: &str,
        shell: Option<String>,
        cwd: Option<PathBuf>,
    ) -> Result<(Entry, Vec<Notice>)> {
        let (_, ended) = self.get(id).ok_or_else(crate::ipc::gone)?;
        let (cwd, moved) = nearest_dir(&cwd.unwrap_or_else(|| ended.local_dir()));
        let old = ended.spec().clone();
        let size = ended.snapshot().size();
        let spec =
            SessionSpec { shell: shell.or(old.shell.clone()), command: None, args: None, cwd, size, ..old };
        let restarted = Notice::Restarted { exit_code: ended.exit_code().unwrap_or_default() };
        Ok((self.open(id, spec).await?.entry, [restarted].into_iter().chain(moved).collect()))
    }
}

#[async_trait]
impl Terminal for Arc<Session> {
    fn kind(&self) -> Kind {
        self.spec().behavior.kind
    }

    async fn call(&self, op: Op, cursor: &ClientView, turn: Turn) -> Result<Reply> {
        Session::call(self, op, cursor, turn).await
    }

    fn watch(&self, pace: Pace) -> Result<Updates> {
        let feed = Feed::new(pace);
        feed.follow(self);
        let next = |(feed, session): (Feed, Weak<Session>)| async {
            Some((Ok(feed.next(&session).await?), (feed, session)))
        };
        Ok(stream::unfold((feed, Arc::downgrade(self)), next).boxed())
    }

    fn local(&self) -> Option<&Session> {
        Some(self)
    }
}
