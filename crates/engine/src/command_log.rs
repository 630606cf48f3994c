//! The commands of a session or a one-shot run, and what they printed.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

use term::output::{self, Budget, Found, LineOffset, OpenSpill, Page, Position, Section, Transcript};

use crate::protocol::{CommandInfo, Notice, Outcome, Shown, Who};

const MAX_RECORDS: usize = 1000;
/// How much of a command's text is kept. A longer one is usually a file being written.
pub const MAX_TEXT_BYTES: usize = 4096;

#[derive(Debug, Clone)]
pub struct CommandRecord {
    /// From 1, in the order the commands began.
    pub id: u64,
    pub text: String,
    pub began: Instant,
    pub who: Who,
    pub host: Option<String>,
    pub start: LineOffset,
    /// The exit code of each stage of its last pipeline, if that has several.
    pub pipe_status: Vec<i32>,
    pub end: Option<CommandEnd>,
}

#[derive(Debug, Clone, Copy)]
pub struct CommandEnd {
    /// None if its shell went away without a report.
    pub exit_code: Option<i32>,
    pub duration: Duration,
    pub position: Position,
    /// The value of [`CommandLog::ends`] just after it.
    pub number: u64,
}

pub struct CommandLog {
    pub transcript: Transcript,
    /// Oldest first. A command that runs a nested shell stays open while later ones begin and end.
    records: VecDeque<CommandRecord>,
    ends: u64,
}

impl CommandLog {
    pub fn new(cols: u16, open_spill: OpenSpill) -> Self {
        Self { transcript: Transcript::new(cols, open_spill), records: VecDeque::new(), ends: 0 }
    }

    pub fn begin(&mut self, id: u64, text: &str, who: Who, host: Option<String>, began: Instant) {
        if self.records.len() == MAX_RECORDS {
            self.records.pop_front();
            self.transcript.unpin_before(self.records[0].start.offset);
        }
        let text = text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned();
        let start = self.transcript.begin_section();
        self.transcript.pin();
        let record = CommandRecord { id, text, began, who, host, start, pipe_status: Vec::new(), end: None };
        self.records.push_back(record);
    }

    pub fn set_pipe_status(&mut self, id: u64, codes: Vec<i32>) {
        // A shell keeps the last pipeline's codes through commands that have none.
        if let Some(record) = self.records.iter_mut().rfind(|it| it.id == id)
            && (record.text.contains('|') || record.text.len() + 4 > MAX_TEXT_BYTES)
        {
            record.pipe_status = codes;
        }
    }

    /// Ends command `id`, and any later one that is still open: those ran inside it.
    pub fn end(&mut self, id: u64, exit_code: Option<i32>, now: Instant) {
        self.transcript.seal();
        self.transcript.pin();
        self.ends += 1;
        let (position, number) = (self.transcript.position(), self.ends);
        for record in self.records.iter_mut().rev().take_while(|record| record.id >= id) {
            let duration = now - record.began;
            record.end.get_or_insert(CommandEnd { exit_code, duration, position, number });
        }
    }

    /// Forgets the latest command, which turned out to be a stray trigger.
    pub fn discard_latest(&mut self) {
        self.records.pop_back();
    }

    /// How many times a command has ended.
    pub fn ends(&self) -> u64 {
        self.ends
    }

    pub fn get(&self, id: u64) -> Option<&CommandRecord> {
        self.records.binary_search_by_key(&id, |record| record.id).ok().map(|index| &self.records[index])
    }

    pub fn latest(&self) -> Option<&CommandRecord> {
        self.records.back()
    }

    /// Oldest first.
    pub fn records(&self) -> impl Iterator<Item = &CommandRecord> {
        self.records.iter()
    }

    /// The part of the transcript from a command's start to the next one's. None is the latest
    /// command, or all output if there has been none.
    pub fn section(&self, id: Option<u64>) -> Section {
        let next = self.records.partition_point(|record| id.is_none_or(|id| record.id <= id));
        let record = next.checked_sub(1).map(|index| &self.records[index]);
        Section {
            start: record.map(|record| record.start).unwrap_or_default(),
            end: self.records.get(next).map_or(u64::MAX, |record| record.start.offset),
            command_id: record.map(|record| record.id),
        }
    }

    /// Where the latest command's output begins.
    pub fn origin(&self) -> LineOffset {
        self.section(None).start
    }

    /// Of the latest command's output.
    pub fn total_lines(&mut self) -> u64 {
        self.transcript.total_lines(self.section(None))
    }

    pub fn info(&mut self, id: u64, now: Instant) -> Option<CommandInfo> {
        let lines = self.transcript.total_lines(self.section(Some(id)));
        let record = self.get(id)?;
        Some(CommandInfo {
            id,
            text: record.text.clone(),
            who: record.who,
            host: record.host.clone(),
            has_ended: record.end.is_some(),
            exit_code: record.end.and_then(|end| end.exit_code),
            duration: record.end.map_or(now.saturating_duration_since(record.began), |end| end.duration),
            lines,
        })
    }

    /// All the output of a command, or with None of the latest.
    pub fn page(&mut self, id: Option<u64>, budget: Budget) -> Page {
        self.transcript.settle();
        let section = self.section(id);
        self.transcript.page(&[section.range()], section, budget)
    }

    /// The output from `start` up to `end`, without `holes`.
    pub fn outcome(&mut self, start: u64, end: Position, holes: &[Range<u64>], budget: Budget) -> Outcome {
        let ranges = output::without(start..end.offset, holes);
        let last = self.records.iter().rev().find(|record| record.start.offset < end.offset);
        let page = self.transcript.page(&ranges, self.section(last.map(|record| record.id)), budget);
        Outcome { shown: Shown { output: Some((start, end)), notices: 0 }, ..Outcome::of_page(page) }
    }

    /// Makes sure that `outcome` shows the line that a wait found. With `context`, it shows only that line
    /// and so many on each side.
    pub fn show_match(&mut self, outcome: &mut Outcome, found: &Found, context: Option<u64>, budget: Budget) {
        let section = self.section(None);
        let Some(context) = context else {
            outcome.output.matched = Some(found.matched_line(section.start.line));
            return;
        };
        outcome.output = found.with_lines(context, &mut self.transcript, section, budget);
        outcome.shown.output = outcome.shown.output.map(|(_, end)| (end.offset, end));
        outcome.screen = None;
        outcome.notices.push(Notice::LineCount(self.total_lines()));
    }

    /// The output from `start` on, without `holes`.
    pub fn outcome_from(&mut self, start: u64, holes: &[Range<u64>], budget: Budget) -> Outcome {
        let end = self.transcript.position();
        self.outcome(start, end, holes, budget)
    }
}
