//! Whether a command that a client left has ended, or has begun to ask.

use std::time::Duration;

use super::watcher::Watcher;
use super::{Io, Wake};
use crate::detect::Observation;
use crate::protocol::{ClientView, State, Status};
use crate::state::SessionState;

/// A program that printed just now is not asked about.
const MIN_QUIET: Duration = Duration::from_millis(5);
/// A silent program is asked about no more often than this, however many replies go out.
const MAX_AGE: Duration = Duration::from_millis(100);
/// A program that was still at work after this much silence is unlikely to ask without printing first.
const LONG_SILENCE: Duration = Duration::from_millis(500);

/// The status to tell the client, if there is news since its last reply.
pub async fn news_since(io: &impl Io, client: &ClientView) -> Option<Status> {
    client.last_status.as_ref()?;
    let known = io.with_state(|state| {
        let (now, latest) = (io.now(), state.latest_observation());
        // An outdated observation has no quiet.
        let is_recent = (latest.since_io >= MAX_AGE && latest.time.is_some_and(|at| now < at + MAX_AGE))
            || (latest.since_io >= LONG_SILENCE && client.skips_silent);
        match ending(state, client) {
            Some(ended) => Some(Some(ended)),
            None if still_asks(state, client) || now < state.last_output() + MIN_QUIET => Some(None),
            None => is_recent.then(|| new_question(latest, client)),
        }
    });
    match known {
        Some(news) => news,
        None => new_question(Watcher::new(io).observe().await, client),
    }
}

/// Waits for news for a client that was `told` that status.
pub async fn next_news<I: Io>(io: &I, told: &Status) -> Status {
    let client = &ClientView::knowing(told.clone());
    // Only while a command runs, so that an idle session never wakes.
    let mut watcher: Option<Watcher<I>> = None;
    loop {
        let (news, may_ask, seen) = io.with_state(|state| {
            let observation = watcher.as_mut().and_then(|watcher| watcher.take(state));
            let news = ending(state, client).or_else(|| new_question(observation?, client));
            (news, !state.is_at_prompt() && !still_asks(state, client), state.counters())
        });
        match (news, may_ask) {
            (Some(news), _) => return news,
            (None, true) if watcher.is_none() => watcher.insert(Watcher::new(io)).request_soon(),
            (None, true) => {}
            (None, false) => watcher = None,
        }
        io.wait(Wake { changes: Some(seen.changes), prints: (!may_ask).then_some(seen.prints), until: None })
            .await;
    }
}

fn new_question(observation: Observation, client: &ClientView) -> Option<Status> {
    let asks = observation.is_at_rest() && observation.status.state.is_waiting();
    (asks && client.is_news(&observation.status)).then_some(observation.status)
}

/// Whether the client knows of a question that nobody has answered, so that there can be no new one.
fn still_asks(state: &SessionState, client: &ClientView) -> bool {
    let again = |last: &Status| Status {
        inputs: state.driver().inputs(),
        guessed: false,
        said: state.said(),
        ..last.clone()
    };
    client.last_status.as_ref().is_some_and(|last| last.state.is_waiting() && !client.is_news(&again(last)))
}

/// The first end that the client does not know of. Someone may have begun another command since.
fn ending(state: &SessionState, client: &ClientView) -> Option<Status> {
    let records = state.log.records().take_while(|_| client.is_new_end(state.log.ends()));
    let first = records
        .filter_map(|record| record.end)
        .filter(|end| client.is_new_end(end.number))
        .min_by_key(|end| end.number);
    let is_latest = first.is_some_and(|end| end.number == state.log.ends());
    let mut status = state.resting_status();
    status.pipe_status.retain(|_| is_latest);
    match first.filter(|end| state.exit_code().is_none() || end.number < state.log.ends()) {
        Some(end) => {
            Some(Status { state: State::Idle, exit_code: end.exit_code, ends: end.number, ..status })
        }
        None => (state.exit_code().is_some() && client.is_news(&status)).then_some(status),
    }
}
