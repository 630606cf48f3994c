//! One call to the workspace: who makes it, and which session it is for.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use engine::protocol::{Kind, Outcome, Update};
use futures_util::TryStreamExt;
use futures_util::future::BoxFuture;
use serde_json::Value;
use term::error::{Code, Error, Result};
use term::screen::{Screen, Size, Snapshot};

use super::client::{Told, Visit};
use super::{Checks, Client};
use crate::host::{Entry, Listed, Reports, Updates};
use crate::queue::Turn;
use crate::session::Pace;

const SNAPSHOT_TIMEOUT: Duration = Duration::from_secs(5);

/// One particular session. It takes calls only through the workspace.
#[derive(Clone)]
pub struct Handle(pub(super) Entry);

impl Handle {
    pub fn id(&self) -> &str {
        &self.0.id
    }

    pub fn kind(&self) -> Kind {
        self.0.terminal.kind()
    }

    /// Whether it is a kept session that another process started.
    pub fn is_rejoined(&self) -> bool {
        self.0.terminal.joined().is_some_and(|joined| joined.is_rejoined)
    }

    pub fn watch(&self, pace: Pace) -> Result<Updates> {
        self.0.terminal.watch(pace)
    }

    pub fn reports(&self) -> Result<Reports> {
        self.0.terminal.reports()
    }

    /// The screen of a session in this process.
    pub fn snapshot(&self) -> Option<Snapshot> {
        Some(self.0.terminal.local()?.snapshot())
    }

    /// The screen of a session in any process.
    pub async fn fetch_snapshot(&self) -> Result<Snapshot> {
        if let Some(snapshot) = self.snapshot() {
            return Ok(snapshot);
        }
        let mut updates = self.watch(Pace::WATCHER)?;
        let first_two = async { Ok::<_, Error>((updates.try_next().await?, updates.try_next().await?)) };
        match tokio::time::timeout(SNAPSHOT_TIMEOUT, first_two).await.ok().transpose()? {
            Some((Some(Update::Reset(size)), Some(Update::Output(repaint)))) => {
                let mut screen = Screen::new(size, 0);
                screen.feed(&repaint);
                Ok(screen.snapshot())
            }
            _ => Err(Error::new(Code::Timeout, "The process that has the session did not send its screen.")),
        }
    }
}

impl Listed<Handle> {
    /// Its row in `ls --json`, which the page reads too.
    pub fn row(&self) -> Value {
        let mut row = self.info.row(self.session.id());
        row["address"] = self.address.as_str().into();
        row["readonly"] = self.readonly.into();
        row
    }
}

#[derive(Clone)]
pub enum Target {
    /// The client's active session.
    Active,
    /// Whichever session has this id. It may be started, or restarted.
    Id(String),
    Session(Handle),
}

/// What a call asks of a program that it starts. What it leaves out comes from the settings.
#[derive(Default)]
pub struct StartOptions<'a> {
    pub shell: Option<String>,
    pub command: Option<String>,
    pub cwd: Option<String>,
    /// The client's own folder. Asking for it takes time, so it is awaited only if it is needed.
    pub root: Option<BoxFuture<'a, Option<PathBuf>>>,
    pub env: Vec<(String, Option<String>)>,
    pub size: Option<Size>,
    pub keep: Option<bool>,
}

pub struct Call<'a> {
    pub client: &'a Client,
    pub target: Target,
    /// Its turn among the client's calls, already waited for. It is held until the call has joined the
    /// session's queue.
    pub ticket: Turn,
    /// The client can have known only what it was told before then.
    pub arrived: Instant,
    pub start: StartOptions<'a>,
    pub checks: Checks,
    /// Whether the face will pass an outcome on. One that it will not does not move the read cursor.
    pub is_delivered: fn(&Outcome) -> bool,
    /// A screen is to be told as its changes from the last that the client was sent.
    pub as_changes: bool,
    /// Set once the session is known.
    pub session: Option<Handle>,
    /// Set if the call is refused because of the session's state: that state, which the face must
    /// pass on, since the client's next input is taken to be meant for it.
    pub refused_in: Option<Outcome>,
    /// Set once a line of its input has been entered on its own. That answered any question.
    pub has_entered: bool,
    pub told: Told,
}

impl<'a> Call<'a> {
    pub fn new(client: &'a Client, target: Target) -> Self {
        Self {
            client,
            target,
            ticket: Turn::default(),
            arrived: Instant::now(),
            start: StartOptions::default(),
            checks: Checks::default(),
            is_delivered: |_| true,
            as_changes: false,
            session: None,
            refused_in: None,
            has_entered: false,
            told: Told::default(),
        }
    }

    pub fn to(client: &'a Client, session: &Handle) -> Self {
        Self::new(client, Target::Session(session.clone()))
    }

    /// The session as the client knew it, for this call's input.
    pub(super) fn visit(&self, session: &Entry) -> Visit {
        let mut visit = self.client.visit(session, self.arrived);
        visit.told = self.told.clone();
        if self.has_entered {
            visit.cursor.forget_question();
        }
        visit
    }

    /// Lets the client's next call begin.
    pub fn release_ticket(&mut self) {
        self.arrived = std::mem::take(&mut self.ticket).joined().unwrap_or(self.arrived);
    }
}
