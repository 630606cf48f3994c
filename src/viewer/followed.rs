//! One row of the list, with a copy of its screen and its commands that outlasts the session.

use std::sync::Arc;
use std::time::{Duration, Instant};

use engine::protocol::{CommandInfo, CommandReport, Notice, Op, Outcome, Overview, Read, Select, Update};
use futures_util::StreamExt;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use term::error::{Code, Error, Result};
use term::output::{Budget, Excerpt};
use term::screen::{Screen, Size};
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use super::colours;
use super::commands::Commands;
use super::subject::Subject;
use crate::host::Report;
use crate::session::Pace;

/// Finding a session's ports reads all of /proc.
const PORTS_INTERVAL: Duration = Duration::from_secs(2);
const OVERVIEW_TIMEOUT: Duration = Duration::from_secs(2);
const SHOWN_OUTPUT: Budget = Budget::Bytes(512 << 10);
/// A host from an earlier release sends no reports, and is asked for its history this often.
const HISTORY_INTERVAL: Duration = Duration::from_secs(1);
const SEARCH_CONTEXT_LINES: u64 = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    Open,
    /// Its process does not answer.
    Silent,
    Closed,
}

pub struct Followed {
    pub subject: Subject,
    latest: Mutex<Latest>,
    mirror: Arc<Mirror>,
    _copying: AbortOnDropHandle<((), ())>,
}

struct Latest {
    link: Link,
    row: Value,
    overview: Overview,
    ports_read: Option<Instant>,
    closed: Option<Instant>,
}

struct Mirror {
    screen: Mutex<CopiedScreen>,
    commands: Mutex<Commands>,
}

struct CopiedScreen {
    screen: Screen,
    is_final: bool,
}

#[derive(Clone, Serialize)]
pub struct Output {
    text: String,
    is_cut: bool,
    /// There is no more of it to search.
    is_copy: bool,
    styles: Vec<Value>,
}

impl Followed {
    /// None if it does not answer. `sessions_changed` is notified when a server opens or closes a session.
    pub async fn start(subject: Subject, row: Value, sessions_changed: Arc<Notify>) -> Option<Arc<Self>> {
        let overview = overview(&subject, false).await?;
        let scrollback = overview.scrollback;
        let screen = Mutex::new(CopiedScreen { screen: Screen::new(Size::DEFAULT, 0), is_final: false });
        let mirror = Arc::new(Mirror { screen, commands: Mutex::default() });
        let (from, to) = (subject.clone(), mirror.clone());
        let copying = async move {
            tokio::join!(to.follow_screen(&from, scrollback), to.follow_commands(&from, &sessions_changed))
        };
        let latest = Mutex::new(Latest { link: Link::Open, row, overview, ports_read: None, closed: None });
        Some(Arc::new(Self {
            subject,
            latest,
            mirror,
            _copying: AbortOnDropHandle::new(tokio::spawn(copying)),
        }))
    }

    pub fn link(&self) -> Link {
        self.latest.lock().link
    }

    /// When it was found to be closed.
    pub fn closed(&self) -> Option<Instant> {
        self.latest.lock().closed
    }

    /// It is a server that has run no one-shot command.
    pub fn is_empty(&self) -> bool {
        !self.subject.is_session() && self.mirror.commands.lock().by_id.is_empty()
    }

    pub async fn update(&self, row: Value) {
        let wants_ports = self.latest.lock().ports_read.is_none_or(|at| at.elapsed() >= PORTS_INTERVAL);
        let Some(mut overview) = overview(&self.subject, wants_ports).await else {
            return self.mark_missing(false);
        };
        let mut latest = self.latest.lock();
        overview.ports = overview.ports.or(latest.overview.ports.take());
        let ports_read = if wants_ports { Some(Instant::now()) } else { latest.ports_read };
        *latest = Latest { link: Link::Open, row, overview, ports_read, closed: None };
    }

    /// It was absent from the latest list. That proves it closed only if the list `is_complete`.
    pub fn mark_missing(&self, is_complete: bool) {
        let is_gone = is_complete || (self.subject.is_session() && self.mirror.screen.lock().is_final);
        let mut latest = self.latest.lock();
        latest.link = if is_gone || latest.link == Link::Closed { Link::Closed } else { Link::Silent };
        latest.closed = latest.closed.or(is_gone.then(Instant::now));
        (latest.overview.prompt, latest.overview.ports) = (None, None);
    }

    pub fn row(&self) -> Value {
        let (latest, commands) = (self.latest.lock(), self.mirror.commands.lock());
        let (mut row, overview) = (latest.row.clone(), &latest.overview);
        if !self.subject.is_session() {
            row["state"] =
                json!(if commands.by_id.values().all(|it| it.info.has_ended) { "idle" } else { "running" });
        }
        if row["project"].is_null() {
            row["project"] = json!(overview.project.to_string_lossy());
        }
        row["link"] = json!(latest.link);
        row["ports"] = json!(overview.ports.as_deref().unwrap_or_default());
        row["prompt"] = json!(overview.prompt);
        row["scrollback"] = json!(overview.scrollback);
        row["revision"] = json!(overview.revision);
        row["commands_revision"] = json!(commands.revision);
        row["failed"] = json!(commands.failed());
        row["end"] = json!(commands.end);
        row
    }

    pub fn commands(&self) -> Value {
        self.mirror.commands.lock().describe()
    }

    /// The commands that have `search` in their text or their output, in any case.
    pub async fn find_commands(&self, search: &str) -> Vec<u64> {
        let (wanted, mut found) = (search.to_lowercase(), Vec::new());
        let has = |text: &String| text.to_lowercase().contains(&wanted);
        let all = Vec::from_iter(self.mirror.commands.lock().by_id.values().cloned());
        for CommandReport { info, output, .. } in all {
            let is_whole = info.has_ended && output.as_ref().is_some_and(|it| it.gap.is_none());
            if has(&info.text)
                || output.is_some_and(|it| has(&it.head) || has(&it.tail))
                || (!is_whole && self.read(info.id, search).await.is_ok_and(|it| has(&it.text)))
            {
                found.push(info.id);
            }
        }
        found
    }

    /// With a `search`, only the lines around that text.
    pub async fn output(&self, id: u64, search: &str) -> Result<Output> {
        let mut output = self.read(id, search).await?;
        let command = self.mirror.commands.lock().by_id.get(&id).map(|it| it.info.text.clone());
        let screen = &mut self.mirror.screen.lock().screen;
        screen.catch_up();
        output.styles = colours::find(screen, &command.unwrap_or_default(), &output.text);
        Ok(output)
    }

    async fn read(&self, id: u64, search: &str) -> Result<Output> {
        let copy = || self.mirror.commands.lock().output(id).map(|it| Output::new(&it, true));
        if self.link() != Link::Open {
            let message = "This output is no longer kept. The last screen may have it.";
            return copy().ok_or_else(|| Error::new(Code::NotFound, message));
        }
        let pattern = format!("(?i){}", regex::escape(search));
        let search = (!search.is_empty()).then_some(Select::Search {
            pattern,
            context: SEARCH_CONTEXT_LINES,
            from: 1,
            lines: None,
        });
        let select = search.unwrap_or(Select::Whole);
        match self.subject.call(Op::Read(Read { select, command_id: Some(id), budget: SHOWN_OUTPUT })).await {
            Ok(Outcome { output, notices, .. }) => {
                let is_lost = notices.contains(&Notice::OutputLost);
                let output = Output::new(&output, is_lost && !self.subject.is_session());
                Ok(Output { is_cut: output.is_cut || is_lost, ..output })
            }
            // It may have closed since the last list.
            Err(error) => copy().ok_or(error),
        }
    }

    /// What a watcher of the session would have been sent at its end.
    pub fn last_screen(&self) -> Vec<Update> {
        let screen = &mut self.mirror.screen.lock().screen;
        screen.catch_up();
        vec![
            Update::Reset(screen.size()),
            Update::History(screen.repaint_history()),
            Update::Output(screen.repaint()),
        ]
    }
}

impl Mirror {
    async fn follow_screen(&self, subject: &Subject, scrollback: usize) {
        if let Ok(mut updates) = subject.watch(Pace::WITH_HISTORY) {
            while let Some(Ok(update)) = updates.next().await {
                update.apply(&mut self.screen.lock().screen, scrollback);
            }
        }
        self.screen.lock().is_final = true;
    }

    async fn follow_commands(&self, subject: &Subject, sessions_changed: &Notify) {
        let following = async {
            let mut reports = subject.reports()?;
            while let Some(report) = reports.next().await.transpose()? {
                if report.sessions_changed {
                    sessions_changed.notify_one();
                }
                self.commands.lock().apply(report);
            }
            Ok::<_, Error>(())
        };
        if following.await.is_err_and(|error| error.code == Code::Unsupported) {
            while let Ok(history) = subject.call::<Vec<CommandInfo>>(Op::History).await {
                let bare = |info| CommandReport { info, cwd: None, ended_by: None, output: None };
                self.commands
                    .lock()
                    .apply(Report { commands: history.into_iter().map(bare).collect(), ..Report::default() });
                tokio::time::sleep(HISTORY_INTERVAL).await;
            }
        }
        self.commands.lock().finish("lost".into());
    }
}

impl Output {
    fn new(output: &Excerpt, is_copy: bool) -> Self {
        let text = output.render(|gap| format!("[… {} lines are left out …]", gap.lines));
        Self { text, is_cut: output.gap.is_some(), is_copy, styles: Vec::new() }
    }
}

async fn overview(subject: &Subject, ports: bool) -> Option<Overview> {
    tokio::time::timeout(OVERVIEW_TIMEOUT, subject.call(Op::Overview { ports })).await.ok()?.ok()
}
