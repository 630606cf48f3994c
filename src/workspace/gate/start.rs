//! Admitting a program that is started directly: a one-shot command, or a session's own.

use std::path::Path;
use std::sync::Arc;

use engine::protocol::Status;
use policy::rules::{Decision, Entered, Rules, Script, Syntax};
use term::error::Result;

use super::ask::question;
use super::{Checks, noted};
use crate::exec::ExecSpec;
use crate::guard::{judge, local_place};
use crate::process::SessionSpec;
use crate::queue::Turn;
use crate::workspace::Workspace;

/// A program that is about to be started.
pub struct Start<'a> {
    pub command: &'a str,
    pub args: Option<&'a [String]>,
    pub shell: Option<&'a str>,
    pub cwd: &'a Path,
    pub rules: Option<&'a Arc<Rules>>,
    pub stdin: Option<&'a str>,
    pub session_id: Option<&'a str>,
}

impl<'a> Start<'a> {
    pub fn of(command: &'a str, spec: &'a SessionSpec) -> Self {
        let (SessionSpec { args, shell, cwd, .. }, rules) = (spec, spec.rules.as_ref());
        Self {
            command,
            args: args.as_deref(),
            shell: shell.as_deref(),
            cwd,
            rules,
            stdin: None,
            session_id: None,
        }
    }

    pub fn of_exec(spec: &'a ExecSpec) -> Self {
        let command = spec.program.command.as_deref().unwrap_or_default();
        Self { stdin: spec.stdin.as_deref(), ..Self::of(command, &spec.program) }
    }

    fn script(&self) -> Script {
        let (text, syntax) = match self.args {
            Some(args) => {
                let words = [self.command].into_iter().chain(args.iter().map(String::as_str));
                let quoted = words.map(|word| format!("'{}'", word.replace('\'', r"'\''")));
                (Vec::from_iter(quoted).join(" "), Syntax::Posix)
            }
            None => (self.command.to_owned(), self.shell.and_then(Syntax::of).unwrap_or(Syntax::USUAL)),
        };
        Script {
            source: Entered::Command { stdin: self.stdin.map(str::to_owned) },
            ..Script::command(&text, syntax)
        }
    }
}

impl Workspace {
    /// Refuses the program, or logs its start. `ticket` is given up if the person is asked, and otherwise
    /// returned.
    pub(in crate::workspace) async fn check_start(
        &self,
        checks: &mut Checks,
        start: Start<'_>,
        mut ticket: Turn,
    ) -> Result<Turn> {
        let rules = start.rules.cloned().or_else(|| self.rules_for(checks));
        let verdict = match rules.filter(|rules| rules.may_stop(&start.script())) {
            Some(rules) => {
                let place = local_place(Some(start.cwd), &self.settings().defaults.cwd);
                noted(&rules, judge(&rules, start.script().at(place)).await)
            }
            None => None,
        };
        if let Some(verdict) = &verdict
            && verdict.decision != Decision::Allow
        {
            ticket = Turn::default();
            let status = Status { cwd: Some(start.cwd.to_owned()), ..Status::default() };
            let shown = super::ask::with_stdin(&start.script().text, start.stdin);
            self.ask(checks, verdict, question(&shown, start.session_id, &status, verdict), 0).await?;
        }
        checks.log_start(start.session_id, verdict.as_ref());
        Ok(ticket)
    }
}
