//! Searching what a session prints while a call waits.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use regex::Regex;
use term::error::Result;
use term::output::{self, Follower, Found, Piece, Position};

use super::{Io, with};
use crate::protocol::{ClientView, State};
use crate::state::SessionState;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Found,
    /// There is more output to search already.
    Behind,
    CaughtUp,
}

/// A search of all that is printed after the last input, which reads each part about once.
#[derive(Clone)]
pub struct Search {
    regex: Arc<Regex>,
    floor: Position,
    follower: Follower,
    /// The match, once there is one.
    pub found: Option<Found>,
    /// Look for the pattern to leave the screen instead.
    pub gone: bool,
    /// The first step also searches what the command still shows.
    pub whole_screen: bool,
    /// The end of the prompt counts, once this many commands have ended.
    pub prompt_after: Option<u64>,
    /// Set if only what a client has not been shown counts.
    unseen_by: Option<Arc<ClientView>>,
}

/// Copies of what one step searches, so that matching needs no lock.
#[derive(Default)]
struct Texts {
    screen: Option<String>,
    prompt: Option<String>,
    output: Piece,
}

impl Search {
    pub async fn compile(io: &impl Io, pattern: Option<String>) -> Result<Option<Arc<Regex>>> {
        let Some(pattern) = pattern else { return Ok(None) };
        // A wait on many sessions compiles its pattern once.
        static LATEST: Mutex<Weak<Regex>> = Mutex::new(Weak::new());
        let compile = move || {
            let mut latest = LATEST.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
            if let Some(regex) = latest.upgrade().filter(|regex| regex.as_str() == pattern) {
                return Ok(regex);
            }
            let regex = Arc::new(output::pattern(&pattern)?);
            *latest = Arc::downgrade(&regex);
            Ok(regex)
        };
        io.compute(None, compile).await?.transpose()
    }

    pub fn new(regex: Arc<Regex>, floor: Position) -> Self {
        Self {
            regex,
            floor,
            follower: Follower::default(),
            found: None,
            gone: false,
            whole_screen: false,
            prompt_after: None,
            unseen_by: None,
        }
    }

    /// The same search, of only what the client has not been shown.
    pub fn unseen(&self, client: &ClientView) -> Self {
        let has_seen_prompt = client.last_status.as_ref().filter(|told| told.state == State::Idle);
        Self {
            whole_screen: false,
            prompt_after: has_seen_prompt.map_or(self.prompt_after, |told| Some(told.ends + 1)),
            unseen_by: Some(Arc::new(client.clone())),
            ..self.clone()
        }
    }

    /// Whether it matches what there is now.
    pub async fn matches_now(mut self, io: &impl Io) -> Result<bool> {
        let end = io.with_state(|state| state.log.transcript.end());
        loop {
            match self.step(io, None).await? {
                Progress::Behind if self.follower.searched.offset < end => {}
                progress => return Ok(progress == Progress::Found),
            }
        }
    }

    /// A step that is not done by `limit` is behind.
    pub async fn step(&mut self, io: &impl Io, limit: Option<Instant>) -> Result<Progress> {
        let (texts, is_behind) = with(io, |state| self.copy(state));
        let regex = self.regex.clone();
        let Some(found) = io.compute(limit, move || texts.find(&regex)).await? else {
            return Ok(Progress::Behind);
        };
        self.found = found;
        Ok(match self.found.is_some() != self.gone {
            true => Progress::Found,
            false if is_behind => Progress::Behind,
            false => Progress::CaughtUp,
        })
    }

    /// Also returns whether there is more output than was copied.
    fn copy(&mut self, state: &mut SessionState) -> (Texts, bool) {
        let on_screen = std::mem::take(&mut self.whole_screen) || self.gone || state.is_full_screen();
        let screen = match &self.unseen_by {
            // What is drawn on the main screen is in the transcript too.
            Some(client) => {
                state.screen.modes().alternate_screen.then(|| new_rows(&state.screen.text(), client))
            }
            None => on_screen.then(|| visible_text(state)),
        };
        if self.gone {
            return (Texts { screen, ..Texts::default() }, false);
        }
        let at_bare_prompt = state.driver().top().is_some_and(|shell| shell.is_at_prompt() && !shell.editing);
        let has_prompt = at_bare_prompt && self.prompt_after.is_some_and(|ends| state.log.ends() >= ends);
        let prompt = has_prompt.then(|| state.bare_prompt().to_owned());

        let transcript = &mut state.log.transcript;
        let seen = self.unseen_by.as_ref().map_or(0, |client| transcript.resume(client.seen()));
        let floor = transcript.resume(self.floor).max(seen);
        let echo = &state.echo;
        let output = self.follower.next(transcript, floor, |transcript, start| {
            if echo.is_near(start) { echo.find(transcript) } else { Vec::new() }
        });
        (Texts { screen, prompt, output }, self.follower.searched.offset < transcript.end())
    }
}

impl Texts {
    fn find(self, regex: &Regex) -> Option<Found> {
        // Only the end of the prompt counts. Else a directory called `ready` would pass for a ready line.
        let in_prompt = |prompt: String| {
            let ends = |text: &String| regex.find_iter(text).any(|found| found.end() >= prompt.len());
            Found::in_text(regex, [format!("{prompt} "), prompt.clone()].into_iter().find(ends)?)
        };
        let Self { screen, prompt, output } = self;
        output.find(regex).or_else(|| Found::in_text(regex, screen?)).or_else(|| in_prompt(prompt?))
    }
}

/// What the program shows, without the prompt and the echo that share the screen with it.
fn visible_text(state: &mut SessionState) -> String {
    if state.is_full_screen() {
        return state.screen.text();
    }
    let size = state.screen.size();
    let section = state.log.section(None);
    let transcript = &mut state.log.transcript;
    let rows = transcript.line_range(section, -i64::from(size.rows), None);
    let start = rows.start.max(rows.end.saturating_sub(4 * u64::from(size.rows) * u64::from(size.cols)));
    let echo = state.echo.find(transcript);
    transcript.text_of(&output::without(start..rows.end, &echo))
}

/// The rows of `screen` that were nowhere on the last screen that the client was sent.
fn new_rows(screen: &str, client: &ClientView) -> String {
    let old: HashSet<_> = client.screen.iter().flat_map(|sent| sent.text.lines()).collect();
    Vec::from_iter(screen.lines().filter(|row| !old.contains(row))).join("\n")
}
