//! Applies the rules and the audit log to commands and typing, and masking to replies.

use std::sync::Arc;
use std::time::{Duration, Instant};

use engine::protocol::{Format, Info, InputTarget, Kind, Op, Reply, Run, Screenshot, State, mask_reply};
use policy::rules::{Decision, Script};
use serde_json::json;
use term::error::{Code, Error, Result};
use term::output::Budget;
use term::screen::Screen;

use super::checks::question;
use super::{Call, Workspace, tracks_commands};
use crate::exec::Execution;
use crate::guard::audit::CallAudit;
use crate::host::Entry;
use crate::queue::Turn;
use crate::task::compute;

/// A session in a process that is stuck must not hold up the log.
const REDACT_TIMEOUT: Duration = Duration::from_secs(3);

impl Workspace {
    /// As [`Self::forward`], for what the guards let through.
    pub(super) async fn forward_checked(
        &self,
        call: &mut Call<'_>,
        session: &Entry,
        op: Op,
        turn: Turn,
    ) -> Result<Reply> {
        if let Some(text) = op.text() {
            self.settings().defaults.guards.check_input(text)?;
        }
        if !self.has_checks(&call.checks) {
            return self.forward(call, session, op, turn).await;
        }
        match op {
            Op::Run(run) if tracks_commands(session.terminal.kind()) => {
                self.run_checked(call, session, run, turn).await
            }
            Op::Input(input) => self.type_checked(call, session, input, turn).await,
            op => self.forward(call, session, op, turn).await,
        }
    }

    async fn run_checked(
        &self,
        call: &mut Call<'_>,
        session: &Entry,
        mut run: Run,
        mut turn: Turn,
    ) -> Result<Reply> {
        self.redact(call).await;
        loop {
            let reader: InputTarget = query(session, Op::CommandTarget).await?;
            if reader.status.state == State::NeedsPassword {
                // A command sent to a password prompt is refused, but may be the password.
                call.checks.audit.iter_mut().for_each(CallAudit::hide_typing);
            }
            let mut verdict = None;
            if let Some(rules) = self.rules_for(&call.checks) {
                let verdict = verdict
                    .insert(crate::guard::judge(&rules, Script::command(&run.command, reader.syntax)).await);
                let asked = (verdict.decision != Decision::Allow)
                    .then(|| question(&run.command, Some(&session.id), &reader.status, verdict));
                if let Some(asked) = asked.filter(|it| !call.checks.has_allowed(it)) {
                    // Other calls go on meanwhile, Ctrl+C among them. So the answer holds only if the
                    // shell is then still on the same host and in the same directory.
                    drop(turn);
                    self.ask(&mut call.checks, verdict, asked, 0).await?;
                    turn = self.take_turn(call, &session.id).await;
                    run.waited = Duration::ZERO;
                    continue;
                }
            }
            call.checks.log_start(Some(&session.id), verdict.as_ref());
            return self.forward_command(call, session, Op::Run(run), turn, &reader).await;
        }
    }

    /// Forwards what starts a command, and logs the end of that if the reply does not have it.
    pub(super) async fn forward_command(
        &self,
        call: &mut Call<'_>,
        session: &Entry,
        op: Op,
        turn: Turn,
        reader: &InputTarget,
    ) -> Result<Reply> {
        let audit = call.checks.audit.clone();
        let mut end =
            EndLogger { audit, session: session.clone(), before: reader.status.command_id, id: None };
        let result = self.forward(call, session, op, turn).await;
        match &result {
            Ok(Reply::Outcome(outcome)) if !outcome.status.is_finished() => {
                end.id = outcome.status.command_id
            }
            Err(Error { code: Code::Timeout, .. }) => {}
            _ => end.audit = None,
        }
        result
    }

    /// Has the call's session hide its secrets in what the log will say of the call.
    pub async fn redact(&self, call: &mut Call<'_>) {
        let (Some(audit), Some(session)) = (&mut call.checks.audit, &call.session) else { return };
        if std::mem::replace(&mut audit.is_redacted, true) || !tracks_commands(session.kind()) {
            return;
        }
        let redacted = query(&session.0, Op::Redact(audit.input.clone()));
        if let Ok(Ok(Reply::Redacted(input))) = tokio::time::timeout(REDACT_TIMEOUT, redacted).await {
            audit.input = input;
        }
    }

    pub(super) fn mask_info(&self, mut info: Info) -> Info {
        if let Some(secrets) = &self.secrets {
            secrets.mask_in_place(&mut info.name);
        }
        info
    }

    /// A terminal that we did not start may not mask at all, so the server's own secrets are masked here.
    pub(super) async fn mask_foreign(
        &self,
        session: &Entry,
        format: Option<Format>,
        result: Result<Reply>,
    ) -> Result<Reply> {
        let Some(secrets) = self.secrets.as_ref().filter(|_| session.terminal.kind() != Kind::Pty) else {
            return result;
        };
        let (shot, format) = match (mask_reply(secrets, result)?, format) {
            (Reply::Screenshot(shot), Some(format)) => (shot, format),
            (reply, _) => return Ok(reply),
        };
        let mut text = match format {
            Format::Text => shot.content.clone(),
            _ => query::<Screenshot>(session, Op::Screenshot(Format::Text)).await?.content,
        };
        if !secrets.mask_in_place(&mut text) {
            return Ok(shot.into());
        }
        let mut screen = Screen::new(shot.size, 0);
        screen.feed(text.replace('\n', "\r\n").as_bytes());
        let (snapshot, status) = (screen.snapshot(), shot.status.clone());
        let content = compute(move || Screenshot::render(&snapshot, format, status)).await??.content;
        Ok(Screenshot { content, ..shot }.into())
    }
}

/// Asks a session something that the client does not hear of.
pub(super) async fn query<T>(session: &Entry, op: Op) -> Result<T>
where
    T: TryFrom<Reply>,
    Error: From<T::Error>,
{
    Ok(session.terminal.call(op, &Default::default(), Turn::default()).await?.try_into()?)
}

fn log_end(
    audit: &CallAudit,
    session_id: &str,
    command_id: Option<u64>,
    exit_code: Option<i32>,
    duration: Duration,
) {
    let duration_ms = duration.as_millis() as u64;
    let outcome = json!({"state": "finished", "command_id": command_id, "exit_code": exit_code, "duration_ms": duration_ms});
    audit.write(Some(session_id), outcome);
}

/// Logs the end of a session that was started with a command.
pub(super) fn log_exit(audit: CallAudit, session: Entry) {
    let began = Instant::now();
    tokio::spawn(async move {
        if let Ok(info) = query::<Info>(&session, Op::WaitForExit).await {
            log_end(&audit, &session.id, None, info.status.exit_code, began.elapsed());
        }
    });
}

/// Logs the end of a one-shot command that was left running after `elapsed`.
pub(super) fn log_run_end(audit: CallAudit, id: String, execution: Arc<Execution>, elapsed: Duration) {
    let left = Instant::now();
    tokio::spawn(async move {
        if let Ok(outcome) = execution.wait_and_read(Duration::MAX, Budget::Bytes(1000)).await {
            log_end(&audit, &id, None, outcome.status.exit_code, elapsed + left.elapsed());
        }
    });
}

/// When it is dropped, as by a call that is cancelled, it follows the command to its end.
struct EndLogger {
    audit: Option<CallAudit>,
    session: Entry,
    /// The latest command before this one.
    before: Option<u64>,
    id: Option<u64>,
}

impl Drop for EndLogger {
    fn drop(&mut self) {
        let (Some(audit), Ok(runtime)) = (self.audit.take(), tokio::runtime::Handle::try_current()) else {
            return;
        };
        let (session, before, id) = (self.session.clone(), self.before, self.id);
        runtime.spawn(async move {
            let Ok(Reply::History(ended)) = query(&session, Op::WaitForEnd(id)).await else { return };
            for command in ended.iter().filter(|command| Some(command.id) > before) {
                log_end(&audit, &session.id, Some(command.id), command.exit_code, command.duration);
            }
        });
    }
}
