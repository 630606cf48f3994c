//! Running a command in a session's shell.

use std::path::Path;
use std::time::{Duration, Instant};

use term::error::{Code, Delivered, Error, Result};
use term::output::{Budget, Position};

use super::deliver::{Place, deliver};
use super::refusal::not_run;
use super::search::Search;
use super::wait::{Ending, Goal};
use super::watcher::{Watcher, status, wait_for_start};
use super::{Io, Turn, input, wait, with};
use crate::detect::Observation;
use crate::driver::{Author, Delivery, Refusal, Step};
use crate::input::Change;
use crate::protocol::{Action, ClientView, Input, Notice, Outcome, Run, Shown, State, Status, Wait, quote};
use crate::{shell, statements};

/// What a change of directory gets, however short the call's timeout.
const CD_TIMEOUT: Duration = Duration::from_secs(5);
/// What a command still gets when its shell took the whole timeout to begin it.
const AFTER_LATE_START: Duration = Duration::from_secs(1);

pub async fn run(io: &impl Io, request: Run, client: &ClientView, mut turn: Turn) -> Result<Outcome> {
    shell::without_nul(&request.command)?;
    let began = io.now().checked_sub(request.waited).unwrap_or_else(|| io.now());
    let deadline = began + request.timeout;
    let regex = Search::compile(io, request.until.clone()).await?;
    let place = queue(io, &request, client, &mut turn, deadline).await?;
    let ports_before = if request.listening { Some(io.listening().await) } else { None };
    // A shell with no hooks has no mark to say that it is still reading its start-up files.
    if io.with_state(|state| state.has_no_hooks && state.driver().inputs() == 0) {
        wait_for_start(io).await;
    }

    let mut watcher = Watcher::new(io);
    // Jobs from before say nothing of whether this command leaves one.
    let may_leave_job = (regex.is_some() || request.listening)
        && (statements::may_start_job(&request.command) || {
            let before = watcher.sample().await;
            before.no_jobs || before.status.state != State::Idle
        });
    let Some(id) = begin(&mut watcher, &request, client, &mut turn, began).await? else {
        return type_command(io, request, client, deadline, turn).await;
    };
    place.note_begun();

    let (floor, now) = (io.with_state(|state| state.echo.from), io.now());
    let deadline = if now < deadline { deadline } else { now + request.timeout.min(AFTER_LATE_START) };
    drop(turn);
    if regex.is_none() && ports_before.is_none() {
        return Ok(await_command(&mut watcher, id, deadline, request.budget).await);
    }
    let mut goal = Goal { search: regex.map(|regex| Search::new(regex, floor)), quiet: None, ports_before };
    let stop = |observation: Option<&Observation>| {
        let has_stopped = observation.is_some_and(|it| it.is_at_rest() && it.status.state != State::Running);
        let is_over = match io.with_state(|state| state.log.get(id).map(|record| record.end)) {
            // What it left in the background may yet meet the condition.
            Some(Some(end)) if may_leave_job && end.exit_code == Some(0) => {
                wait::is_over(io, observation, None)
            }
            Some(None) => has_stopped,
            _ => true,
        };
        is_over.then_some(Ending::Over)
    };
    let ending = goal.pursue(&mut watcher, None, deadline, stop).await?;
    let found = goal.found();
    let budget = found.as_ref().map_or(request.budget, |found| found.leaves(request.budget));
    let mut outcome = await_command(&mut watcher, id, io.now(), budget).await;
    if may_leave_job && outcome.status.state == State::Idle {
        let Outcome { output, shown, .. } = with(io, |state| {
            let start = state.log.get(id).map_or(floor.offset, |record| record.start.offset);
            state.log.outcome_from(start, &[], budget)
        });
        outcome = Outcome { output, shown, timed_out: true, ..outcome };
    }
    found.inspect(|found| io.with_state(|state| state.log.show_match(&mut outcome, found, None, budget)));
    let timed_out = outcome.timed_out && ending == Ending::TimedOut;
    Ok(Outcome { matched: Some(ending.is_met()), timed_out, ..outcome })
}

/// Has the shell begin the command, after a `cd` if it is not in the directory that was named. None if
/// the shell has no hooks, so that the command is still to be typed.
async fn begin(
    watcher: &mut Watcher<'_, impl Io>,
    request: &Run,
    client: &ClientView,
    turn: &mut Turn,
    began: Instant,
) -> Result<Option<u64>> {
    let (io, deadline) = (watcher.io, began + request.timeout);
    let mut aim = io.with_state(|state| state.aim(client, &request.command, request.local));
    (aim.cwd, aim.stdin) = (request.cwd.clone(), request.stdin.clone());
    loop {
        let mut delivery = Delivery::new(Some(&request.command), aim.clone(), began, deadline);
        let step = deliver(watcher, &mut delivery, turn).await?;
        let shell = delivery.shell.unwrap_or_else(|| io.with_state(|state| state.driver().current_shell()));
        let cd_deadline = io.now() + CD_TIMEOUT;
        let (command_id, moved) = match step {
            Step::Began(id) if !delivery.changes_dir => return Ok(Some(id)),
            Step::Began(id) => {
                (Some(id), await_command(watcher, id, deadline.max(cd_deadline), request.budget).await)
            }
            Step::Refused(Refusal::Unconfirmed) if delivery.changes_dir => {
                return Err(not_run(io, client, Refusal::NoResponse).await);
            }
            Step::Refused(refusal) => return Err(not_run(io, client, refusal).await),
            _ if request.stdin.is_some() => {
                let message =
                    "Only sh, bash, zsh and fish can give a command its stdin. Have it read a file.";
                return Err(Error::new(Code::Unsupported, message).with_delivered(Delivered::NotRun));
            }
            _ => {
                let dir = status(io).await.cwd;
                let cd = match io.with_state(|state| state.driver().change_dir(dir.as_deref(), &aim)) {
                    Ok(Some(cd)) => Run::new(cd, CD_TIMEOUT, request.budget),
                    Ok(None) => return Ok(None),
                    Err(change) => return Err(not_run(io, client, Refusal::Changed(change)).await),
                };
                (None, type_command(io, cd, client, cd_deadline, None).await?)
            }
        };
        let cwd = aim.cwd.take().map(|cwd| cwd.path(moved.status.host.is_some()).to_owned());
        check_moved(&moved, cwd.as_deref().unwrap_or(Path::new("")))?;
        // The command is meant for where the `cd` led, whatever has happened since.
        aim.told = Some(Status { shell, cwd, command_id, ..Status::default() });
    }
}

/// Waits until the commands before it have ended.
pub(super) async fn queue<'a, I: Io>(
    io: &'a I,
    request: &Run,
    client: &ClientView,
    turn: &mut Turn,
    deadline: Instant,
) -> Result<Place<'a, I>> {
    if io.with_state(|state| request.judged_at.is_some_and(|inputs| inputs != state.driver().inputs())) {
        return Err(not_run(io, client, Refusal::Changed(Change::OthersTyped)).await);
    }
    let place = Place::join(io);
    if place.wait(turn, deadline).await { Ok(place) } else { Err(not_run(io, client, Refusal::Busy).await) }
}

/// Fails unless `outcome` is that of a `cd` that worked. With no exit code, one that says nothing did.
fn check_moved(outcome: &Outcome, dir: &Path) -> Result<()> {
    let Outcome { status, output, .. } = outcome;
    if status.state == State::Idle && status.exit_code.map_or(output.head.trim().is_empty(), |code| code == 0)
    {
        return Ok(());
    }
    let message = format!("The shell could not change to {}.", quote::path(dir));
    Err(Error::new(Code::NotFound, message)
        .with_delivered(Delivered::NotRun)
        .with_advice("Make that directory, or give another cwd.")
        .with_screen(output.head.clone()))
}

pub(super) async fn await_command(
    watcher: &mut Watcher<'_, impl Io>,
    id: u64,
    deadline: Instant,
    budget: Budget,
) -> Outcome {
    let io = watcher.io;
    let mut last_sample = None;
    loop {
        // The error is how long to wait for.
        let reply = with(io, |state| {
            let is_last = last_sample.is_some();
            let observation = last_sample.take().or(watcher.take(state).filter(Observation::is_at_rest));
            let Some(record) = state.log.get(id).cloned() else {
                return Ok(Outcome::of(state.resting_status()));
            };
            // Only an end that a shell has reported means that the shell is at its prompt.
            match (record.end.filter(|end| end.exit_code.is_some()), observation) {
                (Some(_), _) if state.checks_due() && !is_last => Err(deadline),
                (Some(end), observation) => {
                    let may_wait = !is_last && observation.is_none_or(|it| !it.status.state.is_waiting());
                    state.finished(&record, end, may_wait, budget)
                }
                (None, Some(observation)) => {
                    let (timed_out, elapsed) = (!observation.is_at_rest(), Some(state.now() - record.began));
                    Ok(Outcome {
                        timed_out,
                        elapsed,
                        ..state.latest_output(observation.status, record.start.offset, budget)
                    })
                }
                (None, None) => Err(deadline),
            }
        });
        match reply {
            Ok(outcome) => return outcome,
            Err(until) => watcher.changed(until.min(deadline)).await,
        };
        if io.now() >= deadline {
            last_sample = Some(watcher.observe().await);
        }
    }
}

/// For a shell that we have no hooks for.
async fn type_command(
    io: &impl Io,
    request: Run,
    client: &ClientView,
    deadline: Instant,
    turn: Turn,
) -> Result<Outcome> {
    let (prompt, shell) = with(io, |state| {
        let prompt = (state.before_cursor(), state.driver().current_shell());
        state.drive(|driver| driver.begin_typed(&request.command, Author::Client(client.client)));
        prompt
    });
    let left = deadline.saturating_duration_since(io.now());
    let Run { command, until: pattern, listening, budget, .. } = request;
    let wait = Wait { pattern, listening, or_question: true, ..Wait::bare(left, budget) };
    let timeout = if wait.has_condition() { Duration::ZERO } else { left };
    let input = Input::new(Action::Send { text: command, enter: true }, timeout, budget);
    // The delivery has dealt with any question, but the shell may yet end before the command is typed.
    let mut client = ClientView::new(client.client);
    client.last_status = Some(Status { shell, ..Status::default() });
    let mut outcome = input::send_now(io, input, &client, turn).await?;
    if wait.has_condition() {
        let start = Position { offset: io.with_state(|state| state.log.origin().offset), revision: u64::MAX };
        let shown = Shown { output: Some((0, start)), notices: 0 };
        client.advance(&mut Outcome { shown, ..Outcome::default() }, false);
        outcome = wait::wait(io, wait, &client, None).await?;
    }
    if outcome.status.state == State::Idle {
        // Output that ends with no newline shares its last line with the prompt.
        match outcome.output.last_line().trim_end().strip_suffix(prompt.trim_end()).map(str::len) {
            Some(kept @ 1..) => outcome.output.shorten_last_line(kept),
            _ => outcome.output.drop_last_line(),
        }
        // cmd leaves a blank line before its prompt.
        outcome.output.trim_end();
        outcome.notices.push(Notice::NoExitCodes);
    }
    Ok(outcome)
}
