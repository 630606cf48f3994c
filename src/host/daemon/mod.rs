//! Sessions that outlive their server, in a background host.
//!
//! ```text
//! server, library, command line --DaemonClient--> socket --> Daemon, in `terminal-mcp host`
//! ```
//!
//! A host's socket is named for its process, and a client asks every host that it finds. So a new
//! host never takes the place of an old one, and each release starts its own beside it.

mod events;
mod launch;
mod server;
mod session;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use engine::protocol::Notice;
use futures_util::future::join_all;
pub use launch::{program, set_program};
use parking_lot::Mutex;
pub use server::run_host;
pub use session::Joined;
use term::error::{Code, Delivered, Error, Result};

use self::session::KeptSession;
use super::remote::{Remote, ask_within, silent, within};
pub use super::wire::Hello;
use super::wire::{
    DaemonRequest, DaemonResponse, Find, Found, Open, Request, Response, Rights, wrong_answer,
};
use super::{Capabilities, Entry, Existing, Host, Listed, Opened, address, records, remote};
use crate::ipc::{HOST_PREFIX, SERVER_PREFIX, SocketLocation};
use crate::process::SessionSpec;
use crate::{ipc, os};

/// A host that is stuck still accepts connections.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
/// Time to set up a sandbox and start a shell.
const OPEN_TIMEOUT: Duration = Duration::from_secs(20);
/// Time for a host to listen again after its socket was deleted.
const RELISTEN_TIMEOUT: Duration = Duration::from_secs(3);
const RELISTEN_INTERVAL: Duration = Duration::from_millis(20);
/// A host can exit, with its last session, just as we ask it for a new one.
const MAX_STARTS: usize = 8;
const NOW_FREE: &str = "Its id is now free: the next command starts a new session, on this machine.";

#[derive(Debug, Clone)]
pub struct KeepSettings {
    /// A new session is kept unless the call says not.
    pub by_default: bool,
    /// Zero is for ever.
    pub keep_for: Duration,
}

impl KeepSettings {
    pub const KEEP_FOR: Duration = Duration::from_secs(24 * 3600);
}

/// The kept sessions of one project that one server may reach.
pub struct DaemonClient {
    dir: Mutex<PathBuf>,
    /// It also reaches the sessions of live servers.
    is_command_line: AtomicBool,
    rights: Rights,
    keep_for: Duration,
    max_sessions: usize,
    /// The sessions that it has used, by id.
    used: Mutex<HashMap<String, Used>>,
}

#[derive(Clone)]
struct Used {
    project: PathBuf,
    socket: PathBuf,
    /// See [`Entry::generation`].
    generation: u64,
    joined: Arc<Joined>,
}

impl DaemonClient {
    /// Its project is the one that `defaults` starts in.
    /// It reaches no session with wider rights than one started from `defaults`.
    pub fn new(keep_for: Duration, defaults: &SessionSpec, max_sessions: usize) -> Arc<Self> {
        Arc::new(Self {
            dir: Mutex::new(defaults.cwd.clone()),
            is_command_line: AtomicBool::new(false),
            rights: Rights::demanded_by(defaults),
            keep_for,
            max_sessions,
            used: Mutex::default(),
        })
    }

    /// Moves to another project, once no session of this one is in use.
    pub fn set_project(&self, dir: &Path) {
        *self.dir.lock() = dir.to_owned();
    }

    pub fn project(&self) -> PathBuf {
        let in_use = self.used.lock().values().next().map(|used| used.project.clone());
        in_use.unwrap_or_else(|| records::project_of(&self.dir.lock(), None))
    }

    pub fn has_used(&self, id: &str) -> bool {
        self.used.lock().contains_key(id)
    }

    pub fn act_for_command_line(&self) {
        self.is_command_line.store(true, Ordering::Relaxed);
    }

    pub fn is_command_line(&self) -> bool {
        self.is_command_line.load(Ordering::Relaxed)
    }

    /// The hosts, and then any servers that it may ask.
    fn sockets(&self) -> Vec<PathBuf> {
        let servers = self.is_command_line().then(|| SocketLocation::Folder.sockets_with(SERVER_PREFIX));
        sockets().into_iter().chain(servers.into_iter().flatten().flatten()).collect()
    }

    pub fn is_any_running() -> bool {
        !sockets().is_empty()
    }

    /// Each host's process id, and what it says of itself.
    pub async fn greet_all() -> Vec<(u32, Result<Hello>)> {
        let greet =
            |socket: PathBuf| async move { (ipc::pid_of(&socket).unwrap_or(0), greet(&socket).await) };
        let mut hosts = join_all(sockets().into_iter().map(greet)).await;
        hosts.retain(|(_, hello)| !hello.as_ref().is_err_and(|error| error.code == Code::Ended));
        hosts
    }

    /// Refuses, once, a shell that another client has put in the place of the one that we used.
    fn check_same(&self, project: &Path, found: &Found) -> Result<()> {
        let id = &found.key.id;
        if self.last_shell(project, id).is_none_or(|pid| Some(pid) == found.key.pid) {
            return Ok(());
        }
        self.forget(project, id);
        let message = format!(
            "The kept session {id:?} that you used has ended, and another client has started a new one under its id."
        );
        Err(Error::new(Code::Ended, message)
            .with_delivered(Delivered::No)
            .with_advice("If you send it again, it goes to the new one."))
    }

    /// The process id of the shell that this client takes `id` to have.
    fn last_shell(&self, project: &Path, id: &str) -> Option<u32> {
        let used = self.used.lock().get(id).map(|used| used.generation as u32);
        used.or_else(|| self.is_command_line().then(|| records::left_in(project, id))?)
    }

    /// Every session, without its [`Info`](engine::protocol::Info).
    pub async fn entries(self: &Arc<Self>) -> Vec<Entry> {
        wait_for_hosts(None).await;
        let found = self.ask_all(Find { with_cursors: true, ..self.find_request() }).await;
        found.into_iter().flatten().map(|(socket, found)| self.entry(socket, found, true)).collect()
    }

    async fn ask_all(&self, find: Find) -> Vec<Result<(PathBuf, Found)>> {
        let find = &find;
        let ask_one = |socket: PathBuf| async move {
            match find_on(&socket, find).await {
                Ok(found) => found.into_iter().map(|found| Ok((socket.clone(), found))).collect(),
                Err(error) if error.code == Code::Ended || is_server(&socket) => Vec::new(),
                Err(error) => vec![Err(error)],
            }
        };
        join_all(self.sockets().into_iter().map(ask_one)).await.into_iter().flatten().collect()
    }

    /// One that matches every id.
    fn find_request(&self) -> Find {
        Find {
            project: self.project(),
            id: None,
            rights: self.rights.clone(),
            with_cursors: false,
            with_info: false,
        }
    }

    fn mark_used(self: &Arc<Self>, socket: PathBuf, found: Found, is_rejoined: bool) -> Existing {
        let (has_ended, shell_name, dir) =
            (found.has_ended, Some(found.shell_name.clone()), Some(found.dir.clone()));
        let entry = self.entry(socket.clone(), found, is_rejoined);
        if let Some(joined) = entry.terminal.joined() {
            let project = self.project();
            self.used
                .lock()
                .insert(entry.id.clone(), Used { project, socket, generation: entry.generation, joined });
        }
        Existing { entry, has_ended, shell_name, dir }
    }

    fn entry(self: &Arc<Self>, socket: PathBuf, found: Found, is_rejoined: bool) -> Entry {
        let Found { key, cursors, .. } = found;
        let joined = self.used.lock().get(&key.id).map(|used| used.joined.clone());
        let joined = joined.unwrap_or_else(|| Arc::new(Joined { is_rejoined, cursors }));
        let (id, generation) = (key.id.clone(), key.pid.unwrap_or(0).into());
        let session = KeptSession { host: self.clone(), remote: Remote::kept(socket, key), joined };
        Entry { id, generation, terminal: Arc::new(session) }
    }

    fn forget(&self, project: &Path, id: &str) {
        self.used.lock().remove(id);
        if self.is_command_line() {
            records::set_left_in(project, id, None);
        }
    }

    /// Frees the id of a session that was lost, and returns true if there was one. Until then every
    /// client's call on it is refused.
    pub fn free(&self, id: &str) -> bool {
        let project = self.project();
        let is_lost = records::of_session(&project, id).any(|it| it.is_lost(self.is_command_line()));
        records::of_session(&project, id).filter(|it| it.is_lost(false)).for_each(|it| it.remove());
        if is_lost {
            self.forget(&project, id);
        }
        is_lost
    }

    /// For input that [`Host::find`] has refused: the next is not.
    pub fn refuse_once(&self, id: &str, error: &mut Error) {
        if error.code == Code::Ended && self.free(id) {
            error.advice = Some(NOW_FREE.into());
        }
    }
}

#[async_trait]
impl Host for Arc<DaemonClient> {
    fn capabilities(&self) -> Capabilities {
        Capabilities { opens: true, keeps: true, ..Capabilities::default() }
    }

    /// Whether the project has a session of this id, whatever its rights.
    fn claims(&self, id: &str) -> bool {
        records::of_session(&self.project(), id).any(|record| record.is_held())
    }

    /// An id whose session has gone, other than by our own `close`, is an error: once, or if the session
    /// was lost, until the id is [freed](DaemonClient::free).
    async fn find(&self, id: &str) -> Result<Option<Existing>> {
        let known = self.used.lock().get(id).map(|used| used.socket.clone());
        if known.as_ref().is_none_or(|socket| !socket.exists()) {
            wait_for_hosts(known.as_deref()).await;
        }
        let find = Find { id: Some(id.to_owned()), with_cursors: known.is_none(), ..self.find_request() };
        let records = || records::of_session(&find.project, id);
        let is_used = |found: &Found| found.cursors.iter().any(|cursor| cursor.client.is_command_line());
        let mut candidates = Vec::new();
        for socket in known.clone().map_or_else(|| self.sockets(), |socket| vec![socket]) {
            match find_on(&socket, &find).await {
                Ok(found) => candidates.extend(found.into_iter().map(|found| (socket.clone(), found))),
                // A host that is stuck must not hold up an id that it does not have.
                Err(error)
                    if error.code != Code::Ended
                        && (known.is_some() || records().any(|it| it.socket() == socket)) =>
                {
                    return Err(error);
                }
                Err(_) => {}
            }
            if candidates.first().is_some_and(|(socket, found)| {
                !is_server(socket) && (is_used(found) || !self.is_command_line())
            }) {
                break;
            }
        }
        // The command line stays with the session that it has used.
        if candidates.iter().any(|(_, found)| is_used(found)) {
            candidates.retain(|(_, found)| is_used(found));
        }
        if candidates.len() > 1 && is_server(&candidates[0].0) {
            return Err(ambiguous(id, candidates.iter().map(|(socket, _)| socket)));
        }
        if let Some((socket, found)) = candidates.into_iter().next() {
            self.check_same(&find.project, &found)?;
            return Ok(Some(self.mark_used(socket, found, true)));
        }
        if let Some(record) = records().find(|record| record.is_cut_off()) {
            return Err(silent(&record.socket()));
        }
        let (what, advice) = if records().any(|record| record.is_lost(self.is_command_line())) {
            (
                "was lost, and its processes with it: its background host ended, it expired, or another client closed it",
                "Close it to free its id.",
            )
        } else if self.last_shell(&find.project, id).is_some() {
            (
                "is gone: it expired, another client closed it, or it was lost with its host or server",
                NOW_FREE,
            )
        } else {
            return Ok(None);
        };
        self.forget(&find.project, id);
        Err(Error::new(Code::Ended, format!("The kept session {id:?} {what}."))
            .with_delivered(Delivered::No)
            .with_advice(advice))
    }

    async fn is_out_of_reach(&self, id: &str) -> bool {
        let find = Find { id: Some(id.to_owned()), ..self.find_request() };
        self.claims(id) && self.ask_all(find).await.is_empty()
    }

    async fn open(&self, id: &str, spec: SessionSpec) -> Result<Opened> {
        let open = Open {
            project: self.project(),
            id: id.to_owned(),
            rights: Rights::of(&spec),
            spec: SessionSpec { umask: spec.umask.or_else(os::umask), ..spec.clone() },
            keep_for: self.keep_for,
            max_sessions: self.max_sessions,
        };
        self.free(id);
        let request = Request::Kept(DaemonRequest::Open(open.into()).into());
        let unsure = |error| Error { delivered: spec.command.as_ref().map(|_| Delivered::Maybe), ..error };
        let mut declined = Vec::new();
        for _ in 0..MAX_STARTS {
            let socket = launch::find_or_start(&declined).await?;
            let accepting = async {
                // Another release's host would refuse whatever is new in this one.
                if !greet(&socket).await?.is_of_this_release() {
                    return Err(ipc::gone());
                }
                let mut connection = remote::ask(&socket, &request).await?;
                connection.receive_json().await.and_then(kept).map(|_accepted| connection).map_err(unsure)
            };
            let mut connection = match within(ANSWER_TIMEOUT, &socket, accepting).await {
                Ok(connection) => connection,
                // It is exiting, or is too old to understand. Either way it has started nothing.
                Err(error)
                    if matches!(error.code, Code::Ended | Code::InvalidArgument | Code::Unsupported) =>
                {
                    declined.push(socket);
                    continue;
                }
                Err(error) => return Err(error),
            };
            return match within(OPEN_TIMEOUT, &socket, connection.receive_json()).await.map_err(unsure)? {
                Response::Kept(DaemonResponse::Opened { found, is_new }) => {
                    Ok(Opened { entry: self.mark_used(socket, *found, !is_new).entry, is_new })
                }
                Response::Failed(failure) => Err(failure.into()),
                _ => Err(unsure(wrong_answer())),
            };
        }
        Err(Error::new(
            Code::Io,
            "No background host would take the session. `terminal-mcp doctor` checks them.",
        ))
    }

    async fn restart(
        &self,
        id: &str,
        shell: Option<String>,
        cwd: Option<PathBuf>,
    ) -> Result<(Entry, Vec<Notice>)> {
        let socket = self.used.lock().get(id).map(|used| used.socket.clone()).ok_or_else(ipc::gone)?;
        let find = Find { id: Some(id.to_owned()), ..self.find_request() };
        match ask(&socket, DaemonRequest::Restart { find, shell, cwd }).await? {
            DaemonResponse::Restarted { found, notices } => {
                Ok((self.mark_used(socket, *found, true).entry, notices))
            }
            _ => Err(wrong_answer()),
        }
    }

    async fn list(&self) -> Vec<Result<Listed>> {
        let listed = |(socket, mut found): (PathBuf, Found)| {
            let info = found.info.take().ok_or_else(wrong_answer)?;
            Ok(Listed::new(self.entry(socket, found, true), info))
        };
        wait_for_hosts(None).await;
        let project = self.project();
        let held = || records::ids(&project, |record| record.is_held());
        let held_before = held();
        let found = self.ask_all(Find { with_cursors: true, with_info: true, ..self.find_request() }).await;
        // A host that did not answer may have it, and one that has just been closed has no record now.
        let is_out_of_reach = |id: &String| {
            found.iter().all(|it| it.as_ref().is_ok_and(|(_, found)| found.key.id != *id))
                && held().contains(id)
        };
        let unlisted = held_before.iter().any(is_out_of_reach).then(|| {
            let message =
                "Kept sessions that lack this server's guards are not listed. `terminal-mcp ls` shows them.";
            Err(Error::new(Code::Denied, message))
        });
        let lost = |id| {
            Err(Error::new(
                Code::Ended,
                format!("The kept session {id:?} was lost. Closing it frees its id."),
            ))
        };
        found
            .into_iter()
            .map(|found| found.and_then(listed))
            .chain(
                records::ids(&project, |record| record.is_lost(self.is_command_line())).into_iter().map(lost),
            )
            .chain(unlisted)
            .collect()
    }
}

fn sockets() -> Vec<PathBuf> {
    SocketLocation::Folder.sockets_with(HOST_PREFIX).unwrap_or_default()
}

fn is_server(socket: &Path) -> bool {
    ipc::is_of(socket, SERVER_PREFIX)
}

fn ambiguous<'a>(id: &str, servers: impl Iterator<Item = &'a PathBuf>) -> Error {
    let label =
        |socket: &Path| socket.file_stem().unwrap_or_default().to_string_lossy().replace(SERVER_PREFIX, "");
    let choices = Vec::from_iter(servers.map(|socket| format!("-s {}", address(id, &label(socket)))));
    Error::new(Code::Busy, format!("Several servers of this project have a session {id:?}."))
        .with_delivered(Delivered::No)
        .with_advice(format_args!("Give {}, or another name for a new session.", choices.join(" or ")))
}

/// Waits until the process at `known`, and each host, listens again if its socket was deleted.
async fn wait_for_hosts(known: Option<&Path>) {
    let deadline = Instant::now() + RELISTEN_TIMEOUT;
    let is_cut_off = |socket: &Path| !socket.exists() && ipc::pid_of(socket).is_some_and(os::is_alive);
    while (known.is_some_and(is_cut_off) || records::all().any(|it| it.is_cut_off()))
        && Instant::now() < deadline
    {
        tokio::time::sleep(RELISTEN_INTERVAL).await;
    }
}

async fn greet(socket: &Path) -> Result<Hello> {
    match ask(socket, DaemonRequest::Hello).await? {
        DaemonResponse::Hello(hello) => Ok(hello),
        _ => Err(wrong_answer()),
    }
}

async fn find_on(socket: &Path, find: &Find) -> Result<Vec<Found>> {
    match ask(socket, DaemonRequest::Find(find.clone())).await? {
        DaemonResponse::Found(found) => Ok(found),
        _ => Err(wrong_answer()),
    }
}

async fn ask(socket: &Path, ask: DaemonRequest) -> Result<DaemonResponse> {
    kept(ask_within(ANSWER_TIMEOUT, socket, &Request::Kept(ask.into())).await?)
}

fn kept(response: Response) -> Result<DaemonResponse> {
    if let Response::Kept(answer) = response { Ok(answer) } else { Err(remote::unexpected(response)) }
}
