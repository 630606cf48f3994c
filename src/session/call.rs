//! Which code answers each operation.

use std::sync::Arc;

use engine::protocol::{ClientView, Notice, Op, Outcome, Part, Read, Reply, Screenshot, Select, State, View};
use term::error::Result;
use term::output::Excerpt;

use super::{Session, each_line, guarded, input, jobs, news, person, reader, recordings, run, usage, wait};
use crate::queue::Turn;
use crate::reading;
use crate::reading::LogOwner;
use crate::task::compute;

impl Session {
    /// Carries out `op` for the client that has `cursor`.
    ///
    /// `turn` is the caller's place among the calls to this session, and has already come. It is
    /// dropped as soon as any input is delivered, so that a long wait holds up nobody.
    pub async fn call(self: &Arc<Self>, op: Op, cursor: &ClientView, turn: Turn) -> Result<Reply> {
        guarded::before(self, &op)?;
        guarded::after(self, self.carry_out(op, cursor, turn).await)
    }

    async fn carry_out(self: &Arc<Self>, op: Op, cursor: &ClientView, turn: Turn) -> Result<Reply> {
        let starts_job = matches!(&op, Op::Run(request) if jobs::may_start_job(&request.command));
        let (waits, acts) = (matches!(op, Op::Wait(_)), matches!(op, Op::Run(_) | Op::Input(_)));
        let mut outcome = match op {
            Op::Run(request) => {
                self.measured(request.listening, run::run(self, request, cursor, turn)).await?
            }
            Op::Input(request) if request.each_line => each_line::send(self, request, cursor, turn).await?,
            Op::Input(request) => input::send(self, request, cursor, turn).await?,
            Op::Wait(request) => {
                self.measured(request.listening, wait::wait(self, request, cursor, turn)).await?
            }
            Op::StartRecording(options) => return Ok(recordings::start(self, options).await?.into()),
            Op::Close => return self.close().await.map(|()| Reply::Done),
            op => {
                drop(turn);
                match self.query(op, cursor).await? {
                    Reply::Outcome(outcome) => outcome,
                    reply => return Ok(reply),
                }
            }
        };
        let status = &mut outcome.status;
        if status.state == State::Idle && (starts_job || waits || (acts && jobs::was_suspended(status))) {
            status.stopped = jobs::find_stopped(self, starts_job).await;
        }
        self.core.lock().add_notices(&mut outcome, cursor);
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
            outcome.usage.listening = usage::listening(self).await;
        }
        let is_far = outcome.status.login.is_some() && wants_ports && outcome.matched == Some(false);
        outcome.notices.extend(is_far.then_some(Notice::FarPortsUnseen));
        Ok(outcome)
    }

    /// The operations that need no turn.
    async fn query(&self, op: Op, cursor: &ClientView) -> Result<Reply> {
        Ok(match op {
            Op::Keys(bytes) => self.pass_keys(&bytes).map(|()| Reply::Done)?,
            Op::Password { prompt, text } => {
                person::send_password(self, prompt, &text).await.map(|()| Reply::Done)?
            }
            Op::Overview { ports } => person::overview(self, ports).await.into(),
            Op::Read(request) => self.read(request, cursor).await?.into(),
            Op::View(request) => self.view(request).await.into(),
            Op::Screenshot(format) => {
                let status = self.status_with_prompt().await;
                let snapshot = self.snapshot();
                compute(move || Screenshot::render(&snapshot, format, status)).await??.into()
            }
            Op::News => match &cursor.last_status {
                Some(told) => news::since(self, told).await.map_or(Reply::Done, |it| Outcome::of(it).into()),
                None => Reply::Done,
            },
            Op::History => self.history().into(),
            Op::Info => self.info().await.into(),
            Op::WaitForEnd(id) => Vec::from_iter(wait::wait_for_end(self, id).await).into(),
            Op::CommandTarget => reader::of_commands(self).await.into(),
            Op::KeyTarget => reader::of_keys(self).await.into(),
            Op::Redact(value) => Reply::Redacted(guarded::redact(self, value).await),
            Op::WaitForStart => {
                self.wait_for_start().await;
                self.info().await.into()
            }
            Op::WaitForChange => {
                let mut printed = self.printed.subscribe();
                self.pty()?;
                let _ = printed.changed().await;
                Reply::Done
            }
            Op::WaitForExit => {
                self.wait_for_exit().await;
                self.info().await.into()
            }
            Op::StopRecording(id, reason) => {
                self.flush_events().await;
                self.recordings.stop(&id, reason).await?.into()
            }
            _ => Outcome::of(self.status().await).into(),
        })
    }

    async fn read(&self, request: Read, cursor: &ClientView) -> Result<Outcome> {
        self.wait_for_rc().await;
        let status = self.status().await;
        if !matches!(request.select, Select::Unseen) || !cursor.skipped().is_empty() {
            return Ok(Outcome { status, ..reading::read(self, request, cursor).await? });
        }
        let mut core = self.lock();
        let start = core.log.transcript.resume(cursor.seen());
        let mut outcome = core.latest_output(status.state, start, request.budget);
        // Its reply may have gone to a call that the client had given up on.
        if outcome.output.total_lines == 0 && core.log.total_lines() > 0 {
            outcome.notices.push(Notice::NothingNew);
        }
        Ok(Outcome { status, ..outcome })
    }

    async fn view(&self, request: View) -> Outcome {
        let status = self.status_with_prompt().await;
        let screen = &self.lock().screen;
        let text = match request.part {
            Part::Screen => screen.text(),
            Part::All => screen.last_lines(usize::MAX),
            Part::Last(lines) => screen.last_lines(lines),
            Part::Above(pages) => screen.above(pages.saturating_mul(screen.size().rows.into())),
        };
        Outcome { output: Excerpt::clip(&text, request.budget), ..Outcome::of(status) }
    }
}
