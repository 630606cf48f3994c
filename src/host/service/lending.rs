//! A server's sessions for the command line, which uses them as it does a background host's.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use term::error::Result;

use super::cursors::Cursors;
use crate::host::records::project_of;
use crate::host::wire::{DaemonRequest, DaemonResponse, Find, Found, Request, Response, Rights, SessionKey};
use crate::host::{Host, LocalHost, address};
use crate::ipc::{Connection, gone};
use crate::process::SessionSpec;
use crate::queue::Turn;
use crate::session::Session;

/// By the process id of each session's shell.
#[derive(Default)]
pub struct Lending(Mutex<HashMap<u32, Arc<Cursors>>>);

impl Lending {
    pub fn takes(request: &Request) -> bool {
        match request {
            Request::Kept(request) => !matches!(**request, DaemonRequest::Hello),
            request => matches!(request, Request::Call { remember: true, .. }),
        }
    }

    pub async fn answer(
        &self,
        connection: &mut Connection,
        request: Request,
        host: &LocalHost,
        label: &str,
    ) -> Result<()> {
        let by_key = |key: &SessionKey| {
            let mut sessions = host.sessions().into_iter().map(|(_, session)| session);
            let session = sessions.find(|session| Some(session.pid()) == key.pid).ok_or_else(gone);
            session.map(|session| (self.cursors(host, &session), session))
        };
        let request = match request {
            Request::Call { session, op, cursor, .. } => {
                let (cursors, session) = by_key(&session)?;
                return cursors.call(connection, &session, op, *cursor, Turn::default()).await;
            }
            Request::Kept(request) => *request,
            _ => return Err(gone()),
        };
        let response = match request {
            DaemonRequest::Find(find) => DaemonResponse::Found(self.find(host, label, &find).await),
            DaemonRequest::Restart { find, shell, cwd } => {
                let (found, mut notices) =
                    (self.find(host, label, &find).await.pop().ok_or_else(gone)?, Vec::new());
                if found.has_ended {
                    let id = found.key.id.strip_suffix(&address("", label)).unwrap_or(&found.key.id);
                    notices = host.restart(id, shell, cwd).await?.1;
                }
                let found = self.find(host, label, &find).await.pop().ok_or_else(gone)?.into();
                DaemonResponse::Restarted { found, notices }
            }
            DaemonRequest::Remember { key, cursor } => {
                by_key(&key)?.0.store(cursor);
                DaemonResponse::Accepted
            }
            _ => return Err(gone()),
        };
        connection.send(&Response::Kept(response)).await
    }

    /// A session answers to its address too, since several servers may have one id.
    async fn find(&self, host: &LocalHost, label: &str, find: &Find) -> Vec<Found> {
        let mut found = Vec::new();
        for (entry, session) in host.sessions() {
            let id = find.id.as_ref().unwrap_or(&entry.id);
            if (*id == entry.id || *id == address(&entry.id, label))
                && Rights::of(session.spec()).is_within(&find.rights)
                && is_in(session.spec(), &find.project)
            {
                found.push(self.cursors(host, &session).found(id, &session, find).await);
            }
        }
        found
    }

    fn cursors(&self, host: &LocalHost, session: &Session) -> Arc<Cursors> {
        let sessions = host.sessions();
        let mut all = self.0.lock();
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
