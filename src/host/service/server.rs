//! A server's sessions: for a person to join, and for the command line to use as it does a background host's.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use engine::protocol::{Op, Reply, Run};
use parking_lot::Mutex;
use term::error::Result;

use super::audit::LoggedCall;
use super::call::call;
use super::{Cursors, Service, check_readonly, listing, reports, wrong_socket};
use crate::guard::ask::Questions;
use crate::guard::audit::Audit;
use crate::host::wire::{
    DaemonRequest, DaemonResponse, Find, Found, Listing, Request, Response, Rights, SessionKey,
};
use crate::host::{Host, LocalHost, address, project_of};
use crate::ipc::{Connection, gone};
use crate::process::SessionSpec;
use crate::queue::Turn;
use crate::session::Session;

pub struct Server {
    pub label: String,
    pub host: Arc<LocalHost>,
    pub questions: Arc<Questions>,
    pub readonly: bool,
    pub audit: Option<Audit>,
    /// The command line's, by the process id of each session's shell.
    pub cursors: Mutex<HashMap<u32, Arc<Cursors>>>,
}

#[async_trait]
impl Service for Server {
    fn sessions(&self) -> Vec<(String, Arc<Session>)> {
        self.host.sessions().into_iter().map(|(entry, session)| (entry.id, session)).collect()
    }

    async fn listing(&self) -> Listing {
        listing(self, Some(self.label.clone()), self.readonly).await
    }

    /// The command line may have named it by its address, so the id is not compared.
    fn session(&self, key: &SessionKey) -> Result<Arc<Session>> {
        self.sessions().into_iter().map(|it| it.1).find(|it| Some(it.pid()) == key.pid).ok_or_else(gone)
    }

    async fn answer(&self, connection: &mut Connection, request: Request) -> Result<()> {
        let one_shots = &self.host.one_shots;
        let response = match request {
            Request::Questions => Response::Questions(self.questions.read()),
            Request::Answer { id, allow } => Response::Answered(self.questions.answer(&id, allow)),
            Request::Commands(None) => return reports::of_one_shots(connection, &self.host).await,
            Request::OneShots(op) => {
                Response::Reply(connection.while_open(one_shots.call(op)).await??.into())
            }
            Request::InterruptOneShot(number) => {
                check_readonly(self.readonly, &Op::Close)?;
                one_shots.get(number)?.interrupt().await?;
                Response::Reply(Reply::Done.into())
            }
            Request::Kept(request) if !self.readonly => Response::Kept(self.lend(*request).await?),
            Request::Call { session: key, op, cursor, remember } => {
                let session = self.session(&key)?;
                check_readonly(self.readonly, &op)?;
                if remember && !self.readonly {
                    let logged = self.log(&key, &op).await;
                    let cursors = self.cursors_of(&session);
                    return cursors.call(connection, &session, op, *cursor, Turn::default(), logged).await;
                }
                match op {
                    Op::Keys(_) | Op::Password { .. } | Op::Overview { .. } | Op::History | Op::Read(_) => {}
                    // It stays listed, so that the agent is told that its next command has a fresh shell.
                    Op::Close => session.note_closing("person"),
                    _ => return Err(wrong_socket("a server")),
                }
                return call(connection, &session, op, &cursor, Turn::default(), |_| {}).await;
            }
            _ => return Err(wrong_socket("a server")),
        };
        connection.send(&response).await
    }
}

impl Server {
    async fn log(&self, key: &SessionKey, op: &Op) -> Option<LoggedCall> {
        let id = key.id.trim_end_matches(&address("", &self.label)).to_owned();
        LoggedCall::begin(self.audit.as_ref()?, id, &self.session(key).ok()?, op, "command line".into()).await
    }

    async fn lend(&self, request: DaemonRequest) -> Result<DaemonResponse> {
        Ok(match request {
            DaemonRequest::Find(find) => DaemonResponse::Found(self.find(&find).await),
            DaemonRequest::Restart { find, shell, cwd } => {
                let (found, mut notices) = (self.find(&find).await.pop().ok_or_else(gone)?, Vec::new());
                if found.has_ended {
                    let id = found.key.id.strip_suffix(&address("", &self.label)).unwrap_or(&found.key.id);
                    notices = self.host.restart(id, shell, cwd).await?.1;
                }
                DaemonResponse::Restarted {
                    found: self.find(&find).await.pop().ok_or_else(gone)?.into(),
                    notices,
                }
            }
            DaemonRequest::Remember { key, cursor } => {
                self.cursors_of(&*self.session(&key)?).store(cursor);
                DaemonResponse::Accepted
            }
            DaemonRequest::Denied(key, command, outcome) => {
                let logged = self.log(&key, &Op::Run(Run { command, ..Run::default() })).await;
                logged.into_iter().for_each(|mut it| it.outcome = Some(outcome.clone()));
                DaemonResponse::Accepted
            }
            _ => return Err(gone()),
        })
    }

    /// A session answers to its address too, since several servers may have one id.
    async fn find(&self, find: &Find) -> Vec<Found> {
        let mut found = Vec::new();
        for (own, session) in self.sessions() {
            let id = find.id.as_ref().unwrap_or(&own);
            if (*id == own || *id == address(&own, &self.label))
                && Rights::of(session.spec()).is_within(&find.rights)
                && is_in(session.spec(), &find.project)
            {
                found.push(self.cursors_of(&session).found(id, &session, find).await);
            }
        }
        found
    }

    fn cursors_of(&self, session: &Session) -> Arc<Cursors> {
        let sessions = self.sessions();
        let mut all = self.cursors.lock();
        all.retain(|pid, _| sessions.iter().any(|(_, session)| session.pid() == *pid));
        all.entry(session.pid()).or_default().clone()
    }
}

/// A server's folder is a project as one with kept sessions is, but for `/` and home, where desktop clients start.
fn is_in(spec: &SessionSpec, project: &Path) -> bool {
    let is_project = |dir: &Path| dir.parent().is_some() && Some(dir) != dirs::home_dir().as_deref();
    let own = project_of(if is_project(&spec.project) { &spec.project } else { &spec.cwd }, None);
    own == project || (is_project(&own) && project_of(project, Some(&own)) == own)
}
