//! A server's one-shot commands, for its clients to read and for a person to look back on.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use engine::protocol::{CommandInfo, CommandReport, Notice, Op, Outcome, Overview, Reply};
use parking_lot::Mutex;
use term::error::{Code, Error, Result};
use term::output::Budget;
use tokio::sync::watch;

use super::one_shot::{OneShot, Stage};

const ID_PREFIX: &str = "exec-";
/// How many of each stage keep all their output. They are counted apart, so that short commands do not
/// push out one that is still to be read.
const MAX_WHOLE: [(Stage, usize); 3] = [(Stage::Unread, 64), (Stage::Cut, 8), (Stage::Shown, 8)];
const MAX_RECORDS: usize = 200;
/// How much of a command's output outlasts the rest of it.
const KEPT_OUTPUT: Budget = Budget::Bytes(16 << 10);

pub struct Store {
    project: PathBuf,
    table: Mutex<Table>,
    changed: watch::Sender<()>,
}

#[derive(Default)]
struct Table {
    /// By the number in the command's id.
    records: BTreeMap<u64, Record>,
    last_number: u64,
    /// The numbers whose ids were sessions'.
    skipped: Vec<u64>,
}

#[derive(Clone)]
enum Record {
    Whole(Arc<OneShot>),
    Shortened(Box<CommandReport>),
}

impl Store {
    pub fn new(project: PathBuf) -> Arc<Self> {
        Arc::new(Self { project, table: Mutex::default(), changed: Default::default() })
    }

    /// Returns the command's id, which is the next that is not `is_taken`.
    pub fn add(&self, one_shot: Arc<OneShot>, is_taken: impl Fn(&str) -> bool) -> String {
        self.trim();
        let Table { records, last_number, skipped } = &mut *self.table.lock();
        *last_number += 1;
        while is_taken(&id_of(*last_number)) {
            skipped.push(*last_number);
            *last_number += 1;
        }
        records.insert(*last_number, Record::Whole(one_shot));
        self.changed.send_replace(());
        id_of(*last_number)
    }

    /// The number in `id`, if that was ever given to a command.
    pub fn number_of(&self, id: &str) -> Option<u64> {
        let number = id.strip_prefix(ID_PREFIX)?.parse().ok()?;
        let table = self.table.lock();
        let is_given = (1..=table.last_number).contains(&number) && !table.skipped.contains(&number);
        (is_given && id_of(number) == id).then_some(number)
    }

    pub fn get(&self, number: u64) -> Result<Arc<OneShot>> {
        let end = match self.table.lock().records.get(&number) {
            Some(Record::Whole(one_shot)) => return Ok(one_shot.clone()),
            Some(Record::Shortened(report)) => {
                report.info.exit_code.map_or("has ended".into(), |code| format!("exited {code}"))
            }
            _ => "has ended".into(),
        };
        Err(Error::new(Code::NotFound, format!("{} {end}, and its output is no longer kept.", id_of(number))))
    }

    /// With their ids.
    pub fn running(&self) -> Vec<(String, Arc<OneShot>)> {
        let table = self.table.lock();
        let running = table.whole().filter(|(_, one_shot)| !one_shot.status().is_finished());
        running.map(|(number, one_shot)| (id_of(number), one_shot.clone())).collect()
    }

    /// Shortens the output of the commands that are past [`MAX_WHOLE`], and forgets the oldest of those.
    pub fn trim(&self) {
        self.changed.send_replace(());
        let mut table = self.table.lock();
        let stages = table.whole().map(|(number, one_shot)| (number, one_shot.progress.borrow().stage));
        for number in surplus(&Vec::from_iter(stages)) {
            table.records.entry(number).and_modify(Record::shorten);
        }
        while table.records.len() > MAX_RECORDS
            && let Some((&oldest, _)) =
                table.records.iter().find(|(_, it)| matches!(it, Record::Shortened(..)))
        {
            table.records.remove(&oldest);
        }
    }

    /// Notified when a command begins, and when its call returns.
    pub fn changed(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// Each number, with whether its command has ended.
    pub fn command_ids(&self) -> Vec<(u64, bool)> {
        let is_running = |record: &Record| matches!(record, Record::Whole(it) if !it.status().is_finished());
        self.table.lock().records.iter().map(|(&id, record)| (id, !is_running(record))).collect()
    }

    pub fn report(&self, id: u64) -> Option<CommandReport> {
        let mut report = match self.table.lock().records.get(&id)? {
            Record::Whole(one_shot) => one_shot.report(CommandReport::OUTPUT),
            Record::Shortened(report) => (**report).clone(),
        };
        report.info.id = id;
        Some(report)
    }

    /// Answers for them all as a session would for its commands.
    pub async fn call(&self, op: Op) -> Result<Reply> {
        match op {
            Op::Overview { .. } => {
                let (running, project) = (self.running(), self.project.clone());
                let revision = running.iter().map(|(_, one_shot)| one_shot.printed()).sum();
                let commands_revision = 2 * self.table.lock().last_number - running.len() as u64;
                Ok(Overview { project, revision, commands_revision, ..Overview::default() }.into())
            }
            Op::History => {
                let info = |(&id, record): (&u64, &Record)| match record {
                    Record::Whole(one_shot) => CommandInfo { id, ..one_shot.info() },
                    Record::Shortened(report) => CommandInfo { id, ..report.info.clone() },
                };
                Ok(Vec::from_iter(self.table.lock().records.iter().map(info)).into())
            }
            Op::Read(mut request) => {
                match request.command_id.take().and_then(|id| self.table.lock().records.get(&id).cloned()) {
                    Some(Record::Whole(one_shot)) => Ok(one_shot.read(request).await?.into()),
                    Some(Record::Shortened(report)) => {
                        let output = report.output.unwrap_or_default();
                        let notices = Vec::from_iter(output.gap.map(|_| Notice::OutputLost));
                        Ok(Outcome { output, notices, ..Outcome::default() }.into())
                    }
                    None => Err(Error::new(Code::NotFound, "That command is no longer kept.")),
                }
            }
            _ => Err(Error::new(Code::Unsupported, "One-shot commands can only be listed and read.")),
        }
    }
}

impl Table {
    fn whole(&self) -> impl Iterator<Item = (u64, &Arc<OneShot>)> {
        self.records.iter().filter_map(|(&number, record)| match record {
            Record::Whole(one_shot) => Some((number, one_shot)),
            Record::Shortened(..) => None,
        })
    }
}

impl Record {
    fn shorten(&mut self) {
        if let Self::Whole(one_shot) = self {
            *self = Self::Shortened(one_shot.report(KEPT_OUTPUT).into());
        }
    }
}

fn id_of(number: u64) -> String {
    format!("{ID_PREFIX}{number}")
}

/// The numbers of the commands that have been longest at a stage that is full. One that runs has no stage.
fn surplus(commands: &[(u64, Option<(Stage, Instant)>)]) -> Vec<u64> {
    let of_stage = |(wanted, max): (Stage, usize)| {
        let since = |&(number, stage): &(u64, Option<(Stage, Instant)>)| {
            stage.filter(|(stage, _)| *stage == wanted).map(|(_, since)| (since, number))
        };
        let mut found = Vec::from_iter(commands.iter().filter_map(since));
        found.sort();
        found.into_iter().rev().skip(max).map(|(_, number)| number)
    };
    MAX_WHOLE.into_iter().flat_map(of_stage).collect()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn later_commands_push_out_only_those_of_their_own_stage() {
        let now = Instant::now();
        let at = |stage, seconds| Some((stage, now + Duration::from_secs(seconds)));
        // The fourth began early, but was read last.
        let first = [(1, None), (2, at(Stage::Unread, 0)), (3, at(Stage::Shown, 0)), (4, at(Stage::Cut, 99))];
        let later = (5..15).map(|number| (number, at(Stage::Cut, number)));
        assert_eq!(surplus(&Vec::from_iter(first.into_iter().chain(later))), [7, 6, 5]);
        assert!(surplus(&Vec::from_iter((1..1000).map(|number| (number, None)))).is_empty());
    }
}
