//! A person's shared terminal, for servers and for other people's windows.

use std::sync::Arc;

use async_trait::async_trait;
use engine::protocol::{Action, Input, Kind, Op, Reply, State};
use term::error::{Code, Error, Result};

use super::audit::LoggedCall;
use super::call::call;
use super::{Service, check_readonly, listing, wrong_socket};
use crate::guard::audit::Audit;
use crate::host::shared_id;
use crate::host::wire::{Listing, Request};
use crate::ipc::Connection;
use crate::os::family;
use crate::queue::{Queue, Turn};
use crate::session::Session;

pub struct Shared {
    pub session: Arc<Session>,
    /// Each server orders its own calls, and this orders them among servers.
    pub calls: Queue,
    pub audit: Option<Audit>,
    pub readonly: bool,
}

#[async_trait]
impl Service for Shared {
    fn sessions(&self) -> Vec<(String, Arc<Session>)> {
        vec![(shared_id(), self.session.clone())]
    }

    async fn listing(&self) -> Listing {
        listing(self, None, self.readonly).await
    }

    async fn answer(&self, connection: &mut Connection, request: Request) -> Result<()> {
        let Request::Call { session, op, cursor, .. } = request else {
            return Err(wrong_socket("a shared terminal"));
        };
        let session = self.session(&session)?;
        let mut logged = match &self.audit {
            Some(audit) => {
                LoggedCall::begin(audit, shared_id(), &session, &op, format!("agent#{}", cursor.client.0))
                    .await
            }
            None => None,
        };
        check_readonly(self.readonly, &op)?;
        match &op {
            Op::Close => Err(Kind::Shared.cannot("be closed from here: it is a person's own terminal")),
            Op::Input(Input { action: Action::Resize { .. }, .. }) => {
                Err(Kind::Shared.cannot("be resized from here: its size follows the person's window"))
            }
            Op::Input(Input { action: Action::Signal(signal), .. }) => check_signal(&session, signal).await,
            _ => Ok(()),
        }?;
        let turn = if matches!(op, Op::Run(_) | Op::Input(_)) { self.calls.join() } else { Turn::default() };
        connection.while_open(turn.wait()).await?;
        if let Some(logged) = &mut logged {
            logged.start(&op).await;
        }
        let on_reply = |reply: &mut Reply| logged.into_iter().for_each(|it| it.end(reply));
        call(connection, &session, op, &cursor, turn, on_reply).await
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
