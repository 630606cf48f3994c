//! The audit log's lines for calls from another process. It sees operations and not tools, and names them as
//! the command line does.

use std::sync::Arc;

use engine::protocol::{Action, Op, Reply, State};
use serde_json::{Value, json};

use crate::guard::audit::{Audit, CallAudit};
use crate::host::{EndLogger, Entry};
use crate::queue::Turn;
use crate::session::Session;

/// A call's line is written when this is dropped: as an error, unless there was a reply.
pub struct LoggedCall {
    audit: CallAudit,
    id: String,
    session: Arc<Session>,
    is_command: bool,
    pub outcome: Option<Value>,
    /// Set while a command that the call may have started has no logged end: the id before that command's.
    unended_after: Option<u64>,
}

impl LoggedCall {
    /// None for a person's typing, and for what servers ask to keep track of the session.
    pub async fn begin(
        audit: &Audit,
        id: String,
        session: &Arc<Session>,
        op: &Op,
        client: String,
    ) -> Option<Self> {
        let (name, input) = describe(op)?;
        let mut audit = audit.call(client, name, input);
        // Start-up files may set more secrets, and this waits for them.
        let redacted =
            session.call(Op::Redact(audit.input.clone()), &Default::default(), Turn::default()).await;
        if let Ok(Reply::Redacted(input)) = redacted {
            audit.input = input;
        }
        let is_command = matches!(op, Op::Run(_));
        if is_command && session.status().await.state == State::NeedsPassword {
            audit.hide_typing();
        }
        Some(Self { audit, id, session: session.clone(), is_command, outcome: None, unended_after: None })
    }

    /// The call has been admitted, and it is its turn.
    pub async fn start(&mut self, op: &Op) {
        let status = self.session.status().await;
        if self.is_command && status.state == State::NeedsPassword {
            // It will be refused, but may be the password.
            self.audit.hide_typing();
        } else if self.is_command {
            self.audit.write(Some(&self.id), json!({"state": "started"}));
        }
        if matches!(op, Op::Run(_) | Op::Input(_)) && (status.is_finished() || status.nested_shell) {
            self.unended_after = Some(status.command_id.unwrap_or(0));
        }
    }

    pub fn end(mut self, reply: &Reply) {
        let Reply::Outcome(outcome) = reply else { return self.outcome = Some(json!({"is_error": false})) };
        if outcome.secret {
            self.audit.hide_typing();
        }
        let status = &outcome.status;
        self.unended_after.take_if(|_| status.is_finished());
        self.outcome = Some(json!({"state": status.state, "exit_code": status.exit_code, "is_error": false}));
    }
}

impl Drop for LoggedCall {
    fn drop(&mut self) {
        // Typing that failed may have been meant for a password prompt.
        if self.outcome.is_none() && !self.is_command {
            self.audit.hide_typing();
        }
        self.audit.write(Some(&self.id), self.outcome.take().unwrap_or(json!({"is_error": true})));
        if self.unended_after.is_some() {
            let entry =
                Entry { id: self.id.clone(), terminal: Arc::new(self.session.clone()), generation: 0 };
            drop(EndLogger::new(Some(self.audit.clone()), &entry, self.unended_after));
        }
    }
}

fn describe(op: &Op) -> Option<(&'static str, Value)> {
    Some(match op {
        Op::Run(run) => ("run", json!({"command": run.command})),
        Op::Input(input) => match &input.action {
            Action::Send { text, enter } => ("send", json!({"text": text, "execute": enter})),
            Action::Type(text) => ("type", json!({"text": text})),
            Action::Keys { names, repeat } => ("keys", json!({"key": names, "repeat": repeat})),
            Action::Mouse { action, at, to, .. } => ("mouse", json!({"action": action, "at": at, "to": to})),
            Action::Signal(signal) => ("signal", json!({"signal": signal})),
            Action::Resize { cols, rows } => ("resize", json!({"cols": cols, "rows": rows})),
        },
        Op::Wait(_) => ("wait", json!({})),
        Op::Read(_) | Op::View(_) => ("read", json!({})),
        Op::Screenshot(_) => ("screen", json!({})),
        Op::History => ("history", json!({})),
        Op::StartRecording(options) => ("record", json!({"dir": options.dir.to_string_lossy()})),
        Op::Close => ("close", json!({})),
        _ => return None,
    })
}
