//! A copy of the commands of one row, which outlasts their session.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use engine::protocol::{CommandInfo, CommandReport};
use serde_json::{Value, json};
use term::output::Excerpt;

use crate::host::Report;

const MAX_COMMANDS: usize = 1000;

#[derive(Default)]
pub struct Commands {
    pub by_id: BTreeMap<u64, CommandReport>,
    /// Of the latest report.
    time: Option<Instant>,
    /// Changes when a command begins or ends.
    pub revision: u64,
    /// Why no more will come: a report's word for it, or `lost`.
    pub end: Option<String>,
}

impl Commands {
    pub fn apply(&mut self, report: Report) {
        let before = self.outline();
        self.by_id.retain(|_, it| it.info.has_ended);
        self.by_id.extend(report.commands.into_iter().map(|it| (it.info.id, it)));
        while self.by_id.len() > MAX_COMMANDS {
            self.by_id.pop_first();
        }
        self.by_id.values_mut().rev().skip(CommandReport::MAX_OUTPUTS).for_each(|it| it.output = None);
        self.time = Some(Instant::now());
        self.revision += u64::from(self.revision == 0 || before != self.outline());
        if let Some(end) = report.end {
            self.finish(end);
        }
    }

    /// Those that are running end now.
    pub fn finish(&mut self, why: String) {
        let since = self.since_report();
        let ended_by = if why == "lost" { "lost" } else { CommandReport::CLOSED };
        for command in self.by_id.values_mut().filter(|it| !it.info.has_ended) {
            (command.info.has_ended, command.ended_by) = (true, Some(ended_by.into()));
            command.info.duration += since;
        }
        self.end.get_or_insert(why);
        self.revision += 1;
    }

    pub fn failed(&self) -> usize {
        let has_failed = |it: &&CommandReport| it.ended_by.is_none() && it.info.exit_code.unwrap_or(0) != 0;
        self.by_id.values().filter(has_failed).count()
    }

    pub fn output(&self, id: u64) -> Option<Excerpt> {
        self.by_id.get(&id)?.output.clone()
    }

    /// Oldest first.
    pub fn describe(&self) -> Value {
        let describe = |CommandReport { info, cwd, ended_by, .. }: &CommandReport| {
            let CommandInfo { id, text, who, has_ended, exit_code, duration, .. } = info;
            let seconds =
                (*duration + if *has_ended { Duration::ZERO } else { self.since_report() }).as_secs_f64();
            json!({
                "id": id, "text": text, "who": who, "cwd": cwd, "seconds": seconds,
                "has_ended": has_ended, "exit_code": exit_code, "ended_by": ended_by,
            })
        };
        self.by_id.values().map(describe).collect()
    }

    fn since_report(&self) -> Duration {
        self.time.map_or(Duration::ZERO, |time| time.elapsed())
    }

    fn outline(&self) -> Vec<(u64, bool)> {
        self.by_id.iter().map(|(id, it)| (*id, it.info.has_ended)).collect()
    }
}
