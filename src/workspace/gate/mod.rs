//! The one place that admits input.
//!
//! Only what has a [`Permit`] is started or sent to a session, and only this module makes one. For a command
//! or a typed line, [`Workspace::admit`] learns who would read it, has the rules judge it, and asks the person
//! if they say so.

mod ask;
mod audit;
mod start;
mod typing;

use std::sync::Arc;
use std::time::Duration;

pub use audit::log_exit;
use engine::protocol::{Directory, InputTarget, Op, Reply, State, Status};
use engine::shell;
use policy::rules::{Decision, Entered, Place, Rules, Script, Syntax, Verdict};
use term::error::Result;

use self::ask::question;
use super::{Call, Checks, Workspace, tracks_commands};
use crate::guard::{judge, local_place};
use crate::host::{EndLogger, Entry};
use crate::queue::Turn;

/// How long a command whose verdict depends on the directory waits for the one before it, which may be a `cd`.
const CD_TIMEOUT: Duration = Duration::from_secs(2);

/// An operation, or a program to start, that the gate has let through.
pub struct Permit<T = Op>(T);

impl<T> Permit<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}

/// What is to be admitted.
#[derive(Clone, Copy)]
enum Intent<'a> {
    /// The script lacks the syntax and the place of its reader.
    Command(&'a Script, Option<&'a Directory>),
    /// `text` and Enter, after what is on the line. `typed` counts the steps of the input so far.
    Line { text: &'a str, typed: usize },
}

/// The reader that an intent was admitted for. `verdict` is None if there are no rules.
struct Admission {
    target: InputTarget,
    verdict: Option<Verdict>,
}

impl Admission {
    /// The session refuses the operation if the verdict rests on something that typing has since changed.
    fn permit(&self, mut op: Op) -> Permit {
        let (inputs, decision) =
            (Some(self.target.status.inputs), self.verdict.as_ref().map(|it| it.decision));
        match (&mut op, decision) {
            (Op::Run(run), Some(Decision::Ask)) => run.judged_at = inputs,
            (Op::Input(input), Some(_)) if self.target.is_prompt() => input.judged_at = inputs,
            _ => {}
        }
        Permit(op)
    }
}

/// None if the built-in rules alone have let it pass, which is then as if there were no rules.
fn noted(rules: &Rules, verdict: Verdict) -> Option<Verdict> {
    (rules.restricts() || verdict.decision != Decision::Allow).then_some(verdict)
}

fn script_of(command: &str, syntax: Syntax, stdin: Option<String>) -> Script {
    Script { source: Entered::Command { stdin }, ..Script::command(command, syntax) }
}

impl Workspace {
    /// Passes `op` to the session, if the guards let it through.
    pub(super) async fn forward_checked(
        &self,
        call: &mut Call<'_>,
        session: &Entry,
        op: Op,
        mut turn: Turn,
    ) -> Result<Reply> {
        if let Some(text) = op.text() {
            self.settings().defaults.guards.check_input(text)?;
        }

        let (rules, is_logged) = (self.rules_for(&call.checks), call.checks.audit.is_some());
        match op {
            Op::Run(mut run) if tracks_commands(session.terminal.kind()) => {
                let stdin = run.stdin.as_ref().map(|data| String::from_utf8_lossy(data).into());
                let script = script_of(&run.command, Syntax::USUAL, stdin);
                // The session need not even be asked where its shell is.
                if !is_logged && !rules.is_some_and(|rules| rules.may_stop(&script)) {
                    return self.forward(call, session, Permit(Op::Run(run)), turn).await;
                }
                self.redact(call).await;
                let intent = Intent::Command(&script, run.cwd.as_ref());
                let admission = self.admit(call, session, intent, None, &mut turn).await?;
                // The time that the person took is not the command's.
                if call.checks.answered.is_some() {
                    run.waited = Duration::ZERO;
                }
                self.start_command(call, session, Op::Run(run), &admission, turn).await
            }
            Op::Input(input) if is_logged || rules.is_some() => {
                self.type_checked(call, session, input, turn).await
            }
            op => self.forward(call, session, Permit(op), turn).await,
        }
    }

    /// Where the shell that `status` tells of is.
    fn place_of(&self, status: &Status) -> Place {
        // A shell that has no hooks yet has not said where it is.
        let is_relayed = status.foreground.as_deref().is_some_and(shell::is_relay);
        let cwd = status.cwd.as_deref().filter(|_| !is_relayed);
        match status.host {
            Some(_) => Place { cwd: cwd.map(|dir| dir.display().to_string()), ..Place::default() },
            None => local_place(cwd, &self.settings().defaults.cwd),
        }
    }

    fn rules_for(&self, checks: &Checks) -> Option<Arc<Rules>> {
        checks.rules.clone().or_else(|| self.settings().defaults.rules.clone())
    }

    /// Returns once the rules or the person allow `intent`. `known` is its reader, if that was just looked up.
    ///
    /// Other calls go on while the person is asked, Ctrl+C among them. So their answer holds only if the
    /// question is still the same afterwards: the same line, host and directory.
    async fn admit(
        &self,
        call: &mut Call<'_>,
        session: &Entry,
        intent: Intent<'_>,
        mut known: Option<InputTarget>,
        turn: &mut Turn,
    ) -> Result<Admission> {
        let mut has_waited = false;
        loop {
            let mut target: InputTarget = match (known.take(), intent) {
                (Some(target), _) => target,
                (None, Intent::Command(..)) => session.query(Op::CommandTarget).await?,
                (None, Intent::Line { .. }) => session.query(Op::KeyTarget).await?,
            };
            if matches!(intent, Intent::Command(..)) && target.status.state == State::NeedsPassword {
                call.checks.hide_typing();
            }
            let Some(rules) = self.rules_for(&call.checks) else {
                return Ok(Admission { target, verdict: None });
            };
            if let Intent::Command(_, Some(cwd)) = intent {
                target.status.cwd = Some(cwd.path(target.status.host.is_some()).to_owned());
            }
            let place = self.place_of(&target.status);
            let (verdict, shown, typed) = match intent {
                Intent::Command(script, cwd) => {
                    let script = Script { syntax: target.syntax, place, ..script.clone() };
                    if target.status.state == State::Running
                        && cwd.is_none()
                        && !has_waited
                        && depends_on_dir(&rules, &script).await
                    {
                        has_waited = true;
                        let _ =
                            tokio::time::timeout(CD_TIMEOUT, session.query::<Reply>(Op::WaitForEnd(None)))
                                .await;
                        continue;
                    }
                    let shown = ask::with_stdin(&script);
                    (judge(&rules, script).await, shown, 0)
                }
                Intent::Line { text, typed } => {
                    (typing::judge_line(&rules, &target, text, &place).await, target.line_with(text), typed)
                }
            };
            let asked = || question(&shown, Some(&session.id), &target.status, &verdict);
            if verdict.decision == Decision::Allow || call.checks.has_allowed(&asked()) {
                return Ok(Admission { target, verdict: noted(&rules, verdict) });
            }
            // A denial keeps the turn, so that nothing comes between a line and its removal.
            let is_asked = verdict.decision == Decision::Ask;
            if is_asked {
                *turn = Turn::default();
            }
            let answer = self.ask(&mut call.checks, &verdict, asked(), typed).await;
            if answer.is_err() && call.checks.deferred.is_none() {
                session.terminal.log_denied(shown, ask::outcome("denied", &verdict)).await;
            }
            if is_asked && (answer.is_ok() || matches!(intent, Intent::Line { .. })) {
                *turn = self.take_turn(call, &session.id).await;
            }
            match (answer, intent) {
                (Ok(()), _) => {}
                (Err(error), Intent::Command(..)) => return Err(error),
                (Err(error), Intent::Line { .. }) => {
                    return Err(typing::clear_line(&call.checks, session, &target, typed, error).await);
                }
            }
        }
    }

    /// Forwards what starts a command, and logs its start, and its end if the reply does not have that.
    async fn start_command(
        &self,
        call: &mut Call<'_>,
        session: &Entry,
        op: Op,
        admission: &Admission,
        turn: Turn,
    ) -> Result<Reply> {
        call.checks.log_start(Some(&session.id), admission.verdict.as_ref());
        let end = EndLogger::new(call.checks.audit.clone(), session, admission.target.status.command_id);
        let result = self.forward(call, session, admission.permit(op), turn).await;
        end.finish(&result);
        result
    }
}

/// Whether the verdict is another in one of the places where most could be lost.
async fn depends_on_dir(rules: &Arc<Rules>, script: &Script) -> bool {
    let (Place { home, project, .. }, mut decisions) = (&script.place, Vec::new());
    for cwd in [None, Some("/".into()), home.clone(), project.clone()] {
        decisions.push(judge(rules, script.clone().at(Place { cwd, ..script.place.clone() })).await.decision);
    }
    decisions.iter().any(|it| *it != decisions[0])
}
