//! Telling a settled frame from one that is half drawn.
//!
//! Many programs erase and then repaint without marking their frames. So that something is missing
//! from the screen proves nothing until the program has stopped drawing, or it has stayed missing.

use std::time::{Duration, Instant};

use crate::detect::Observation;

/// A program that is off the CPU, and silent for this long, has finished its frame.
const DRAWN: Duration = Duration::from_millis(80);
/// A program that never stops drawing has finished some frame within this.
const MANY_FRAMES: Duration = Duration::from_millis(300);

/// Follows one condition on the screen.
#[derive(Default)]
pub struct Settling {
    pub true_since: Option<Instant>,
}

impl Settling {
    /// Takes one look at the condition, with the latest observation. Returns true once it holds on a
    /// settled frame. Keep a `Watcher`, and look again after each change.
    pub fn holds(&mut self, is_true: bool, latest: &Observation, now: Instant) -> bool {
        self.true_since = is_true.then(|| self.true_since.unwrap_or(now));
        self.true_since.is_some_and(|since| {
            let has_lasted = now >= since + MANY_FRAMES;
            let is_drawn = latest.since_io >= DRAWN || latest.status.is_finished() || has_lasted;
            (latest.settled && is_drawn) || self.is_beyond_doubt(now)
        })
    }

    /// Whether it has held for so long that the program's state does not matter.
    pub fn is_beyond_doubt(&self, now: Instant) -> bool {
        self.true_since.is_some_and(|since| now >= since + 3 * MANY_FRAMES)
    }
}
