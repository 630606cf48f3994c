//! What a pane remembers between calls: the last input, and the copies that readers were last shown.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use engine::protocol::{Notice, Outcome, Shown};
use term::output::{Budget, Excerpt, Position};

use super::backend::{RECENT_ROWS, Snapshot};
use super::changes::{echoes, first_new};

/// Enough for several clients on one pane. One whose copy is gone is shown the screen.
const SHOWN_COPIES: usize = 8;

/// Counts across panes, so that a position in a closed pane means nothing in one that takes its id.
static NEXT_REVISION: AtomicU64 = AtomicU64::new(1);

#[derive(Default)]
pub struct Memory {
    /// The pane just before the last input.
    before: Option<Arc<Snapshot>>,
    /// That input, after what earlier ones left on the same line. Never a password.
    typed: String,
    /// Some of `typed` shows in `before` already.
    continued: bool,
    shown: VecDeque<(Position, Arc<Snapshot>)>,
}

impl Memory {
    pub fn note_input(&mut self, before: Arc<Snapshot>, text: &str) {
        let pending = self.typed.rsplit(char::is_control).next().unwrap_or("");
        let last_line = before.text.lines.last();
        self.continued =
            !pending.trim().is_empty() && last_line.is_some_and(|line| line.ends_with(pending.trim_end()));
        self.typed = [if self.continued { pending } else { "" }, text].concat();
        self.before = Some(before);
    }

    /// What a wait's pattern is tried on, without the echo: the screen, and with `scrolled` also what
    /// has left it since the last input.
    pub fn searchable(&self, now: &Snapshot, scrolled: bool) -> String {
        let since_input = self.since_input(now).filter(|_| scrolled);
        let start = since_input.unwrap_or(usize::MAX).min(now.text.screen_start);
        self.text_from(now, start)
    }

    /// The same, of only the lines that a reader at `seen` has not been shown.
    pub fn searchable_unseen(&self, now: &Snapshot, seen: Position) -> String {
        match self.shown.iter().find(|(position, _)| *position == seen) {
            Some((_, old)) => self.text_from(now, first_new(&old.text.lines, &now.text.lines)),
            None => self.searchable(now, true),
        }
    }

    fn text_from(&self, now: &Snapshot, start: usize) -> String {
        let mut lines = now.text.lines[start..].to_vec();
        for (index, echo) in self.echoes(now).into_iter().filter(|(index, _)| *index >= start) {
            lines[index - start].replace_range(echo, "");
        }
        lines.join("\n")
    }

    /// What a reader at `seen` has not been shown. From here on, they have.
    pub fn report(&mut self, now: Arc<Snapshot>, seen: Position, budget: Budget) -> Outcome {
        let text = &now.text;
        let shown = self.shown.iter().find(|(position, _)| *position == seen);
        let unseen = shown.map(|(_, old)| first_new(&old.text.lines, &text.lines)).or(self.since_input(&now));
        let start = unseen.filter(|_| !now.full_screen).unwrap_or(text.screen_start);
        // A line that is still being typed is shown: it is all that the input caused.
        let echoes = if self.typed.ends_with(['\r', '\n']) { self.echoes(&now) } else { Vec::new() };
        let is_echo = |index: &usize| echoes.binary_search_by_key(index, |(index, _)| *index).is_ok();
        let lines: Vec<&str> = (start..text.lines.len())
            .filter(|index| !is_echo(index))
            .map(|index| &*text.lines[index])
            .collect();
        let position = Position { offset: 0, revision: NEXT_REVISION.fetch_add(1, Ordering::Relaxed) };
        let missed = (start == 0 && text.cut).then_some(Notice::HistoryCut { rows: RECENT_ROWS });
        let outcome = Outcome {
            output: Excerpt::clip(&lines.join("\n"), budget),
            status: now.info.status.clone(),
            shown: Shown { output: Some((0, position)), notices: 0 },
            notices: missed.into_iter().collect(),
            ..Outcome::default()
        };
        self.shown.truncate(SHOWN_COPIES - 1);
        self.shown.push_front((position, now));
        outcome
    }

    fn since_input(&self, now: &Snapshot) -> Option<usize> {
        Some(first_new(&self.before.as_ref()?.text.lines, &now.text.lines))
    }

    fn echoes(&self, now: &Snapshot) -> Vec<(usize, Range<usize>)> {
        let Some(start) = self.since_input(now).filter(|_| !now.full_screen) else { return Vec::new() };
        // Enter alone leaves the line that it ends as it was, just above the first new one.
        let above = start.checked_sub(1).filter(|_| self.continued);
        let mut tries = above.into_iter().chain([start]).map(|at| echoes(&now.text.lines, at, &self.typed));
        tries.find(|found| !found.is_empty()).unwrap_or_default()
    }
}
