//! What a command that is still running is doing: listening, working, or neither.
//!
//! CPU use takes two samples, so they are taken while a call waits.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use engine::call::Io;
use engine::protocol::Usage;

use super::Session;
use crate::os;
use crate::task::blocking;

/// Most commands are over before the first sample.
const FIRST_SAMPLE: Duration = Duration::from_millis(50);
const MIN_INTERVAL: Duration = Duration::from_millis(100);
const MAX_INTERVAL: Duration = Duration::from_secs(2);
/// The kernel counts in steps of 10 ms, so a shorter time says little.
const MIN_WINDOW: Duration = Duration::from_millis(200);
/// An average over longer than this is not what the program is doing now.
const MAX_WINDOW: Duration = Duration::from_secs(5);
/// One such step counts as idle, since an idle program's timers add up to it now and then.
const IDLE_CPU: Duration = Duration::from_millis(10);
const MAX_SAMPLES: usize = 6;

/// The CPU time of one command, at some moments. Pure.
#[derive(Debug, Default)]
pub struct Meter {
    command_id: Option<u64>,
    samples: VecDeque<(Instant, Duration)>,
    idle_since: Option<Instant>,
}

impl Meter {
    fn record(&mut self, command_id: Option<u64>, now: Instant, cpu: Duration) {
        if command_id != self.command_id {
            *self = Self { command_id, ..Self::default() };
        }
        if self.samples.back().is_none_or(|(_, before)| cpu.abs_diff(*before) > IDLE_CPU) {
            self.idle_since = Some(now);
        }
        if self.samples.len() == MAX_SAMPLES {
            self.samples.pop_front();
        }
        self.samples.push_back((now, cpu));
    }

    /// The share of a CPU up to the last sample, and how long it had used none by then.
    fn read(&self) -> (Option<u32>, Option<Duration>) {
        let Some(&(now, cpu)) = self.samples.back() else { return (None, None) };
        let idle_for = self.idle_since.map(|since| now - since).filter(|time| *time >= MIN_WINDOW);
        let earlier =
            self.samples.iter().rev().find(|(time, _)| (MIN_WINDOW..MAX_WINDOW).contains(&(now - *time)));
        let share = earlier.map(|&(time, before)| cpu.saturating_sub(before).div_duration_f64(now - time));
        (
            if idle_for.is_some() { Some(0) } else { share.map(|share| (share * 100.0).round() as u32) },
            idle_for,
        )
    }
}

/// Takes samples for as long as it is polled.
pub async fn keep_sampling<T>(session: &Session) -> T {
    let began = Instant::now();
    tokio::time::sleep(FIRST_SAMPLE).await;
    loop {
        sample(session).await;
        tokio::time::sleep((began.elapsed() / 4).clamp(MIN_INTERVAL, MAX_INTERVAL)).await;
    }
}

async fn sample(session: &Session) {
    let pid = session.pid();
    let command_id = session.link.with_state(|state| state.log().latest().map(|record| record.id));
    if let Ok((Some(cpu), now)) = blocking(move || (os::usage::foreground_cpu(pid), Instant::now())).await {
        session.meter.lock().record(command_id, now, cpu);
    }
}

pub async fn measure(session: &Session) -> Usage {
    let (listening, ()) = tokio::join!(session.link.listening(), sample(session));
    let (is_relayed, last_output) =
        session.link.with_state(|state| (state.latest_observation().relay, state.last_output()));
    // The work of a program behind ssh is not ssh's.
    let (cpu_percent, idle_for) = if is_relayed { (None, None) } else { session.meter.lock().read() };
    Usage { listening, cpu_percent, idle_for, silent_for: last_output.elapsed(), ..Usage::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(samples: &[(u64, u64)]) -> (Option<u32>, Option<u64>) {
        let (start, mut meter) = (Instant::now(), Meter::default());
        for &(time, cpu) in samples {
            meter.record(Some(1), start + Duration::from_millis(time), Duration::from_millis(cpu));
        }
        let (share, idle) = meter.read();
        (share, idle.map(|time| time.as_millis() as u64))
    }

    #[test]
    fn only_the_latest_stretch_counts() {
        assert_eq!(read(&[(0, 0), (100, 100)]), (None, None));
        assert_eq!(read(&[(0, 0), (1000, 0), (2000, 500)]), (Some(50), None));
        assert_eq!(read(&[(0, 0), (500, 400), (60_000, 410)]), (Some(0), Some(59_500)));
        assert_eq!(read(&[(0, 0), (60_000, 9000)]), (None, None));
    }
}
