//! Admitting a program that is started directly: a one-shot command, or a session's own.

use engine::protocol::Status;
use policy::rules::{Decision, Syntax};
use term::error::Result;

use super::ask::{question, with_stdin};
use super::{Checks, Permit, noted, script_of};
use crate::exec::ExecSpec;
use crate::guard::{judge, local_place};
use crate::process::SessionSpec;
use crate::queue::Turn;
use crate::workspace::Workspace;

impl Permit<SessionSpec> {
    /// A shell at its prompt has run nothing, so it needs no verdict.
    pub fn of_shell(spec: SessionSpec) -> Self {
        Self(SessionSpec { command: None, args: None, ..spec })
    }
}

impl Workspace {
    /// `turn` is given up if the person is asked.
    pub(in crate::workspace) async fn admit_session(
        &self,
        checks: &mut Checks,
        spec: SessionSpec,
        id: Option<&str>,
        turn: &mut Turn,
    ) -> Result<Permit<SessionSpec>> {
        self.check_start(checks, &spec, None, id, turn).await?;
        Ok(Permit(spec))
    }

    pub(in crate::workspace) async fn admit_one_shot(
        &self,
        checks: &mut Checks,
        spec: ExecSpec,
    ) -> Result<Permit<ExecSpec>> {
        self.check_start(checks, &spec.program, spec.stdin.clone(), None, &mut Turn::default()).await?;
        Ok(Permit(spec))
    }

    /// Refuses the command of `spec`, or logs its start.
    async fn check_start(
        &self,
        checks: &mut Checks,
        spec: &SessionSpec,
        stdin: Option<String>,
        id: Option<&str>,
        turn: &mut Turn,
    ) -> Result<()> {
        let script = match (&spec.command, &spec.args) {
            (None, _) => return Ok(()),
            (Some(program), Some(args)) => {
                let quoted = [program]
                    .into_iter()
                    .chain(args)
                    .map(|word| format!("'{}'", word.replace('\'', r"'\''")));
                script_of(&Vec::from_iter(quoted).join(" "), Syntax::Posix, stdin)
            }
            (Some(command), None) => {
                script_of(command, spec.shell.as_deref().and_then(Syntax::of).unwrap_or(Syntax::USUAL), stdin)
            }
        };
        let mut verdict = None;
        if let Some(rules) = spec.rules.as_ref().filter(|rules| rules.may_stop(&script)) {
            let place = local_place(Some(&spec.cwd), &self.settings().defaults.cwd);
            verdict = noted(rules, judge(rules, script.clone().at(place)).await);
        }
        if let Some(verdict) = verdict.as_ref().filter(|it| it.decision != Decision::Allow) {
            *turn = Turn::default();
            let status = Status { cwd: Some(spec.cwd.clone()), ..Status::default() };
            self.ask(checks, verdict, question(&with_stdin(&script), id, &status, verdict), 0).await?;
        }
        checks.log_start(id, verdict.as_ref());
        Ok(())
    }
}
