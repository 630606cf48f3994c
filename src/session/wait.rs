//! Waiting for a condition.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use regex::Regex;
use tokio::time::timeout_at;

use super::Session;
use super::core::Core;
use super::observe::Observation;
use super::watcher::Watcher;
use crate::error::Result;
use crate::output::{self, Position};
use crate::queue::Turn;
use crate::task::blocking;
use crate::terminal::{Outcome, ReadCursor, State, Wait};

/// How much is searched at a time. A match cannot be interrupted, so this bounds the work that
/// outlasts a timeout or a cancelled call.
const SLICE_BYTES: u64 = 128 << 10;
/// How far a search goes back over what it has seen, for a match that spans two reads.
const OVERLAP_BYTES: u64 = 8 << 10;
/// How long past its deadline a search may go on catching up with what was printed.
const MAX_OVERTIME: Duration = Duration::from_millis(250);
/// While output flows with no pause, it is searched this often.
const SEARCH_INTERVAL: Duration = Duration::from_millis(50);

pub async fn wait(session: &Session, request: Wait, cursor: &ReadCursor, turn: Turn) -> Result<Outcome> {
    let deadline = Instant::now() + request.timeout;
    let (floor, ends_before) = {
        let core = session.lock();
        (core.echo.from, core.log.ends())
    };
    // Only now may the next call type, which moves the floor.
    drop(turn);
    let regex = match request.pattern {
        Some(pattern) => Some(Arc::new(blocking(move || output::pattern(&pattern)).await??)),
        None => None,
    };
    let mut watcher = Watcher::new(session);
    let (status, matched, timed_out) = if regex.is_none() && request.quiet.is_none() {
        let observation = watcher.until(deadline, Observation::is_at_rest).await;
        let timed_out = !observation.is_at_rest();
        (observation.status, None, timed_out)
    } else {
        let mut printed = session.printed.subscribe();
        let mut observation = Some(watcher.sample().await);
        // A program that is already waiting will print no more, so what it shows must count.
        let whole_screen = observation.as_ref().is_some_and(|it| it.status.state.is_waiting());
        let mut search =
            regex.map(|regex| Search { regex, gone: request.gone, floor, searched: floor, whole_screen });
        loop {
            // Decided first, so that all of a command's output is searched before we call it over.
            let is_over = is_over(session, observation.as_ref(), ends_before);
            printed.mark_unchanged();
            let progress = match &mut search {
                Some(search) => {
                    let limit = deadline.max(Instant::now()) + MAX_OVERTIME;
                    timeout_at(limit.into(), search.step(session)).await.unwrap_or(Ok(Progress::Behind))?
                }
                None => Progress::CaughtUp,
            };
            let now = Instant::now();
            let quiet = session.core.lock().quiet(now);
            let is_quiet =
                request.quiet.is_some_and(|needed| quiet >= needed || (is_over && search.is_none()));
            let is_met = progress == Progress::Found || is_quiet;
            let gives_up = (is_over || now >= deadline) && progress == Progress::CaughtUp;
            if is_met || gives_up || now >= deadline + MAX_OVERTIME {
                break (watcher.observe().await.status, Some(is_met), !is_met && !is_over);
            }
            if progress == Progress::CaughtUp {
                let quiet_at = request.quiet.map_or(deadline, |needed| now + (needed - quiet));
                tokio::select! {
                    _ = watcher.changed(deadline.min(quiet_at)) => {}
                    () = printed.changed().then(|_| tokio::time::sleep(SEARCH_INTERVAL)) => {}
                }
                observation = watcher.take(&session.core.lock());
            }
        }
    };
    let mut core = session.lock();
    let start = core.log.transcript.resume(cursor.seen());
    let outcome = core.latest_output(status.state, start, request.budget);
    Ok(Outcome { status, matched, timed_out, ..outcome })
}

/// Whether nothing is left that could print what a condition waits for.
fn is_over(session: &Session, observation: Option<&Observation>, ends_before: u64) -> bool {
    let core = session.core.lock();
    let may_yet_begin = session.spec.behavior.wait_at_prompt && core.log.ends() == ends_before;
    let is_idle =
        |it: &Observation| it.status.state == State::Idle && it.takes_a_line && it.no_jobs && it.caught_up;
    core.exit_code().is_some() || (!may_yet_begin && observation.is_some_and(is_idle))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Progress {
    Found,
    /// There is more output to search already.
    Behind,
    CaughtUp,
}

/// A search of all that is printed after the last input, which reads each part about once.
struct Search {
    regex: Arc<Regex>,
    gone: bool,
    floor: Position,
    searched: Position,
    whole_screen: bool,
}

/// Copies of what one step searches, so that matching needs no lock.
#[derive(Default)]
struct Texts {
    screen: Option<String>,
    prompt: Option<String>,
    output: String,
    /// Where in `output` a match may begin.
    output_from: usize,
}

impl Search {
    async fn step(&mut self, session: &Session) -> Result<Progress> {
        let (texts, is_behind) = self.copy(&mut session.lock());
        let regex = self.regex.clone();
        let matches = blocking(move || texts.matches(&regex)).await?;
        Ok(match matches != self.gone {
            true => Progress::Found,
            false if is_behind => Progress::Behind,
            false => Progress::CaughtUp,
        })
    }

    /// Also returns whether there is more output than was copied.
    fn copy(&mut self, core: &mut Core) -> (Texts, bool) {
        let on_screen = std::mem::take(&mut self.whole_screen) || self.gone || core.is_full_screen();
        let screen = on_screen.then(|| visible_text(core));
        if self.gone {
            return (Texts { screen, ..Texts::default() }, false);
        }
        let at_bare_prompt = core.driver.top().is_some_and(|shell| shell.is_at_prompt() && !shell.editing);
        let prompt = at_bare_prompt.then(|| core.bare_prompt().to_owned());

        let transcript = &mut core.log.transcript;
        let floor = transcript.resume(self.floor);
        let from = transcript.resume(self.searched).max(transcript.oldest());
        let start = from.saturating_sub(OVERLAP_BYTES).max(floor);
        let end = transcript.end().min(from + SLICE_BYTES);
        let echo = if core.echo.is_near(start) { core.echo.find(transcript) } else { Vec::new() };
        let output = transcript.text_of(&output::without(start..end, &echo));
        // Skip the cut line at the start of the overlap, where `^` would match by accident.
        let cut_line = output.find('\n').filter(|&at| start > floor && (at as u64) < OVERLAP_BYTES / 2);
        self.searched = Position { offset: end, ..transcript.position() };
        (Texts { screen, prompt, output, output_from: cut_line.unwrap_or(0) }, end < transcript.end())
    }
}

impl Texts {
    fn matches(&self, regex: &Regex) -> bool {
        // Only the end of the prompt counts. Else a directory called `ready` would pass for a ready line.
        let ends_prompt = |prompt: &str| {
            let spaced = format!("{prompt} ");
            regex.find_iter(&spaced).chain(regex.find_iter(prompt)).any(|found| found.end() >= prompt.len())
        };
        self.screen.as_deref().is_some_and(|screen| regex.is_match(screen))
            || self.prompt.as_deref().is_some_and(ends_prompt)
            || (!self.output.is_empty() && regex.is_match_at(&self.output, self.output_from))
    }
}

/// What the program shows, without the prompt and the echo that share the screen with it.
fn visible_text(core: &mut Core) -> String {
    if core.is_full_screen() {
        return core.screen.text();
    }
    let size = core.screen.size();
    let origin = core.log.origin();
    let transcript = &mut core.log.transcript;
    let rows = transcript.line_range(origin, -i64::from(size.rows), None);
    let start = rows.start.max(rows.end.saturating_sub(4 * u64::from(size.rows) * u64::from(size.cols)));
    let echo = core.echo.find(transcript);
    transcript.text_of(&output::without(start..rows.end, &echo))
}
