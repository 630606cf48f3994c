//! Sessions that outlive their server, in a background host.
//!
//! ```text
//! server, library, command line --DaemonClient--> socket --> Daemon, in `terminal-mcp host`
//! ```
//!
//! A host's socket is named for its process, and a client asks every host that it finds. So a new
//! host never takes the place of an old one, and a release that an old host cannot serve starts its
//! own beside it.

mod events;
mod launch;
mod records;
mod server;
mod session;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use engine::protocol::Notice;
use futures_util::future::join_all;
pub use launch::set_program;
use parking_lot::Mutex;
pub use server::run_host;
pub use session::Joined;
use term::error::{Code, Delivered, Error, Result};

use self::session::KeptSession;
use super::remote::Remote;
pub use super::wire::Hello;
use super::wire::{
    DaemonRequest, DaemonResponse, Find, Found, Open, Request, Response, Rights, Spec, wrong_answer,
};
use super::{Capabilities, Entry, Existing, Host, Listed, Opened, remote};
use crate::ipc::{Connection, HOST_PREFIX, SocketLocation};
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
const MAX_STARTS: usize = 5;

#[derive(Debug, Clone)]
pub struct KeepSettings {
    /// The folder that ids belong to.
    pub project: PathBuf,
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
    project: Mutex<PathBuf>,
    rights: Rights,
    keep_for: Duration,
    max_sessions: usize,
    /// The sessions that it has used, by id.
    used: Mutex<HashMap<String, Used>>,
}

#[derive(Clone)]
struct Used {
    socket: PathBuf,
    /// See [`Entry::generation`].
    generation: u64,
    joined: Arc<Joined>,
}

impl DaemonClient {
    /// It reaches no session with wider rights than one started from `defaults`.
    pub fn new(settings: &KeepSettings, defaults: &SessionSpec, max_sessions: usize) -> Arc<Self> {
        Arc::new(Self {
            project: Mutex::new(canonical(&settings.project)),
            rights: Rights::of(defaults),
            keep_for: settings.keep_for,
            max_sessions,
            used: Mutex::default(),
        })
    }

    /// Moves to another project, unless a session of this one is in use.
    pub fn set_project(&self, project: &Path) {
        if self.used.lock().is_empty() {
            *self.project.lock() = canonical(project);
        }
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
    fn check_same(&self, id: &str, found: &Found) -> Result<()> {
        let mut used = self.used.lock();
        if used.get(id).is_none_or(|used| Some(used.generation) == found.key.pid.map(u64::from)) {
            return Ok(());
        }
        used.remove(id);
        let message = format!(
            "The kept session {id:?} that you used has ended, and another client has started a new one under its id."
        );
        Err(Error::new(Code::Ended, message)
            .with_delivered(Delivered::No)
            .with_advice("If you send it again, it goes to the new one."))
    }

    /// Every session, without its [`Info`](engine::protocol::Info).
    pub async fn entries(self: &Arc<Self>) -> Vec<Entry> {
        let found = self.ask_all(Find { with_cursors: true, ..self.find_request() }).await;
        found.into_iter().flatten().map(|(socket, found)| self.entry(socket, found, true)).collect()
    }

    async fn ask_all(&self, find: Find) -> Vec<Result<(PathBuf, Found)>> {
        let find = &find;
        let ask_one = |socket: PathBuf| async move {
            match find_on(&socket, find).await {
                Ok(found) => found.into_iter().map(|found| Ok((socket.clone(), found))).collect(),
                Err(error) if error.code == Code::Ended => Vec::new(),
                Err(error) => vec![Err(error)],
            }
        };
        join_all(sockets().into_iter().map(ask_one)).await.into_iter().flatten().collect()
    }

    /// One that matches every id.
    fn find_request(&self) -> Find {
        let project = self.project.lock().clone();
        Find { project, id: None, rights: self.rights.clone(), with_cursors: false, with_info: false }
    }

    fn mark_used(self: &Arc<Self>, socket: PathBuf, found: Found, is_rejoined: bool) -> Existing {
        let (has_ended, shell_name, dir) =
            (found.has_ended, Some(found.shell_name.clone()), Some(found.dir.clone()));
        let entry = self.entry(socket.clone(), found, is_rejoined);
        if let Some(joined) = entry.terminal.joined() {
            self.used.lock().insert(entry.id.clone(), Used { socket, generation: entry.generation, joined });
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

    /// Frees `id`, and says what became of its session, if there was one.
    fn forget(&self, id: &str) -> Option<&'static str> {
        let was_used = self.used.lock().remove(id).is_some();
        let project = self.project.lock().clone();
        if records::take_lost(&project, id) {
            return Some("was lost, and its processes with it: its background host ended, or it expired");
        }
        was_used.then_some("is gone: it expired, another client closed it, or it was lost with its host")
    }
}

#[async_trait]
impl Host for Arc<DaemonClient> {
    fn capabilities(&self) -> Capabilities {
        Capabilities { opens: true, keeps: true, ..Capabilities::default() }
    }

    /// Whether the project has a session of this id, whatever its rights.
    fn claims(&self, id: &str) -> bool {
        sockets().iter().any(|socket| records::is_on(socket, &self.find_request().project, id))
    }

    /// An id whose session has gone, other than by our own `close`, is an error once.
    async fn find(&self, id: &str) -> Result<Option<Existing>> {
        let known = self.used.lock().get(id).map(|used| used.socket.clone());
        if let Some(socket) = &known {
            wait_until_listening(socket).await;
        }
        let find = Find { id: Some(id.to_owned()), with_cursors: known.is_none(), ..self.find_request() };
        for socket in known.clone().map_or_else(sockets, |socket| vec![socket]) {
            match find_on(&socket, &find).await {
                Ok(mut found) if !found.is_empty() => {
                    self.check_same(id, &found[0])?;
                    return Ok(Some(self.mark_used(socket, found.remove(0), true)));
                }
                // A host that is stuck must not hold up an id that it does not have.
                Err(error)
                    if error.code != Code::Ended
                        && (known.is_some() || records::is_on(&socket, &find.project, id)) =>
                {
                    return Err(error);
                }
                _ => {}
            }
        }
        let Some(what) = self.forget(id) else { return Ok(None) };
        Err(Error::new(Code::Ended, format!("The kept session {id:?} {what}."))
            .with_delivered(Delivered::No)
            .with_advice("Its id is now free for a new one."))
    }

    async fn is_out_of_reach(&self, id: &str) -> bool {
        let find = Find { id: Some(id.to_owned()), ..self.find_request() };
        self.claims(id) && self.ask_all(find).await.is_empty()
    }

    async fn open(&self, id: &str, spec: SessionSpec) -> Result<Opened> {
        let open = Open {
            project: self.project.lock().clone(),
            id: id.to_owned(),
            rights: self.rights.clone(),
            spec: Spec::of(&spec),
            keep_for: self.keep_for,
            max_sessions: self.max_sessions,
        };
        let request = Request::Kept(DaemonRequest::Open(open.into()).into());
        let unsure = |error| Error { delivered: spec.command.as_ref().map(|_| Delivered::Maybe), ..error };
        let mut declined = Vec::new();
        for _ in 0..MAX_STARTS {
            let socket = launch::find_or_start(&declined).await?;
            let accepting = async {
                let mut connection = remote::ask(&socket, &request).await?;
                receive(&mut connection).await.map(|_accepted| connection).map_err(unsure)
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
        let project = self.project.lock().clone();
        let held = records::held(&project);
        let found = self.ask_all(Find { with_cursors: true, with_info: true, ..self.find_request() }).await;
        // A host that did not answer may have it, and one that has just been closed has no record now.
        let is_out_of_reach = |id: &String| {
            found.iter().all(|it| it.as_ref().is_ok_and(|(_, found)| found.key.id != *id))
                && records::held(&project).contains(id)
        };
        let unlisted = held.iter().any(is_out_of_reach).then(|| {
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
            .chain(records::lost(&project).into_iter().map(lost))
            .chain(unlisted)
            .collect()
    }
}

/// One folder is one project, by whatever link it was reached.
fn canonical(project: &Path) -> PathBuf {
    let real = if cfg!(windows) { std::path::absolute(project) } else { project.canonicalize() };
    real.unwrap_or_else(|_| project.to_owned()).to_string_lossy().into_owned().into()
}

fn sockets() -> Vec<PathBuf> {
    SocketLocation::Folder.sockets_with(HOST_PREFIX).unwrap_or_default()
}

async fn wait_until_listening(socket: &Path) {
    let deadline = Instant::now() + RELISTEN_TIMEOUT;
    while !socket.exists() && ipc::pid_of(socket).is_some_and(os::is_alive) && Instant::now() < deadline {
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
    let request = Request::Kept(ask.into());
    within(ANSWER_TIMEOUT, socket, async { receive(&mut remote::ask(socket, &request).await?).await }).await
}

async fn receive(connection: &mut Connection) -> Result<DaemonResponse> {
    match connection.receive_json().await? {
        Response::Kept(answer) => Ok(answer),
        other => Err(remote::unexpected(other)),
    }
}

/// The result of `work`, unless the host at `socket` is suspended or takes longer than `limit`.
async fn within<T>(limit: Duration, socket: &Path, work: impl Future<Output = Result<T>>) -> Result<T> {
    let pid = ipc::pid_of(socket).unwrap_or(0);
    let silent = || {
        let message = format!(
            "The background host (process {pid}) does not answer. If it is stopped, resume it; ending it ends its sessions."
        );
        Error::new(Code::Timeout, message)
    };
    if os::is_stopped(pid) {
        return Err(silent());
    }
    tokio::time::timeout(limit, work).await.map_err(|_| silent())?
}
