//! Whether a command that a client left has ended, or has begun to ask.

use std::time::Duration;

use engine::protocol::{ClientView, Notice, State, Status};

use super::Session;
use super::core::Core;
use super::watcher::Watcher;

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
        if still_asks(&core, told) || core.last_output().elapsed() < MIN_QUIET {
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

/// Waits for news for a client that was `told` that status.
pub async fn next(session: &Session, told: &Status) -> Status {
    let mut changed = session.changed.subscribe();
    let mut printed = session.printed.subscribe();
    // Only while a command runs, so that an idle session never wakes.
    let mut watcher: Option<Watcher> = None;
    loop {
        let may_ask = {
            let core = session.core.lock();
            if let Some(ended) = ending(&core, told) {
                return ended;
            }
            let observation = watcher.as_mut().and_then(|watcher| watcher.take(&core));
            if let Some(asking) =
                observation.filter(|it| it.is_at_rest() && it.status.is_new_question(Some(told)))
            {
                return asking.status;
            }
            !core.driver.is_at_prompt() && !still_asks(&core, told)
        };
        match may_ask {
            true if watcher.is_none() => watcher.insert(Watcher::new(session)).request_soon(),
            true => {}
            false => watcher = None,
        }
        tokio::select! {
            _ = changed.changed() => {}
            _ = printed.changed(), if !may_ask => {}
        }
    }
}

/// Tells of a failure that a client which has `cursor` left running, and would otherwise never hear of.
pub fn untold_failure(core: &Core, cursor: &ClientView) -> Option<Notice> {
    let told = cursor.last_status.as_ref().filter(|told| told.state == State::Running)?;
    let record = core.log.get(told.command_id?)?;
    let end = record.end.filter(|end| end.number > told.ends && Some(end.number) > cursor.reported_end)?;
    let is_passed = core.log.latest().is_some_and(|latest| latest.id != record.id);
    let exit_code = end.exit_code.filter(|code| *code != 0 && is_passed)?;
    Some(Notice::EarlierFailure { command_id: record.id, exit_code })
}

fn still_asks(core: &Core, told: &Status) -> bool {
    told.state.is_waiting() && !told.guessed && told.inputs == core.driver.inputs()
}

/// The first end since `told`. Someone may have begun another command since.
fn ending(core: &Core, told: &Status) -> Option<Status> {
    let records = core.log.records().take_while(|_| core.log.ends() > told.ends);
    let first = records
        .filter_map(|record| record.end)
        .filter(|end| end.number > told.ends)
        .min_by_key(|end| end.number);
    let is_latest = first.is_some_and(|end| end.number == core.log.ends());
    let mut status = core.resting_status();
    status.pipe_status.retain(|_| is_latest);
    match first.filter(|end| core.exit_code().is_none() || end.number < core.log.ends()) {
        Some(end) => {
            Some(Status { state: State::Idle, exit_code: end.exit_code, ends: end.number, ..status })
        }
        None => core.exit_code().map(|_| status),
    }
}
