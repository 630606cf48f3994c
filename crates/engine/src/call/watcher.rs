//! How a call waits for a session to change.

use std::time::{Duration, Instant};

use super::{Io, Wake, with};
use crate::detect::Observation;
use crate::driver::START_TIMEOUT;
use crate::protocol::{State, Status};
use crate::shell::Phase;
use crate::state::{MIN_PAUSE, SessionState};

/// The pump answers at once unless an observer holds it up, as a person's stalled window does.
const SAMPLE_TIMEOUT: Duration = Duration::from_millis(500);
/// How long a program that was started in place of a shell gets to draw itself or ask something.
const FIRST_OUTPUT_WAIT: Duration = Duration::from_secs(1);

/// While one exists, the pump samples the kernel and publishes observations.
pub struct Watcher<'a, I: Io> {
    pub io: &'a I,
    /// The counts of changes and of observations when it last looked.
    changes: u64,
    taken: u64,
}

impl<'a, I: Io> Watcher<'a, I> {
    pub fn new(io: &'a I) -> Self {
        io.with_state(|state| Self { io, changes: state.counters().changes, taken: state.add_watcher() })
    }

    /// Asks for a sample once output pauses.
    pub fn request_soon(&self) {
        with(self.io, |state| state.request_sample(MIN_PAUSE));
    }

    /// Waits for a mark, an observation or the end. Returns false at the deadline.
    pub async fn changed(&mut self, deadline: Instant) -> bool {
        self.changed_or(Wake { until: Some(deadline), ..Wake::default() }).await
    }

    /// The same, but it also returns false at `wake`.
    pub async fn changed_or(&mut self, wake: Wake) -> bool {
        let before = self.changes;
        self.changes = before.max(self.io.wait(Wake { changes: Some(before), ..wake }).await.changes);
        self.changes > before
    }

    /// An observation that was published since the last call, if there is one.
    pub fn take(&mut self, state: &SessionState) -> Option<Observation> {
        let before = std::mem::replace(&mut self.taken, state.observations());
        (before < self.taken).then(|| state.latest_observation())
    }

    /// Takes a sample now, unless the session has ended.
    pub async fn sample(&mut self) -> Observation {
        let asked = self.io.now();
        let mut in_time = true;
        with(self.io, |state| state.request_sample(Duration::ZERO));
        let is_current = |it: &Observation| it.time >= Some(asked) && !it.is_early;
        loop {
            let found = with(self.io, |state| match self.take(state).filter(is_current) {
                _ if state.exit_code().is_some() => state.known_observation(),
                None if !in_time => state.known_observation().or_else(|| {
                    let status = Status { state: State::Running, exit_code: None, ..state.resting_status() };
                    Some(Observation { status, ..Observation::default() })
                }),
                sampled => sampled,
            });
            match found {
                Some(observation) => return observation,
                None => in_time = self.changed(asked + SAMPLE_TIMEOUT).await,
            }
        }
    }

    /// The current observation.
    pub async fn observe(&mut self) -> Observation {
        match with(self.io, |state| state.known_observation()) {
            Some(observation) => observation,
            None => self.sample().await,
        }
    }

    /// The first observation that is `enough`, or the one at `deadline`.
    pub async fn until(&mut self, deadline: Instant, enough: impl Fn(&Observation) -> bool) -> Observation {
        let mut observation = self.observe().await;
        while !enough(&observation) && observation.status.state != State::Ended && self.io.now() < deadline {
            if !self.changed(deadline).await {
                return self.observe().await;
            }
            let next = with(self.io, |state| state.known_observation().or(self.take(state)));
            observation = next.unwrap_or_else(|| observation.outdated());
        }
        observation
    }

    /// The same, for at most `time` from now.
    pub async fn within(&mut self, time: Duration, enough: impl Fn(&Observation) -> bool) -> Observation {
        self.until(self.io.now() + time, enough).await
    }
}

impl<I: Io> Drop for Watcher<'_, I> {
    fn drop(&mut self) {
        self.io.with_state(SessionState::remove_watcher);
    }
}

/// Waits for marks or the end to make `holds` true, and takes no samples. Returns false at `deadline`.
pub async fn wait_until(
    io: &impl Io,
    deadline: Option<Instant>,
    mut holds: impl FnMut(&mut SessionState) -> bool,
) -> bool {
    while let (false, seen) = io.with_state(|state| (holds(state), state.counters())) {
        if deadline.is_some_and(|deadline| io.now() >= deadline) {
            return false;
        }
        io.wait(Wake { changes: Some(seen.changes), prints: None, until: deadline }).await;
    }
    true
}

pub async fn status(io: &impl Io) -> Status {
    Watcher::new(io).observe().await.status
}

/// Once it returns, observers have had all that was printed before it was called.
pub async fn sample(io: &impl Io) -> Observation {
    Watcher::new(io).sample().await
}

/// Waits for the first prompt or question, or for a program's first output.
pub async fn wait_for_start(io: &impl Io) {
    let is_shell = io.with_state(|state| state.has_no_hooks || state.driver().top().is_some());
    Watcher::new(io)
        .within(if is_shell { START_TIMEOUT } else { FIRST_OUTPUT_WAIT }, Observation::is_at_rest)
        .await;
}

/// Waits until a new shell has read its start-up files.
pub async fn wait_for_rc(io: &impl Io) {
    if io.with_state(|state| state.driver().phase() == Some(Phase::Starting)) {
        wait_for_start(io).await;
    }
}

/// A command's reply does not wait for the next prompt, but a picture of the screen should.
pub async fn status_with_prompt(io: &impl Io) -> Status {
    if io.with_state(|state| state.driver().is_before_prompt()) {
        wait_for_start(io).await;
    }
    status(io).await
}
