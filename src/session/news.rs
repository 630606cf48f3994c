//! Whether a command that a client left has ended, or has begun to ask.

use std::time::Duration;

use super::Session;
use super::core::Core;
use super::watcher::Watcher;
use crate::terminal::{State, Status};

/// A program that printed just now is not asked about.
const MIN_QUIET: Duration = Duration::from_millis(5);
/// A silent program is asked about no more often than this, however many replies go out.
const MAX_AGE: Duration = Duration::from_millis(100);

/// The status to tell a client that was last `told` that one, if there is news.
pub async fn since(session: &Session, told: &Status) -> Option<Status> {
    let recent = {
        let core = session.core.lock();
        if let Some(ended) = ending(&core, told) {
            return Some(ended);
        }
        let still_asks = told.state.is_waiting() && !told.guessed && told.inputs == core.driver.inputs();
        if still_asks || core.last_output().elapsed() < MIN_QUIET {
            return None;
        }
        // One that is outdated has no quiet.
        Some(core.latest_observation())
            .filter(|it| it.quiet >= MAX_AGE && it.time.is_some_and(|at| at.elapsed() < MAX_AGE))
    };
    let observation = match recent {
        Some(observation) => observation,
        None => Watcher::new(session).observe().await,
    };
    Some(observation)
        .filter(|it| it.is_at_rest() && it.status.is_new_question(Some(told)))
        .map(|it| it.status)
}

fn ending(core: &Core, told: &Status) -> Option<Status> {
    if core.exit_code().is_some() {
        return Some(core.resting_status());
    }
    // Someone may have begun another command since.
    let since = core.log.records().rev().take_while(|record| Some(record.id) >= told.command_id);
    let end = since.filter_map(|record| record.end).filter(|end| end.number > told.ends).last()?;
    Some(Status { state: State::Idle, exit_code: end.exit_code, ..core.resting_status() })
}
