//! One row of the list, with a copy of its screen and its commands that outlasts the session.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use engine::protocol::{CommandInfo, Notice, Op, Outcome, Overview, Read, Select, Update};
use futures_util::StreamExt;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use term::error::{Code, Error, Result};
use term::output::Budget;
use term::screen::{Screen, Size};
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use super::subject::Subject;
use crate::session::Pace;

/// Finding a session's ports reads all of /proc.
const PORTS_INTERVAL: Duration = Duration::from_secs(2);
const OVERVIEW_TIMEOUT: Duration = Duration::from_secs(2);
const SHOWN_OUTPUT: Budget = Budget::Bytes(512 << 10);
/// This much is copied of the output of this many commands.
const COPIED_OUTPUT: Budget = Budget::Bytes(32 << 10);
const MAX_COPIED_OUTPUTS: usize = 100;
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
    ports_read: Instant,
}

struct Mirror {
    screen: Mutex<CopiedScreen>,
    commands: Mutex<CopiedCommands>,
    commands_changed: Notify,
}

struct CopiedScreen {
    screen: Screen,
    is_final: bool,
}

#[derive(Default)]
struct CopiedCommands {
    /// Oldest first, as they were at that time.
    list: Vec<CommandInfo>,
    time: Option<Instant>,
    revision: u64,
    outputs: BTreeMap<u64, Output>,
}

#[derive(Clone, Serialize)]
pub struct Output {
    text: String,
    is_cut: bool,
    /// There is no more of it to search.
    is_copy: bool,
}

impl Followed {
    /// None if it does not answer, or is a server with no one-shot command yet.
    pub async fn start(subject: Subject, row: Value) -> Option<Arc<Self>> {
        let overview = overview(&subject, true).await?;
        if !subject.is_session() && overview.commands_revision == 0 {
            return None;
        }
        let scrollback = overview.scrollback;
        let screen = Mutex::new(CopiedScreen { screen: Screen::new(Size::DEFAULT, 0), is_final: false });
        let mirror = Arc::new(Mirror { screen, commands: Mutex::default(), commands_changed: Notify::new() });
        let (from, to) = (subject.clone(), mirror.clone());
        let copying =
            async move { tokio::join!(to.follow_screen(&from, scrollback), to.follow_commands(&from)) };
        let latest = Mutex::new(Latest { link: Link::Open, row, overview, ports_read: Instant::now() });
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

    pub async fn update(&self, row: Value) {
        let wants_ports = self.latest.lock().ports_read.elapsed() >= PORTS_INTERVAL;
        let Some(mut overview) = overview(&self.subject, wants_ports).await else {
            return self.mark_missing(false);
        };
        let mut latest = self.latest.lock();
        if overview.commands_revision != latest.overview.commands_revision || latest.link != Link::Open {
            self.mirror.commands_changed.notify_one();
        }
        overview.ports = overview.ports.or(latest.overview.ports.take());
        let ports_read = if wants_ports { Instant::now() } else { latest.ports_read };
        *latest = Latest { link: Link::Open, row, overview, ports_read };
    }

    /// It was absent from the latest list. That proves it closed only if the list `is_complete`.
    pub fn mark_missing(&self, is_complete: bool) {
        let is_gone = is_complete || (self.subject.is_session() && self.mirror.screen.lock().is_final);
        let mut latest = self.latest.lock();
        latest.link = if is_gone || latest.link == Link::Closed { Link::Closed } else { Link::Silent };
        (latest.overview.prompt, latest.overview.ports) = (None, None);
    }

    pub fn row(&self) -> Value {
        let (latest, commands) = (self.latest.lock(), self.mirror.commands.lock());
        let (mut row, overview) = (latest.row.clone(), &latest.overview);
        if !self.subject.is_session() {
            row["state"] =
                json!(if commands.list.iter().all(|it| it.has_ended) { "idle" } else { "running" });
        }
        if row["project"].is_null() {
            row["project"] = json!(overview.project.to_string_lossy());
        }
        row["link"] = json!(latest.link);
        row["ports"] = json!(overview.ports.as_deref().unwrap_or_default());
        row["prompt"] = json!(overview.prompt);
        row["scrollback"] = json!(overview.scrollback);
        row["revision"] = json!(overview.revision);
        row["commands_revision"] = json!(commands.revision + u64::from(latest.link == Link::Closed));
        row["failed"] =
            json!(commands.list.iter().filter(|it| it.exit_code.is_some_and(|code| code != 0)).count());
        row
    }

    pub fn commands(&self) -> Value {
        let is_closed = self.link() == Link::Closed;
        let commands = self.mirror.commands.lock();
        let since =
            if !is_closed && let Some(time) = commands.time { time.elapsed() } else { Duration::ZERO };
        let describe = |CommandInfo { id, text, who, has_ended, exit_code, duration, .. }: &CommandInfo| {
            let seconds = (*duration + if *has_ended { Duration::ZERO } else { since }).as_secs_f64();
            let has_ended = *has_ended || is_closed;
            json!({"id": id, "text": text, "who": who, "has_ended": has_ended, "exit_code": exit_code, "seconds": seconds})
        };
        commands.list.iter().map(describe).collect()
    }

    /// With a `search`, only the lines around that text.
    pub async fn output(&self, id: u64, search: &str) -> Result<Output> {
        if self.link() != Link::Open {
            let copied = self.mirror.commands.lock().outputs.get(&id).cloned();
            let message = "This output was not copied in time. The last screen may have it.";
            return copied.ok_or_else(|| Error::new(Code::NotFound, message));
        }
        let pattern = format!("(?i){}", regex::escape(search));
        let search = (!search.is_empty()).then_some(Select::Search {
            pattern,
            context: SEARCH_CONTEXT_LINES,
            from: 1,
            lines: None,
        });
        read(&self.subject, id, search.unwrap_or(Select::Whole), SHOWN_OUTPUT).await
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

    async fn follow_commands(&self, subject: &Subject) {
        loop {
            let _ = self.copy_commands(subject).await;
            self.commands_changed.notified().await;
        }
    }

    async fn copy_commands(&self, subject: &Subject) -> Result<()> {
        let list: Vec<CommandInfo> = subject.call(Op::History).await?;
        let wanted = Vec::from_iter(
            list.iter().rev().take(MAX_COPIED_OUTPUTS).filter(|it| it.has_ended).map(|it| it.id),
        );
        {
            let mut commands = self.commands.lock();
            (commands.list, commands.time) = (list, Some(Instant::now()));
            commands.revision += 1;
            commands.outputs.retain(|id, _| wanted.contains(id));
        }
        for id in wanted {
            let is_copied = self.commands.lock().outputs.contains_key(&id);
            if !is_copied {
                let output = read(subject, id, Select::Whole, COPIED_OUTPUT).await?;
                self.commands.lock().outputs.insert(id, Output { is_copy: true, ..output });
            }
        }
        Ok(())
    }
}

async fn overview(subject: &Subject, ports: bool) -> Option<Overview> {
    tokio::time::timeout(OVERVIEW_TIMEOUT, subject.call(Op::Overview { ports })).await.ok()?.ok()
}

async fn read(subject: &Subject, id: u64, select: Select, budget: Budget) -> Result<Output> {
    let Outcome { output, notices, .. } =
        subject.call(Op::Read(Read { select, command_id: Some(id), budget })).await?;
    let is_lost = notices.contains(&Notice::OutputLost);
    Ok(Output {
        text: output.render(|gap| format!("[… {} lines are left out …]", gap.lines)),
        is_cut: output.gap.is_some() || is_lost,
        is_copy: is_lost && !subject.is_session(),
    })
}
