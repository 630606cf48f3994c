//! Waiting for a condition.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use term::error::Result;
use term::output::Found;

use super::cues::Cues;
use super::frame::Settling;
use super::search::{Progress, Search};
use super::watcher::{Watcher, wait_until};
use super::{Io, Turn, Wake, with};
use crate::detect::Observation;
use crate::protocol::{ClientView, CommandInfo, Frame, FrameWait, Notice, Outcome, State, Wait};
use crate::state::SessionState;

/// How long past its deadline a search may go on catching up with what was printed.
const MAX_OVERTIME: Duration = Duration::from_millis(250);
/// While output flows with no pause, it is searched this often.
const SEARCH_INTERVAL: Duration = Duration::from_millis(50);
/// The kernel has no event for a new listener, so it is asked, less often as the wait grows.
const MIN_PORT_INTERVAL: Duration = Duration::from_millis(30);
const MAX_PORT_INTERVAL: Duration = Duration::from_millis(200);

pub async fn wait(io: &impl Io, request: Wait, client: &ClientView, turn: Turn) -> Result<Outcome> {
    let deadline = io.now() + request.timeout;
    let (mut watcher, ends_before) = (Watcher::new(io), io.with_state(|state| state.log.ends()));
    // Output that is still unread may begin a person's command, which moves the floor. So may the next call.
    let sampled = if request.has_condition() { Some(watcher.sample().await) } else { None };
    let floor = io.with_state(|state| state.echo.from);
    drop(turn);
    let (mut notices, mut found) = (Vec::new(), None);
    let (status, matched, timed_out) = if let Some(observation) = sampled {
        let cues = Cues::new(io, &request, client).await?;
        let mut search = Search::compile(io, request.pattern).await?.map(|regex| Search::new(regex, floor));
        if let Some(search) = &mut search {
            search.gone = request.gone;
            search.prompt_after = Some(0);
            // A program that is already waiting will print no more, so what it shows must count.
            search.whole_screen = observation.status.state.is_waiting();
        }
        let mut unseen = search.as_ref().filter(|_| !request.gone).map(|search| search.unseen(client));
        let mut goal = Goal {
            search: unseen.take_if(|_| request.only_new).or(search),
            quiet: request.quiet,
            ports_before: request.listening.then(Vec::new),
        };
        let stop = |observation: Option<&Observation>| {
            let asks = |it: &Observation| {
                it.has_ended_turn() && it.status.state.is_waiting() && client.is_news(&it.status)
            };
            match is_over(io, observation, Some(ends_before)) {
                _ if cues.are_met(io) => Some(Ending::Met),
                true => Some(Ending::Over),
                false => (request.or_question && observation.is_some_and(asks)).then_some(Ending::Question),
            }
        };
        let ending = goal.pursue(&mut watcher, Some(observation), deadline, stop).await?;
        if ending == Ending::Met && cues.met(io) == Some(false) {
            notices.push(Notice::MatchAlreadySeen);
        }
        found = goal.found();
        if let Some(unseen) = unseen.filter(|_| ending == Ending::Matched)
            && !unseen.matches_now(io).await?
        {
            notices.push(Notice::MatchAlreadySeen);
        }
        (watcher.observe().await.status, Some(ending.is_met()), ending == Ending::TimedOut)
    } else {
        let is_done = |it: &Observation| it.is_at_rest() && !client.is_repeat(&it.status);
        let observation = watcher.until(deadline, |it| is_done(it) && it.has_ended_turn()).await;
        let timed_out = !is_done(&observation);
        (observation.status, None, timed_out)
    };
    let budget = found.as_ref().map_or(request.budget, |found| found.leaves(request.budget));
    let mut outcome = with(io, |state| {
        let mut outcome = state.output_after(client, 0, status, budget);
        found.inspect(|found| state.log.show_match(&mut outcome, found, request.context, budget));
        outcome
    });
    outcome.notices.extend(notices);
    Ok(Outcome { matched, timed_out, ..outcome })
}

pub async fn wait_for_frame(io: &impl Io, request: FrameWait) -> Frame {
    let FrameWait { seen, held, needs_pause, timeout } = request;
    let (began, ends_before) = (io.now(), io.with_state(|state| state.log.ends()));
    let revision_of = |state: &mut SessionState| state.revision() + state.counters().prints;
    if seen.is_none() {
        return Frame { revision: with(io, revision_of), has_settled: false, is_over: false };
    }
    let mut settling = Settling { true_since: held.and_then(|held| began.checked_sub(held)) };
    let mut watcher = Watcher::new(io);
    watcher.sample().await;
    loop {
        let (revision, latest, in_frame) = with(io, |state| {
            let sampled = state.latest_observation();
            let latest = state.known_observation().filter(|_| !sampled.settled).unwrap_or(sampled);
            (revision_of(state), latest, state.screen.in_frame())
        });
        let (now, is_same) = (io.now(), seen == Some(revision));
        let is_late = now >= began + timeout;
        let is_over = is_same && latest.settled && is_over(io, Some(&latest), Some(ends_before));
        let is_drawn = latest.settled && !in_frame && (!needs_pause || is_late || is_over);
        let has_settled = held.is_some()
            && ((is_same && (is_drawn || settling.holds(true, &latest, now)))
                || settling.is_beyond_doubt(now));
        // A program that never pauses is shown to the caller at intervals.
        let is_new = !is_same && (latest.settled || now >= began + SEARCH_INTERVAL);
        if has_settled || is_new || is_over || is_late {
            return Frame { revision, has_settled, is_over };
        }
        watcher.changed((began + timeout).min(now + SEARCH_INTERVAL)).await;
    }
}

/// Waits for a command to end, by default the latest. It takes no samples. None if there is no such one.
pub async fn wait_for_end(io: &impl Io, id: Option<u64>) -> Option<CommandInfo> {
    let id = id.or_else(|| io.with_state(|state| Some(state.log.latest()?.id)))?;
    wait_until(io, None, |state| state.log.get(id).is_none_or(|record| record.end.is_some())).await;
    io.with_state(|state| state.log.info(id, io.now()))
}

/// Whether nothing is left that could print what a condition waits for.
pub(super) fn is_over(io: &impl Io, observation: Option<&Observation>, ends_before: Option<u64>) -> bool {
    let is_idle = |it: &Observation| {
        it.status.state == State::Idle && it.takes_a_line && (it.no_jobs || it.jobs_stopped) && it.caught_up
    };
    io.with_state(|state| {
        let may_yet_begin = state.behavior.wait_at_prompt && Some(state.log.ends()) == ends_before;
        state.exit_code().is_some() || (!may_yet_begin && observation.is_some_and(is_idle))
    })
}

/// Conditions, of which any one ends a wait.
pub struct Goal {
    pub search: Option<Search>,
    pub quiet: Option<Duration>,
    /// Set to wait for a listener that is not one of these.
    pub ports_before: Option<Vec<SocketAddr>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Matched,
    /// By quiet, a listener, a title or a bell.
    Met,
    /// Nothing is left that could meet it.
    Over,
    Question,
    TimedOut,
}

impl Ending {
    pub fn is_met(self) -> bool {
        matches!(self, Self::Matched | Self::Met)
    }
}

impl Goal {
    /// The match that ended it.
    pub fn found(self) -> Option<Found> {
        self.search.filter(|search| !search.gone)?.found
    }

    /// `stop` is given each new observation, and None after any other change.
    pub async fn pursue(
        &mut self,
        watcher: &mut Watcher<'_, impl Io>,
        mut observation: Option<Observation>,
        deadline: Instant,
        stop: impl Fn(Option<&Observation>) -> Option<Ending>,
    ) -> Result<Ending> {
        let io = watcher.io;
        let began = io.now();
        let mut ports_due = self.ports_before.is_some().then_some(began);
        let mut settling = Settling::default();
        loop {
            // Decided first, so that all of a command's output is searched before we call it over.
            let stop = stop(observation.as_ref());
            let prints = Some(io.with_state(|state| state.counters().prints));
            let latest =
                io.with_state(|state| state.known_observation().unwrap_or(state.latest_observation()));
            let mut progress = match &mut self.search {
                Some(search) => search.step(io, Some(deadline.max(io.now()) + MAX_OVERTIME)).await?,
                None => Progress::CaughtUp,
            };
            if self.search.as_ref().is_some_and(|search| search.gone) {
                let is_gone = progress == Progress::Found;
                let is_last_look = stop.is_some() || (io.now() >= deadline && latest.settled);
                if !settling.holds(is_gone, &latest, io.now()) && is_gone && !is_last_look {
                    progress = Progress::CaughtUp;
                }
            }
            match (progress, stop) {
                (Progress::Found, _) => return Ok(Ending::Matched),
                (_, Some(Ending::Met)) => return Ok(Ending::Met),
                _ => {}
            }
            let now = io.now();
            if ports_due.is_some_and(|due| now >= due.min(deadline) || stop.is_some()) {
                let before = self.ports_before.as_deref().unwrap_or_default();
                if io.listening().await.iter().any(|address| !before.contains(address)) {
                    return Ok(Ending::Met);
                }
                ports_due = Some(io.now() + ((now - began) / 50).clamp(MIN_PORT_INTERVAL, MAX_PORT_INTERVAL));
            }
            let quiet = io.with_state(|state| state.since_io(now));
            let stays_quiet = stop == Some(Ending::Over) && self.search.is_none() && ports_due.is_none();
            if self.quiet.is_some_and(|needed| quiet >= needed || stays_quiet) {
                return Ok(Ending::Met);
            }
            let gives_up = (stop.is_some() || now >= deadline) && progress == Progress::CaughtUp;
            if gives_up || now >= deadline + MAX_OVERTIME {
                return Ok(stop.unwrap_or(Ending::TimedOut));
            }
            if progress == Progress::CaughtUp {
                let quiet_at = self.quiet.map(|needed| now + (needed - quiet));
                let until = [quiet_at, ports_due].into_iter().flatten().fold(deadline, Instant::min);
                if !watcher.changed_or(Wake { changes: None, prints, until: Some(until) }).await {
                    watcher.changed(until.min(io.now() + SEARCH_INTERVAL)).await;
                }
                observation = io.with_state(|state| watcher.take(state));
            }
        }
    }
}
