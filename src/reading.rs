//! Reading a log without holding its lock for long, for sessions and one-shot runs alike.

use std::sync::Arc;
use std::time::Instant;

use engine::command_log::CommandLog;
use engine::protocol::{ClientView, CommandInfo, Notice, Outcome, Read, Select};
use term::error::{Code, Error, Hint, Result};
use term::output::{self, Budget, Excerpt, Lend, Search, Section, Transcript};

use crate::task::{blocking, compute};

/// Whatever holds a log behind a lock. The lock is taken for one slice at a time.
pub trait LogOwner: Send + Sync + 'static {
    fn with_log<T>(&self, then: impl FnOnce(&mut CommandLog) -> T) -> T;

    /// Oldest first.
    fn history(&self) -> Vec<CommandInfo> {
        let ids = self.with_log(|log| Vec::from_iter(log.records().map(|record| record.id)));
        ids.into_iter().filter_map(|id| self.with_log(|log| log.info(id, Instant::now()))).collect()
    }
}

struct Lender<Owner>(Arc<Owner>);

impl<Owner: LogOwner> Lend for Lender<Owner> {
    fn lend<T>(&mut self, then: impl FnOnce(&mut Transcript) -> T) -> T {
        self.0.with_log(|log| then(&mut log.transcript))
    }
}

/// If `excerpt` was cut from the owner's log, folds its repeated lines and lists the errors in its gap.
pub async fn condense(owner: &Arc<impl LogOwner>, excerpt: &mut Excerpt) -> Result<()> {
    if let Some(source) = excerpt.source.take() {
        let mut owner = Lender(owner.clone());
        let condensed = blocking(move || output::condense(&mut owner, &source)).await?;
        *excerpt = Excerpt { total_lines: excerpt.total_lines, matched: excerpt.matched.take(), ..condensed };
    }
    Ok(())
}

/// The caller fills in the status.
pub async fn read(owner: &impl LogOwner, request: Read, cursor: &ClientView) -> Result<Outcome> {
    let Read { select, command_id, budget } = request;
    let (section, command) = owner.with_log(|log| {
        log.transcript.settle();
        let command =
            command_id.map(|id| log.info(id, Instant::now()).ok_or_else(|| unknown(log, id))).transpose()?;
        Ok::<_, Error>((log.section(command_id), command))
    })?;
    let mut outcome = match select {
        Select::Unseen => owner.with_log(|log| unseen(log, cursor, budget)),
        Select::Whole => owner.with_log(|log| Outcome::of_page(log.page(section.command_id, budget))),
        Select::Range { from, lines } => owner.with_log(|log| range(log, section, from, lines, budget)),
        Select::Search { pattern, context, from, lines } => {
            let mut search =
                Search::new(blocking(move || output::pattern(&pattern)).await??, context, budget);
            let total_lines = owner.with_log(|log| {
                search.begin(section, log.transcript.line_range(section, from, lines), None);
                log.transcript.total_lines(section)
            });
            listing(scan(owner, search).await?, total_lines)
        }
        Select::SearchAll { pattern, context } => {
            let search = Search::new(blocking(move || output::pattern(&pattern)).await??, context, budget);
            search_all(owner, search).await?
        }
    };
    if command.is_some() {
        outcome.notices.retain(|notice| !matches!(notice, Notice::LineCount(_)));
    }
    Ok(Outcome { command, ..outcome })
}

fn unknown(log: &CommandLog, id: u64) -> Error {
    let known = match (log.records().next(), log.latest()) {
        (Some(first), Some(last)) => format!("It has {} to {}.", first.id, last.id),
        _ => "It has none with a number.".into(),
    };
    Error::new(Code::NotFound, format!("This session has no command {id}. {known}"))
        .with_hint(Hint::ListCommands)
}

fn unseen(log: &mut CommandLog, cursor: &ClientView, budget: Budget) -> Outcome {
    let resume = log.transcript.resume(cursor.seen());
    let start = cursor.skipped().first().map_or(resume, |first| first.start.min(resume));
    let already_seen = output::without(start..resume, cursor.skipped());
    log.outcome_from(start, &already_seen, budget)
}

fn range(log: &mut CommandLog, section: Section, from: i64, lines: Option<u64>, budget: Budget) -> Outcome {
    let range = log.transcript.line_range(section, from, lines);
    // A caller who counts from the end wants the end. Any other is paging forward.
    let mut outcome = Outcome::of_page(match from {
        ..0 => log.transcript.page(&[range], section, budget),
        _ => log.transcript.page_forward(range, section, budget),
    });
    // Lines that were asked for by number are given as they are.
    outcome.output.source = None;
    outcome.output.total_lines = log.transcript.total_lines(section);
    outcome.notices.push(Notice::LineCount(outcome.output.total_lines));
    outcome
}

async fn search_all(owner: &impl LogOwner, mut search: Search) -> Result<Outcome> {
    let mut commands = Vec::from_iter(owner.history().into_iter().map(Some));
    if commands.is_empty() {
        commands.push(None);
    }
    let mut total_lines = 0;
    for command in commands {
        let section = owner.with_log(|log| log.section(command.as_ref().map(|it| it.id)));
        total_lines += owner.with_log(|log| log.transcript.total_lines(section));
        let heading = command.map(|it| format!("[command {}: {}]", it.id, it.short_text()));
        search.begin(section, section.range(), heading);
        search = scan(owner, search).await?;
    }
    Ok(listing(search, total_lines))
}

async fn scan(owner: &impl LogOwner, mut search: Search) -> Result<Search> {
    // Each slice holds a weak reference, which tells it when the call has been dropped.
    let call = Arc::new(());
    while let Some(slice) = owner.with_log(|log| search.next_slice(&mut log.transcript)) {
        let call = Arc::downgrade(&call);
        search = compute(move || {
            search.scan(slice, || call.strong_count() == 0);
            search
        })
        .await?;
    }
    Ok(search)
}

fn listing(search: Search, total_lines: u64) -> Outcome {
    let (page, matches) = search.finish();
    let mut outcome = Outcome::of_page(page);
    outcome.output.total_lines = total_lines;
    outcome.notices.push(Notice::Matches { matches, lines: total_lines });
    outcome
}
