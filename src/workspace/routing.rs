//! Passing a call to its session in turn, and recording what the client is told.

use engine::protocol::{Action, Format, Input, Notice, Op, Outcome, Reply, Run, ShellId};
use engine::statements::mend_line_ends;
use term::error::{Code, Delivered, Error, Result};

use super::client::Cause;
use super::gate::Permit;
use super::sessions::OnMissing;
use super::{Call, Client, DEFAULT, Handle, Target, Workspace, check_id};
use crate::host::Entry;
use crate::queue::Turn;

impl Workspace {
    /// Carries out `op`. `T` is what its [`Reply`] holds, or the reply itself.
    pub async fn call<T: TryFrom<Reply, Error: Into<Error>>>(
        &self,
        call: &mut Call<'_>,
        op: Op,
    ) -> Result<T> {
        // The future is tens of kilobytes, which each caller's frames would otherwise hold many times over.
        Box::pin(self.route(call, op)).await?.try_into().map_err(Into::into)
    }

    async fn route(&self, call: &mut Call<'_>, mut op: Op) -> Result<Reply> {
        let id = self.id_of(call).await?;
        if let (Target::Active, Op::Input(input)) = (&call.target, &op) {
            call.client.check_session_meant(&id, &input.action)?;
        }
        let turn = if op.is_ordered() { self.take_turn(call, &id).await } else { Turn::default() };
        if let Op::Run(run) = &mut op {
            mend_line_ends(&mut run.command);
            run.cwd = self.sessions.directory(&mut call.start).await.or(run.cwd.take());
            run.waited = call.arrived.elapsed();
        }
        let (session, mut notices) = self.find(call, &id, &op).await?;
        // A shell that ends while the command waits behind another has not run it.
        let may_retry =
            matches!((&op, &call.target), (Op::Run(Run { copy: None, .. }), Target::Active | Target::Id(_)))
                && !notices.iter().any(|it| matches!(it, Notice::Restarted { .. }));
        let retry = may_retry.then(|| op.clone());
        let reports_state = matches!(op, Op::Run(_) | Op::Input(_));
        let forwarding = async {
            if reports_state {
                self.add_session_rules(&mut call.checks, &session).await?;
            }
            self.forward_checked(call, &session, op, turn).await
        };
        let mut result = forwarding.await;
        if let (Err(error @ Error { code: Code::Ended, hint: None, .. }), Some(op)) = (&result, retry)
            && !error.may_have_run()
        {
            let turn = self.take_turn(call, &id).await;
            // If it was closed, it stays closed.
            if self.sessions.is_own(&id).await {
                let (session, restarted) = self.find(call, &id, &op).await?;
                notices = restarted;
                result = self.forward_checked(call, &session, op, turn).await;
            }
        }
        if let Err(error @ Error { code: Code::Ended, advice: None, .. }) = &mut result
            && may_retry
            && !error.may_have_run()
            && self.kept().is_some_and(|kept| kept.has_used(&id))
        {
            error.advice = Some("If you send it again, it goes to a fresh shell on this machine.".into());
        }
        if let Some((asked, _)) = &mut call.checks.answered {
            notices.splice(..0, asked.notices.drain(..));
        }
        if let Some(deferred) = &mut call.checks.deferred {
            deferred.notices.append(&mut notices);
        }
        match &mut result {
            Ok(Reply::Outcome(outcome)) => drop(outcome.notices.splice(..0, notices)),
            // With no screen to quote, it is the session's process that did not answer.
            Err(Error { delivered: Some(Delivered::Maybe), screen: None, .. }) => {}
            Err(Error { code: Code::Busy | Code::Ended | Code::Timeout, .. }) if reports_state => {
                let session = call.session.clone().map_or(session, |handle| handle.0);
                let status = self.forward_checked(call, &session, Op::Status, Turn::default()).await;
                call.refused_in = status.and_then(Outcome::try_from).ok();
                if let Some(outcome) = &mut call.refused_in {
                    outcome.notices.splice(..0, notices);
                }
            }
            // The client must still hear of a session that is new.
            Err(error) => {
                for notice in notices {
                    *error = error.clone().with_advice(format_args!("Note: {notice}."));
                }
            }
            Ok(_) => {}
        }
        result
    }

    /// Carries out `op` for an onlooker, of whom nothing is remembered.
    pub async fn call_once<T: TryFrom<Reply, Error: Into<Error>>>(
        &self,
        session: &Handle,
        op: Op,
    ) -> Result<T> {
        self.call(&mut Call::to(&Client::default(), session), op).await
    }

    /// The id that the call is for.
    pub async fn id_of(&self, call: &mut Call<'_>) -> Result<String> {
        match &call.target {
            Target::Active => Ok(self.active(call.client).await),
            Target::Id(id) => check_id(id).map(str::to_owned),
            Target::Session(handle) => Ok(handle.id().to_owned()),
        }
    }

    pub(super) fn join_queue(&self, id: &str) -> Turn {
        let mut queues = self.queues.lock();
        queues.retain(|_, queue| !queue.is_empty());
        queues.entry(id.to_owned()).or_default().join()
    }

    /// Waits for the earlier calls to `id`, which need not exist yet, to have delivered their input.
    pub(super) async fn take_turn(&self, call: &mut Call<'_>, id: &str) -> Turn {
        let turn = self.join_queue(id);
        call.release_ticket();
        turn.wait().await;
        turn
    }

    /// The call's session, and what was done to get it.
    async fn find(&self, call: &mut Call<'_>, id: &str, op: &Op) -> Result<(Entry, Vec<Notice>)> {
        if let Target::Session(handle) = &call.target {
            call.session = Some(handle.clone());
            return Ok((handle.0.clone(), Vec::new()));
        }
        call.client.check_loss(id, call.arrived)?;
        let types = matches!(op, Op::Input(Input { action, .. }) if !matches!(action, Action::Signal(_) | Action::Resize { .. }));
        let on_missing = match op {
            // A copy to a session that is gone must not land on this machine.
            Op::Run(Run { copy: None, .. }) => OnMissing::Restart,
            _ if id != DEFAULT || call.client.id().is_command_line() => OnMissing::Refuse,
            _ if types => OnMissing::Restart,
            _ => OnMissing::StartAndWait,
        };
        let may_start = on_missing != OnMissing::Refuse && self.sessions.reserving(id).is_none();
        // Input that was meant for a nested shell or another host goes to the ended session, which refuses it.
        let (client, arrived) = (call.client, call.arrived);
        let may_restart = |entry: Entry| async move {
            let view = client.visit(&entry, arrived).cursor;
            let ended =
                entry.terminal.call(Op::Status, &view, Turn::default()).await.and_then(Outcome::try_from);
            match ended.ok().and_then(|outcome| outcome.status.lost) {
                Some(lost) => {
                    op.local() == Some(true) || op.text().is_some_and(|text| lost.is_repeated_by(text))
                }
                // So does input for a program that a kept session had when it ended.
                None if entry.terminal.joined().is_some() => !view.is_engaged(),
                None => view.last_status.is_none_or(|told| told.shell == ShellId::ROOT),
            }
        };
        let mut found = self.sessions.find_or_start(id, on_missing, may_restart, &mut call.start).await;
        if let (Err(error), Some(kept), true) = (&mut found, self.kept(), types || matches!(op, Op::Run(_))) {
            kept.refuse_once(id, error);
        }
        if types {
            found = found.and_then(|it| call.client.check_same_pane(&it.0).map(|()| it));
        }
        match &found {
            Ok((session, _)) => {
                call.client.set_last_used(session);
                call.session = Some(Handle(session.clone()));
            }
            // A session that has gone, such as a person's closed window, must not stay active. One that
            // could not start, for want of its shell or directory, does.
            Err(error) if error.code == Code::NotFound && !may_start => call.client.forget(id),
            Err(error) if error.code == Code::Ended => call.client.note_loss(id, error).await,
            Err(_) => {}
        }
        found
    }

    /// Passes an operation to the session, and records what the client is about to be told.
    pub(super) async fn forward(
        &self,
        call: &mut Call<'_>,
        session: &Entry,
        permit: Permit,
        turn: Turn,
    ) -> Result<Reply> {
        let (op, visit) = (permit.into_inner(), call.visit(session));
        let cause = match &op {
            Op::Run(_) | Op::Input(Input { action: Action::Send { .. } | Action::Type(_), .. }) => {
                Cause::Text
            }
            Op::Input(_) => Cause::Keys,
            _ => Cause::Reading,
        };
        let is_text_shot = matches!(op, Op::Screenshot(Format::Text));
        let mut reply = self.call_masked(session, op, &visit.cursor, turn).await?;
        match &mut reply {
            Reply::Outcome(outcome) if (call.is_delivered)(outcome) => {
                call.client.advance(session, &visit, outcome, cause, call.as_changes)
            }
            Reply::Screenshot(shot) => call.client.saw_screenshot(session, shot, is_text_shot),
            Reply::RecordingStarted(started) => self.recordings.add(&started.recording_id, session),
            _ => {}
        }
        Ok(reply)
    }
}
