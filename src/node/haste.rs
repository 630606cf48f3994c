//! Keys that do not wait for a program's timers, in a terminal that is tested with locators.
//!
//! A program that has drawn its response often keeps a timer, which may or may not draw again. Waiting
//! that out takes ten times as long as the drawing, and a locator waits for what it needs anyway. So the
//! key resolves at the response, and the rest of its wait is left to whatever would not wait by itself.

use std::time::Instant;

use engine::protocol::{Action, Input, Op, Outcome, REDRAW_TIMEOUT, State};
use term::error::Result;
use term::output::Budget;

use super::link::Link;
use crate::queue::Turn;
use crate::workspace::Call;

impl Link {
    pub fn saw_frame(&self) {
        let mut haste = self.haste.lock();
        (haste.is_on, haste.is_confirmed) = (true, true);
    }

    pub async fn input(&self, call: Call<'_>, mut input: Input) -> Result<Outcome> {
        let brief = self.haste.lock().is_on && !matches!(input.action, Action::Send { .. });
        input.brief = brief;
        let outcome: Outcome = self.send(call, Op::Input(input)).await?;
        let is_early = brief && !outcome.timed_out && outcome.status.state == State::Running;
        let mut haste = self.haste.lock();
        (haste.unfinished_until, haste.is_confirmed) =
            (is_early.then(|| Instant::now() + REDRAW_TIMEOUT), false);
        Ok(outcome)
    }

    /// Before anything else is done to the program.
    pub async fn finish_key_unless_confirmed(&self) {
        if !self.haste.lock().is_confirmed {
            self.finish_key().await;
        }
    }

    /// Before the screen is read as it is.
    pub async fn finish_key(&self) {
        let Some(until) = self.haste.lock().unfinished_until.take() else { return };
        let left = until.saturating_duration_since(Instant::now());
        let nothing =
            Input { brief: true, ..Input::new(Action::Type(String::new()), left, Budget::Bytes(0)) };
        let mut call = Call { is_delivered: |_| false, ..self.call(Turn::default()) };
        // The call ahead may be waiting for the JavaScript thread. Any failure is the next call's to report.
        let waiting = self.workspace.call::<Outcome>(&mut call, Op::Input(nothing));
        let _ = tokio::time::timeout(left, waiting).await;
    }
}
