//! What a session's latest clients were shown and told, kept for each client's next process.

use std::sync::Arc;
use std::time::{Duration, Instant};

use engine::protocol::{ClientId, ClientView, Op, Reply};
use parking_lot::Mutex;
use term::error::{Code, Result};

use super::audit::LoggedCall;
use super::call::call;
use crate::host::wire::{Find, Found, SessionKey};
use crate::ipc::Connection;
use crate::queue::Turn;
use crate::reading::LogOwner;
use crate::session::Session;

const MAX_CURSORS: usize = 4;

/// The last to call is last.
#[derive(Default)]
pub struct Cursors(pub Mutex<Vec<ClientView>>);

impl Cursors {
    /// Carries out a call, and moves a copy of `cursor` as its client is about to.
    pub async fn call(
        &self,
        connection: &mut Connection,
        session: &Arc<Session>,
        mut op: Op,
        mut cursor: ClientView,
        turn: Turn,
        mut logged: Option<LoggedCall>,
    ) -> Result<()> {
        // The client may discard news, and a wait that is one of several. If it uses one, it sends `Remember`.
        let is_tentative = matches!(op, Op::News) || matches!(&op, Op::Wait(wait) if wait.or_question);
        let delivers = matches!(op, Op::Run(_) | Op::Input(_));
        // The command line's wait exits with the code of the command that it left or finds, whatever runs after.
        let running = || session.with_log(|log| log.latest().filter(|it| it.end.is_none()).map(|it| it.id));
        let is_its_wait = cursor.client.is_command_line() && matches!(op, Op::Wait(_));
        let left = if is_its_wait { cursor.left.or_else(running) } else { None };
        let overtaken = || {
            session.with_log(|log| {
                let is_latest = log.latest().map(|latest| latest.id) == left;
                log.info(left?, Instant::now()).filter(|command| command.has_ended && !is_latest)
            })
        };
        let is_bare = matches!(&op, Op::Wait(wait) if !wait.has_condition());
        if let (Op::Wait(wait), true) = (&mut op, is_bare && overtaken().is_some()) {
            wait.timeout = Duration::ZERO;
        }
        if let Some(logged) = &mut logged {
            logged.start(&op).await;
        }
        let on_reply = |reply: &mut Reply| {
            logged.into_iter().for_each(|it| it.end(reply));
            let mut cursor = cursor.clone();
            match reply {
                Reply::Outcome(outcome) => {
                    if let Some(command) = overtaken().filter(|_| is_bare || outcome.status.is_finished()) {
                        (outcome.command, outcome.timed_out) = (Some(command), false);
                    }
                    cursor.advance(&mut outcome.clone(), false);
                }
                Reply::Screenshot(_) => cursor.doubt_screen(),
                _ => return,
            }
            if !is_tentative {
                self.store(cursor);
            }
        };
        let result = call(connection, session, op, &cursor, turn, on_reply).await;
        // The client has hung up, perhaps because it was killed.
        if delivers
            && result.as_ref().is_err_and(|error| error.code == Code::Ended)
            && session.exit_code().is_none()
        {
            cursor.abandon(&session.status().await);
            self.store(cursor);
        }
        result
    }

    pub fn store(&self, cursor: ClientView) {
        if cursor.client == ClientId::default() {
            return;
        }
        let mut cursors = self.0.lock();
        cursors.retain(|other| other.client != cursor.client);
        if cursors.len() == MAX_CURSORS {
            // The command line has no other memory.
            let oldest = cursors.iter().position(|other| !other.client.is_command_line());
            cursors.remove(oldest.unwrap_or(0));
        }
        cursors.push(cursor);
    }

    /// What `find` is told of their session.
    pub async fn found(&self, id: &str, session: &Session, find: &Find) -> Found {
        Found {
            info: if find.with_info { Some(session.info().await) } else { None },
            key: SessionKey { id: id.to_owned(), pid: Some(session.pid()) },
            has_ended: session.exit_code().is_some(),
            shell_name: session.shell_name(),
            dir: session.local_dir(),
            cursors: if find.with_cursors { self.0.lock().clone() } else { Vec::new() },
        }
    }
}
