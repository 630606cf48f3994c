//! Telling a process of each command as it begins and ends, and of the last ones before they are gone.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use engine::protocol::CommandReport;
use term::error::Result;
use tokio::time::{Instant, timeout};

use crate::host::LocalHost;
use crate::host::wire::{Report, Response};
use crate::ipc::Connection;
use crate::session::Session;

/// The output of a command that runs is sent this often, in case we are killed.
const RUNNING_INTERVAL: Duration = Duration::from_millis(500);

/// The commands that the other process has been told of.
#[derive(Default)]
struct Told {
    ended: HashSet<u64>,
    running: Vec<u64>,
    time: Option<Instant>,
}

impl Told {
    /// `now` has each command's id, and whether it has ended. `report` describes one, with its output or not.
    async fn tell(
        &mut self,
        connection: &mut Connection,
        mut news: Report,
        now: Vec<(u64, bool)>,
        report: impl Fn(u64, bool) -> Option<CommandReport>,
    ) -> Result<()> {
        let untold = Vec::from_iter(now.iter().filter(|(id, _)| !self.ended.contains(id)));
        let is_same = untold.iter().map(|it| **it).eq(self.running.iter().map(|id| (*id, false)));
        let is_due = self.time.is_none_or(|time| !untold.is_empty() && time.elapsed() >= RUNNING_INTERVAL);
        if is_same && !is_due && !news.sessions_changed && news.end.is_none() {
            return Ok(());
        }
        let describe = |(age, it): (usize, &&(u64, bool))| report(it.0, age < CommandReport::MAX_OUTPUTS);
        news.commands = untold.iter().rev().enumerate().filter_map(describe).rev().collect();
        let ids = |has_ended| {
            news.commands.iter().filter(move |it| it.info.has_ended == has_ended).map(|it| it.info.id)
        };
        self.ended =
            now.iter().map(|it| it.0).filter(|id| self.ended.contains(id)).chain(ids(true)).collect();
        (self.running, self.time) = (ids(false).collect(), Some(Instant::now()));
        connection.send(&Response::Commands(news)).await
    }
}

pub async fn of_session(connection: &mut Connection, session: Arc<Session>) -> Result<()> {
    let mut told = Told::default();
    loop {
        let (changed, end) = (session.next_change(), session.why_ended());
        let news = Report { end: end.map(str::to_owned), ..Report::default() };
        told.tell(connection, news, session.command_ids(), |id, output| session.report(id, output)).await?;
        if end.is_some() {
            return Ok(());
        }
        let _ = connection.while_open(timeout(RUNNING_INTERVAL, changed)).await?;
    }
}

pub async fn of_one_shots(connection: &mut Connection, host: &LocalHost) -> Result<()> {
    let (mut told, store) = (Told::default(), &host.one_shots);
    let (mut sessions, mut commands, mut sessions_changed) = (host.changed(), store.changed(), false);
    loop {
        let is_closed = host.is_closed();
        let news = Report { sessions_changed, end: is_closed.then(|| "stopped".into()), ..Report::default() };
        told.tell(connection, news, store.command_ids(), |id, _| store.report(id)).await?;
        if is_closed {
            return Ok(());
        }
        let next = async {
            tokio::select! {
                _ = sessions.changed() => true,
                _ = timeout(RUNNING_INTERVAL, commands.changed()) => false,
            }
        };
        sessions_changed = connection.while_open(next).await?;
    }
}
