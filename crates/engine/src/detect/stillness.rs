//! How long a program has changed nothing, which output alone does not tell: some redraw the same
//! prompt for ever.

use std::time::Duration;

/// With samples further apart than this, an animation may have come full circle unseen.
const MAX_GAP: Duration = Duration::from_millis(600);

#[derive(Debug, Default)]
pub struct Stillness {
    /// What the last sample showed, and when.
    last: Option<(u64, Duration)>,
    changed_at: Option<Duration>,
    worked_at: Option<Duration>,
    cpu: u64,
}

impl Stillness {
    pub fn saw_work(&mut self, now: Duration) {
        self.worked_at = Some(now);
    }

    /// For a program whose work shows only in a clock.
    pub fn saw_cpu(&mut self, cpu: u64, now: Duration) {
        if std::mem::replace(&mut self.cpu, cpu) != cpu {
            self.saw_work(now);
        }
    }

    pub fn saw(&mut self, picture: u64, last_output: Duration, now: Duration) {
        let before = self.last.replace((picture, now));
        if before.is_none_or(|(was, at)| was != picture || now.saturating_sub(at) > MAX_GAP) {
            self.changed_at = Some(last_output);
        }
    }

    /// The time since the last input or change, and the time since that or any work.
    pub fn read(&self, last_input: Duration, now: Duration) -> (Duration, Duration) {
        let moved = self.changed_at.unwrap_or(now).max(last_input);
        (now.saturating_sub(moved), now.saturating_sub(self.worked_at.unwrap_or(moved).max(moved)))
    }
}
