//! A `Terminal`'s session, and the one client that uses it.

use std::sync::{Arc, OnceLock};

use engine::protocol::{Op, RUN_TIMEOUT, Reply};
use parking_lot::Mutex;
use term::error::{Error, Result};
use term::screen::{Screen, Size, Snapshot};

use super::haste::Haste;
use crate::queue::Turn;
use crate::task;
use crate::workspace::{Call, Checks, Client, Handle, Workspace};

/// Each call holds a clone, since it may outlive the `Terminal`.
#[derive(Clone)]
pub struct Link {
    pub workspace: Arc<Workspace>,
    pub session: Handle,
    pub client: Arc<Client>,
    pub haste: Arc<Mutex<Haste>>,
    /// Of a kept session, whose host has no screen once it is closed.
    last_screen: Arc<OnceLock<Snapshot>>,
    checks: Arc<Checks>,
}

impl Link {
    pub fn new(workspace: Arc<Workspace>, session: Handle, checks: Checks) -> Self {
        Self {
            workspace,
            session,
            client: Arc::default(),
            haste: Arc::default(),
            last_screen: Arc::default(),
            checks: checks.into(),
        }
    }

    pub async fn send<T: TryFrom<Reply, Error = Error>>(&self, op: Op, ticket: Turn) -> Result<T> {
        self.send_as(op, ticket, false).await
    }

    pub async fn send_as<T: TryFrom<Reply, Error = Error>>(
        &self,
        op: Op,
        ticket: Turn,
        as_changes: bool,
    ) -> Result<T> {
        let ask_timeout = match &op {
            Op::Run(run) => run.timeout,
            Op::Input(input) => input.timeout.max(RUN_TIMEOUT),
            _ => RUN_TIMEOUT,
        };
        let checks = Checks { ask_timeout: Some(ask_timeout), ..Checks::clone(&self.checks) };
        let mut call = Call { ticket, as_changes, checks, ..Call::to(&self.client, &self.session) };
        self.workspace.call(&mut call, op).await.map_err(|mut error: Error| {
            // These count as told, so they must not be lost.
            for notice in call.refused_in.iter().flat_map(|outcome| &outcome.notices) {
                error = error.with_advice(format_args!("Note: {notice}."));
            }
            error
        })
    }

    pub async fn close(&self) -> Result<()> {
        self.keep_screen().await;
        self.workspace.close(&mut Call::to(&self.client, &self.session)).await.map(drop)
    }

    pub async fn keep_screen(&self) {
        if self.session.snapshot().is_none() {
            let fetched = self.session.fetch_snapshot().await;
            let _ =
                self.last_screen.set(fetched.unwrap_or_else(|_| Screen::new(Size::DEFAULT, 0).snapshot()));
        }
    }

    /// For the JavaScript thread, which waits if the session is a kept one.
    pub fn snapshot(&self) -> Result<Snapshot> {
        match self.last_screen.get().cloned().or_else(|| self.session.snapshot()) {
            Some(snapshot) => Ok(snapshot),
            None => task::runtime()?.block_on(self.session.fetch_snapshot()),
        }
    }
}
