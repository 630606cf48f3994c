//! Searching what a session prints while a call waits.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use regex::Regex;
use term::error::{Error, Result};
use term::output::{self, Position};

use super::{Io, with};
use crate::protocol::{ClientView, State};
use crate::state::SessionState;

/// How much is searched at a time. A match cannot be interrupted, so this bounds the work that
/// outlasts a timeout or a cancelled call.
const SLICE_BYTES: u64 = 128 << 10;
/// How far a search goes back over what it has seen, for a match that spans two reads.
const OVERLAP_BYTES: u64 = 8 << 10;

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
    searched: Position,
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
    output: String,
    /// Where in `output` a match may begin.
    output_from: usize,
}

impl Search {
    pub async fn compile(io: &impl Io, pattern: String) -> Result<Arc<Regex>> {
        // A wait on many sessions compiles its pattern once.
        static LATEST: Mutex<(String, Weak<Regex>)> = Mutex::new((String::new(), Weak::new()));
        let compile = move || {
            let mut latest = LATEST.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
            if let Some(regex) = latest.1.upgrade().filter(|_| latest.0 == pattern) {
                return Ok(regex);
            }
            let regex = Arc::new(output::pattern(&pattern)?);
            *latest = (pattern, Arc::downgrade(&regex));
            Ok(regex)
        };
        io.compute(None, compile).await?.unwrap_or_else(|| Err(Error::bug("work with no limit timed out")))
    }

    pub fn new(regex: Arc<Regex>, floor: Position) -> Self {
        Self {
            regex,
            floor,
            searched: floor,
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
                Progress::Behind if self.searched.offset < end => {}
                progress => return Ok(progress == Progress::Found),
            }
        }
    }

    /// A step that is not done by `limit` is behind.
    pub async fn step(&mut self, io: &impl Io, limit: Option<Instant>) -> Result<Progress> {
        let (texts, is_behind) = with(io, |state| self.copy(state));
        let regex = self.regex.clone();
        let Some(matches) = io.compute(limit, move || texts.matches(&regex)).await? else {
            return Ok(Progress::Behind);
        };
        Ok(match matches != self.gone {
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
        let from = transcript.resume(self.searched).max(transcript.oldest()).max(floor);
        let start = from.saturating_sub(OVERLAP_BYTES).max(floor);
        let end = transcript.end().min(from + SLICE_BYTES);
        let echo = if state.echo.is_near(start) { state.echo.find(transcript) } else { Vec::new() };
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
