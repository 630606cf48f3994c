//! How a call waits for a session to change.

use std::time::{Duration, Instant};

use engine::protocol::State;
use tokio::sync::watch::Receiver;
use tokio::time::timeout_at;

use super::monitor::MIN_PAUSE;
use super::observe::Observation;
use super::{Session, observe};

/// The pump answers at once unless an observer holds it up, as a person's stalled window does.
const SAMPLE_TIMEOUT: Duration = Duration::from_millis(500);

/// While one exists, the pump samples the kernel and publishes observations.
pub struct Watcher<'a> {
    session: &'a Session,
    changed: Receiver<()>,
    /// How many observations had been published when it last took one.
    taken: u64,
}

impl<'a> Watcher<'a> {
    pub fn new(session: &'a Session) -> Self {
        let changed = session.changed.subscribe();
        let mut core = session.core.lock();
        core.monitor.add_waiter();
        Self { session, changed, taken: core.observations() }
    }

    /// Asks for a sample once output pauses.
    pub fn request_soon(&self) {
        self.request(MIN_PAUSE);
    }

    pub fn request(&self, delay: Duration) {
        let mut core = self.session.core.lock();
        core.monitor.request(Instant::now(), delay);
        core.wake_pump();
    }

    /// Waits for a mark, an observation or the end. Returns false at the deadline.
    pub async fn changed(&mut self, deadline: Instant) -> bool {
        timeout_at(deadline.into(), self.changed.changed()).await.is_ok()
    }

    /// An observation that was published since the last call, if there is one.
    pub fn take(&mut self, core: &super::Core) -> Option<Observation> {
        let before = std::mem::replace(&mut self.taken, core.observations());
        (before < self.taken).then(|| core.latest_observation())
    }

    /// Takes a sample now, unless the session has ended.
    pub async fn sample(&mut self) -> Observation {
        let asked = Instant::now();
        self.request(Duration::ZERO);
        loop {
            let in_time = self.changed(asked + SAMPLE_TIMEOUT).await;
            let core = self.session.lock();
            let observation = self.take(&core).filter(|it| it.time >= Some(asked));
            let ended = || {
                observe::without_sample(&core, Instant::now()).filter(|it| it.status.state == State::Ended)
            };
            if let Some(observation) = ended().or(observation) {
                return observation;
            }
            if !in_time {
                let mut status = core.resting_status();
                status.state = State::Running;
                status.exit_code = None;
                return observe::without_sample(&core, asked)
                    .unwrap_or(Observation { status, ..Observation::default() });
            }
        }
    }

    /// The current observation.
    pub async fn observe(&mut self) -> Observation {
        let known = observe::without_sample(&self.session.lock(), Instant::now());
        match known {
            Some(observation) => observation,
            None => self.sample().await,
        }
    }

    /// The first observation that is `enough`, or the one at `deadline`.
    pub async fn until(&mut self, deadline: Instant, enough: impl Fn(&Observation) -> bool) -> Observation {
        let mut observation = self.observe().await;
        while !enough(&observation) && observation.status.state != State::Ended && Instant::now() < deadline {
            if !self.changed(deadline).await {
                return self.observe().await;
            }
            let core = self.session.lock();
            let next = observe::without_sample(&core, Instant::now()).or(self.take(&core));
            observation = next.unwrap_or_else(|| observation.outdated());
        }
        observation
    }
}

impl Drop for Watcher<'_> {
    fn drop(&mut self) {
        self.session.core.lock().monitor.remove_waiter();
    }
}
