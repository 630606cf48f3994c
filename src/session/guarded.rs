//! What a session does for its guards around each call, and its limiter.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use engine::call::{Io, Wake, wait_for_rc};
use engine::protocol::{Notice, Op, Reply, mask_reply};
use engine::state::Event;
use policy::secrets::{Secrets, assigned_in};
use serde_json::Value;
use term::error::Result;

use super::Session;
use crate::guard::limiter::{Sample, keep_sampling};

/// A command that took this long may have left too many processes, and its reply should say so.
const MIN_CHECKED_DURATION: Duration = Duration::from_millis(10);

pub fn before(session: &Session, op: &Op) -> Result<()> {
    if matches!(op, Op::Run(_)) && session.link.with_state(|state| state.is_at_prompt()) {
        session.oom.lock().before_command();
    }
    if matches!(op, Op::Screenshot(_)) {
        // The screen may show what another session has since found to be a secret.
        session.link.handle(Event::Learnt(Vec::new()));
    }
    let Some(text) = op.text() else { return Ok(()) };
    session.spec.guards.check_input(text)?;
    if session.spec.guards.secrecy != policy::Secrecy::Ignore {
        let dir = session.link.with_state(|state| state.local_dir().to_owned());
        let assigned = assigned_in(text, &session.spec.guards.secret_names);
        session.link.handle(Event::Learnt([assigned, session.spec.secrets_near(&dir, text)].concat()));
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
    session.link.with_state(|state| state.secrets().cloned())
}

pub async fn redact(session: &Session, mut value: Value) -> Value {
    // Its rc files may set more secrets.
    wait_for_rc(&session.link).await;
    if let Some(secrets) = secrets(session) {
        secrets.mask_json(&mut value);
    }
    value
}

/// Samples while a command runs or a job is alive, and otherwise sleeps until there is output.
pub async fn enforce_limits(session: Arc<Session>) {
    let sampled = session.clone();
    let until_idle = move || {
        let (has_ended, is_at_prompt, seen) = sampled
            .link
            .with_state(|state| (state.exit_code().is_some(), state.is_at_clean_prompt(), state.counters()));
        match sample(&sampled) {
            Some(it) if it.has_jobs || !(has_ended || is_at_prompt) => ControlFlow::Continue(it.pause),
            Some(_) if !has_ended => ControlFlow::Break(Some(seen.prints)),
            _ => ControlFlow::Break(None),
        }
    };
    while let Some(prints @ Some(_)) = keep_sampling(until_idle.clone()).await {
        session.link.wait(Wake { prints, ..Wake::default() }).await;
    }
}

/// For the pump, when a command has ended.
pub fn check_process_limit(session: &Session, duration: Option<Duration>) {
    if session.spec.guards.limits.max_processes.is_some() && duration >= Some(MIN_CHECKED_DURATION) {
        sample(session);
    }
}

fn sample(session: &Session) -> Option<Sample> {
    let mut limiter = session.limiter.as_ref()?.lock();
    let shells = session.link.with_state(|state| {
        let own = (session.spec.command.is_none() && state.exit_code().is_none()).then_some(session.pid());
        Vec::from_iter(own.into_iter().chain(state.shell_pids().iter().copied()))
    });
    Some(limiter.sample(&shells, |breach| session.link.handle(Event::Notice(Notice::OverLimit(breach)))))
}
