//! `Terminal`: one session of the workspace, and the one client that uses it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use napi::Env;
use napi::bindgen_prelude::{Buffer, Object, ToNapiValue};
use napi_derive::napi;
use serde::Deserialize;
use serde_json::{Value, json};

use super::feed::Feed;
use super::guards::Asker;
use super::outcome;
use super::promise::{Abort, promise, to_js};
use super::recording::{RecordRequest, Recording};
use super::request::{self, Millis, StartRequest, parse};
use super::scope::Scope;
use crate::error::{Code, Error, Result};
use crate::host::kept::KeepSettings;
use crate::output::Budget;
use crate::queue::{Queue, Turn};
use crate::recording;
use crate::screen::{Screen, Size, Snapshot};
use crate::session::Pace;
use crate::task::{self, blocking};
use crate::terminal::*;
use crate::workspace::{Call, Checks, Client, Handle, Workspace};

/// How long `close` lets the calls before it deliver their input. One may be stuck for good.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);
/// How long a resize waits for a redraw. A program that is busy would use up all of it.
const REDRAW_TIMEOUT: Duration = Duration::from_millis(500);
const BUDGET: Budget = Budget::UNLIMITED;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OpenRequest {
    keep: Option<String>,
    keep_for_ms: Option<Millis>,
    command: Option<String>,
    cols: Option<u64>,
    rows: Option<u64>,
    rc: Option<bool>,
    #[serde(flatten)]
    start: StartRequest,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Timed<T> {
    what: T,
    each_line: Option<bool>,
    timeout_ms: Option<Millis>,
    show: Option<String>,
}

impl<T> Timed<T> {
    fn as_changes(&self) -> bool {
        self.show.as_deref() == Some("changes")
    }
}

#[derive(Deserialize)]
struct Command {
    command: String,
    until: Option<String>,
    listening: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Condition {
    text: Option<String>,
    pattern: Option<String>,
    gone: bool,
    new: bool,
    listening: bool,
    quiet_ms: Option<Millis>,
    /// The condition as the caller wrote it, for an error.
    wanted: String,
}

/// All that a call needs, which may outlive the `Terminal`.
#[derive(Clone)]
struct Link {
    workspace: Arc<Workspace>,
    session: Handle,
    client: Arc<Client>,
    /// Of a kept session, whose host has no screen once it is closed.
    last_screen: Arc<OnceLock<Snapshot>>,
    checks: Arc<Checks>,
}

impl Link {
    async fn send<T: TryFrom<Reply, Error = Error>>(&self, op: Op, ticket: Turn) -> Result<T> {
        self.send_as(op, ticket, false).await
    }

    async fn send_as<T: TryFrom<Reply, Error = Error>>(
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
                error.message += &format!(" Note: {notice}.");
            }
            error
        })
    }

    async fn close(&self) -> Result<()> {
        self.keep_screen().await;
        self.workspace.close(&mut Call::to(&self.client, &self.session)).await.map(drop)
    }

    async fn keep_screen(&self) {
        if self.session.snapshot().is_none() {
            let fetched = self.session.fetch_snapshot().await;
            let _ =
                self.last_screen.set(fetched.unwrap_or_else(|_| Screen::new(Size::DEFAULT, 0).snapshot()));
        }
    }

    /// For the JavaScript thread, which waits if the session is a kept one.
    fn snapshot(&self) -> Result<Snapshot> {
        match self.last_screen.get().cloned().or_else(|| self.session.snapshot()) {
            Some(snapshot) => Ok(snapshot),
            None => task::runtime()?.block_on(self.session.fetch_snapshot()),
        }
    }
}

/// A closed terminal keeps only its last screen, so that its files do not wait for the collector.
enum Held {
    Open(Link),
    Closed(Snapshot),
}

#[napi]
pub struct Terminal {
    #[napi(readonly)]
    pub pid: Option<u32>,
    #[napi(readonly)]
    pub rejoined: bool,
    #[napi(readonly)]
    pub warnings: Vec<String>,
    held: Held,
    calls: Queue,
}

#[napi(catch_unwind)]
pub fn open<'env>(
    env: &'env Env,
    scope: &Scope,
    request: Value,
    abort: Option<&Abort>,
    asker: Option<&Asker>,
) -> napi::Result<Object<'env>> {
    promise(env, scope.track(start(scope.clone(), request, Abort::or_never(abort), Asker::checks(asker))))
}

async fn start(scope: Scope, request: Value, abort: Abort, checks: Checks) -> Result<Terminal> {
    let OpenRequest { keep, keep_for_ms, command, cols, rows, rc, start } = parse(request)?;
    let size =
        Size::new(cols.unwrap_or(Size::DEFAULT.cols.into()), rows.unwrap_or(Size::DEFAULT.rows.into()))?;
    let (place, rules) = start.resolve(scope.clone()).await?;
    let checks = Checks { rules, ..checks };
    let warnings = request::warnings(&place);
    let spec = SessionSpec {
        command,
        size,
        rc: rc.unwrap_or(true),
        record_dir: recording::Options::default().dir,
        ..place
    };
    let workspace = scope.workspace().clone();
    let mut at_start = checks.clone();
    let session = match &keep {
        Some(id) => {
            workspace
                .open_kept(id, spec, Millis::or(keep_for_ms, KeepSettings::KEEP_FOR), &mut at_start)
                .await?
        }
        None => abort.guard(workspace.open(spec, &mut at_start)).await?,
    };
    let link = Link {
        session,
        workspace,
        client: Arc::default(),
        last_screen: Arc::default(),
        checks: checks.into(),
    };
    let first = if link.session.is_rejoined() { Op::Info } else { Op::WaitForStart };
    let info: Info = tokio::select! {
        biased;
        error = scope.cancelled(&abort) => {
            if !link.session.is_rejoined() {
                link.close().await?;
            }
            return Err(error);
        }
        info = link.send(first, Turn::default()) => info?,
    };
    Ok(Terminal {
        pid: info.pid,
        rejoined: link.session.is_rejoined(),
        warnings,
        held: Held::Open(link),
        calls: Queue::default(),
    })
}

#[napi]
impl Terminal {
    #[napi(catch_unwind)]
    pub fn run<'env>(
        &self,
        env: &'env Env,
        request: Value,
        abort: Option<&Abort>,
    ) -> napi::Result<Object<'env>> {
        self.in_turn(env, abort, |link, ticket| async move {
            let Timed { what: Command { command, until, listening }, timeout_ms, .. } = parse(request)?;
            let run =
                Run { until, listening, ..Run::new(command, Millis::or(timeout_ms, RUN_TIMEOUT), BUDGET) };
            link.send(Op::Run(run), ticket).await.map(outcome::result)
        })
    }

    #[napi(catch_unwind)]
    pub fn input<'env>(
        &self,
        env: &'env Env,
        request: Value,
        abort: Option<&Abort>,
    ) -> napi::Result<Object<'env>> {
        self.in_turn(env, abort, |link, ticket| async move {
            let request: Timed<Action> = parse(request)?;
            let each_line = request.each_line.unwrap_or(false);
            let default = if each_line { RUN_TIMEOUT } else { INPUT_TIMEOUT };
            let (as_changes, timeout) = (request.as_changes(), Millis::or(request.timeout_ms, default));
            let input = Input { action: request.what, timeout, budget: BUDGET, each_line };
            link.send_as(Op::Input(input), ticket, as_changes).await.map(outcome::result)
        })
    }

    #[napi(catch_unwind)]
    pub fn history<'env>(&self, env: &'env Env) -> napi::Result<Object<'env>> {
        self.in_turn(env, None, |link, ticket| async move {
            link.send(Op::History, ticket).await.map(outcome::history)
        })
    }

    #[napi(catch_unwind)]
    pub fn read<'env>(
        &self,
        env: &'env Env,
        request: Value,
        abort: Option<&Abort>,
    ) -> napi::Result<Object<'env>> {
        self.in_turn(env, abort, |link, ticket| async move {
            let (select, command_id) = parse(request)?;
            link.send(Op::Read(Read { select, command_id, budget: BUDGET }), ticket)
                .await
                .map(outcome::result)
        })
    }

    #[napi(catch_unwind)]
    pub fn wait<'env>(
        &self,
        env: &'env Env,
        request: Value,
        abort: Option<&Abort>,
    ) -> napi::Result<Object<'env>> {
        self.in_turn(env, abort, |link, ticket| wait(link, request, ticket))
    }

    #[napi(catch_unwind)]
    pub fn resize<'env>(
        &self,
        env: &'env Env,
        request: Value,
        abort: Option<&Abort>,
    ) -> napi::Result<Object<'env>> {
        self.in_turn(env, abort, |link, ticket| async move {
            let (cols, rows) = parse(request)?;
            let Size { cols, rows } = Size::new(cols, rows)?;
            let action = Action::Resize { cols: Some(cols), rows: Some(rows) };
            let op = Op::Input(Input::new(action, REDRAW_TIMEOUT, BUDGET));
            let mut call = Call { ticket, is_delivered: |_| false, ..Call::to(&link.client, &link.session) };
            link.workspace.call::<Outcome>(&mut call, op).await.map(drop)
        })
    }

    #[napi(catch_unwind)]
    pub fn record<'env>(&self, env: &'env Env, request: Value) -> napi::Result<Object<'env>> {
        self.in_turn(env, None, |link, ticket| async move {
            let options = parse::<RecordRequest>(request)?.options();
            Ok(Recording::new(link.send(Op::StartRecording(options), ticket).await?, link.workspace))
        })
    }

    #[napi(catch_unwind)]
    pub fn screen(&self, env: &Env) -> napi::Result<Value> {
        self.snapshot().map(|snapshot| outcome::screen(&snapshot)).map_err(|error| to_js(env, error))
    }

    #[napi(catch_unwind)]
    pub fn cell(&self, env: &Env, x: u16, y: u16) -> napi::Result<Value> {
        let snapshot = self.snapshot().map_err(|error| to_js(env, error))?;
        snapshot.cell(x, y).map(|cell| json!(cell)).ok_or_else(|| {
            let Size { cols, rows } = snapshot.size();
            let message =
                format!("x {x}, y {y} is off the screen of {cols} by {rows} cells, counted from 0.");
            to_js(env, Error::invalid(message))
        })
    }

    #[napi(catch_unwind)]
    pub fn screenshot<'env>(&self, env: &'env Env, format: Value) -> napi::Result<Object<'env>> {
        let format: Format = parse(format).map_err(|error| to_js(env, error))?;
        let to_buffer = move |shot: Screenshot| match format {
            Format::Png => Buffer::from(STANDARD.decode(shot.content).unwrap_or_default()),
            _ => shot.content.into_bytes().into(),
        };
        let Held::Closed(snapshot) = &self.held else {
            return self.in_turn(env, None, move |link, ticket| async move {
                link.send(Op::Screenshot(format), ticket).await.map(to_buffer)
            });
        };
        let snapshot = snapshot.clone();
        promise(env, async move {
            blocking(move || Screenshot::render(&snapshot, format, Status::default())).await?.map(to_buffer)
        })
    }

    #[napi(catch_unwind)]
    pub fn feed(&self, env: &Env, stop: &Abort) -> napi::Result<Feed> {
        let updates = self.link().and_then(|link| link.session.watch(Pace::LISTENER));
        updates.map(|updates| Feed::new(updates, stop.clone())).map_err(|error| to_js(env, error))
    }

    /// Resolves with the exit code, or with null after `stop`.
    #[napi(catch_unwind)]
    pub fn ended<'env>(&self, env: &'env Env, stop: &Abort) -> napi::Result<Object<'env>> {
        let (link, stop) = (self.link(), stop.clone());
        promise(env, async move {
            let link = link?;
            tokio::select! {
                biased;
                info = link.send::<Info>(Op::WaitForExit, Turn::default()) => Ok(info?.status.exit_code),
                _ = stop.aborted() => Ok(None),
            }
        })
    }

    #[napi(catch_unwind)]
    pub fn close<'env>(&self, env: &'env Env) -> napi::Result<Object<'env>> {
        let (link, ticket) = (self.link(), self.calls.join());
        promise(env, async move {
            let link = link?;
            let earlier_calls = async {
                ticket.wait().await;
                link.send::<Info>(Op::Info, Turn::default()).await
            };
            let _ = tokio::time::timeout(CLOSE_TIMEOUT, earlier_calls).await;
            link.close().await
        })
    }

    /// Waits for earlier calls to have delivered their input, and keeps the screen.
    #[napi(catch_unwind)]
    pub fn detach<'env>(&self, env: &'env Env) -> napi::Result<Object<'env>> {
        self.in_turn(env, None, |link, ticket| async move {
            let _ = tokio::time::timeout(CLOSE_TIMEOUT, link.send::<Info>(Op::Info, ticket)).await;
            link.keep_screen().await;
            Ok(())
        })
    }

    /// Lets go of the session, once it is closed and its last events are out.
    #[napi(catch_unwind)]
    pub fn release(&mut self) {
        if let Ok(snapshot) = self.snapshot() {
            self.held = Held::Closed(snapshot);
        }
    }
}

impl Terminal {
    fn link(&self) -> Result<Link> {
        match &self.held {
            Held::Open(link) => Ok(link.clone()),
            Held::Closed(_) => Err(Error::new(Code::Ended, "The terminal is closed. Open another to go on.")),
        }
    }

    fn snapshot(&self) -> Result<Snapshot> {
        match &self.held {
            Held::Open(link) => link.snapshot(),
            Held::Closed(snapshot) => Ok(snapshot.clone()),
        }
    }

    /// Takes the call's ticket now, on the JavaScript thread: tasks start in no particular order.
    fn in_turn<'env, T, F>(
        &self,
        env: &'env Env,
        abort: Option<&Abort>,
        call: impl FnOnce(Link, Turn) -> F + Send + 'static,
    ) -> napi::Result<Object<'env>>
    where
        T: ToNapiValue + Send + 'static,
        F: Future<Output = Result<T>> + Send,
    {
        let (link, ticket, abort) = (self.link(), self.calls.join(), Abort::or_never(abort));
        let work = async move {
            ticket.wait().await;
            call(link?, ticket).await
        };
        promise(env, async move { abort.guard(work).await })
    }
}

async fn wait(link: Link, request: Value, ticket: Turn) -> Result<Value> {
    let request: Timed<Condition> = parse(request)?;
    let (as_changes, timeout) = (request.as_changes(), Millis::or(request.timeout_ms, RUN_TIMEOUT));
    let Condition { text, pattern, gone, new, listening, quiet_ms, wanted } = request.what;
    let pattern = text.as_deref().map(regex::escape).or(pattern);
    let quiet = quiet_ms.map(Into::into);
    let op = Op::Wait(Wait {
        pattern,
        gone,
        quiet,
        only_new: new && !gone,
        listening,
        ..Wait::bare(timeout, BUDGET)
    });
    // A wait that fails is an error with no output, so its output must stay unread.
    let mut call = Call {
        ticket,
        as_changes,
        is_delivered: |it| !it.timed_out && it.matched != Some(false),
        ..Call::to(&link.client, &link.session)
    };
    match link.workspace.call(&mut call, op).await? {
        Outcome { timed_out: true, .. } => {
            Err(outcome::timed_out(&wanted, timeout, &link.session.fetch_snapshot().await?))
        }
        Outcome { matched: Some(false), status, .. } => {
            Err(outcome::ended_first(&wanted, &status, &link.session.fetch_snapshot().await?))
        }
        outcome => Ok(outcome::result(outcome)),
    }
}
