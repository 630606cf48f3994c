//! Logging the end of a command that outlasts its call.

use engine::protocol::{Op, Reply};
use term::error::{Code, Error, Result};

use super::Entry;
use crate::guard::audit::CallAudit;

/// When it is dropped, as by a call that is cancelled, it follows the command to its end.
pub struct EndLogger {
    audit: Option<CallAudit>,
    session: Entry,
    /// The latest command before this one.
    before: Option<u64>,
    id: Option<u64>,
}

impl EndLogger {
    pub fn new(audit: Option<CallAudit>, session: &Entry, before: Option<u64>) -> Self {
        Self { audit, session: session.clone(), before, id: None }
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
            let Ok(Reply::History(ended)) = session.query(Op::WaitForEnd(id)).await else { return };
            for command in ended.iter().filter(|command| Some(command.id) > before) {
                audit.write_end(&session.id, Some(command.id), command.exit_code, command.duration);
            }
        });
    }
}
