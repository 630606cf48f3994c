//! The sessions that other processes publish.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use engine::protocol::{ClientView, Kind, Op, Reply, Update};
use futures_util::future::join_all;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use term::error::{Code, Delivered, Error, Result};
use tokio::time::timeout;

use super::wire::{
    DaemonRequest, DaemonResponse, Request, Response, SessionKey, WHOLE_OPS, not_understood, ops,
    wrong_answer,
};
use super::{
    Capabilities, Entry, Existing, Host, Listed, Reports, Terminal, Updates, address, parent_shares,
};
use crate::guard::ask::OpenQuestion;
use crate::ipc;
use crate::ipc::{Connection, Message, SHARED_PREFIX, SocketLocation};
use crate::queue::Turn;
use crate::session::Pace;

/// A process that is stuck still accepts connections, and must not hide the others for long.
const LIST_TIMEOUT: Duration = Duration::from_secs(3);
/// Shorter than that, or the other servers would conclude meanwhile that the page has closed.
const QUESTION_TIMEOUT: Duration = Duration::from_secs(1);

pub struct RemoteHost {
    pub(super) location: SocketLocation,
    /// For a server: only shared terminals count, and not these, which it runs inside.
    shared_except: Option<Vec<String>>,
}

impl RemoteHost {
    /// The shared terminals that a server may use.
    pub fn shared(location: SocketLocation) -> Self {
        Self { location, shared_except: Some(parent_shares::ids()) }
    }

    /// Every session that a person may join.
    pub fn all(location: SocketLocation) -> Self {
        Self { location, shared_except: None }
    }

    /// What the servers' rules are asking. Calling this tells them that someone is there to answer.
    pub async fn questions(&self) -> Vec<OpenQuestion> {
        let open = |response| if let Response::Questions(open) = response { open } else { Vec::new() };
        self.ask_all(&Request::Questions).await.into_iter().flat_map(open).collect()
    }

    /// Returns false if the question is no longer open.
    pub async fn answer(&self, id: &str, allow: bool) -> bool {
        let responses = self.ask_all(&Request::Answer { id: id.to_owned(), allow }).await;
        responses.iter().any(|response| matches!(response, Response::Answered(true)))
    }

    async fn ask_all(&self, request: &Request) -> Vec<Response> {
        let sockets = self.location.sockets().unwrap_or_default();
        let asking = sockets.iter().map(|socket| ask_within(QUESTION_TIMEOUT, socket, request));
        join_all(asking).await.into_iter().flatten().collect()
    }

    async fn list_at(&self, socket: &Path) -> Vec<Result<Listed>> {
        let is_wanted = |listed: &Listed| {
            let excluded = self.shared_except.as_ref();
            excluded.is_none_or(|ids| listed.info.kind == Kind::Shared && !ids.contains(&listed.session.id))
        };
        match list(socket).await {
            Ok(sessions) => sessions.into_iter().filter(is_wanted).map(Ok).collect(),
            Err(error) if error.code == Code::Ended => Vec::new(),
            Err(error) => {
                vec![Err(Error { message: format!("{}: {}", socket.display(), error.message), ..error })]
            }
        }
    }
}

#[async_trait]
impl Host for RemoteHost {
    fn capabilities(&self) -> Capabilities {
        Capabilities { is_shared: true, ..Capabilities::default() }
    }

    fn claims(&self, id: &str) -> bool {
        id.strip_prefix(SHARED_PREFIX).is_some_and(|pid| pid.parse::<u32>().is_ok())
    }

    async fn list(&self) -> Vec<Result<Listed>> {
        let prefix = if self.shared_except.is_some() { SHARED_PREFIX } else { "" };
        let sockets = match self.location.sockets_with(prefix) {
            Ok(sockets) => sockets,
            Err(error) => return vec![Err(error)],
        };
        join_all(sockets.iter().map(|socket| self.list_at(socket))).await.into_iter().flatten().collect()
    }

    /// Asks only the socket that has this id, so that no other process can slow it.
    async fn find(&self, id: &str) -> Result<Option<Existing>> {
        let found = self.list_at(&self.location.path(id)?).await.pop().transpose()?;
        Ok(found.filter(|listed| listed.session.id == id).map(|listed| listed.session.into()))
    }
}

async fn list(socket: &Path) -> Result<Vec<Listed>> {
    let listing = match ask_within(LIST_TIMEOUT, socket, &Request::List).await? {
        Response::Listing(listing) => listing,
        other => return Err(unexpected(other)),
    };
    let listed = listing.sessions.into_iter().map(|(id, info)| {
        let key = SessionKey { id: id.clone(), pid: info.pid };
        let remote = Remote { kind: info.kind, remember: false, ..Remote::kept(socket.to_owned(), key) };
        // One host has the `default` of many projects.
        let label =
            if info.kept.is_some() { info.pid.map(|pid| pid.to_string()) } else { listing.server.clone() };
        let address = label.map_or(id.clone(), |label| address(&id, &label));
        let entry = Entry { id, terminal: Arc::new(remote), generation: info.pid.unwrap_or(0).into() };
        Listed { address, readonly: listing.readonly, ..Listed::new(entry, info) }
    });
    Ok(listed.collect())
}

pub(super) async fn ask(socket: &Path, request: &Request) -> Result<Connection> {
    let mut connection = Connection::connect(socket).await?;
    connection.send(request).await?;
    Ok(connection)
}

/// For a request that has one response.
async fn ask_once(socket: &Path, request: &Request) -> Result<Response> {
    ask(socket, request).await?.receive_json().await
}

pub(super) async fn ask_within(limit: Duration, socket: &Path, request: &Request) -> Result<Response> {
    within(limit, socket, ask_once(socket, request)).await
}

/// The result of `work`, unless the process at `socket` is suspended or takes longer than `limit`.
pub(super) async fn within<T>(
    limit: Duration,
    socket: &Path,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    if ipc::is_suspended(socket) {
        return Err(silent(socket));
    }
    timeout(limit, work).await.map_err(|_| silent(socket))?
}

pub(super) fn silent(socket: &Path) -> Error {
    let host = ipc::pid_of(socket).filter(|_| ipc::is_of(socket, ipc::HOST_PREFIX));
    let who = host.map_or("process".into(), |pid| format!("background host (process {pid})"));
    Error::new(
        Code::Timeout,
        format!("The {who} does not answer. If it is stopped, resume it; ending it ends its sessions."),
    )
}

/// Whether the process at `socket` names `feature` in its hello. One that has no hello has no features.
async fn has_feature(socket: &Path, feature: &str) -> Result<bool> {
    let response = ask_once(socket, &Request::Kept(DaemonRequest::Hello.into())).await?;
    Ok(matches!(response, Response::Kept(DaemonResponse::Hello(hello)) if hello.features.contains(feature)))
}

/// The outer error is the connection's, and the inner one the other process's own.
/// `turn` is dropped when the other process drops its own.
pub(super) async fn receive_reply(connection: &mut Connection, turn: Turn) -> Result<Result<Reply>> {
    let mut turn = Some(turn);
    loop {
        match connection.receive_json().await? {
            Response::Delivered => drop(turn.take()),
            Response::Reply(reply) => return Ok(Ok(*reply)),
            Response::Failed(failure) => return Ok(Err(failure.into())),
            _ => return Err(wrong_answer()),
        }
    }
}

/// What `pick` makes of each message that answers `request`.
pub(super) fn follow<T: Send + 'static>(
    socket: PathBuf,
    request: Request,
    pick: fn(Message<Response>) -> Result<T>,
) -> BoxStream<'static, Result<T>> {
    let next = move |mut connection: Connection| async move {
        Ok(Some((pick(connection.receive().await?)?, connection)))
    };
    let connected = stream::once(async move { ask(&socket, &request).await });
    connected.map_ok(move |connection| stream::try_unfold(connection, next)).try_flatten().boxed()
}

/// With no `session`, they are of the one-shot commands.
pub(super) fn reports(socket: PathBuf, session: Option<SessionKey>) -> Reports {
    follow(socket, Request::Commands(session), |message| match message.into_json()? {
        Response::Commands(report) => Ok(report),
        other => Err(unexpected(other)),
    })
}

pub(super) fn unexpected(response: Response) -> Error {
    if let Response::Failed(error) = response { error.into() } else { wrong_answer() }
}

pub(super) struct Remote {
    pub socket: PathBuf,
    pub key: SessionKey,
    kind: Kind,
    /// See [`Request::Call`].
    remember: bool,
    /// The connection that started each recording. A terminal that ends leaves the summary there.
    recordings: Mutex<HashMap<String, Connection>>,
}

impl Remote {
    pub fn kept(socket: PathBuf, key: SessionKey) -> Self {
        Self { socket, key, kind: Kind::Pty, remember: true, recordings: Mutex::default() }
    }

    /// Words a connection's error for this kind of session.
    fn explain(&self, error: Error) -> Error {
        if self.remember && error.code == Code::Ended { self.key.kept_is_gone() } else { error }
    }
}

#[async_trait]
impl Terminal for Remote {
    fn kind(&self) -> Kind {
        self.kind
    }

    async fn call(&self, mut op: Op, cursor: &ClientView, turn: Turn) -> Result<Reply> {
        // Every reply asks for news, so a suspended process must not be waited for.
        if matches!(op, Op::News) && ipc::is_suspended(&self.socket) {
            return Ok(Reply::Done);
        }
        if let Some(name) = ops::beyond_protocol_1(&op)
            && !has_feature(&self.socket, WHOLE_OPS).await.map_err(|error| self.explain(error))?
        {
            // Many clients name the directory in every call, which such a host need not know of.
            if let (Op::Run(run), Some(told)) = (&mut op, &cursor.last_status) {
                run.cwd.take_if(|cwd| told.login.is_none() && told.cwd.as_ref() == Some(&cwd.local));
            }
            if ops::beyond_protocol_1(&op).is_some() {
                return Err(not_understood(format_args!("it does not know `{name}`")));
            }
        }
        let acts = ops::acts(&op);
        let stopping = if let Op::StopRecording(id, _) = &op { Some(id.clone()) } else { None };
        let request = Request::Call {
            session: self.key.clone(),
            op,
            cursor: Box::new(cursor.clone()),
            remember: self.remember,
        };
        let answered = async {
            let mut connection = ask(&self.socket, &request).await.map_err(|error| self.explain(error))?;
            let reply = receive_reply(&mut connection, turn).await.map_err(|error| Error {
                delivered: acts.then_some(Delivered::Maybe),
                ..self.explain(error)
            })??;
            if let Reply::RecordingStarted(started) = &reply {
                self.recordings.lock().insert(started.recording_id.clone(), connection);
            }
            Ok::<_, Error>(reply)
        };
        let answered = answered.await;
        let starter = stopping.and_then(|id| self.recordings.lock().remove(&id));
        match (answered, starter) {
            (Err(error), Some(mut starter)) if error.code == Code::Ended => {
                receive_reply(&mut starter, Turn::default()).await?
            }
            (answered, _) => answered,
        }
    }

    fn reports(&self) -> Result<Reports> {
        Ok(reports(self.socket.clone(), Some(self.key.clone())))
    }

    fn watch(&self, pace: Pace) -> Result<Updates> {
        let watch = if pace.history { Request::WatchWithHistory } else { Request::Watch };
        Ok(follow(self.socket.clone(), watch(self.key.clone()), |message| match message {
            Message::Output(bytes) => Ok(Update::Output(bytes)),
            Message::Json(Response::Update(update)) => Ok(update),
            Message::Json(other) => Err(unexpected(other)),
        }))
    }
}
