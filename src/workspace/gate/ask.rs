//! Asking the person about a command that the rules do not allow.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use engine::protocol::{RUN_TIMEOUT, Status};
use engine::shell;
use policy::rules::{Decision, Entered, Script, Verdict};
use serde_json::json;
use term::error::{Code, Delivered, Error, Result};

use crate::guard::ask::{Answer, Question};
use crate::os;
use crate::workspace::{Checks, Deferred, Workspace};

impl Checks {
    /// Whether the person has allowed exactly this.
    pub(super) fn has_allowed(&self, question: &Question) -> bool {
        self.answered.as_ref().is_some_and(|(asked, is_allowed)| *is_allowed && asked.question == *question)
    }

    fn log_verdict(&self, state: &str, verdict: &Verdict, question: &Question) {
        let Some(audit) = &self.audit else { return };
        audit.write(question.session_id.as_deref(), outcome(state, verdict));
    }
}

/// It leaves out the reason, which quotes the command: only the input has had a session's secrets hidden.
pub(super) fn outcome(state: &str, verdict: &Verdict) -> serde_json::Value {
    json!({"state": state, "verdict": verdict.decision, "rule": verdict.rule})
}

pub(super) fn question(
    command: &str,
    session_id: Option<&str>,
    status: &Status,
    verdict: &Verdict,
) -> Question {
    static LOGIN: LazyLock<String> = LazyLock::new(os::user_at_host);
    // A shell that has no hooks yet has not said where it is.
    let relay = status.foreground.as_deref().filter(|program| shell::is_relay(program));
    let host = relay.map(|relay| format!("wherever {relay} leads")).or(status.login.clone());
    Question {
        command: command.to_owned(),
        session_id: session_id.map(str::to_owned),
        host: host.unwrap_or_else(|| LOGIN.clone()),
        cwd: status.cwd.as_deref().filter(|_| relay.is_none()).map(|dir| dir.display().to_string()),
        rule: verdict.rule.clone(),
        reason: verdict.reason.clone(),
    }
}

impl Workspace {
    /// For a verdict other than allow: an error, unless the person allows it. `typed` is for [`Deferred`].
    pub(super) async fn ask(
        &self,
        checks: &mut Checks,
        verdict: &Verdict,
        question: Question,
        typed: usize,
    ) -> Result<()> {
        let timeout = checks.ask_timeout.unwrap_or(RUN_TIMEOUT);
        let answer = match &checks.answered {
            _ if verdict.decision == Decision::Deny => Some(Answer::No),
            _ if checks.has_allowed(&question) => Some(Answer::Yes),
            Some((_, false)) => Some(Answer::No),
            _ => {
                checks.log_verdict("asked", verdict, &question);
                tokio::time::timeout(timeout, self.ask_anyone(checks, &question, timeout)).await.ok()
            }
        };
        let cause = match answer {
            _ if verdict.decision == Decision::Deny => "The rules deny this".into(),
            Some(Answer::Yes) => {
                checks.log_verdict("approved", verdict, &question);
                checks.answered = Some((Deferred::new(question, typed), true));
                return Ok(());
            }
            Some(Answer::Later) => {
                checks.deferred = Some(Deferred::new(question, typed));
                return Err(
                    Error::new(Code::Denied, "The user is being asked.").with_delivered(Delivered::No)
                );
            }
            Some(Answer::No) => "The user did not allow this".into(),
            Some(Answer::Nobody) => "This needs the user's approval, and there is nobody to ask".into(),
            None => format!(
                "This needs the user's approval, and no answer came within the timeout of {timeout:?}"
            ),
        };
        checks.log_verdict("denied", verdict, &question);
        let advice = match (verdict.decision, &verdict.rule) {
            _ if verdict.is_builtin() => "If you mean just that, do not work around the rule; ask the user.",
            (Decision::Ask, None) => "Write it out plainly, or ask the user.",
            _ => "Do not work around the rule; ask the user.",
        };
        let reason = self.masked(&question).reason;
        Err(Error::new(Code::Denied, format!("{cause}: {reason}."))
            .with_delivered(Delivered::No)
            .with_advice(advice))
    }

    /// The question as the person is to see it. Its command may have been read from the screen of a terminal
    /// that does not mask.
    pub fn masked(&self, question: &Question) -> Question {
        let mut shown = question.clone();
        if let Some(mut secrets) = self.secrets.clone() {
            let names = &self.settings().defaults.guards.secret_names;
            secrets.learn(policy::secrets::assigned_in(&question.command, names));
            for text in [&mut shown.command, &mut shown.reason] {
                secrets.mask_in_place(text);
            }
        }
        shown
    }

    async fn ask_anyone(&self, checks: &Checks, question: &Question, timeout: Duration) -> Answer {
        let until = SystemTime::now().checked_add(timeout);
        let shown = self.masked(question);
        for asker in [&checks.asker, &self.settings().asker].into_iter().flatten() {
            match asker.ask(&shown).await {
                Answer::Nobody => {}
                answer => return answer,
            }
        }
        self.questions.ask(&shown, until).await
    }
}

/// A command as the person is shown it.
pub(super) fn with_stdin(Script { text, source, .. }: &Script) -> String {
    let Entered::Command { stdin: Some(stdin) } = source else { return text.clone() };
    format!("{text}\n\nWith this on stdin:\n{stdin}")
}
