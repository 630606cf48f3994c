//! Answering a [`Read`], for sessions and one-shot runs alike.

use std::sync::Arc;

use super::CommandLog;
use crate::error::Result;
use crate::output::{self, Budget, Search};
use crate::task::blocking;
use crate::terminal::{Notice, Outcome, Read, ReadCursor, Select};

/// Whatever holds a log behind a lock. The lock is taken for one slice of a search at a time.
pub trait LogOwner: Sync {
    fn with_log<T>(&self, then: impl FnOnce(&mut CommandLog) -> T) -> T;
}

/// The caller fills in the status.
pub async fn read(owner: &impl LogOwner, request: Read, cursor: &ReadCursor) -> Result<Outcome> {
    let budget = request.budget;
    match request.select {
        Select::Unseen => Ok(owner.with_log(|log| unseen(log, cursor, budget))),
        Select::Range { from, lines } => Ok(owner.with_log(|log| range(log, from, lines, budget))),
        Select::Search { pattern, context, from, lines } => {
            let regex = blocking(move || output::pattern(&pattern)).await??;
            let (mut search, total_lines) = owner.with_log(|log| {
                let range = log.transcript.line_range(log.origin(), from, lines);
                (Search::new(regex, range, log.origin(), context, budget), log.total_lines())
            });
            // Each slice holds a weak reference, which tells it when the call has been dropped.
            let call = Arc::new(());
            while let Some(slice) = owner.with_log(|log| search.next_slice(&mut log.transcript)) {
                let call = Arc::downgrade(&call);
                search = blocking(move || {
                    search.scan(slice, || call.strong_count() == 0);
                    search
                })
                .await?;
            }
            let (page, matches) = search.finish();
            let mut outcome = Outcome::of_page(page);
            outcome.output.total_lines = total_lines;
            outcome.notices.push(Notice::Matches { matches, lines: total_lines });
            Ok(outcome)
        }
    }
}

fn unseen(log: &mut CommandLog, cursor: &ReadCursor, budget: Budget) -> Outcome {
    let resume = log.transcript.resume(cursor.seen());
    let start = cursor.skipped().first().map_or(resume, |first| first.start.min(resume));
    let already_seen = output::without(start..resume, cursor.skipped());
    log.outcome_from(start, &already_seen, budget)
}

fn range(log: &mut CommandLog, from: i64, lines: Option<u64>, budget: Budget) -> Outcome {
    let origin = log.origin();
    let range = log.transcript.line_range(origin, from, lines);
    // A caller who counts from the end wants the end. Any other is paging forward.
    let mut outcome = Outcome::of_page(match from {
        ..0 => log.transcript.page(&[range], origin, budget),
        _ => log.transcript.page_forward(range, origin, budget),
    });
    outcome.output.total_lines = log.total_lines();
    outcome.notices.push(Notice::LineCount(outcome.output.total_lines));
    outcome
}
