//! The parts of a reply: its status, its output and its notices.

use std::time::Instant;

use term::output::{Budget, Excerpt};

use super::SessionState;
use crate::command_log::{CommandEnd, CommandRecord};
use crate::protocol::{ClientView, Notice, Outcome, ScreenFacts, Shown, State, Status};

/// How much of the screen an error quotes.
const QUOTE_BUDGET: Budget = Budget::Bytes(1500);
/// A screen with more highlighted spans than this has no selection to speak of.
const MAX_HIGHLIGHTS: usize = 100;

impl SessionState {
    /// The status at a prompt, or after the end.
    pub(crate) fn resting_status(&self) -> Status {
        let is_alive = self.exit_code().is_none();
        let ended = self.log.latest().filter(|record| record.end.is_some());
        // Until a shell behind a relay has said where it is, the directory outside it is no guide.
        let knows_dir = self.driver.top().is_none_or(|shell| shell.hooks.direct || shell.cwd.is_some());
        let mut status = Status {
            pipe_status: ended.map(|record| record.pipe_status.clone()).unwrap_or_default(),
            ends: self.log.ends(),
            state: if is_alive { State::Idle } else { State::Ended },
            exit_code: self.exit_code().or_else(|| self.driver.top()?.exit_code),
            cwd: knows_dir.then(|| self.driver.dir().unwrap_or(&self.start_dir).to_owned()),
            foreground: is_alive.then(|| self.shell_name.clone()),
            shell: self.driver.current_shell(),
            shell_is_guess: self.driver.shell_is_guess(),
            login: self.driver.login().filter(|_| is_alive).map(str::to_owned),
            host: self.driver.host(),
            command_id: self.log.latest().map(|record| record.id),
            inputs: self.driver.inputs(),
            said: self.said(),
            ..Status::default()
        };
        if status.failed_stages().next().is_none() {
            status.pipe_status.clear();
        }
        status
    }

    /// What `client` has not been shown, from the offset `floor` on.
    pub(crate) fn output_after(
        &mut self,
        client: &ClientView,
        floor: u64,
        status: Status,
        budget: Budget,
    ) -> Outcome {
        self.log.transcript.settle();
        let start = self.log.transcript.resume(client.seen()).max(floor);
        let mut outcome = self.latest_output(status, start, budget);
        self.pass_scrolled_rows(&mut outcome, client, start, budget);
        outcome
    }

    /// What there is to see now: a full-screen program's screen, or else the output from `start`.
    pub(crate) fn latest_output(&mut self, status: Status, start: u64, budget: Budget) -> Outcome {
        self.log.transcript.settle();
        let mut outcome = if self.is_full_screen() {
            let shown = Shown { output: Some((start, self.log.transcript.position())), notices: 0 };
            let snapshot = self.screen.snapshot();
            let mut highlighted = snapshot.selected();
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
        if status.state.is_waiting() {
            outcome.output.trim_end();
        }
        // What a half-drawn frame has printed, or the alternate screen covers, stays unread.
        if self.screen.in_frame() || self.log.transcript.is_alternate() {
            outcome.shown.output = None;
        }
        Outcome { status, ..outcome }
    }

    /// Adds what the session has to tell this client. `local` is that of its call.
    pub fn add_notices(&self, outcome: &mut Outcome, cursor: &ClientView, local: Option<bool>) {
        outcome.notices.extend(self.notices.iter().skip(cursor.notices).cloned());
        outcome.shown.notices = self.notices.len();
        outcome.notices.extend(self.untold_failure(cursor));
        let is_gone = |told: &Status| !told.shell_is_guess && !self.driver.is_alive(told.shell);
        if outcome.status.state != State::Ended && cursor.last_status.as_ref().is_some_and(is_gone) {
            let is_suspended = outcome.status.stopped.is_some() && outcome.status.was_suspended();
            outcome.notices.push(if is_suspended {
                Notice::NestedShellSuspended
            } else {
                Notice::NestedShellEnded
            });
        }
        let told = cursor.last_status.as_ref();
        // A call that said where it meant to be, and was right, has settled that.
        if local != Some(outcome.status.host.is_none()) {
            outcome.status.lost = self.lost(cursor);
        }
        if outcome.status.lost.is_some() && told.is_none_or(|told| told.lost.is_none()) {
            outcome.notices.push(Notice::ConnectionLost);
        }
        if outcome.status.nested_shell
            && told.is_none_or(|told| told.shell != outcome.status.shell)
            && self.driver.has_more_outside()
        {
            outcome.notices.push(Notice::MoreToRunOutside);
        }
        outcome.notices.extend(outcome.status.stopped.clone().map(Notice::Stopped));
        outcome.notices.extend(outcome.status.gone_quiet.then_some(Notice::GoneQuiet));
        outcome.notices.extend(outcome.status.output_piped.then_some(Notice::QuestionMayBeHidden));
        if outcome.status.state == State::Idle {
            let amiss = self.driver.amiss();
            outcome.notices.extend_from_slice(amiss);
            outcome.notices.extend(
                (self.dir_deleted && !amiss.contains(&Notice::DirDeleted)).then_some(Notice::DirDeleted),
            );
        }
    }

    /// Tells of a failure that a client which has `cursor` left running, and would otherwise never hear of.
    fn untold_failure(&self, cursor: &ClientView) -> Option<Notice> {
        let told = cursor.last_status.as_ref().filter(|told| told.state == State::Running)?;
        let record = self.log.get(told.command_id?)?;
        let end = record.end.filter(|end| cursor.is_new_end(end.number))?;
        let is_passed = self.log.latest().is_some_and(|latest| latest.id != record.id);
        let exit_code = end.exit_code.filter(|code| *code != 0 && is_passed)?;
        Some(Notice::EarlierFailure { command_id: record.id, exit_code })
    }

    /// The reply to a command that has ended. Unless `may_wait`, it has what the prompt's hooks have
    /// printed so far. Otherwise, while more of that is worth waiting for, the error is until when.
    pub(crate) fn finished(
        &mut self,
        record: &CommandRecord,
        end: CommandEnd,
        may_wait: bool,
        budget: Budget,
    ) -> Result<Outcome, Instant> {
        let is_latest = self.log.latest().is_some_and(|it| it.id == record.id) && self.driver.is_at_prompt();
        let hooks_end = self
            .prompt_hooks
            .wait(&self.log.transcript, &record.text)
            .map(|wait| record.began + end.duration + wait);
        if let Some(time) = hooks_end.filter(|time| is_latest && may_wait && self.clock.now < *time) {
            return Err(time);
        }
        let status = Status { exit_code: end.exit_code, ..self.resting_status() };
        let printed = if is_latest { self.prompt_hooks.printed() } else { None };
        let news = printed.filter(|it| it.is_news).map_or(end.position, |it| it.end);
        let mut outcome = self.log.outcome(record.start.offset, news, &[], budget);
        if let Some(printed) = printed.filter(|it| it.is_same) {
            outcome.shown.output = Some((record.start.offset, printed.end));
        }
        // bash prints "exit" as it ends, which is not the command's output.
        if status.state == State::Ended && outcome.output.last_line() == "exit" {
            outcome.output.drop_last_line();
        }
        Ok(Outcome { status, elapsed: Some(end.duration), ..outcome })
    }

    /// The screen, short enough for an error.
    pub(crate) fn quote_screen(&self) -> String {
        quote(&self.screen.text())
    }
}

pub(super) fn quote(text: &str) -> String {
    Excerpt::clip(text, QUOTE_BUDGET).render(|_| "…".into())
}
