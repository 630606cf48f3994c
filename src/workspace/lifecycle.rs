//! Creating and closing sessions.

use std::sync::{Arc, Weak};
use std::time::Duration;

use engine::protocol::{Info, Notice, Op};
use term::error::{Error, Result};

use super::{Call, Checks, DEFAULT, Handle, Target, Workspace, check_id, gate};
use crate::host::daemon::DaemonClient;
use crate::host::{Entry, Host};
use crate::process::SessionSpec;
use crate::queue::Turn;
use crate::recording::StopReason;

impl Workspace {
    /// Starts a session under the call's id, or a new one, and waits for its first prompt or output.
    pub async fn create(&self, call: &mut Call<'_>) -> Result<(Info, Vec<Notice>)> {
        let id = match &call.target {
            Target::Id(id) => check_id(id)?.to_owned(),
            _ => self.sessions.unused_id(),
        };
        call.start.command.iter_mut().for_each(engine::statements::mend_line_ends);
        let mut turn = self.take_turn(call, &id).await;
        let spec = self.sessions.spec_of_session(&id, &mut call.start).await?;
        let permit = self.admit_session(&mut call.checks, spec, Some(&id), &mut turn).await?;
        if turn.joined().is_none() {
            turn = self.take_turn(call, &id).await;
        }
        let (session, notices) = self.sessions.create(&id, call.start.keep, permit).await?;
        if let Some(audit) = call.checks.audit.clone().filter(|_| call.start.command.is_some()) {
            gate::log_exit(audit, session.clone());
        }
        drop(turn);
        call.client.set_last_used(&session);
        call.client.follow(&session);
        call.target = Target::Session(Handle(session));
        Ok((self.call(call, Op::WaitForStart).await?, notices))
    }

    /// Starts a session that is in no listing, and that only its handle reaches.
    pub async fn open(
        &self,
        spec: SessionSpec,
        checks: &mut Checks,
        aborted: impl Future<Output = Error>,
    ) -> Result<Handle> {
        self.sessions.local.open_unlisted(self.admit_unless(aborted, spec, checks).await?).await.map(Handle)
    }

    /// `aborted` ends the wait for the person's answer, but not the start, which would leave the session behind.
    async fn admit_unless(
        &self,
        aborted: impl Future<Output = Error>,
        spec: SessionSpec,
        checks: &mut Checks,
    ) -> Result<SessionSpec> {
        let mut turn = Turn::default();
        tokio::select! {
            biased;
            error = aborted => Err(error),
            permit = self.admit_session(checks, spec, None, &mut turn) => Ok(permit?.into_inner()),
        }
    }

    /// Rejoins the kept session `id` of the project that `spec` starts in, or starts it.
    pub async fn open_kept(
        &self,
        id: &str,
        spec: SessionSpec,
        keep_for: Duration,
        checks: &mut Checks,
        aborted: impl Future<Output = Error>,
    ) -> Result<Handle> {
        let kept = DaemonClient::new(keep_for, &spec, usize::MAX);
        let mut found = kept.find(check_id(id)?).await;
        if let Err(error) = &mut found {
            kept.refuse_once(id, error);
        }
        if let Some(existing) = found? {
            return Ok(Handle(existing.entry));
        }
        Ok(Handle(kept.open(id, self.admit_unless(aborted, spec, checks).await?).await?.entry))
    }

    /// Ends all that the session started, and frees its id. Returns the id.
    pub async fn close(&self, call: &mut Call<'_>) -> Result<String> {
        let id = self.id_of(call).await?;
        let was_lost = self.sessions.free_lost(&id);
        let (_turn, session) = match &call.target {
            Target::Session(handle) => (Turn::default(), Some(handle.0.clone())),
            _ => (self.take_turn(call, &id).await, self.sessions.find(&id).await?),
        };
        match session {
            Some(session) => self.close_session(&session).await?,
            None if was_lost => {}
            // To a server's clients `default` is always there, started or not.
            None if id == DEFAULT && !call.client.id().is_command_line() => {}
            None => return Err(self.sessions.unknown(&id).await),
        }
        call.client.forget(&id);
        Ok(id)
    }

    /// Finishes every recording and ends every process.
    pub async fn shut_down(&self) {
        tokio::join!(
            self.recordings.stop_where(StopReason::ServerShutdown, |_| true),
            self.sessions.local.shut_down()
        );
    }

    async fn close_session(&self, session: &Entry) -> Result<()> {
        self.sessions.close(session).await?;
        let is_its_own = |other: &Entry| Arc::ptr_eq(&other.terminal, &session.terminal);
        self.recordings.stop_where(StopReason::SessionExit, is_its_own).await;
        Ok(())
    }

    /// Closes sessions that have sat at their prompt for `limit`. Returns when the next may be due.
    async fn close_idle(&self, limit: Duration) -> Duration {
        let mut next = limit;
        for (entry, session) in self.sessions.local.sessions() {
            let turn = self.join_queue(&entry.id);
            match limit.checked_sub(session.quiet_for()) {
                Some(left) => next = next.min(left),
                None if turn.is_first() && session.is_unused().await => {
                    session.note_closing("unused");
                    drop(self.close_session(&entry).await)
                }
                None => {}
            }
        }
        next
    }
}

/// Closes idle sessions for as long as the workspace exists.
pub(super) async fn close_when_idle(workspace: Weak<Workspace>, limit: Duration) {
    let mut pause = limit;
    loop {
        tokio::time::sleep(pause).await;
        let Some(workspace) = workspace.upgrade() else { return };
        pause = workspace.close_idle(limit).await;
    }
}
