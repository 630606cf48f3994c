//! A server's one-shot commands, for a person to look back on.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use engine::command_log::MAX_TEXT_BYTES;
use engine::protocol::{CommandInfo, Notice, Op, Outcome, Overview, Reply, Who};
use parking_lot::Mutex;
use term::error::{Code, Error, Result};
use term::output::{Budget, Excerpt};

use super::Execution;

const MAX_RECORDS: usize = 200;
/// How much of a command's output outlasts the rest of it.
const KEPT_OUTPUT: Budget = Budget::Bytes(16 << 10);

pub struct History {
    project: PathBuf,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    /// Oldest first.
    records: VecDeque<Record>,
    ends: u64,
}

struct Record {
    command: CommandInfo,
    began: Instant,
    execution: Weak<Execution>,
    output: Excerpt,
}

/// Dropping it records the command's end.
pub struct Running {
    history: Arc<History>,
    id: u64,
    execution: Arc<Execution>,
}

impl History {
    pub fn new(project: PathBuf) -> Arc<Self> {
        Arc::new(Self { project, table: Mutex::default() })
    }

    pub(super) fn begin(self: &Arc<Self>, execution: &Arc<Execution>) -> Running {
        let text = &execution.command;
        let records = &mut self.table.lock().records;
        let id = records.back().map_or(1, |last| last.command.id + 1);
        if records.len() == MAX_RECORDS {
            records.pop_front();
        }
        let command = CommandInfo {
            id,
            text: text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned(),
            who: Who::Agent,
            has_ended: false,
            exit_code: None,
            duration: Duration::ZERO,
            lines: 0,
        };
        let (began, output) = (Instant::now(), Excerpt::default());
        records.push_back(Record { command, began, execution: Arc::downgrade(execution), output });
        Running { history: self.clone(), id, execution: execution.clone() }
    }

    /// Answers as a session would.
    pub async fn call(&self, op: Op) -> Result<Reply> {
        match op {
            Op::Overview { .. } => Ok(self.overview().into()),
            Op::History => Ok(Vec::from_iter(self.table.lock().records.iter().map(Record::info)).into()),
            Op::Read(mut request) => {
                let id = request.command_id.take();
                let found = (self.table.lock().records.iter())
                    .find(|record| Some(record.command.id) == id)
                    .map(|record| (record.execution.upgrade(), record.output.clone()));
                match found {
                    Some((Some(execution), _)) => Ok(execution.read(request).await?.into()),
                    Some((None, output)) => {
                        let notices = Vec::from_iter(output.gap.map(|_| Notice::OutputLost));
                        Ok(Outcome { output, notices, ..Outcome::default() }.into())
                    }
                    None => Err(Error::new(Code::NotFound, "That command is no longer kept.")),
                }
            }
            _ => Err(Error::new(Code::Unsupported, "One-shot commands can only be listed and read.")),
        }
    }

    fn overview(&self) -> Overview {
        let table = self.table.lock();
        let running = table.records.iter().filter(|record| !record.command.has_ended);
        let printed = running.filter_map(|it| Some(it.execution.upgrade()?.stdout.lock().transcript.end()));
        Overview {
            project: self.project.clone(),
            revision: printed.sum(),
            commands_revision: table.ends + table.records.back().map_or(0, |last| last.command.id),
            ..Overview::default()
        }
    }
}

impl Record {
    fn info(&self) -> CommandInfo {
        let duration = if self.command.has_ended { self.command.duration } else { self.began.elapsed() };
        CommandInfo { duration, ..self.command.clone() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let (output, lines) = {
            let mut log = self.execution.stdout.lock();
            let section = log.section(None);
            (log.transcript.page(&[section.range()], section, KEPT_OUTPUT).excerpt, log.total_lines())
        };
        let mut table = self.history.table.lock();
        table.ends += 1;
        if let Some(record) = table.records.iter_mut().rev().find(|record| record.command.id == self.id) {
            let exit_code = self.execution.exit_code();
            record.command = CommandInfo { has_ended: true, exit_code, lines, ..record.info() };
            record.output = output;
        }
    }
}
