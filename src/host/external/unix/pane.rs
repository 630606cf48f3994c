//! A pane or tab as a [`Terminal`].

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use engine::protocol::{
    ClientView, Input, InputTarget, Kind, Notice, Op, Outcome, Part, Reply, State, TargetKind, View, Wait,
};
use parking_lot::Mutex;
use regex::Regex;
use term::error::{Hint, Result};
use term::output;
use term::output::{Excerpt, Position};

use super::backend::{Address, Backend, RECENT_ROWS, Snapshot, Target};
use super::memory::Memory;
use super::tty::Tty;
use super::typing;
use super::watch::Watch;
use crate::host::Terminal;
use crate::queue::Turn;
use crate::task::{self, blocking};

/// How long an input waits on a pane that shows no effect yet, or whose program seems to be at work.
const EFFECT_TIMEOUT: Duration = Duration::from_millis(1500);

pub struct Pane {
    pub target: Target,
    memory: Mutex<Memory>,
}

impl Pane {
    pub fn new(backend: Arc<dyn Backend>, address: Address) -> Self {
        Self { target: Target { backend, address }, memory: Mutex::default() }
    }

    async fn recent(&self) -> Result<Arc<Snapshot>> {
        self.target.read(Some(RECENT_ROWS)).await.map(Arc::new)
    }
}

#[async_trait]
impl Terminal for Pane {
    fn kind(&self) -> Kind {
        self.target.backend.kind()
    }

    async fn call(&self, op: Op, cursor: &ClientView, turn: Turn) -> Result<Reply> {
        let kind = self.kind();
        if let Op::Input(request) = op {
            if request.each_line {
                return Err(kind
                    .cannot("be sent a line at a time: it does not say when a program waits")
                    .with_hint(Hint::TypeAndWait));
            }
            return Ok(self.input(request, cursor, turn).await?.into());
        }
        drop(turn);
        match op {
            Op::Wait(request) if request.has_cue() => Err(kind.cannot("report its title or bell")),
            Op::Wait(request) => Ok(self.wait(request, cursor.seen()).await?.into()),
            Op::View(request) => Ok(self.view(request).await?.into()),
            Op::Info | Op::WaitForStart => Ok(self.target.read(Some(0)).await?.info.into()),
            Op::Status => Ok(Outcome::of(self.target.read(Some(0)).await?.info.status).into()),
            Op::KeyTarget | Op::CommandTarget => Ok(self.reader().await?.into()),
            Op::WaitForEnd(_) | Op::Redact(_) => Ok(Reply::Done),
            Op::WaitForChange => self.wait_for_change().await.map(|()| Reply::Done),
            Op::Run(_) => {
                Err(kind.cannot("report a command's output and exit code").with_hint(Hint::TypeAndWait))
            }
            Op::News => Ok(Reply::Done),
            Op::Read(_) | Op::History => {
                Err(kind.cannot("page through a command's output").with_hint(Hint::ReadScrollback))
            }
            Op::Screenshot(_) | Op::Frame(_) => {
                Err(kind.cannot("take a screenshot").with_hint(Hint::ReadScreen))
            }
            Op::StartRecording(_) | Op::StopRecording(..) => {
                Err(kind.cannot("be recorded: only a pty or shared session can"))
            }
            Op::Close => Err(kind.cannot("be closed from here: it is a person's own terminal")),
            Op::Input(_) | Op::Keys(_) | Op::Password { .. } | Op::Overview { .. } | Op::WaitForExit => {
                Err(kind.cannot("be joined"))
            }
        }
    }
}

impl Pane {
    async fn input(&self, request: Input, cursor: &ClientView, turn: Turn) -> Result<Outcome> {
        let before = self.recent().await?;
        let tty = Tty::of(&before.info);
        let strokes = typing::plan(&request.action, &before, tty)?;
        if let Some(told) = &cursor.last_status {
            typing::check_target(&request.action, told, &before)?;
        }
        let (secret, seen) = (before.info.status.secret_prompt, cursor.seen());
        let echoed = if secret { String::new() } else { typing::text_of(&strokes) };
        self.memory.lock().note_input(before.clone(), &echoed);
        let (target, pane) = (self.target.clone(), before.clone());
        // In a task of its own, so that a cancelled call cannot leave text without its Enter.
        let delivery = task::spawn(async move {
            let _turn = turn;
            typing::deliver(target, &pane.info, &request.action, &strokes).await
        });
        delivery.await?;
        if request.timeout.is_zero() {
            return Ok(Outcome { secret, ..Outcome::default() });
        }
        let mut watch = Watch::new(&self.target, before);
        let answered = |watch: &Watch| {
            watch.since_change >= EFFECT_TIMEOUT
                || (watch.changed && watch.is_settled() && !watch.seems_busy())
        };
        let timed_out = watch.until(request.timeout, answered).await?;
        Ok(Outcome { timed_out, secret, ..self.memory.lock().report(watch.now, seen, request.budget) })
    }

    async fn reader(&self) -> Result<InputTarget> {
        let pane = self.recent().await?;
        let status = pane.info.status.clone();
        if status.secret_prompt {
            return Ok(InputTarget::new(TargetKind::Program, String::new(), Default::default(), status));
        }
        let is_reading =
            status.state.is_waiting() || Tty::of(&pane.info).is_some_and(|tty| !tty.mode.canonical);
        // A row that fills the pane goes on in the next.
        let (lines, cols) = (&pane.text.lines, usize::from(pane.info.size.cols));
        let wrapped = lines.iter().rev().skip(1).take_while(|line| line.chars().count() == cols).count();
        Ok(InputTarget::by_look(
            status,
            &lines[lines.len().saturating_sub(wrapped + 1)..].concat(),
            false,
            is_reading,
        ))
    }

    async fn wait(&self, request: Wait, seen: Position) -> Result<Outcome> {
        let pattern = match request.pattern {
            Some(pattern) => Some(blocking(move || output::pattern(&pattern)).await??),
            None => None,
        };
        if request.listening {
            return Err(self.kind().cannot("be watched for ports"));
        }
        let conditional = pattern.is_some() || request.quiet.is_some();
        let mut watch = Watch::new(&self.target, self.recent().await?);
        let is_quiet = |watch: &Watch| request.quiet.is_some_and(|quiet| watch.since_change >= quiet);
        let is_new_match = |pattern: &Regex, watch: &Watch| {
            pattern.is_match(&self.memory.lock().searchable_unseen(&watch.now, seen))
        };
        let matches = |watch: &Watch| match &pattern {
            Some(pattern) if request.only_new && !request.gone => is_new_match(pattern, watch),
            Some(pattern) => {
                pattern.is_match(&self.memory.lock().searchable(&watch.now, !request.gone)) != request.gone
            }
            None => is_quiet(watch),
        };
        let done = |watch: &Watch| match conditional {
            true => matches(watch) || is_quiet(watch),
            false => watch.is_settled() && !watch.seems_busy(),
        };
        let timed_out = watch.until(request.timeout, done).await?;
        let matched = conditional.then(|| matches(&watch));
        let is_old = pattern
            .as_ref()
            .is_some_and(|it| matched == Some(true) && !request.gone && !is_new_match(it, &watch));
        let found = pattern.filter(|_| matched == Some(true) && !request.gone).and_then(|pattern| {
            let memory = self.memory.lock();
            let text = if is_old {
                memory.searchable(&watch.now, true)
            } else {
                memory.searchable_unseen(&watch.now, seen)
            };
            output::Found::in_text(&pattern, text)
        });
        let mut outcome = self.memory.lock().report(watch.now, seen, request.budget);
        match (found, request.context) {
            (Some(found), Some(context)) => {
                (outcome.output, outcome.screen) = (found.with_rows(context, request.budget), None)
            }
            (found, _) => outcome.output.matched = found.map(|found| found.matched_line(0)),
        }
        outcome.notices.extend(is_old.then_some(Notice::MatchAlreadySeen));
        if !conditional && outcome.status.state == State::Unknown {
            outcome.notices.push(Notice::NoEndOfCommand);
        }
        Ok(Outcome { timed_out, matched, ..outcome })
    }

    async fn view(&self, request: View) -> Result<Outcome> {
        let first = if matches!(request.part, Part::All) { None } else { Some(RECENT_ROWS) };
        let mut pane = self.target.read(first).await?;
        if pane.text.cut && select(&pane, request.part).1 {
            pane = self.target.read(None).await?;
        }
        let output = Excerpt::clip(&select(&pane, request.part).0.join("\n"), request.budget);
        Ok(Outcome { output, status: pane.info.status, ..Outcome::default() })
    }

    async fn wait_for_change(&self) -> Result<()> {
        let mut watch = Watch::new(&self.target, self.recent().await?);
        if watch.now.info.status.state == State::Ended {
            // Its end came before this call, and nothing follows it.
            return std::future::pending().await;
        }
        watch.until(Duration::MAX, |watch| watch.changed).await.map(drop)
    }
}

/// The lines of `part`, and whether it asks for more than `pane` holds.
fn select(pane: &Snapshot, part: Part) -> (&[String], bool) {
    let (history, screen) = pane.text.lines.split_at(pane.text.screen_start);
    let (lines, count) = match part {
        Part::Screen => (screen, screen.len()),
        Part::All => (&pane.text.lines[..], usize::MAX),
        Part::Last(count) => (&pane.text.lines[..], count),
        Part::Above(pages) => (history, pages.saturating_mul(pane.info.size.rows.into())),
    };
    (&lines[lines.len().saturating_sub(count)..], count > lines.len())
}
