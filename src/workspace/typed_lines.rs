//! Applies the rules to typing.
//!
//! Plain text at an empty prompt is judged whole, before any of it is typed. Anything else may be edited,
//! completed or recalled by the shell. So it is typed up to each Enter, and the line is then read from the
//! screen and judged before that Enter is sent.

use std::sync::Arc;
use std::time::Duration;

use engine::protocol::{Action, ClientView, Input, InputTarget, Kind, Op, Reply, TargetKind};
use policy::rules;
use policy::rules::{Decision, Rules, Script, Source, Verdict};
use policy::secrets::placeholders_as_words;
use term::error::{Code, Delivered, Error, Result};
use term::output::Budget;

use super::checks::question;
use super::guarded::query;
use super::steps::{Step, has_enter, plain_text, steps};
use super::{Call, Workspace};
use crate::guard::audit::CallAudit;
use crate::host::Entry;
use crate::queue::Turn;

/// In a person's terminal, what was on the line before the call may be theirs.
const LINE_LEFT: &str = "What was typed before is still on the line.";
/// How long a step before the last waits for its effect.
const STEP_TIMEOUT: Duration = Duration::from_secs(1);
/// In a row whose prompt cannot be told, a command is looked for at each of its first so many words.
const MAX_PROMPT_WORDS: usize = 12;

impl Workspace {
    pub(super) async fn type_checked(
        &self,
        call: &mut Call<'_>,
        session: &Entry,
        input: Input,
        mut turn: Turn,
    ) -> Result<Reply> {
        if !has_enter(&input.action)? {
            return self.forward(call, session, Op::Input(input), turn).await;
        }
        self.redact(call).await;
        let rules = self.rules_for(&call.checks);
        let cursor = call.visit(session).cursor;
        let resumed = call.checks.answered.as_ref().map_or(0, |(asked, _)| asked.typed);
        let (reader, rules) = loop {
            let reader: InputTarget = query(session, Op::KeyTarget).await?;
            // The session refuses an answer whose question has gone. It may be a password, so until
            // then it is neither shown to the person nor logged.
            let is_stray = cursor.last_status.as_ref().is_some_and(|told| {
                told.secret_prompt
                    || (told.is_asking() && told.command_id != reader.status.command_id)
                    || (told.is_asking() && reader.status.is_finished())
            }) && reader.kind != TargetKind::Program;
            if is_stray {
                call.checks.audit.iter_mut().for_each(CallAudit::hide_typing);
            }
            let Some(rules) = &rules else {
                return self.enter(call, session, input, turn, &reader, None).await;
            };
            let Some(text) = plain_text(&input.action).filter(|_| resumed == 0 && !is_stray) else {
                break (reader, rules);
            };
            let is_one_piece = matches!(input.action, Action::Send { .. })
                && ((reader.takes_paste && !input.each_line) || text.lines().count() <= 1);
            if reader.kind == TargetKind::Program && is_one_piece {
                return self.forward(call, session, Op::Input(input), turn).await;
            }
            let verdict = judge(rules, &reader, &text).await;
            let is_exact = matches!(reader.kind, TargetKind::FreshPrompt | TargetKind::Unknown);
            let is_allowed = verdict.decision == Decision::Allow;
            // A program may end and leave its later lines to a shell, and a line editor may change them.
            let goes_by_line = match reader.kind {
                TargetKind::Program => !is_allowed,
                _ => !is_exact && verdict.decision != Decision::Deny,
            };
            if goes_by_line {
                break (reader, rules);
            }
            let shown =
                if reader.kind == TargetKind::Prompt { reader.line.clone() + &text } else { text.clone() };
            let asked = question(shown.trim_end(), Some(&session.id), &reader.status, &verdict);
            if is_allowed || call.checks.has_allowed(&asked) {
                return self.enter(call, session, input, turn, &reader, Some(&verdict)).await;
            }
            drop(turn);
            if let Err(mut error) = self.ask(&mut call.checks, &verdict, asked, 0).await {
                match (reader.kind, session.terminal.kind()) {
                    (TargetKind::Prompt, Kind::Pty) => discard_line(session, &reader).await,
                    (TargetKind::Prompt, _) => error = error.with_advice(LINE_LEFT),
                    _ => {}
                }
                return Err(error);
            }
            turn = self.take_turn(call, &session.id).await;
        };

        if input.each_line {
            let message = "The rules must judge these lines one by one, so send each in a call of its own.";
            return Err(Error::new(Code::Denied, message).with_delivered(Delivered::NotTyped));
        }
        // A call that is made again goes on with the same steps, whatever reads the terminal by now.
        let asked = call.checks.answered.as_ref().filter(|_| resumed > 0);
        let takes_paste = asked.map_or(reader.takes_paste, |(asked, _)| asked.takes_paste);
        let mut steps = steps(&input.action, takes_paste)?;
        let mut index = resumed.saturating_sub(1);
        let is_enter = |step: &&Step| matches!(step, Step::Enter(_));
        let lines = steps.iter().filter(is_enter).count();
        let mut entered = steps[..index].iter().filter(is_enter).count();
        steps.drain(..index);
        call.has_entered = entered > 0;
        let typing = async {
            let mut steps = steps.into_iter().peekable();
            while let Some(step) = steps.next() {
                let (action, checked) = match step {
                    Step::Type(action) => (action, None),
                    Step::Enter(action) => {
                        let (checked, next_turn) = self.check_line(call, session, rules, index, turn).await?;
                        turn = next_turn;
                        (action, Some(checked))
                    }
                };
                if steps.peek().is_none() {
                    let input = Input { action, ..input };
                    return match checked {
                        Some((reader, verdict)) => {
                            self.enter(call, session, input, turn, &reader, Some(&verdict)).await
                        }
                        None => self.forward(call, session, Op::Input(input), turn).await,
                    };
                }
                if let Some((_, verdict)) = checked.as_ref().filter(|(reader, _)| reader.is_prompt()) {
                    call.checks.log_start(Some(&session.id), Some(verdict));
                }
                send(session, action, &call.visit(session).cursor).await?;
                call.has_entered |= checked.is_some();
                entered += usize::from(checked.is_some());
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

    /// Judges the line that step `index` would enter.
    async fn check_line(
        &self,
        call: &mut Call<'_>,
        session: &Entry,
        rules: &Arc<Rules>,
        index: usize,
        mut turn: Turn,
    ) -> Result<((InputTarget, Verdict), Turn)> {
        loop {
            let reader: InputTarget = query(session, Op::KeyTarget).await?;
            let verdict = judge(rules, &reader, "").await;
            let asked = question(reader.line.trim(), Some(&session.id), &reader.status, &verdict);
            if verdict.decision == Decision::Allow || call.checks.has_allowed(&asked) {
                return Ok(((reader, verdict), turn));
            }
            // The turn is given up only for a question, so that nothing comes between a line and its removal.
            let held = (verdict.decision == Decision::Deny).then_some(turn);
            let answer = self.ask(&mut call.checks, &verdict, asked, index + 1).await;
            turn = match held {
                Some(turn) => turn,
                None => self.take_turn(call, &session.id).await,
            };
            if let Err(mut error) = answer {
                let is_ours = index > 0 || session.terminal.kind() == Kind::Pty;
                let now: InputTarget = query(session, Op::KeyTarget).await?;
                if is_ours
                    && call.checks.deferred.is_none()
                    && (now.kind, &now.line) == (reader.kind, &reader.line)
                {
                    discard_line(session, &reader).await;
                }
                if !is_ours {
                    error = error.with_advice(LINE_LEFT);
                }
                return Err(error);
            }
        }
    }

    /// Forwards input that has an Enter in it.
    async fn enter(
        &self,
        call: &mut Call<'_>,
        session: &Entry,
        input: Input,
        turn: Turn,
        reader: &InputTarget,
        verdict: Option<&Verdict>,
    ) -> Result<Reply> {
        if !reader.is_prompt() {
            return self.forward(call, session, Op::Input(input), turn).await;
        }
        call.checks.log_start(Some(&session.id), verdict);
        self.forward_command(call, session, Op::Input(input), turn, reader).await
    }
}

/// The verdict on `text` after what is already on the line.
async fn judge(rules: &Arc<Rules>, reader: &InputTarget, text: &str) -> Verdict {
    let line = placeholders_as_words(&reader.line);
    let script =
        |start: &str, source| Script { text: format!("{start}{text}"), syntax: reader.syntax, source };
    let mut verdict = match reader.kind {
        TargetKind::FreshPrompt | TargetKind::Prompt => {
            return crate::guard::judge(rules, script(&line, Source::Typed)).await;
        }
        TargetKind::Program => return crate::guard::judge(rules, script("", Source::MaybeTyped)).await,
        _ if !rules.restricts() => return Verdict::default(),
        TargetKind::UnreadablePrompt => {
            rules::unknown("the line at the prompt cannot be read from the screen")
        }
        // The kernel echoes an arrow key like this when no program is reading keys.
        TargetKind::Unknown if line.contains("^[") => {
            rules::unknown("the keys will reach the shell later, and may recall any command")
        }
        TargetKind::Unknown => Verdict::default(),
    };
    let starts = line.match_indices(' ').map(|(at, _)| at + 1).take(MAX_PROMPT_WORDS);
    for start in [0, line.len()].into_iter().chain(starts) {
        let next = crate::guard::judge(rules, script(&line[start..], Source::MaybeTyped)).await;
        if (next.decision, next.rule.is_some()) > (verdict.decision, verdict.rule.is_some()) {
            verdict = next;
        }
    }
    verdict
}

/// Types without giving up the caller's turn, and leaves the output unread.
async fn send(session: &Entry, action: Action, cursor: &ClientView) -> Result<()> {
    let input = Input::new(action, STEP_TIMEOUT, Budget::Bytes(1000));
    session.terminal.call(Op::Input(input), cursor, Turn::default()).await.map(drop)
}

/// Clears a line that was refused, which would otherwise be the start of the next.
async fn discard_line(session: &Entry, reader: &InputTarget) {
    let key = if reader.is_prompt() { "\x03" } else { "\x15" };
    let _ = send(session, Action::Type(key.into()), &ClientView::default()).await;
}
