//! What the audit log says of a command's start and end.

use std::time::{Duration, Instant};

use engine::protocol::{Info, Op, Reply};
use policy::rules::Verdict;
use serde_json::json;

use super::{Checks, ask::outcome};
use crate::guard::audit::CallAudit;
use crate::host::Entry;
use crate::workspace::{Call, Workspace, tracks_commands};

/// A session in a process that is stuck must not hold up the log.
const REDACT_TIMEOUT: Duration = Duration::from_secs(3);

impl Checks {
    /// Logs that a command is about to start. `verdict` is None if there are no rules.
    pub(super) fn log_start(&self, session_id: Option<&str>, verdict: Option<&Verdict>) {
        let Some(audit) = &self.audit else { return };
        audit.write(session_id, verdict.map_or(json!({"state": "started"}), |it| outcome("started", it)));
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
        let redacted = session.0.query(Op::Redact(audit.input.clone()));
        if let Ok(Ok(Reply::Redacted(input))) = tokio::time::timeout(REDACT_TIMEOUT, redacted).await {
            audit.input = input;
        }
    }
}

/// Logs the end of a session that was started with a command.
pub fn log_exit(audit: CallAudit, session: Entry) {
    let began = Instant::now();
    tokio::spawn(async move {
        if let Ok(info) = session.query::<Info>(Op::WaitForExit).await {
            audit.write_end(&session.id, None, info.status.exit_code, began.elapsed());
        }
    });
}
