//! The parts of a reply: its status, its output and its notices.

use engine::protocol::{ClientView, Notice, Outcome, ScreenFacts, Shown, State, Status};
use term::output::{Budget, Excerpt};

use super::Core;
use crate::session::{jobs, news};

/// How much of the screen an error quotes.
const QUOTE_BUDGET: Budget = Budget::Bytes(1500);
/// A screen with more highlighted spans than this has no selection to speak of.
const MAX_HIGHLIGHTS: usize = 100;

impl Core {
    /// The status at a prompt, or after the end.
    pub fn resting_status(&self) -> Status {
        let is_alive = self.exit_code().is_none();
        let ended = self.log.latest().filter(|record| record.end.is_some());
        let mut status = Status {
            pipe_status: ended.map(|record| record.pipe_status.clone()).unwrap_or_default(),
            ends: self.log.ends(),
            state: if is_alive { State::Idle } else { State::Ended },
            exit_code: self.exit_code().or_else(|| self.driver.top()?.exit_code),
            cwd: Some(self.driver.dir().unwrap_or(&self.start_dir).to_owned()),
            foreground: is_alive.then(|| self.shell_name.clone()),
            shell: self.driver.current_shell(),
            shell_is_guess: self.driver.shell_is_guess(),
            login: self.driver.login().filter(|_| is_alive).map(str::to_owned),
            command_id: self.log.latest().map(|record| record.id),
            inputs: self.driver.inputs(),
            ..Status::default()
        };
        if status.failed_stages().next().is_none() {
            status.pipe_status.clear();
        }
        status
    }

    /// What there is to see now: a full-screen program's screen, or else the output from `start`.
    pub fn latest_output(&mut self, state: State, start: u64, budget: Budget) -> Outcome {
        let mut outcome = if self.is_full_screen() {
            let shown = Shown { output: Some((start, self.log.transcript.position())), notices: 0 };
            let snapshot = self.screen.snapshot();
            let mut highlighted = snapshot.highlighted();
            highlighted.truncate(MAX_HIGHLIGHTS);
            let transcript = &mut self.log.transcript;
            // After a plain `clear` the transcript has the same text, with no line cut where it wrapped.
            let text = match transcript.cleared_at().filter(|_| !self.screen.modes().alternate_screen) {
                Some(at) if !self.screen.modes().application_cursor => {
                    transcript.text_in(at..u64::MAX).trim_end().to_owned()
                }
                _ => snapshot.text(),
            };
            Outcome {
                output: Excerpt::clip(&text, budget),
                screen: Some(ScreenFacts {
                    cursor: snapshot.cursor(),
                    size: snapshot.size(),
                    highlighted,
                    is_changes: false,
                }),
                shown,
                ..Outcome::default()
            }
        } else {
            let transcript = &mut self.log.transcript;
            let mut holes = self.echo.whole_lines(transcript, start);
            // The newline that closes a line which was already shown would read as a blank line.
            if transcript.closes_line_at(start) && holes.first().is_none_or(|it| it.start > start) {
                holes.insert(0, start..start + 1);
            }
            self.log.outcome_from(start, &holes, budget)
        };
        if state.is_waiting() {
            outcome.output.trim_end();
        }
        // What a half-drawn frame has printed, or the alternate screen covers, stays unread.
        if self.screen.in_frame() || self.log.transcript.is_alternate() {
            outcome.shown.output = None;
        }
        outcome
    }

    /// Adds what the session has to tell this client.
    pub fn add_notices(&self, outcome: &mut Outcome, cursor: &ClientView) {
        outcome.notices.extend(self.notices.iter().skip(cursor.notices).cloned());
        outcome.shown.notices = self.notices.len();
        outcome.notices.extend(news::untold_failure(self, cursor));
        let is_gone = |told: &Status| !told.shell_is_guess && !self.driver.is_alive(told.shell);
        if outcome.status.state != State::Ended && cursor.last_status.as_ref().is_some_and(is_gone) {
            let is_suspended = outcome.status.stopped.is_some() && jobs::was_suspended(&outcome.status);
            outcome.notices.push(if is_suspended {
                Notice::NestedShellSuspended
            } else {
                Notice::NestedShellEnded
            });
        }
        outcome.notices.extend(outcome.status.stopped.clone().map(Notice::Stopped));
        outcome.notices.extend(outcome.status.gone_quiet.then_some(Notice::GoneQuiet));
        outcome.notices.extend(outcome.status.output_piped.then_some(Notice::QuestionMayBeHidden));
        if self.dir_deleted && outcome.status.state == State::Idle {
            outcome.notices.push(Notice::DirDeleted);
        }
    }

    /// The screen, short enough for an error.
    pub fn quote_screen(&self) -> String {
        quote(&self.screen.text())
    }
}

pub(super) fn quote(text: &str) -> String {
    Excerpt::clip(text, QUOTE_BUDGET).render(|_| "…".into())
}
