//! When the pump samples the kernel.
//!
//! The kernel sends no event when a program starts to wait for input, so it must be asked. That is
//! done only while a call waits, so an idle session never wakes: soon after output stops, and then
//! less and less often, since most questions come right after output.

use std::time::{Duration, Instant};

pub const MIN_PAUSE: Duration = Duration::from_millis(1);
const MAX_PAUSE: Duration = Duration::from_millis(250);
/// In a flood, a gap must be this long to be taken for its end.
const MAX_GAP: Duration = Duration::from_millis(10);
/// While output flows a sample can only say "running", but one is taken this often.
const FLOOD_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Debug, Default)]
pub struct Schedule {
    waiters: usize,
    due: Option<Instant>,
    /// A waiter asked for the next sample, so output does not put it off.
    urgent: bool,
    /// When output began, if there was any since the last sample.
    flowing_since: Option<Instant>,
    last_activity: Option<Instant>,
}

impl Schedule {
    pub fn add_waiter(&mut self) {
        self.waiters += 1;
    }

    pub fn remove_waiter(&mut self) {
        self.waiters -= 1;
        if self.waiters == 0 {
            *self = Self::default();
        }
    }

    /// Asks for a sample within `delay`.
    pub fn request(&mut self, now: Instant, delay: Duration) {
        self.due = Some(self.due.map_or(now + delay, |due| due.min(now + delay)));
        self.urgent |= delay.is_zero();
        self.last_activity = Some(now);
    }

    pub fn output(&mut self, now: Instant) {
        if self.waiters > 0 && !self.urgent {
            let since = *self.flowing_since.get_or_insert(now);
            let gap = MAX_GAP.min(MIN_PAUSE + (now - since) / 5);
            self.due = Some((now + gap).min(since + FLOOD_INTERVAL));
            self.last_activity = Some(now);
        }
    }

    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    /// Returns true if a sample is due, and then schedules the next.
    pub fn begin_sample(&mut self, now: Instant) -> bool {
        if self.due.is_none_or(|due| due > now) {
            return false;
        }
        let silence = now.saturating_duration_since(self.last_activity.unwrap_or(now));
        let pause = silence / if silence < Duration::from_millis(100) { 4 } else { 20 };
        self.due = Some(now + pause.clamp(MIN_PAUSE, MAX_PAUSE));
        self.urgent = false;
        self.flowing_since = None;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_only_while_someone_waits_and_seldom_in_a_flood() {
        let start = crate::tests::start_of_time();
        let mut schedule = Schedule::default();
        schedule.output(start);
        assert_eq!(schedule.due(), None);

        schedule.add_waiter();
        let samples = (0..4000).map(|tick| start + Duration::from_micros(500 * tick)).filter(|&now| {
            schedule.output(now);
            schedule.begin_sample(now)
        });
        assert_eq!(samples.count(), 3);
        schedule.remove_waiter();
        assert_eq!(schedule.due(), None);
    }
}
