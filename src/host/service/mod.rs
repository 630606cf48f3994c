//! Answering another process's requests about this one's sessions.

mod audit;
mod call;
mod cursors;
mod lending;
pub mod reports;

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use engine::protocol::{Action, Input, Kind, Op, Reply, State, Update};
use futures_util::StreamExt;
use futures_util::future::join_all;
use term::error::{Code, Error, Result};

use self::audit::LoggedCall;
use self::call::call;
pub use self::cursors::Cursors;
pub use self::lending::Lending;
use super::parent_shares::shared_id;
use super::wire::{DaemonRequest, DaemonResponse, Hello, Listing, Request, Response, SessionKey};
use super::{LocalHost, Terminal};
use crate::guard::ask::Questions;
use crate::guard::audit::Audit;
use crate::ipc::frame::Frame;
use crate::ipc::{Connection, gone};
use crate::os::family;
use crate::queue::{Queue, Turn};
use crate::session::{Pace, Session};

/// What answers on a socket. An error is sent as the last response.
#[async_trait]
pub trait Service: Send + Sync {
    async fn answer(&self, connection: &mut Connection, request: Request) -> Result<()>;
}

/// The sessions of a server or of a shared terminal.
pub struct OwnSessions {
    pub sessions: Sessions,
    pub questions: Arc<Questions>,
    pub readonly: bool,
}

pub enum Sessions {
    Server {
        label: String,
        host: Weak<LocalHost>,
        lending: Lending,
    },
    /// Each server orders its own calls, and `calls` orders them among servers.
    Shared {
        session: Arc<Session>,
        calls: Queue,
        audit: Option<Audit>,
    },
}

#[async_trait]
impl Service for OwnSessions {
    async fn answer(&self, connection: &mut Connection, request: Request) -> Result<()> {
        if let Sessions::Server { label, host, lending } = &self.sessions
            && !self.readonly
            && Lending::takes(&request)
        {
            return lending.answer(connection, request, &*host.upgrade().ok_or_else(gone)?, label).await;
        }
        let response = match request {
            Request::List => Response::Listing(self.listing().await),
            Request::Questions => Response::Questions(self.questions.read()),
            Request::Answer { id, allow } => Response::Answered(self.questions.answer(&id, allow)),
            Request::Watch(key) => return watch(connection, self.find(&key)?, Pace::WATCHER).await,
            Request::WatchWithHistory(key) => {
                return watch(connection, self.find(&key)?, Pace::WITH_HISTORY).await;
            }
            Request::Commands(Some(key)) => return reports::of_session(connection, self.find(&key)?).await,
            Request::Commands(None) => return reports::of_one_shots(connection, self.host()?).await,
            Request::OneShots(op) => {
                let store = self.host()?.one_shots.clone();
                Response::Reply(connection.while_open(store.call(op)).await??.into())
            }
            Request::InterruptOneShot(number) => {
                self.admit(&Op::Close).await?;
                self.host()?.one_shots.get(number)?.interrupt().await?;
                Response::Reply(Reply::Done.into())
            }
            Request::Kept(request) if matches!(*request, DaemonRequest::Hello) => {
                Response::Kept(DaemonResponse::Hello(Hello::ours(self.sessions().len())))
            }
            Request::Kept(_) => {
                return Err(Error::new(Code::Unsupported, "This is not a background host's socket."));
            }
            Request::Call { session, op, cursor, .. } => {
                let session = self.find(&session)?;
                let mut logged = match &self.sessions {
                    Sessions::Shared { audit: Some(audit), .. } => {
                        LoggedCall::begin(audit, &session, &op, cursor.client).await
                    }
                    _ => None,
                };
                let turn = self.admit(&op).await?;
                connection.while_open(turn.wait()).await?;
                if matches!(op, Op::Close) {
                    session.note_closing("person");
                }
                if let Some(logged) = &mut logged {
                    logged.start(&op).await;
                }
                let on_reply = |reply: &mut Reply| logged.into_iter().for_each(|it| it.end(reply));
                return call(connection, &session, op, &cursor, turn, on_reply).await;
            }
        };
        connection.send(&response).await
    }
}

impl OwnSessions {
    fn host(&self) -> Result<Arc<LocalHost>> {
        let Sessions::Server { host, .. } = &self.sessions else { return Err(gone()) };
        host.upgrade().ok_or_else(gone)
    }

    fn sessions(&self) -> Vec<(String, Arc<Session>)> {
        match &self.sessions {
            Sessions::Server { host, .. } => {
                let named = host.upgrade().map(|host| host.sessions()).unwrap_or_default();
                named.into_iter().map(|(entry, session)| (entry.id, session)).collect()
            }
            Sessions::Shared { session, .. } => vec![(shared_id(), session.clone())],
        }
    }

    async fn listing(&self) -> Listing {
        let sessions = join_all(
            self.sessions().into_iter().map(|(id, session)| async move { (id, session.info().await) }),
        );
        let server =
            if let Sessions::Server { label, .. } = &self.sessions { Some(label.clone()) } else { None };
        Listing { server, readonly: self.readonly, sessions: sessions.await }
    }

    fn find(&self, key: &SessionKey) -> Result<Arc<Session>> {
        let found =
            self.sessions().into_iter().find(|(id, session)| *id == key.id && Some(session.pid()) == key.pid);
        found.map(|(_, session)| session).ok_or_else(gone)
    }

    /// Refuses what another process may not do, or else gives the call its place.
    async fn admit(&self, op: &Op) -> Result<Turn> {
        if self.readonly && !op.only_reads() {
            let message = "The session is read-only: its owner started it with --readonly. It can only be watched and read.";
            return Err(Error::new(Code::Denied, message));
        }
        let (session, calls) = match (&self.sessions, op) {
            (_, Op::Keys(_) | Op::Password { .. } | Op::Overview { .. } | Op::History | Op::Read(_))
            // It stays listed, so that the agent is told that its next command has a fresh shell.
            | (Sessions::Server { .. }, Op::Close) => return Ok(Turn::default()),
            (Sessions::Shared { session, calls, .. }, _) => (session, calls),
            _ => {
                return Err(Error::new(
                    Code::Unsupported,
                    "This is a server's socket, not a shared terminal's.",
                ));
            }
        };
        match op {
            Op::Close => {
                return Err(Kind::Shared.cannot("be closed from here: it is a person's own terminal"));
            }
            Op::Input(Input { action: Action::Resize { .. }, .. }) => {
                return Err(Kind::Shared.cannot("be resized from here: its size follows the person's window"));
            }
            Op::Input(Input { action: Action::Signal(signal), .. }) => check_signal(session, signal).await?,
            _ => {}
        }
        Ok(if matches!(op, Op::Run(_) | Op::Input(_)) { calls.join() } else { Turn::default() })
    }
}

/// The shell is the person's, and of all signals only INT is sure to leave it running.
async fn check_signal(session: &Session, signal: &str) -> Result<()> {
    let reaches_shell = match session.status().await.state {
        State::Ended => false,
        State::Idle => true,
        // A builtin, a loop and `$(…)` all run in the shell's own group.
        _ => family::shell_is_in_front(session.pid(), session.spec().sandbox.is_some()),
    };
    if reaches_shell && !matches!(signal.trim().to_ascii_uppercase().as_str(), "INT" | "SIGINT" | "2") {
        let message = "The signal would reach the person's own shell, which takes only INT. Send that, or run kill with a job's pid.";
        return Err(Error::new(Code::Denied, message));
    }
    Ok(())
}

pub(super) async fn watch(connection: &mut Connection, session: Arc<Session>, pace: Pace) -> Result<()> {
    let mut updates = session.watch(pace)?;
    loop {
        match connection.while_open(updates.next()).await?.ok_or_else(gone)?? {
            Update::Output(bytes) => connection.send_frame(Frame::Output(&bytes)).await?,
            exit @ Update::Exit(_) => return connection.send(&Response::Update(exit)).await,
            update => connection.send(&Response::Update(update)).await?,
        }
    }
}
