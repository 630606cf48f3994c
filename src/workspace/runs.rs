//! Running a one-shot command, which is then reached by its id as a session is.

use std::time::Instant;

use engine::protocol::Outcome;
use term::error::{Code, Error, Result};

use super::client::Cause;
use super::sessions::check_still_there;
use super::{Checks, Client, Workspace};
use crate::exec::{self, ExecSpec};
use crate::host::{EndLogger, Entry};

impl Workspace {
    /// Returns the command's id too. One whose reply has no budget is not kept, and its id is empty.
    pub async fn execute(
        &self,
        client: &Client,
        mut spec: ExecSpec,
        checks: &mut Checks,
    ) -> Result<(String, Outcome)> {
        if let (Some(command), None) = (&mut spec.program.command, &spec.program.args) {
            engine::statements::mend_line_ends(command);
        }
        check_still_there(&spec.program.cwd)?;
        let (cancel, aborted) = (spec.cancel.clone(), || Error::new(Code::Aborted, "The call was aborted."));
        let admitted = cancel.run_until_cancelled(self.admit_one_shot(checks, spec));
        let spec = admitted.await.ok_or_else(aborted)??.into_inner();
        let (budget, cwd, local) = (spec.capture.budget(), spec.program.cwd.clone(), &self.sessions.local);
        let started = exec::start(spec, local.new_owner()).await?;
        if budget.is_none() {
            return Ok((String::new(), started.outcome().await?));
        }
        let id = local.one_shots.add(started.one_shot.clone(), |id| self.sessions.is_taken(id));
        let entry = Entry::of_one_shot(id, started.one_shot.clone());
        let mut outcome = started.outcome().await?;
        local.one_shots.trim();
        if !outcome.status.is_finished() {
            drop(EndLogger::new(checks.audit.clone(), &entry, None));
        }
        client.advance(&entry, &client.visit(&entry, Instant::now()), &mut outcome, Cause::Text, false);
        outcome.new_cwd = client.set_exec_dir(&cwd);
        Ok((entry.id, outcome))
    }
}
