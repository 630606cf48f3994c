//! Which code answers each operation.

use std::sync::Arc;

use engine::call::{self, Io, Wake};
use engine::protocol::{
    Action, ClientView, Notice, Op, Outcome, Overview, Read, Reply, Run, Screenshot, Select, State,
};
use term::error::Result;

use super::{Session, copy, guarded, jobs, recordings, usage};
use crate::queue::Turn;
use crate::reading::{self, LogOwner};
use crate::task::{blocking, compute};

/// Whether `dir` exists, and is not where the process is.
fn is_elsewhere(pid: u32, dir: &std::path::Path) -> bool {
    // A deleted directory has no path, but Linux's link still leads to it.
    let is_deleted = || std::fs::metadata(format!("/proc/{pid}/cwd")).is_ok();
    dir.canonicalize().is_ok_and(|named| crate::os::cwd_of(pid).map_or_else(is_deleted, |real| real != named))
}

impl Session {
    /// Carries out `op` for the client that has `client`.
    ///
    /// `turn` is the caller's place among the calls to this session, and has already come. It is
    /// dropped as soon as any input is delivered, so that a long wait holds up nobody.
    pub async fn call(self: &Arc<Self>, op: Op, client: &ClientView, turn: Turn) -> Result<Reply> {
        guarded::before(self, &op)?;
        guarded::after(self, self.carry_out(op, client, turn).await)
    }

    async fn carry_out(self: &Arc<Self>, op: Op, client: &ClientView, turn: Turn) -> Result<Reply> {
        let (link, local) = (&self.link, op.local());
        let starts_job =
            matches!(&op, Op::Run(request) if engine::statements::may_start_job(&request.command));
        let (waits, acts) = (matches!(op, Op::Wait(_)), matches!(op, Op::Run(_) | Op::Input(_)));
        let keeps_turn = acts || waits || matches!(op, Op::StartRecording(_) | Op::Close);
        let turn: call::Turn = keeps_turn.then_some(Box::new(turn));
        let reply = match op {
            Op::Run(ref run @ Run { copy: Some(ref what), .. }) => {
                copy::copy(self, run, what, client, turn).await?.into()
            }
            Op::Run(request) => {
                self.measured(request.listening, call::run(link, request, client, turn)).await?.into()
            }
            Op::Input(mut request) => {
                let mut turn = turn;
                if matches!(request.action, Action::Send { enter: true, .. })
                    && let Some((pid, dir)) = link.with_state(|state| state.resting_shell())
                    && blocking(move || is_elsewhere(pid, &dir)).await?
                {
                    call::follow_dir(link, client, &mut request, &mut turn).await;
                }
                call::send(link, request, client, turn).await?.into()
            }
            Op::Wait(request) => {
                self.measured(request.listening, call::wait(link, request, client, turn)).await?.into()
            }
            Op::Frame(request) => call::wait_for_frame(link, request).await.into(),
            Op::Keys(bytes) => self.pass_keys(&bytes).map(|()| Reply::Done)?,
            Op::Password { prompt, text } => {
                call::send_password(link, prompt, &text).await.map(|()| Reply::Done)?
            }
            Op::Overview { ports } => {
                let (project, scrollback) = (self.spec.project.clone(), self.spec.scrollback);
                let rules = self.spec.rules.as_deref().cloned();
                Overview { project, scrollback, rules, ..call::overview(link, ports).await }.into()
            }
            Op::Read(request) => self.read(request, client).await?.into(),
            Op::View(request) => call::view(link, request).await.into(),
            Op::Screenshot(format) => {
                let (status, snapshot) = (call::status_with_prompt(link).await, self.snapshot());
                compute(move || Screenshot::render(&snapshot, format, status)).await??.into()
            }
            Op::Status => Outcome::of(self.status().await).into(),
            Op::News => call::news_since(link, client).await.map_or(Reply::Done, |it| Outcome::of(it).into()),
            Op::History => self.history().into(),
            Op::Info => self.info().await.into(),
            Op::CommandTarget => call::command_target(link).await.into(),
            Op::KeyTarget => call::key_target(link).await.into(),
            Op::Redact(value) => Reply::Redacted(guarded::redact(self, value).await),
            Op::WaitForEnd(id) => Vec::from_iter(call::wait_for_end(link, id).await).into(),
            Op::WaitForStart => {
                call::wait_for_start(link).await;
                self.info().await.into()
            }
            Op::WaitForChange => match link.with_state(|state| (state.exit_code(), state.counters())) {
                (None, seen) => {
                    link.wait(Wake { prints: Some(seen.prints), ..Wake::default() }).await;
                    Reply::Done
                }
                (code, _) => return Err(call::ended(code)),
            },
            Op::WaitForExit => {
                self.wait_for_exit().await;
                self.info().await.into()
            }
            Op::StartRecording(options) => recordings::start(self, options).await?.into(),
            Op::StopRecording(id, reason) => {
                call::sample(link).await;
                self.recordings.stop(&id, reason).await?.into()
            }
            Op::Close => {
                self.note_closing("agent");
                self.close().await.map(|()| Reply::Done)?
            }
        };
        let Reply::Outcome(mut outcome) = reply else { return Ok(reply) };
        let status = &mut outcome.status;
        if status.state == State::Idle && (starts_job || waits || (acts && status.was_suspended())) {
            status.stopped = jobs::find_stopped(self, starts_job).await;
        }
        link.with_state(|state| state.add_notices(&mut outcome, client, local));
        reading::condense(self, &mut outcome.output).await?;
        Ok(outcome.into())
    }

    /// Awaits `work`. If it leaves a program running or `wants_ports`, adds what the session is doing.
    async fn measured(
        &self,
        wants_ports: bool,
        work: impl Future<Output = Result<Outcome>>,
    ) -> Result<Outcome> {
        let mut outcome = tokio::select! {
            biased;
            outcome = work => outcome?,
            never = usage::keep_sampling(self) => never,
        };
        if outcome.status.state == State::Running {
            outcome.usage = usage::measure(self).await;
        } else if wants_ports {
            outcome.usage.listening = self.link.listening().await;
        }
        let is_far = outcome.status.login.is_some() && wants_ports && outcome.matched == Some(false);
        outcome.notices.extend(is_far.then_some(Notice::FarPortsUnseen));
        Ok(outcome)
    }

    async fn read(&self, request: Read, client: &ClientView) -> Result<Outcome> {
        call::wait_for_rc(&self.link).await;
        let status = self.status().await;
        let screen = call::rest_of_output(&self.link, &request, client);
        if let Some(screen) = screen {
            let (whole, screen) = (request.budget, format!("\n{screen}"));
            let screen = whole.with_amount(whole.amount() / 2).head(&screen);
            let budget = whole.with_amount(whole.amount() - whole.cost(screen));
            let mut outcome = reading::read(self, Read { budget, ..request }, client).await?;
            // A page that stops short of the last row is not followed by the screen.
            match &mut outcome.output {
                output if output.gap.is_none() => output.head.push_str(screen),
                output if !output.tail.is_empty() => output.tail.push_str(screen),
                _ => {}
            }
            outcome.output.source = None;
            return Ok(Outcome { status, ..outcome });
        }
        if matches!(request.select, Select::Unseen) && client.skipped().is_empty() {
            return Ok(call::read_unseen(&self.link, status, client, request.budget));
        }
        Ok(Outcome { status, ..reading::read(self, request, client).await? })
    }
}
