//! What a session does for its guards around each call, and its limiter.

use std::sync::Arc;
use std::time::Duration;

use engine::protocol::{Notice, Op, Reply, mask_reply};
use policy::secrets::Secrets;
use serde_json::Value;
use term::error::Result;

use super::Session;
use crate::guard::limiter::{Limiter, Sample};
use crate::task::blocking;

/// A command that took this long may have left too many processes, and its reply should say so.
const MIN_CHECKED_DURATION: Duration = Duration::from_millis(10);

pub fn before(session: &Session, op: &Op) -> Result<()> {
    if matches!(op, Op::Run(_)) && session.core.lock().driver.is_at_prompt() {
        session.oom.lock().before_command();
    }
    let Some(text) = op.text() else { return Ok(()) };
    session.spec.guards.check_input(text)?;
    let mut core = session.core.lock();
    if let Some(secrets) = core.masking.as_ref().map(|masking| masking.assigned_in(text))
        && core.learn(secrets)
    {
        core.mask_screen();
    }
    Ok(())
}

pub fn after(session: &Session, mut result: Result<Reply>) -> Result<Reply> {
    if let Ok(Reply::Outcome(outcome)) = &mut result
        && session.oom.lock().explains(outcome.status.exit_code)
    {
        outcome.notices.push(Notice::OutOfMemory);
    }
    // The stream was masked as it came, but a secret may have been learnt since, and a reply has more.
    match secrets_to_mask(session) {
        Some(secrets) => mask_reply(&secrets, result),
        None => result,
    }
}

pub fn secrets_to_mask(session: &Session) -> Option<Secrets> {
    session.spec.guards.masks().then(|| secrets(session)).flatten()
}

fn secrets(session: &Session) -> Option<Secrets> {
    session.core.lock().masking.as_ref().map(|masking| masking.secrets().clone())
}

pub async fn redact(session: &Session, mut value: Value) -> Value {
    // Its rc files may set more secrets.
    session.wait_for_rc().await;
    if let Some(secrets) = secrets(session) {
        secrets.mask_json(&mut value);
    }
    value
}

/// Samples while a command runs or a job is alive, and otherwise sleeps until there is output.
pub async fn enforce_limits(session: Arc<Session>) {
    let mut printed = session.printed.subscribe();
    let mut pause = Limiter::FIRST_PAUSE;
    loop {
        tokio::time::sleep(pause).await;
        printed.mark_unchanged();
        let (has_ended, is_at_prompt) = {
            let core = session.core.lock();
            (core.exit_code().is_some(), core.driver.is_at_clean_prompt())
        };
        let sampled = session.clone();
        let Ok(Some(sample)) = blocking(move || sample(&sampled)).await else { return };
        pause = sample.pause;
        if !sample.has_jobs && has_ended {
            return;
        }
        if !sample.has_jobs && is_at_prompt {
            let _ = printed.changed().await;
            pause = Limiter::FIRST_PAUSE;
        }
    }
}

/// For the pump, when a command has ended.
pub fn check_process_limit(session: &Session) {
    if session.spec.guards.limits.max_processes.is_none() {
        return;
    }
    let duration = session.core.lock().log.latest().and_then(|record| Some(record.end?.duration));
    if duration.is_some_and(|it| it >= MIN_CHECKED_DURATION) {
        sample(session);
    }
}

fn sample(session: &Session) -> Option<Sample> {
    let mut limiter = session.limiter.as_ref()?.lock();
    let shells = {
        let core = session.core.lock();
        let own = (session.spec.command.is_none() && core.exit_code().is_none()).then_some(session.pid);
        Vec::from_iter(own.into_iter().chain(core.shell_pids.iter().copied()))
    };
    Some(limiter.sample(&shells, |breach| session.core.lock().notify(Notice::OverLimit(breach))))
}
