//! What the audit log says of a command's start and end.

use std::time::{Duration, Instant};

use engine::protocol::{Info, Op, Reply};
use policy::rules::Verdict;
use serde_json::json;
use term::error::{Code, Error, Result};

use super::Checks;
use crate::guard::audit::CallAudit;
use crate::host::Entry;
use crate::workspace::{Call, Workspace, query, tracks_commands};

/// A session in a process that is stuck must not hold up the log.
const REDACT_TIMEOUT: Duration = Duration::from_secs(3);

impl Checks {
    /// Logs that a command is about to start. `verdict` is None if there are no rules.
    pub(super) fn log_start(&self, session_id: Option<&str>, verdict: Option<&Verdict>) {
        let Some(audit) = &self.audit else { return };
        let mut outcome = json!({"state": "started"});
        if let Some(verdict) = verdict {
            outcome["verdict"] = json!(verdict.decision);
            outcome["rule"] = json!(verdict.rule);
        }
        audit.write(session_id, outcome);
    }

    /// What is typed may be a password, so the log leaves it out.
    pub(super) fn hide_typing(&mut self) {
        self.audit.iter_mut().for_each(CallAudit::hide_typing);
    }
}

impl Workspace {
    /// Has the call's session hide its secrets in what the log will say of the call.
    pub async fn redact(&self, call: &mut Call<'_>) {
        let (Some(audit), Some(session)) = (&mut call.checks.audit, &call.session) else { return };
        if std::mem::replace(&mut audit.is_redacted, true) || !tracks_commands(session.kind()) {
            return;
        }
        let redacted = query(&session.0, Op::Redact(audit.input.clone()));
        if let Ok(Ok(Reply::Redacted(input))) = tokio::time::timeout(REDACT_TIMEOUT, redacted).await {
            audit.input = input;
        }
    }
}

/// Logs the end of a session that was started with a command.
pub fn log_exit(audit: CallAudit, session: Entry) {
    let began = Instant::now();
    tokio::spawn(async move {
        if let Ok(info) = query::<Info>(&session, Op::WaitForExit).await {
            audit.write_end(&session.id, None, info.status.exit_code, began.elapsed());
        }
    });
}

/// When it is dropped, as by a call that is cancelled, it follows the command to its end.
pub struct EndLogger {
    audit: Option<CallAudit>,
    session: Entry,
    /// The latest command before this one.
    before: Option<u64>,
    id: Option<u64>,
}

impl EndLogger {
    pub fn new(checks: &Checks, session: &Entry, before: Option<u64>) -> Self {
        Self { audit: checks.audit.clone(), session: session.clone(), before, id: None }
    }

    /// Follows the command only if the call's `result` does not have its end.
    pub fn finish(mut self, result: &Result<Reply>) {
        match result {
            Ok(Reply::Outcome(outcome)) if !outcome.status.is_finished() => {
                self.id = outcome.status.command_id
            }
            Err(Error { code: Code::Timeout, .. }) => {}
            _ => self.audit = None,
        }
    }
}

impl Drop for EndLogger {
    fn drop(&mut self) {
        let (Some(audit), Ok(runtime)) = (self.audit.take(), tokio::runtime::Handle::try_current()) else {
            return;
        };
        let (session, before, id) = (self.session.clone(), self.before, self.id);
        runtime.spawn(async move {
            let Ok(Reply::History(ended)) = query(&session, Op::WaitForEnd(id)).await else { return };
            for command in ended.iter().filter(|command| Some(command.id) > before) {
                audit.write_end(&session.id, Some(command.id), command.exit_code, command.duration);
            }
        });
    }
}
