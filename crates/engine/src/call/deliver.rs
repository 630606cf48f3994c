//! Taking a command through the driver, in its turn.

use std::time::{Duration, Instant};

use term::error::Result;

use super::watcher::Watcher;
use super::{Io, Turn, Wake, with};
use crate::detect::Observation;
use crate::driver::{Delivery, ShellDriver, Step};
use crate::kernel::SHOWS_UNREAD_OUTPUT;
use crate::protocol::{ClientView, Input, State};
use crate::shell::Phase;
use crate::state::{Effect, MIN_PAUSE, SessionState};

/// How long a prompt theme may take.
const SLOW_PROMPT: Duration = Duration::from_millis(1500);

/// Returns the delivery's last step.
pub async fn deliver(
    watcher: &mut Watcher<'_, impl Io>,
    delivery: &mut Delivery<'_>,
    turn: &mut Turn,
) -> Result<Step> {
    Pending { io: watcher.io, delivery, is_settled: false }.deliver(watcher, turn).await
}

/// Gives a nested shell its hooks before a second connection is typed into it. Without them nothing
/// would show where that connection ends, since the same relay stays in front.
pub async fn hook_far_shell(io: &impl Io, client: &ClientView, request: &Input, turn: &mut Turn) {
    let mut watcher = Watcher::new(io);
    let seen = watcher.within(request.timeout, |it| it.is_at_rest() || !it.relay).await;
    let is_meant = client.last_status.as_ref().is_none_or(|told| !told.is_asking());
    if seen.status.nested_shell
        && is_meant
        && io.with_state(|state| state.runs.is_empty() && state.driver().person_line().is_none())
    {
        let (_place, aim) = (Place::join(io), io.with_state(|state| state.aim(client, "", request.local)));
        // The typing that follows meets any refusal itself.
        let _ = deliver(&mut watcher, &mut Delivery::new(None, aim, io.now(), io.now()), turn).await;
    }
}

/// Runs a comment, since the hooks follow a directory that was made again before any command.
pub async fn follow_dir(io: &impl Io, client: &ClientView, request: &mut Input, turn: &mut Turn) {
    const NOTE: &str = "# following the directory, which was made again";
    let inputs = || io.with_state(|state| state.driver().inputs());
    let (before, deadline, mut watcher) = (inputs(), io.now() + SLOW_PROMPT, Watcher::new(io));
    let (_place, aim) = (Place::join(io), io.with_state(|state| state.aim(client, NOTE, request.local)));
    // The typing that follows meets any refusal itself.
    let step = deliver(&mut watcher, &mut Delivery::new(Some(NOTE), aim, io.now(), deadline), turn).await;
    if matches!(step, Ok(Step::Began(_))) {
        watcher.until(deadline, |it| it.status.state == State::Idle).await;
        request.judged_at = request.judged_at.map(|at| at + (inputs() - before).min(1));
    }
}

/// A place in the session's queue of commands, which run one at a time.
pub struct Place<'a, I: Io> {
    io: &'a I,
    number: u64,
}

impl<'a, I: Io> Place<'a, I> {
    pub fn join(io: &'a I) -> Self {
        io.with_state(|state| {
            let number = state.runs.back().map_or(0, |last| last + 1);
            state.runs.push_back(number);
            Self { io, number }
        })
    }

    /// Returns false if it is not first by `deadline`.
    pub async fn wait(&self, turn: &mut Turn, deadline: Instant) -> bool {
        loop {
            let (is_first, seen) =
                self.io.with_state(|state| (state.runs.front() == Some(&self.number), state.counters()));
            if is_first || self.io.now() >= deadline {
                return is_first;
            }
            // The keys that will end the command ahead must get through.
            self.io.with_state(|state| state.runs_waiting.insert(self.number));
            turn.take();
            self.io.wait(Wake { changes: Some(seen.changes), prints: None, until: Some(deadline) }).await;
        }
    }

    /// Its command no longer waits, so text that follows it may be typed.
    pub fn note_begun(&self) {
        self.io.with_state(|state| state.runs_waiting.remove(&self.number));
    }
}

impl<I: Io> Drop for Place<'_, I> {
    fn drop(&mut self) {
        self.io.with_state(|state| {
            state.runs_waiting.remove(&self.number);
            state.runs.retain(|number| *number != self.number);
            if !state.runs.is_empty() {
                state.mark_changed();
            }
        });
    }
}

/// A delivery under way. If the call is cancelled or fails, the command is withdrawn.
struct Pending<'a, 'b, I: Io> {
    io: &'a I,
    delivery: &'a mut Delivery<'b>,
    is_settled: bool,
}

impl<I: Io> Pending<'_, '_, I> {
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

impl<I: Io> Drop for Pending<'_, '_, I> {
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
