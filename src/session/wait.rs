//! Waiting for a condition.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use engine::protocol::{ClientView, CommandInfo, Notice, Outcome, State, Wait};
use futures_util::FutureExt;
use term::error::Result;
use tokio::time::timeout_at;

use super::observe::Observation;
use super::search::{Progress, Search};
use super::watcher::Watcher;
use super::{Session, usage};
use crate::queue::Turn;

/// How long past its deadline a search may go on catching up with what was printed.
const MAX_OVERTIME: Duration = Duration::from_millis(250);
/// While output flows with no pause, it is searched this often.
const SEARCH_INTERVAL: Duration = Duration::from_millis(50);
/// The kernel has no event for a new listener, so it is asked, less often as the wait grows.
const MIN_PORT_INTERVAL: Duration = Duration::from_millis(30);
const MAX_PORT_INTERVAL: Duration = Duration::from_millis(200);

pub async fn wait(session: &Session, request: Wait, cursor: &ClientView, turn: Turn) -> Result<Outcome> {
    let deadline = Instant::now() + request.timeout;
    let (floor, ends_before) = {
        let core = session.lock();
        (core.echo.from, core.log.ends())
    };
    // Only now may the next call type, which moves the floor.
    drop(turn);
    let mut watcher = Watcher::new(session);
    let mut notices = Vec::new();
    let (status, matched, timed_out) = if request.has_condition() {
        let mut search = match request.pattern {
            Some(pattern) => Some(Search::new(Search::compile(pattern).await?, floor)),
            None => None,
        };
        let observation = watcher.sample().await;
        if let Some(search) = &mut search {
            search.gone = request.gone;
            search.prompt_after = Some(0);
            // A program that is already waiting will print no more, so what it shows must count.
            search.whole_screen = observation.status.state.is_waiting();
        }
        let mut unseen = search.as_ref().filter(|_| !request.gone).map(|search| search.unseen(cursor));
        let mut goal = Goal {
            search: unseen.take_if(|_| request.only_new).or(search),
            quiet: request.quiet,
            ports_before: request.listening.then(Vec::new),
        };
        let stop = |observation: Option<&Observation>| {
            let asks =
                |it: &Observation| it.is_at_rest() && it.status.is_new_question(cursor.last_status.as_ref());
            match is_over(session, observation, ends_before) {
                true => Some(Stop::Over),
                false => (request.or_question && observation.is_some_and(asks)).then_some(Stop::Question),
            }
        };
        let ending = goal.pursue(session, &mut watcher, Some(observation), deadline, stop).await?;
        if let Some(unseen) = unseen.filter(|_| ending == Ending::Matched)
            && !unseen.matches_now(session).await?
        {
            notices.push(Notice::MatchAlreadySeen);
        }
        (watcher.observe().await.status, Some(ending.is_met()), ending == Ending::TimedOut)
    } else {
        let is_done = |it: &Observation| it.is_at_rest() && !it.status.repeats(cursor.last_status.as_ref());
        let observation = watcher.until(deadline, is_done).await;
        let timed_out = !is_done(&observation);
        (observation.status, None, timed_out)
    };
    let mut core = session.lock();
    let start = core.log.transcript.resume(cursor.seen());
    let mut outcome = core.latest_output(status.state, start, request.budget);
    outcome.notices.extend(notices);
    Ok(Outcome { status, matched, timed_out, ..outcome })
}

/// Waits for a command to end, by default the latest. It takes no samples. None if there is no such one.
pub async fn wait_for_end(session: &Session, id: Option<u64>) -> Option<CommandInfo> {
    let mut changed = session.changed.subscribe();
    let id = id.or_else(|| Some(session.core.lock().log.latest()?.id))?;
    loop {
        let info = session.core.lock().log.info(id, Instant::now())?;
        if info.has_ended {
            return Some(info);
        }
        changed.changed().await.ok()?;
    }
}

/// Whether nothing is left that could print what a condition waits for.
fn is_over(session: &Session, observation: Option<&Observation>, ends_before: u64) -> bool {
    let core = session.core.lock();
    let may_yet_begin = session.spec.behavior.wait_at_prompt && core.log.ends() == ends_before;
    let is_idle = |it: &Observation| {
        it.status.state == State::Idle && it.takes_a_line && (it.no_jobs || it.jobs_stopped) && it.caught_up
    };
    core.exit_code().is_some() || (!may_yet_begin && observation.is_some_and(is_idle))
}

/// Conditions, of which any one ends a wait.
pub struct Goal {
    pub search: Option<Search>,
    pub quiet: Option<Duration>,
    /// Set to wait for a listener that is not one of these.
    pub ports_before: Option<Vec<SocketAddr>>,
}

/// Why a goal is no longer worth waiting for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    Over,
    Question,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Matched,
    /// By quiet, or by a listener.
    Met,
    Stopped,
    TimedOut,
}

impl Ending {
    pub fn is_met(self) -> bool {
        matches!(self, Self::Matched | Self::Met)
    }
}

impl Goal {
    /// `stop` is given each new observation, and None after any other change.
    pub async fn pursue(
        &mut self,
        session: &Session,
        watcher: &mut Watcher<'_>,
        mut observation: Option<Observation>,
        deadline: Instant,
        stop: impl Fn(Option<&Observation>) -> Option<Stop>,
    ) -> Result<Ending> {
        let began = Instant::now();
        let mut printed = session.printed.subscribe();
        let mut ports_due = self.ports_before.is_some().then_some(began);
        loop {
            // Decided first, so that all of a command's output is searched before we call it over.
            let stop = stop(observation.as_ref());
            printed.mark_unchanged();
            let progress = match &mut self.search {
                Some(search) => {
                    let limit = deadline.max(Instant::now()) + MAX_OVERTIME;
                    timeout_at(limit.into(), search.step(session)).await.unwrap_or(Ok(Progress::Behind))?
                }
                None => Progress::CaughtUp,
            };
            if progress == Progress::Found {
                return Ok(Ending::Matched);
            }
            let now = Instant::now();
            if ports_due.is_some_and(|due| now >= due.min(deadline) || stop.is_some()) {
                let before = self.ports_before.as_deref().unwrap_or_default();
                if usage::listening(session).await.iter().any(|address| !before.contains(address)) {
                    return Ok(Ending::Met);
                }
                ports_due =
                    Some(Instant::now() + (began.elapsed() / 50).clamp(MIN_PORT_INTERVAL, MAX_PORT_INTERVAL));
            }
            let quiet = session.core.lock().quiet(now);
            let stays_quiet = stop == Some(Stop::Over) && self.search.is_none() && ports_due.is_none();
            if self.quiet.is_some_and(|needed| quiet >= needed || stays_quiet) {
                return Ok(Ending::Met);
            }
            let gives_up = (stop.is_some() || now >= deadline) && progress == Progress::CaughtUp;
            if gives_up || now >= deadline + MAX_OVERTIME {
                return Ok(if stop.is_some() { Ending::Stopped } else { Ending::TimedOut });
            }
            if progress == Progress::CaughtUp {
                let quiet_at = self.quiet.map(|needed| now + (needed - quiet));
                tokio::select! {
                    _ = watcher.changed([quiet_at, ports_due].into_iter().flatten().fold(deadline, Instant::min)) => {}
                    () = printed.changed().then(|_| tokio::time::sleep(SEARCH_INTERVAL)) => {}
                }
                observation = watcher.take(&session.core.lock());
            }
        }
    }
}
