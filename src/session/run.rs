//! Running a command in a session's shell.

use std::time::{Duration, Instant};

use engine::protocol::{Action, ClientView, Input, Notice, Outcome, Run, Shown, State, Status, Wait};
use term::error::{Delivered, Result};
use term::output::{Budget, Position};
use tokio::time::timeout_at;

use super::core::Core;
use super::driver::{Author, Delivery, Phase, Refusal, Step};
use super::observe::Observation;
use super::refusal::{busy, refusal_error};
use super::search::Search;
use super::wait::{Ending, Goal, Stop};
use super::watcher::Watcher;
use super::{Session, input, usage, wait};
use crate::queue::Turn;
use crate::{os, process};

/// How long a prompt theme may take.
const SLOW_PROMPT: Duration = Duration::from_millis(1500);
/// What a command still gets when its shell took the whole timeout to begin it.
const AFTER_LATE_START: Duration = Duration::from_secs(1);

pub async fn run(session: &Session, request: Run, cursor: &ClientView, turn: Turn) -> Result<Outcome> {
    process::without_nul(&request.command)?;
    let began = Instant::now().checked_sub(request.waited).unwrap_or_else(Instant::now);
    let deadline = began + request.timeout;
    let regex = match request.until.clone() {
        Some(pattern) => Some(Search::compile(pattern).await?),
        None => None,
    };
    let place = session.runs.join();
    // Behind another command, give up the turn: the keys that will end that one must get through.
    let mut turn = place.is_first().then_some(turn);
    if timeout_at(deadline.into(), place.wait()).await.is_err() {
        return Err(busy(&session.status().await));
    }

    let ports_before = if request.listening { Some(usage::listening(session).await) } else { None };
    // A shell with no hooks has no mark to say that it is still reading its start-up files.
    if session.has_no_hooks() && session.core.lock().driver.inputs() == 0 {
        session.wait_for_start().await;
    }

    let mut watcher = Watcher::new(session);
    let shell = cursor.last_status.as_ref().map(|told| told.shell);
    let delivery = Delivery::new(&request.command, cursor.client, shell, began, deadline);
    let mut pending = Pending { session, delivery, is_settled: false };
    let delivered = pending.deliver(&mut watcher, &mut turn).await?;
    drop(pending);
    match delivered {
        Step::Began(id) => {
            let floor = session.core.lock().echo.from;
            let now = Instant::now();
            let deadline =
                if now < deadline { deadline } else { now + request.timeout.min(AFTER_LATE_START) };
            drop(turn);
            if regex.is_none() && ports_before.is_none() {
                return Ok(await_command(session, &mut watcher, id, deadline, request.budget).await);
            }
            let mut goal =
                Goal { search: regex.map(|regex| Search::new(regex, floor)), quiet: None, ports_before };
            let stop = |observation: Option<&Observation>| {
                let has_ended = session.core.lock().log.get(id).is_none_or(|record| record.end.is_some());
                let has_stopped =
                    observation.is_some_and(|it| it.is_at_rest() && it.status.state != State::Running);
                (has_ended || has_stopped).then_some(Stop::Over)
            };
            let ending = goal.pursue(session, &mut watcher, None, deadline, stop).await?;
            let outcome = await_command(session, &mut watcher, id, Instant::now(), request.budget).await;
            let timed_out = outcome.timed_out && ending == Ending::TimedOut;
            Ok(Outcome { matched: Some(ending.is_met()), timed_out, ..outcome })
        }
        Step::Refused(Refusal::Busy) => Err(busy(&session.status().await)),
        Step::Refused(refusal) => Err(refusal_error(&session.lock(), cursor, refusal, Delivered::NotRun)),
        _ => type_command(session, request, cursor, deadline, turn.unwrap_or_default()).await,
    }
}

/// A delivery under way. If the call is cancelled or fails, the command is withdrawn.
struct Pending<'a> {
    session: &'a Session,
    delivery: Delivery<'a>,
    is_settled: bool,
}

impl Pending<'_> {
    /// Returns the delivery's last step.
    async fn deliver(&mut self, watcher: &mut Watcher<'_>, turn: &mut Option<Turn>) -> Result<Step> {
        let mut needs_sample = true;
        loop {
            let step = {
                let mut core = self.session.lock();
                let observation = watcher.take(&core).map(|it| allow_for_unseen_output(it, &core));
                // A shell that does not answer must not keep Ctrl+C or `close` waiting.
                turn.take_if(|_| core.driver.is_stalled());
                core.drive(|driver| self.delivery.step(driver, observation.as_ref(), Instant::now()))
            };
            match step {
                Step::Post(script) => {
                    self.session.post_command(&script)?;
                    needs_sample = true;
                }
                Step::Wait(until) => {
                    if std::mem::take(&mut needs_sample) {
                        // Most often a mark is about to come, and a sample would only delay it.
                        let core = self.session.core.lock();
                        let expects_mark = core.driver.is_suppressing()
                            || core.driver.phase() == Some(Phase::Prompt { drawn: false });
                        drop(core);
                        if expects_mark { watcher.request_soon() } else { watcher.request(Duration::ZERO) }
                    }
                    watcher.changed(until).await;
                }
                last => {
                    self.is_settled = true;
                    return Ok(last);
                }
            }
        }
    }
}

/// Where a mark may still be on its way unseen, nothing proves that a command was not run, so none is
/// retried. It is then worth waiting longer for a prompt's marks before typing without them.
fn allow_for_unseen_output(mut observation: Observation, core: &Core) -> Observation {
    if !os::SHOWS_UNREAD_OUTPUT {
        observation.caught_up = false;
        let is_drawing = core.driver.phase() == Some(Phase::Prompt { drawn: false });
        observation.takes_a_line &= !is_drawing || observation.quiet >= SLOW_PROMPT;
    }
    observation
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        if self.is_settled {
            return;
        }
        let mut core = self.session.lock();
        core.drive(|driver| driver.withdraw());
        core.wake_pump();
        drop(core);
        if self.delivery.is_posted() {
            let _ = self.session.post_command("");
        }
    }
}

async fn await_command(
    session: &Session,
    watcher: &mut Watcher<'_>,
    id: u64,
    deadline: Instant,
    budget: Budget,
) -> Outcome {
    let mut last_sample = None;
    let mut until = deadline;
    loop {
        {
            let mut core = session.lock();
            let is_last = last_sample.is_some();
            let observation = last_sample.take().or(watcher.take(&core).filter(|it| it.is_at_rest()));
            let Some(record) = core.log.get(id).cloned() else { return Outcome::of(core.resting_status()) };
            let start = record.start.offset;
            // Only an end that a shell has reported means that the shell is at its prompt.
            if let Some(end) = record.end.filter(|end| end.exit_code.is_some()) {
                let is_latest = core.log.latest().is_some_and(|it| it.id == id) && core.driver.is_at_prompt();
                let hooks_end = core
                    .prompt_hooks
                    .wait(&core.log.transcript)
                    .map(|wait| record.began + end.duration + wait);
                let may_wait =
                    is_latest && !is_last && observation.is_none_or(|it| !it.status.state.is_waiting());
                if let Some(time) = hooks_end.filter(|time| may_wait && Instant::now() < *time) {
                    until = time.min(deadline);
                } else if !core.checks_due || is_last {
                    let status = Status { exit_code: end.exit_code, ..core.resting_status() };
                    let printed = core.prompt_hooks.printed().filter(|_| is_latest);
                    let news = printed.filter(|it| it.is_news).map_or(end.position, |it| it.end);
                    let mut outcome = core.log.outcome(start, news, &[], budget);
                    if let Some(printed) = printed.filter(|it| it.is_same) {
                        outcome.shown.output = Some((start, printed.end));
                    }
                    return without_exit_message(Outcome { status, elapsed: Some(end.duration), ..outcome });
                }
            } else if let Some(observation) = observation {
                let outcome = core.latest_output(observation.status.state, start, budget);
                let timed_out = !observation.is_at_rest();
                let elapsed = Some(record.began.elapsed());
                return Outcome { status: observation.status, timed_out, elapsed, ..outcome };
            }
        }
        watcher.changed(std::mem::replace(&mut until, deadline)).await;
        if Instant::now() >= deadline {
            last_sample = Some(watcher.observe().await);
        }
    }
}

/// For a shell that we have no hooks for.
async fn type_command(
    session: &Session,
    request: Run,
    cursor: &ClientView,
    deadline: Instant,
    turn: Turn,
) -> Result<Outcome> {
    let prompt = session.lock().before_cursor();
    session.lock().drive(|driver| driver.begin_typed(&request.command, Author::Client(cursor.client)));
    let left = || deadline.saturating_duration_since(Instant::now());
    let Run { command, until: pattern, listening, budget, .. } = request;
    let wait = Wait { pattern, listening, or_question: true, ..Wait::bare(left(), budget) };
    let timeout = if wait.has_condition() { Duration::ZERO } else { left() };
    let input = Input::new(Action::Send { text: command, enter: true }, timeout, budget);
    // The delivery has dealt with any question, but the shell may yet end before the command is typed.
    let shell = cursor.last_status.as_ref().map(|told| Status { shell: told.shell, ..Status::default() });
    let mut cursor = ClientView::new(cursor.client);
    cursor.last_status = shell;
    let mut outcome = input::send_now(session, input, &cursor, turn).await?;
    if wait.has_condition() {
        let start = Position { offset: session.core.lock().log.origin().offset, revision: u64::MAX };
        cursor.advance(
            &mut Outcome { shown: Shown { output: Some((0, start)), notices: 0 }, ..Outcome::default() },
            false,
        );
        outcome = wait::wait(session, wait, &cursor, Turn::default()).await?;
    }
    if outcome.status.state == State::Idle {
        // Output that ends with no newline shares its last line with the prompt.
        match outcome.output.last_line().trim_end().strip_suffix(prompt.trim_end()).map(str::len) {
            Some(kept @ 1..) => outcome.output.shorten_last_line(kept),
            _ => outcome.output.drop_last_line(),
        }
        // cmd leaves a blank line before its prompt.
        outcome.output.trim_end();
        outcome.notices.push(Notice::NoExitCodes);
    }
    Ok(outcome)
}

/// bash prints "exit" as it ends, which is not the command's output.
fn without_exit_message(mut outcome: Outcome) -> Outcome {
    if outcome.status.state == State::Ended && outcome.output.last_line() == "exit" {
        outcome.output.drop_last_line();
    }
    outcome
}
