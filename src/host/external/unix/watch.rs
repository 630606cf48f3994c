//! Follows a pane by copying it again and again, for as long as one call waits.

use std::sync::Arc;
use std::time::{Duration, Instant};

use engine::protocol::{State, Status};
use engine::shell;
use term::error::Result;

use super::backend::{RECENT_ROWS, Snapshot, Target};
use super::tty::Tty;

/// Each copy runs a program, so the pause between two grows with the time that the pane has been still.
const MIN_PAUSE: Duration = Duration::from_millis(40);
const MAX_PAUSE: Duration = Duration::from_millis(500);

/// A pane that has been still for this long has most likely finished answering.
const SETTLED: Duration = Duration::from_millis(300);

pub struct Watch<'a> {
    target: &'a Target,
    pub now: Arc<Snapshot>,
    /// The text has changed since the watch began.
    pub changed: bool,
    began: Instant,
    last_change: Instant,
    /// How long the copies show the pane to have been still.
    pub since_change: Duration,
}

impl<'a> Watch<'a> {
    pub fn new(target: &'a Target, now: Arc<Snapshot>) -> Self {
        let began = Instant::now();
        Self { target, now, changed: false, began, last_change: began, since_change: Duration::ZERO }
    }

    /// Looks until `done`, the pane's end or the timeout. Returns whether the time ran out.
    pub async fn until(&mut self, timeout: Duration, mut done: impl FnMut(&Self) -> bool) -> Result<bool> {
        while !done(self) && self.now.info.status.state != State::Ended {
            let left = timeout.saturating_sub(self.began.elapsed());
            if left.is_zero() {
                return Ok(true);
            }
            tokio::time::sleep((self.since_change / 4).clamp(MIN_PAUSE, MAX_PAUSE).min(left)).await;
            self.refresh().await?;
        }
        Ok(false)
    }

    pub fn is_settled(&self) -> bool {
        self.since_change >= SETTLED
    }

    /// A guess, good for how long to wait and never for a state: something other than a shell is in
    /// front, and has not set the terminal up to read keys or a password.
    pub fn seems_busy(&self) -> bool {
        let info = &self.now.info;
        info.status.state == State::Unknown
            && info.status.foreground.as_deref().is_some_and(|name| !shell::is_shell(name))
            && Tty::of(info).is_none_or(|tty| tty.mode.canonical && tty.mode.echo)
    }

    async fn refresh(&mut self) -> Result<()> {
        let asked = Instant::now();
        let next = self.target.try_read(Some(RECENT_ROWS)).await?.unwrap_or_else(|| {
            let mut last = Snapshot::clone(&self.now);
            last.info.status = Status { state: State::Ended, ..Status::default() };
            last
        });
        if next.text != self.now.text {
            (self.changed, self.last_change) = (true, Instant::now());
        }
        self.since_change = asked.saturating_duration_since(self.last_change);
        self.now = Arc::new(next);
        Ok(())
    }
}
