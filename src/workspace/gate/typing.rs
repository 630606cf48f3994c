//! Admitting what is typed.
//!
//! Plain text at an empty prompt is judged whole, before any of it is typed. Anything else may be edited,
//! completed or recalled by the shell. So it is typed up to each Enter, and the line is then read from the
//! screen and judged before that Enter is sent.
//!
//! The built-in rules alone ask less: they go by what is drawn already, and split only keys at a shell's prompt.

use std::sync::Arc;
use std::time::Duration;

use engine::input::{Step, has_enter, plain_text, steps, text_of};
use engine::protocol::{Action, Input, InputTarget, Kind, Op, Reply, TargetKind};
use policy::rules::{Decision, Place, Rules, Verdict, unknown};
use term::error::{Code, Delivered, Error, Result};
use term::output::Budget;

use super::{Admission, Checks, Intent, Permit};
use crate::guard::judge;
use crate::host::Entry;
use crate::queue::Turn;
use crate::workspace::{Call, Workspace, tracks_commands};

/// How long a step before the last waits for its effect.
const STEP_TIMEOUT: Duration = Duration::from_secs(1);

impl Workspace {
    pub(super) async fn type_checked(
        &self,
        call: &mut Call<'_>,
        session: &Entry,
        input: Input,
        turn: Turn,
    ) -> Result<Reply> {
        if !has_enter(&input.action)? {
            return self.forward(call, session, Permit(Op::Input(input)), turn).await;
        }
        self.redact(call).await;
        let rules = self.rules_for(&call.checks);
        let is_strict = rules.as_ref().is_some_and(|rules| rules.restricts());
        let may_glance =
            !is_strict && call.checks.audit.is_none() && tracks_commands(session.terminal.kind());
        let mut target: InputTarget =
            session.query(if may_glance { Op::CommandTarget } else { Op::KeyTarget }).await?;
        let text = if target.kind == TargetKind::Program { String::new() } else { text_of(&input.action)? };
        // Terminal.app takes only input that ends in Enter, so keys for it cannot be split there.
        let may_split = !input.each_line && session.terminal.kind() != Kind::TerminalApp;
        let is_edited =
            target.is_prompt() && may_split && text.contains(|it: char| it.is_control() && it != '\n');
        if may_glance && (is_edited || target.kind == TargetKind::UnreadablePrompt) {
            target = session.query(Op::KeyTarget).await?;
        }
        // The session refuses an answer whose question has gone. It may be a password, so until then it is
        // neither shown to the person nor logged.
        let is_stray =
            call.visit(session).cursor.last_status.is_some_and(|told| target.has_lost_question(&told));
        if is_stray {
            call.checks.hide_typing();
        }
        let is_resumed = call.checks.answered.as_ref().is_some_and(|(asked, _)| asked.typed > 0);
        let is_unjudged = !is_strict && !is_resumed && (is_stray || target.kind == TargetKind::Program);
        let (Some(rules), false) = (rules, is_unjudged) else {
            return self.enter(call, session, input, &Admission { target, verdict: None }, turn).await;
        };
        if !is_strict && !is_resumed && !is_edited {
            let text = text.replace(char::is_control, "\n");
            return self.type_whole(call, session, input, &text, target, turn).await;
        }
        let text = match plain_text(&input.action) {
            Some(text) if !is_resumed && !is_stray => text,
            _ => return self.type_in_steps(call, session, input, target.takes_paste, turn).await,
        };
        let is_one_piece = matches!(input.action, Action::Send { .. })
            && ((target.takes_paste && !input.each_line) || text.lines().count() <= 1);
        let place = self.place_of(&target.status);
        let goes_whole = match target.kind {
            TargetKind::FreshPrompt | TargetKind::Unknown => true,
            TargetKind::Program if is_one_piece => {
                return self.forward(call, session, Permit(Op::Input(input)), turn).await;
            }
            // A program may end and leave its later lines to a shell.
            TargetKind::Program => {
                judge_line(&rules, &target, &text, &place).await.decision == Decision::Allow
            }
            // A line editor may change the text, so only a denial holds before it is typed.
            TargetKind::Prompt | TargetKind::UnreadablePrompt => {
                judge_line(&rules, &target, &text, &place).await.decision == Decision::Deny
            }
        };
        if !goes_whole {
            return self.type_in_steps(call, session, input, target.takes_paste, turn).await;
        }
        self.type_whole(call, session, input, &text, target, turn).await
    }

    /// Has `text` admitted before any of `input`, which comes to it, is typed.
    async fn type_whole(
        &self,
        call: &mut Call<'_>,
        session: &Entry,
        input: Input,
        text: &str,
        target: InputTarget,
        mut turn: Turn,
    ) -> Result<Reply> {
        let line = Intent::Line { text, typed: 0 };
        let admission = self.admit(call, session, line, Some(target), &mut turn).await?;
        self.enter(call, session, input, &admission, turn).await
    }

    /// Types up to each Enter, and has the line admitted before that Enter.
    async fn type_in_steps(
        &self,
        call: &mut Call<'_>,
        session: &Entry,
        input: Input,
        takes_paste: bool,
        mut turn: Turn,
    ) -> Result<Reply> {
        if input.each_line {
            let message = "The rules must judge these lines one by one, so send each in a call of its own.";
            return Err(Error::new(Code::Denied, message).with_delivered(Delivered::NotTyped));
        }
        // A call that is made again goes on with the same steps, whatever reads the terminal by now.
        let (mut index, takes_paste) = match &call.checks.answered {
            Some((asked, _)) if asked.typed > 0 => (asked.typed - 1, asked.takes_paste),
            _ => (0, takes_paste),
        };
        let mut steps = steps(&input.action, takes_paste)?;
        let is_enter = |step: &&Step| matches!(step, Step::Enter(_));
        let lines = steps.iter().filter(is_enter).count();
        let mut entered = steps[..index].iter().filter(is_enter).count();
        steps.drain(..index);
        call.has_entered = entered > 0;
        let typing = async {
            let mut steps = steps.into_iter().peekable();
            while let Some(step) = steps.next() {
                let (action, admission) = match step {
                    Step::Type(action) => (action, None),
                    Step::Enter(action) => {
                        let line = Intent::Line { text: "", typed: index + 1 };
                        (action, Some(self.admit(call, session, line, None, &mut turn).await?))
                    }
                };
                if steps.peek().is_none() {
                    let input = Input { action, ..input };
                    return match &admission {
                        Some(admission) => self.enter(call, session, input, admission, turn).await,
                        None => self.forward(call, session, Permit(Op::Input(input)), turn).await,
                    };
                }
                let mut permit = Permit(step_op(action, input.local, input.delay));
                if let Some(admission) = &admission
                    && admission.target.is_prompt()
                {
                    call.checks.log_start(Some(&session.id), admission.verdict.as_ref());
                    permit = admission.permit(permit.0);
                }
                // The caller keeps its turn, and the output stays unread.
                session.terminal.call(permit.0, &call.visit(session).cursor, Turn::default()).await?;
                call.has_entered |= admission.is_some();
                entered += usize::from(admission.is_some());
                index += 1;
            }
            Err(Error::bug("typing was resumed past its end"))
        };
        let mut result = typing.await;
        if let Some(deferred) = &mut call.checks.deferred {
            deferred.takes_paste = takes_paste;
        }
        // A line that the rules refused has been cleared again.
        if let Err(error) = &mut result
            && (entered > 0 || (index > 0 && error.delivered == Some(Delivered::NotTyped)))
            && !error.may_have_run()
        {
            error.delivered = Some(Delivered::Partly { entered, lines });
        }
        result
    }

    /// Forwards input that has an Enter in it.
    async fn enter(
        &self,
        call: &mut Call<'_>,
        session: &Entry,
        input: Input,
        admission: &Admission,
        turn: Turn,
    ) -> Result<Reply> {
        if admission.target.is_prompt() {
            self.start_command(call, session, Op::Input(input), admission, turn).await
        } else {
            self.forward(call, session, admission.permit(Op::Input(input)), turn).await
        }
    }
}

fn step_op(action: Action, local: Option<bool>, delay: Option<Duration>) -> Op {
    Op::Input(Input { local, delay, ..Input::new(action, STEP_TIMEOUT, Budget::Bytes(1000)) })
}

/// The strictest verdict on any way to read `text` after what is already on the line.
pub async fn judge_line(rules: &Arc<Rules>, target: &InputTarget, text: &str, place: &Place) -> Verdict {
    let (scripts, doubt) = target.readings(text);
    let mut verdict =
        if rules.restricts() { doubt.map(unknown).unwrap_or_default() } else { Verdict::default() };
    for script in scripts {
        verdict = verdict.stricter(judge(rules, script.at(place.clone())).await);
    }
    verdict
}

/// Clears a line that was refused, which would otherwise be the start of the next. `typed` counts the steps
/// of the input so far, with its Enter.
pub async fn clear_line(
    checks: &Checks,
    session: &Entry,
    refused: &InputTarget,
    typed: usize,
    error: Error,
) -> Error {
    if typed == 0 && refused.kind != TargetKind::Prompt {
        return error;
    }
    // In a person's terminal, what was on the line before the call may be theirs.
    if typed <= 1 && session.terminal.kind() != Kind::Pty {
        return error.with_advice("What was typed before is still on the line.");
    }
    let is_same = |now: InputTarget| (now.kind, &now.line) == (refused.kind, &refused.line);
    if checks.deferred.is_none() && session.query(Op::KeyTarget).await.is_ok_and(is_same) {
        let key = Action::Type(if refused.is_prompt() { "\x03" } else { "\x15" }.into());
        let _ = session.query::<Reply>(step_op(key, None, None)).await;
    }
    error
}
