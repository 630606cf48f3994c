//! Running a command in a session's shell.

use std::time::{Duration, Instant};

use term::error::{Delivered, Result};
use term::output::{Budget, Position};

use super::refusal::{busy, refusal_error};
use super::search::Search;
use super::wait::{Ending, Goal, Stop};
use super::watcher::{Watcher, status, wait_for_start};
use super::{Io, Turn, Wake, input, wait, with};
use crate::detect::Observation;
use crate::driver::{Author, Delivery, Refusal, ShellDriver, Step};
use crate::input::Change;
use crate::kernel::SHOWS_UNREAD_OUTPUT;
use crate::protocol::{Action, ClientView, Input, Notice, Outcome, Run, Shown, State, Status, Wait};
use crate::shell::{self, Phase};
use crate::state::{Effect, MIN_PAUSE, SessionState};

/// How long a prompt theme may take.
const SLOW_PROMPT: Duration = Duration::from_millis(1500);
/// What a command still gets when its shell took the whole timeout to begin it.
const AFTER_LATE_START: Duration = Duration::from_secs(1);

pub async fn run(io: &impl Io, request: Run, client: &ClientView, mut turn: Turn) -> Result<Outcome> {
    shell::without_nul(&request.command)?;
    let began = io.now().checked_sub(request.waited).unwrap_or_else(|| io.now());
    let deadline = began + request.timeout;
    let regex = match request.until.clone() {
        Some(pattern) => Some(Search::compile(io, pattern).await?),
        None => None,
    };
    let refuse = |refusal| with(io, |state| refusal_error(state, client, refusal, Delivered::NotRun));
    if io.with_state(|state| request.judged_at.is_some_and(|inputs| inputs != state.driver().inputs())) {
        return Err(refuse(Refusal::Changed(Change::OthersTyped)));
    }

    let place = Place::join(io);
    if !place.wait(&mut turn, deadline).await {
        return Err(busy(&status(io).await));
    }
    let ports_before = if request.listening { Some(io.listening().await) } else { None };
    // A shell with no hooks has no mark to say that it is still reading its start-up files.
    if io.with_state(|state| state.has_no_hooks && state.driver().inputs() == 0) {
        wait_for_start(io).await;
    }

    let mut watcher = Watcher::new(io);
    let shell = client.last_status.as_ref().map(|told| told.shell);
    let delivery = Delivery::new(&request.command, client.client, shell, began, deadline);
    let delivered = Pending { io, delivery, is_settled: false }.deliver(&mut watcher, &mut turn).await?;
    let id = match delivered {
        Step::Began(id) => id,
        Step::Refused(Refusal::Busy) => return Err(busy(&status(io).await)),
        Step::Refused(refusal) => return Err(refuse(refusal)),
        _ => return type_command(io, request, client, deadline, turn).await,
    };

    let (floor, now) = (io.with_state(|state| state.echo.from), io.now());
    let deadline = if now < deadline { deadline } else { now + request.timeout.min(AFTER_LATE_START) };
    drop(turn);
    if regex.is_none() && ports_before.is_none() {
        return Ok(await_command(&mut watcher, id, deadline, request.budget).await);
    }
    let mut goal = Goal { search: regex.map(|regex| Search::new(regex, floor)), quiet: None, ports_before };
    let stop = |observation: Option<&Observation>| {
        let has_ended = io.with_state(|state| state.log.get(id).is_none_or(|record| record.end.is_some()));
        let has_stopped = observation.is_some_and(|it| it.is_at_rest() && it.status.state != State::Running);
        (has_ended || has_stopped).then_some(Stop::Over)
    };
    let ending = goal.pursue(&mut watcher, None, deadline, stop).await?;
    let outcome = await_command(&mut watcher, id, io.now(), request.budget).await;
    let timed_out = outcome.timed_out && ending == Ending::TimedOut;
    Ok(Outcome { matched: Some(ending.is_met()), timed_out, ..outcome })
}

/// A place in the session's queue of commands, which run one at a time.
struct Place<'a, I: Io> {
    io: &'a I,
    number: u64,
}

impl<'a, I: Io> Place<'a, I> {
    fn join(io: &'a I) -> Self {
        io.with_state(|state| {
            let number = state.runs.back().map_or(0, |last| last + 1);
            state.runs.push_back(number);
            Self { io, number }
        })
    }

    /// Returns false if it is not first by `deadline`.
    async fn wait(&self, turn: &mut Turn, deadline: Instant) -> bool {
        loop {
            let (is_first, seen) =
                self.io.with_state(|state| (state.runs.front() == Some(&self.number), state.counters()));
            if is_first || self.io.now() >= deadline {
                return is_first;
            }
            // The keys that will end the command ahead must get through.
            turn.take();
            self.io.wait(Wake { changes: Some(seen.changes), prints: None, until: Some(deadline) }).await;
        }
    }
}

impl<I: Io> Drop for Place<'_, I> {
    fn drop(&mut self) {
        self.io.with_state(|state| {
            state.runs.retain(|number| *number != self.number);
            if !state.runs.is_empty() {
                state.mark_changed();
            }
        });
    }
}

/// A delivery under way. If the call is cancelled or fails, the command is withdrawn.
struct Pending<'a, I: Io> {
    io: &'a I,
    delivery: Delivery<'a>,
    is_settled: bool,
}

impl<I: Io> Pending<'_, I> {
    /// Returns the delivery's last step.
    async fn deliver(mut self, watcher: &mut Watcher<'_, I>, turn: &mut Turn) -> Result<Step> {
        let mut needs_sample = true;
        loop {
            let step = with(self.io, |state| {
                let (observation, now) =
                    (watcher.take(state).map(|it| allow_for_unseen_output(it, state)), state.now());
                // A shell that does not answer must not keep Ctrl+C or `close` waiting.
                turn.take_if(|_| state.driver().is_stalled());
                let step = state.drive(|driver| self.delivery.step(driver, observation.as_ref(), now));
                if matches!(step, Step::Wait(_)) && std::mem::take(&mut needs_sample) {
                    // Most often a mark is about to come, and a sample would only delay it.
                    let driver = state.driver();
                    let expects_mark =
                        driver.is_suppressing() || driver.phase() == Some(Phase::Prompt { drawn: false });
                    state.request_sample(if expects_mark { MIN_PAUSE } else { Duration::ZERO });
                }
                step
            });
            match step {
                Step::Post(script) => {
                    self.io.post_command(&script)?;
                    needs_sample = true;
                }
                Step::Wait(until) => drop(watcher.changed(until).await),
                last => {
                    self.is_settled = true;
                    return Ok(last);
                }
            }
        }
    }
}

impl<I: Io> Drop for Pending<'_, I> {
    fn drop(&mut self) {
        if self.is_settled {
            return;
        }
        with(self.io, |state| {
            state.drive(ShellDriver::withdraw);
            state.ask_for(Effect::WakePump);
        });
        if self.delivery.is_posted() {
            let _ = self.io.post_command("");
        }
    }
}

/// Where a mark may still be on its way unseen, nothing proves that a command was not run, so none is
/// retried. It is then worth waiting longer for a prompt's marks before typing without them.
fn allow_for_unseen_output(mut observation: Observation, state: &SessionState) -> Observation {
    if !SHOWS_UNREAD_OUTPUT {
        observation.caught_up = false;
        let is_drawing = state.driver().phase() == Some(Phase::Prompt { drawn: false });
        observation.takes_a_line &= !is_drawing || observation.since_io >= SLOW_PROMPT;
    }
    observation
}

async fn await_command(
    watcher: &mut Watcher<'_, impl Io>,
    id: u64,
    deadline: Instant,
    budget: Budget,
) -> Outcome {
    let io = watcher.io;
    let mut last_sample = None;
    loop {
        // The error is how long to wait for.
        let reply = with(io, |state| {
            let is_last = last_sample.is_some();
            let observation = last_sample.take().or(watcher.take(state).filter(Observation::is_at_rest));
            let Some(record) = state.log.get(id).cloned() else {
                return Ok(Outcome::of(state.resting_status()));
            };
            // Only an end that a shell has reported means that the shell is at its prompt.
            match (record.end.filter(|end| end.exit_code.is_some()), observation) {
                (Some(_), _) if state.checks_due() && !is_last => Err(deadline),
                (Some(end), observation) => {
                    let may_wait = !is_last && observation.is_none_or(|it| !it.status.state.is_waiting());
                    state.finished(&record, end, may_wait, budget)
                }
                (None, Some(observation)) => {
                    let (timed_out, elapsed) = (!observation.is_at_rest(), Some(state.now() - record.began));
                    Ok(Outcome {
                        timed_out,
                        elapsed,
                        ..state.latest_output(observation.status, record.start.offset, budget)
                    })
                }
                (None, None) => Err(deadline),
            }
        });
        match reply {
            Ok(outcome) => return outcome,
            Err(until) => watcher.changed(until.min(deadline)).await,
        };
        if io.now() >= deadline {
            last_sample = Some(watcher.observe().await);
        }
    }
}

/// For a shell that we have no hooks for.
async fn type_command(
    io: &impl Io,
    request: Run,
    client: &ClientView,
    deadline: Instant,
    turn: Turn,
) -> Result<Outcome> {
    let prompt = with(io, |state| {
        let prompt = state.before_cursor();
        state.drive(|driver| driver.begin_typed(&request.command, Author::Client(client.client)));
        prompt
    });
    let left = deadline.saturating_duration_since(io.now());
    let Run { command, until: pattern, listening, budget, .. } = request;
    let wait = Wait { pattern, listening, or_question: true, ..Wait::bare(left, budget) };
    let timeout = if wait.has_condition() { Duration::ZERO } else { left };
    let input = Input::new(Action::Send { text: command, enter: true }, timeout, budget);
    // The delivery has dealt with any question, but the shell may yet end before the command is typed.
    let shell = client.last_status.as_ref().map(|told| Status { shell: told.shell, ..Status::default() });
    let mut client = ClientView::new(client.client);
    client.last_status = shell;
    let mut outcome = input::send_now(io, input, &client, turn).await?;
    if wait.has_condition() {
        let start = Position { offset: io.with_state(|state| state.log.origin().offset), revision: u64::MAX };
        let shown = Shown { output: Some((0, start)), notices: 0 };
        client.advance(&mut Outcome { shown, ..Outcome::default() }, false);
        outcome = wait::wait(io, wait, &client, None).await?;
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
