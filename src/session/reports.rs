//! A session's commands and its end, for a process that follows them.

use std::time::Instant;

use engine::call::{Io, Wake};
use engine::protocol::{CommandReport, Mask};

use super::{Session, guarded};
use crate::reading::LogOwner;

impl Session {
    /// Remembers why we are about to end it.
    pub fn note_closing(&self, why: &'static str) {
        if self.exit_code().is_none() {
            self.closing.get_or_init(|| (why, Instant::now()));
        }
    }

    /// None while it lives.
    pub fn why_ended(&self) -> Option<&'static str> {
        self.exit_code().map(|_| self.closing.get().map_or("exited", |(why, _)| why))
    }

    /// Resolves at the first mark, observation or end after this call.
    pub fn next_change(&self) -> impl Future + Send {
        let changes = Some(self.link.with_state(|state| state.counters().changes));
        self.link.wait(Wake { changes, ..Wake::default() })
    }

    /// Each with whether it has ended.
    pub fn command_ids(&self) -> Vec<(u64, bool)> {
        self.with_log(|log| log.records().map(|record| (record.id, record.end.is_some())).collect())
    }

    pub fn report(&self, id: u64, with_output: bool) -> Option<CommandReport> {
        let (mut info, began, mut output) = self.with_log(|log| {
            log.transcript.settle();
            let output = with_output.then(|| log.page(Some(id), CommandReport::OUTPUT).excerpt);
            Some((log.info(id, Instant::now())?, log.get(id)?.began, output))
        })?;
        if let Some(secrets) = guarded::secrets_to_mask(self) {
            info.mask(&secrets);
            output.mask(&secrets);
        }
        let was_closed =
            info.has_ended && self.closing.get().is_some_and(|(_, at)| began + info.duration >= *at);
        let ended_by = was_closed.then(|| CommandReport::CLOSED.into());
        Some(CommandReport { info, cwd: None, ended_by, output })
    }
}
