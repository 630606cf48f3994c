//! The commands of a session or a one-shot run, and what they printed.

mod read;

use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

pub use read::{LogOwner, read};

use crate::output::{self, Budget, LineOffset, Position, Transcript};
use crate::terminal::{Outcome, Shown};

const MAX_RECORDS: usize = 1000;
/// How much of a command's text is kept. A longer one is usually a file being written.
const MAX_TEXT_BYTES: usize = 4096;

#[derive(Debug, Clone)]
pub struct CommandRecord {
    /// From 1, in the order the commands began.
    pub id: u64,
    pub text: String,
    pub began: Instant,
    pub start: LineOffset,
    pub end: Option<CommandEnd>,
}

#[derive(Debug, Clone, Copy)]
pub struct CommandEnd {
    /// None if its shell went away without a report.
    pub exit_code: Option<i32>,
    pub duration: Duration,
    pub position: Position,
}

pub struct CommandLog {
    pub transcript: Transcript,
    /// Oldest first. A command that runs a nested shell stays open while later ones begin and end.
    records: VecDeque<CommandRecord>,
    ends: u64,
}

impl CommandLog {
    pub fn new(cols: u16) -> Self {
        Self { transcript: Transcript::new(cols, output::spill_file), records: VecDeque::new(), ends: 0 }
    }

    pub fn begin(&mut self, id: u64, text: &str, now: Instant) {
        if self.records.len() == MAX_RECORDS {
            self.records.pop_front();
        }
        let text = text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned();
        let start = self.transcript.begin_section();
        self.records.push_back(CommandRecord { id, text, began: now, start, end: None });
    }

    /// Ends command `id`, and any later one that is still open: those ran inside it.
    pub fn end(&mut self, id: u64, exit_code: Option<i32>, now: Instant) {
        self.transcript.seal();
        let position = self.transcript.position();
        for record in self.records.iter_mut().rev().take_while(|record| record.id >= id) {
            record.end.get_or_insert(CommandEnd { exit_code, duration: now - record.began, position });
        }
        self.ends += 1;
    }

    /// Forgets the latest command, which turned out to be none.
    pub fn discard_latest(&mut self) {
        self.records.pop_back();
    }

    /// How many times a command has ended.
    pub fn ends(&self) -> u64 {
        self.ends
    }

    pub fn get(&self, id: u64) -> Option<&CommandRecord> {
        self.records.iter().rev().find(|record| record.id == id)
    }

    pub fn latest(&self) -> Option<&CommandRecord> {
        self.records.back()
    }

    /// Where the latest command's output begins, which is where line numbers count from.
    pub fn origin(&self) -> LineOffset {
        self.latest().map(|record| record.start).unwrap_or_default()
    }

    pub fn total_lines(&mut self) -> u64 {
        self.transcript.total_lines(self.origin())
    }

    /// The output from `start` up to `end`, without `holes`.
    pub fn outcome(&mut self, start: u64, end: Position, holes: &[Range<u64>], budget: Budget) -> Outcome {
        let ranges = output::without(start..end.offset, holes);
        let page = self.transcript.page(&ranges, self.origin(), budget);
        Outcome { shown: Shown { output: Some((start, end)), notices: 0 }, ..Outcome::of_page(page) }
    }

    /// The output from `start` on, without `holes`.
    pub fn outcome_from(&mut self, start: u64, holes: &[Range<u64>], budget: Budget) -> Outcome {
        let end = self.transcript.position();
        self.outcome(start, end, holes, budget)
    }
}
