//! Taking a program's output, and the timers that go with it.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use policy::secrets::Secret;

use super::masking::Masking;
use super::{Effect, SessionState};
use crate::driver::{Effect as DriverEffect, ShellDriver};
use crate::shell::{Phase, Piece};

/// A synchronized frame that stays open this long belongs to a program that died or forgot it.
const FRAME_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a transfer may be silent after Ctrl+C.
const STOP_TIMEOUT: Duration = Duration::from_secs(1);
const CLEAR_SCREEN: &[u8] = b"\x1b[m\x1b[H\x1b[J";

impl SessionState {
    pub(super) fn feed(&mut self, bytes: &[u8]) {
        let Some(mut reports) = self.variable_reports.take() else { return self.feed_with_reports(bytes) };
        let (rest, secrets) = reports.take(bytes);
        let has_learnt = !secrets.is_empty() && self.learn(secrets);
        if !rest.is_empty() {
            self.feed_with_reports(rest);
        }
        if has_learnt {
            self.mask_screen();
        }
        self.variable_reports = Some(reports);
    }

    /// Takes out a far monitor's reports.
    fn feed_with_reports(&mut self, bytes: &[u8]) {
        self.counters.prints += 1;
        if !self.driver.has_monitored() {
            return self.feed_output(bytes);
        }
        let mut scanner = std::mem::take(&mut self.report_scanner);
        scanner.scan(bytes, |piece| match piece {
            Piece::Text(text) => self.feed_output(text),
            Piece::Mark { key, raw, .. } => self.feed_report(key, raw),
        });
        self.report_scanner = scanner;
    }

    fn feed_report(&mut self, tag: &str, raw: &[u8]) {
        let shell = self.driver.top().filter(|shell| shell.hooks.monitor.as_deref() == Some(tag));
        let raw = String::from_utf8_lossy(raw);
        if shell.is_some_and(|shell| shell.is_running() || shell.phase() == Phase::Triggered)
            && let Some(body) = raw.trim_end_matches('\x07').rsplit(';').next()
        {
            self.reports.add(body, self.revision, self.clock.now);
            self.schedule.output(self.clock.now);
        }
    }

    fn feed_output(&mut self, bytes: &[u8]) {
        self.revision += 1;
        self.count_step();
        self.clock.last_output = self.clock.now;
        self.schedule.output(self.clock.now);
        let was_at_prompt = self.driver.is_at_prompt() || self.driver.is_before_prompt();
        if self.drive(|driver| driver.output(bytes)) {
            self.mark_changed();
        }
        let answers = self.screen.take_answers();
        // busybox can take the keys after an answer for a part of it, and does well without one.
        let is_risky = self.driver.is_in_sh() && self.driver.is_at_prompt();
        if self.behavior.answer_queries && !answers.is_empty() && !is_risky {
            self.write(Effect::Answer(answers));
            if !was_at_prompt {
                self.driver.answered();
            }
        } else if !self.behavior.answer_queries && matches!(answers.last(), Some(b'R' | b'c')) {
            // Only the cursor position and the device attributes are answered by every terminal.
            self.clock.queried.get_or_insert(self.clock.now);
        }
    }

    pub(super) fn tick(&mut self) {
        let now = self.clock.now;
        if self.release_due().is_some_and(|due| due <= now) {
            self.release(Masking::release);
        }
        if self.repeat_stop_due().is_some_and(|due| due <= now) {
            self.drive(ShellDriver::repeat_stop);
        }
        let is_overdue = |(number, limit)| self.screen.open_frame() == Some(number) && limit <= now;
        if self.clock.frame.is_some_and(is_overdue) {
            self.screen.end_frame();
            self.counters.prints += 1;
        }
        let timed =
            |number| self.clock.frame.filter(|it| it.0 == number).unwrap_or((number, now + FRAME_TIMEOUT));
        self.clock.frame = self.screen.open_frame().map(timed);
        self.ask_kernel();
    }

    /// When to send a second Ctrl+C to a transfer that has not stopped.
    pub(super) fn repeat_stop_due(&self) -> Option<Instant> {
        self.driver.can_repeat_stop().then(|| self.last_io() + STOP_TIMEOUT)
    }

    /// When to show what is held back as the possible start of a secret.
    pub(super) fn release_due(&self) -> Option<Instant> {
        Some(self.clock.last_output + self.masking.as_ref()?.hold_time()?)
    }

    pub(super) fn release(&mut self, take_held: fn(&mut Masking) -> Option<DriverEffect>) {
        if let Some(effect) = self.masking.as_mut().and_then(take_held) {
            self.revision += 1;
            self.counters.prints += 1;
            self.apply(effect);
        }
    }

    /// Returns true if any of them was new.
    pub(super) fn learn(&mut self, secrets: Vec<Secret>) -> bool {
        self.masking.as_mut().is_some_and(|masking| masking.learn(secrets))
    }

    /// Masks what was on the screen before it was known for a secret.
    pub(super) fn mask_screen(&mut self) {
        let Some(masking) = self.masking.as_ref().filter(|masking| masking.is_on()) else { return };
        self.screen.catch_up();
        let drawing = String::from_utf8_lossy(&self.screen.repaint()).into_owned();
        if let Cow::Owned(masked) = masking.secrets().mask(&drawing) {
            let bytes = [CLEAR_SCREEN, masked.as_bytes()].concat();
            self.apply(DriverEffect::Show { bytes, transcript_from: None });
        }
    }
}
