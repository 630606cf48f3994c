//! A `Terminal`'s session, and the one client that uses it.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use engine::protocol::{Info, Op, RUN_TIMEOUT, Reply};
use parking_lot::Mutex;
use term::error::{Error, Result};
use term::screen::{Screen, Size, Snapshot};

use crate::queue::Turn;
use crate::task;
use crate::workspace::{Call, Checks, Client, Handle, Workspace};

/// How long `close` lets the calls before it deliver their input. One may be stuck for good.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);

/// Each call holds on to it, since a call may outlive the `Terminal`.
pub struct Link {
    pub workspace: Arc<Workspace>,
    pub session: Handle,
    client: Client,
    pub haste: Mutex<Haste>,
    /// Of a kept session, whose host has no screen once it is closed.
    last_screen: OnceLock<Snapshot>,
    checks: Checks,
}

/// What haste.rs remembers of the last key.
#[derive(Default)]
pub struct Haste {
    /// Some wait has been for a frame.
    pub is_on: bool,
    /// The latest that the last key's wait would have ended.
    pub unfinished_until: Option<Instant>,
    /// Since that key, the caller has seen the frame that it wanted.
    pub is_confirmed: bool,
}

impl Link {
    pub fn new(workspace: Arc<Workspace>, session: Handle, checks: Checks) -> Self {
        let (client, haste, last_screen) = Default::default();
        Self { workspace, session, client, haste, last_screen, checks }
    }

    pub fn call(&self, ticket: Turn) -> Call<'_> {
        Call { ticket, checks: self.checks.clone(), ..Call::to(&self.client, &self.session) }
    }

    pub async fn send<T: TryFrom<Reply, Error = Error>>(&self, mut call: Call<'_>, op: Op) -> Result<T> {
        let ask_timeout = match &op {
            Op::Run(run) => run.timeout,
            Op::Input(input) => input.timeout.max(RUN_TIMEOUT),
            _ => RUN_TIMEOUT,
        };
        call.checks.ask_timeout = Some(ask_timeout);
        self.workspace.call(&mut call, op).await.map_err(|mut error: Error| {
            // These count as told, so they must not be lost.
            for notice in call.refused_in.iter().flat_map(|outcome| &outcome.notices) {
                error = error.with_advice(format_args!("Note: {notice}."));
            }
            error
        })
    }

    /// Waits for the calls before `ticket` to have delivered their input.
    pub async fn finish_calls(&self, ticket: Turn) {
        let finished = async {
            ticket.wait().await;
            self.finish_key_unless_confirmed().await;
            self.send::<Info>(self.call(Turn::default()), Op::Info).await
        };
        let _ = tokio::time::timeout(CLOSE_TIMEOUT, finished).await;
    }

    pub async fn close(&self) -> Result<()> {
        self.keep_screen().await;
        self.workspace.close(&mut self.call(Turn::default())).await.map(drop)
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
