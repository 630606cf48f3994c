//! The background host's own side: its sessions, who may reach each, and when it expires.

mod events;

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use async_trait::async_trait;
use engine::protocol::{ClientView, Info, KeptInfo, Op, Reply};
use futures_util::future::join_all;
use parking_lot::Mutex;
use policy::secrets::Secrets;
use term::error::{Code, Error, Hint, Result};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::launch;
use crate::host::records::{self, Files};
use crate::host::service::{Cursors, Service, wrong_socket};
use crate::host::wire::{
    DaemonRequest, DaemonResponse, Find, Found, Hello, Listing, Open, Request, Response, Rights, SessionKey,
};
use crate::host::{Entry, Host, LocalHost, Publication};
use crate::ipc::Connection;
use crate::process::SessionSpec;
use crate::queue::{Queue, Turn};
use crate::session::Session;
use crate::task::blocking;
use crate::{ipc, os};

/// How long a new host waits for the session that it was started for.
const FIRST_SESSION_TIMEOUT: Duration = Duration::from_secs(10);

/// Keeps sessions until the last has gone, or until `stop`.
pub async fn run_host(stop: CancellationToken) -> Result<()> {
    let daemon = Arc::new(Daemon {
        sessions: LocalHost::new(usize::MAX, Default::default()),
        table: Mutex::default(),
        changed: Default::default(),
        closed: CancellationToken::new(),
    });
    let publication = Publication::of_host(daemon.clone())?;
    let _ = os::Stdout.write_all(format!("{}\n", launch::READY).as_bytes());
    records::sweep();
    stop.run_until_cancelled(daemon.expire_sessions()).await;
    daemon.closed.cancel();
    // The records of the sessions that end here stay, so that their clients are told of the loss.
    for held in daemon.all() {
        if !held.would_be_missed().await {
            held.kept.record.remove_spare();
        }
    }
    tokio::join!(publication.finish(), daemon.sessions.shut_down());
    os::tidy_runtime_dir();
    Ok(())
}

struct Daemon {
    sessions: LocalHost,
    table: Mutex<Table>,
    /// Notified when a session comes or goes.
    changed: watch::Sender<()>,
    closed: CancellationToken,
}

#[derive(Default)]
struct Table {
    kept: Vec<Arc<Kept>>,
    /// The requests to start a session under each project and id.
    starting: HashMap<(PathBuf, String), Queue>,
    /// One set for each project.
    secrets: HashMap<PathBuf, Secrets>,
    /// Rises with each request to start a session. It also numbers the sessions.
    count: u64,
}

struct Kept {
    /// Its id in the [`LocalHost`], since projects share ids.
    name: String,
    project: PathBuf,
    id: String,
    rights: Rights,
    keep_for: Duration,
    record: Files,
    /// Each server orders its own calls, and this orders them among servers.
    calls: Queue,
    /// A place for each call under way.
    users: Queue,
    last_call: Mutex<Instant>,
    cursors: Cursors,
    closing: CancellationToken,
    /// Its record says that it was lost.
    is_lost: AtomicBool,
}

/// A kept session, with the shell that it has now.
#[derive(Clone)]
struct DaemonSession {
    kept: Arc<Kept>,
    entry: Entry,
    session: Arc<Session>,
}

#[async_trait]
impl Service for Daemon {
    fn sessions(&self) -> Vec<(String, Arc<Session>)> {
        self.all().into_iter().map(|held| (held.kept.id.clone(), held.session)).collect()
    }

    async fn listing(&self) -> Listing {
        let row = |held: DaemonSession| async move {
            (held.kept.id.clone(), held.as_kept(held.session.info().await))
        };
        Listing { server: None, readonly: false, sessions: join_all(self.all().into_iter().map(row)).await }
    }

    async fn answer(&self, connection: &mut Connection, request: Request) -> Result<()> {
        match request {
            Request::Kept(request) => self.manage(connection, *request).await,
            Request::Call { session, op, cursor, remember } => {
                self.call(connection, &session, op, *cursor, remember).await
            }
            _ => Err(wrong_socket("a background host")),
        }
    }
}

impl Daemon {
    async fn manage(&self, connection: &mut Connection, request: DaemonRequest) -> Result<()> {
        let response = match request {
            DaemonRequest::Hello => DaemonResponse::Hello(Hello::ours(self.all().len())),
            DaemonRequest::Find(find) => DaemonResponse::Found(
                join_all(self.reachable(&find).iter().map(|held| held.found(&find))).await,
            ),
            DaemonRequest::Open(open) => {
                let turn = self.begin_start(&open.project, &open.id)?;
                let opened = async {
                    connection.send(&Response::Kept(DaemonResponse::Accepted)).await?;
                    turn.wait().await;
                    self.open(*open).await
                };
                let opened = opened.await;
                drop(turn);
                self.changed.send_replace(());
                opened?
            }
            DaemonRequest::Restart { find, shell, cwd } => {
                let turn = self.begin_start(&find.project, find.id.as_deref().unwrap_or_default())?;
                turn.wait().await;
                let restarted = self.restart(&find, shell, cwd).await;
                drop(turn);
                self.changed.send_replace(());
                restarted?
            }
            DaemonRequest::Remember { key, cursor } => {
                self.by_key(&key)?.kept.cursors.store(cursor);
                DaemonResponse::Accepted
            }
            DaemonRequest::Denied(..) => DaemonResponse::Accepted,
            DaemonRequest::Events { find, from_start, only_unseen } => {
                return events::send(self, connection, &find, from_start, only_unseen).await;
            }
        };
        connection.send(&Response::Kept(response)).await
    }

    /// Carries out a call. With `remember`, what it shows is kept for the client's next process.
    async fn call(
        &self,
        connection: &mut Connection,
        key: &SessionKey,
        op: Op,
        cursor: ClientView,
        remember: bool,
    ) -> Result<()> {
        let held = self.by_key(key)?;
        if matches!(op, Op::Close) {
            // Only the page calls without having its view remembered.
            held.session.note_closing(if remember { "agent" } else { "person" });
            self.close(&held).await?;
            return connection.send(&Response::Reply(Reply::Done.into())).await;
        }
        let DaemonSession { kept, session, .. } = &held;
        // An open page must not keep every session for good.
        let is_use = !matches!(op, Op::News | Op::Overview { .. });
        let _in_use = is_use.then(|| InUse { kept, _place: kept.users.join() });
        let turn = if matches!(op, Op::Run(_) | Op::Input(_)) { kept.calls.join() } else { Turn::default() };
        connection.while_open(turn.wait()).await?;
        let cursors = if remember { &kept.cursors } else { &Cursors::default() };
        cursors.call(connection, session, op, cursor, turn, None).await
    }

    fn all(&self) -> Vec<DaemonSession> {
        let kept = self.table.lock().kept.clone();
        let hold = |kept: Arc<Kept>| {
            self.sessions.get(&kept.name).map(|(entry, session)| DaemonSession { kept, entry, session })
        };
        kept.into_iter().filter_map(hold).collect()
    }

    /// Servers with different rights may each have a session of one id. Each gets its own, if it has one.
    fn reachable(&self, find: &Find) -> Vec<DaemonSession> {
        let is_wanted = |kept: &Kept| {
            kept.project == find.project
                && find.id.as_ref().is_none_or(|id| *id == kept.id)
                && kept.rights.is_within(&find.rights)
        };
        let mut found = self.all();
        found.retain(|held| is_wanted(&held.kept));
        found.sort_by_key(|held| !find.rights.is_within(&held.kept.rights));
        let mut ids = std::collections::HashSet::new();
        found.retain(|held| ids.insert(held.kept.id.clone()));
        found
    }

    /// The host does not exit while the turn is held.
    fn begin_start(&self, project: &std::path::Path, id: &str) -> Result<Turn> {
        let mut table = self.table.lock();
        if self.closed.is_cancelled() {
            return Err(ipc::gone());
        }
        table.count += 1;
        Ok(table.starting.entry((project.to_owned(), id.to_owned())).or_default().join())
    }

    async fn open(&self, open: Open) -> Result<DaemonResponse> {
        let Open { project, id, rights, spec, keep_for, max_sessions } = open;
        let mut find = Find { project, id: None, rights, with_cursors: true, with_info: false };
        let in_project = self.reachable(&find);
        let (ended, live): (Vec<_>, Vec<_>) =
            in_project.iter().partition(|held| held.session.exit_code().is_some());
        if let Some(held) = live.iter().find(|held| held.kept.id == id) {
            return Ok(DaemonResponse::Opened { found: held.found(&find).await.into(), is_new: false });
        }
        if live.len() >= max_sessions {
            let message = format!("All {max_sessions} kept sessions of this project are in use.");
            return Err(Error::new(Code::Limit, message).with_hint(Hint::CloseASession));
        }
        let replaced = ended.iter().find(|held| held.kept.id == id);
        if let Some(held) = replaced.or(ended.first().filter(|_| in_project.len() >= max_sessions)) {
            self.close(held).await?;
        }

        let rights = find.rights.clone();
        let secrets = self.table.lock().secrets.entry(find.project.clone()).or_default().clone();
        let spec = SessionSpec { project: spec.cwd.clone(), secrets, ..spec };
        let spec = blocking(move || rights.restrict(spec)).await??;
        let number = {
            let mut table = self.table.lock();
            table.count += 1;
            table.count
        };
        self.sessions.open(&number.to_string(), spec).await?;
        let kept = Kept {
            name: number.to_string(),
            record: Files::of_kept(number, &find.project, &id),
            project: find.project.clone(),
            id: id.clone(),
            rights: find.rights.clone(),
            keep_for,
            calls: Queue::default(),
            users: Queue::default(),
            last_call: Mutex::new(Instant::now()),
            cursors: Cursors::default(),
            closing: CancellationToken::new(),
            is_lost: AtomicBool::new(false),
        };
        self.table.lock().kept.push(kept.into());
        find.id = Some(id);
        Ok(DaemonResponse::Opened { found: self.find_one(&find)?.found(&find).await.into(), is_new: true })
    }

    async fn restart(
        &self,
        find: &Find,
        shell: Option<String>,
        cwd: Option<PathBuf>,
    ) -> Result<DaemonResponse> {
        let held = self.find_one(find)?;
        let mut notices = Vec::new();
        // Another client may have restarted it first.
        if held.session.exit_code().is_some() {
            notices = self.sessions.restart(&held.kept.name, shell, cwd).await?.1;
            held.kept.cursors.0.lock().iter_mut().for_each(ClientView::restart);
        }
        Ok(DaemonResponse::Restarted { found: self.find_one(find)?.found(find).await.into(), notices })
    }

    fn by_key(&self, key: &SessionKey) -> Result<DaemonSession> {
        self.all().into_iter().find(|held| held.key() == *key).ok_or_else(|| key.kept_is_gone())
    }

    fn find_one(&self, find: &Find) -> Result<DaemonSession> {
        self.reachable(find).pop().ok_or_else(ipc::gone)
    }

    async fn close(&self, held: &DaemonSession) -> Result<()> {
        held.kept.closing.cancel();
        held.session.close().await?;
        self.sessions.remove(&held.entry);
        held.kept.record.remove();
        self.table.lock().kept.retain(|kept| !Arc::ptr_eq(kept, &held.kept));
        self.changed.send_replace(());
        Ok(())
    }

    /// Returns when there is no session left. It wakes only when one may be due.
    async fn expire_sessions(&self) {
        let mut changed = self.changed.subscribe();
        let _ =
            tokio::time::timeout(FIRST_SESSION_TIMEOUT, changed.wait_for(|()| self.table.lock().count > 0))
                .await;
        loop {
            let mut next = Duration::MAX;
            for held in self.all() {
                match held.time_left() {
                    Some(Duration::ZERO) => {
                        if held.would_be_missed().await {
                            held.kept.is_lost.store(true, Ordering::Relaxed);
                            held.kept.record.keep_as_lost();
                        }
                        held.session.note_closing("unused");
                        drop(self.close(&held).await);
                    }
                    left => next = next.min(left.unwrap_or(Duration::MAX)),
                }
            }
            {
                let mut table = self.table.lock();
                table.starting.retain(|_, queue| !queue.is_empty());
                if table.kept.is_empty() && table.starting.is_empty() {
                    return self.closed.cancel();
                }
            }
            let _ = tokio::time::timeout(next, changed.changed()).await;
        }
    }
}

impl DaemonSession {
    fn key(&self) -> SessionKey {
        SessionKey { id: self.kept.id.clone(), pid: Some(self.session.pid()) }
    }

    /// None if it never expires.
    fn time_left(&self) -> Option<Duration> {
        let Kept { keep_for, users, last_call, .. } = &*self.kept;
        let unused = if users.is_empty() {
            last_call.lock().elapsed().min(self.session.quiet_for())
        } else {
            Duration::ZERO
        };
        (!keep_for.is_zero()).then(|| keep_for.saturating_sub(unused))
    }

    fn as_kept(&self, info: Info) -> Info {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let until = self.time_left().map(|left| (now + left).as_secs());
        Info { kept: Some(KeptInfo { project: self.kept.project.clone(), until }), ..info }
    }

    async fn found(&self, find: &Find) -> Found {
        let mut found = self.kept.cursors.found(&self.kept.id, &self.session, find).await;
        found.info = found.info.map(|info| self.as_kept(info));
        found
    }

    /// Whether the next input may be meant for a program or a far shell, or an end has yet to be told.
    async fn would_be_missed(&self) -> bool {
        ClientView::knowing(self.session.status().await).is_engaged()
            || self.kept.cursors.0.lock().last().is_some_and(ClientView::is_engaged)
    }
}

struct InUse<'a> {
    kept: &'a Kept,
    _place: Turn,
}

impl Drop for InUse<'_> {
    fn drop(&mut self) {
        *self.kept.last_call.lock() = Instant::now();
    }
}
