//! `Terminal`, and the order of its calls.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use engine::protocol::*;
use napi::Env;
use napi::bindgen_prelude::{Buffer, Object, ToNapiValue};
use napi_derive::napi;
use serde::Deserialize;
use serde_json::{Value, json};
use term::error::{Code, Error, Result};
use term::screen::{Size, Snapshot};

use super::asker::Asker;
use super::call::answer;
use super::feed::Feed;
use super::link::Link;
use super::locator::View;
use super::promise::{Abort, promise, to_js};
use super::recording::{RecordRequest, Recording};
use super::request;
use super::request::{Millis, StartRequest, parse};
use super::scope::Scope;
use crate::host::daemon::KeepSettings;
use crate::process::SessionSpec;
use crate::queue::{Queue, Turn};
use crate::recording;
use crate::session::Pace;
use crate::task::{compute, runtime};
use crate::workspace::Checks;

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

/// A closed terminal keeps only its last screen, so that its files do not wait for the collector.
enum Held {
    Open(Arc<Link>),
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
    let place = start.resolve(scope.clone()).await?;
    let checks = Checks { rules: place.rules.clone(), ..checks };
    let warnings = request::warnings(&place);
    let spec = SessionSpec {
        command,
        size,
        rc: rc.unwrap_or(true),
        record_dir: recording::default_options().dir,
        ..place
    };
    let workspace = scope.workspace.clone();
    let mut at_start = checks.clone();
    let session = match &keep {
        Some(id) => {
            let keep_for = Millis::or(keep_for_ms, KeepSettings::KEEP_FOR);
            workspace.open_kept(id, spec, keep_for, &mut at_start, scope.cancelled(&abort)).await?
        }
        None => workspace.open(spec, &mut at_start, scope.cancelled(&abort)).await?,
    };
    let link = Link::new(workspace, session, checks);
    let first = if link.session.is_rejoined() { Op::Info } else { Op::WaitForStart };
    let info: Info = tokio::select! {
        biased;
        error = scope.cancelled(&abort) => {
            if !link.session.is_rejoined() {
                link.close().await?;
            }
            return Err(error);
        }
        info = link.send(link.call(Turn::default()), first) => info?,
    };
    Ok(Terminal {
        pid: info.pid,
        rejoined: link.session.is_rejoined(),
        warnings,
        held: Held::Open(link.into()),
        calls: Queue::default(),
    })
}

#[napi]
impl Terminal {
    #[napi(catch_unwind)]
    pub fn call<'env>(
        &self,
        env: &'env Env,
        request: Value,
        abort: Option<&Abort>,
    ) -> napi::Result<Object<'env>> {
        self.in_turn(env, abort, |link, ticket| async move {
            answer(&link, link.call(ticket), parse(request)?).await
        })
    }

    #[napi(catch_unwind)]
    pub fn record<'env>(&self, env: &'env Env, request: Value) -> napi::Result<Object<'env>> {
        self.in_turn(env, None, |link, ticket| async move {
            let options = parse::<RecordRequest>(request)?.options();
            link.finish_key_unless_confirmed().await;
            let started = link.send(link.call(ticket), Op::StartRecording(options)).await?;
            Ok(Recording::new(started, link.workspace.clone()))
        })
    }

    /// `is_waiting`: the caller will look again, if this is not the frame that it wants.
    #[napi(catch_unwind)]
    pub fn view(&self, env: &Env, is_waiting: Option<bool>) -> napi::Result<View> {
        let snapshot = if is_waiting == Some(true) { self.snapshot() } else { self.snapshot_after_key() };
        snapshot.map(|snapshot| View { snapshot }).map_err(|error| to_js(env, error))
    }

    #[napi(catch_unwind)]
    pub fn cell(&self, env: &Env, x: u16, y: u16) -> napi::Result<Value> {
        let snapshot = self.snapshot_after_key().map_err(|error| to_js(env, error))?;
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
                link.finish_key().await;
                link.send(link.call(ticket), Op::Screenshot(format)).await.map(to_buffer)
            });
        };
        let snapshot = snapshot.clone();
        promise(env, async move {
            compute(move || Screenshot::render(&snapshot, format, Status::default())).await?.map(to_buffer)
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
                info = link.send::<Info>(link.call(Turn::default()), Op::WaitForExit) => Ok(info?.status.exit_code),
                _ = stop.aborted() => Ok(None),
            }
        })
    }

    #[napi(catch_unwind)]
    pub fn close<'env>(&self, env: &'env Env) -> napi::Result<Object<'env>> {
        let (link, ticket) = (self.link(), self.calls.join());
        promise(env, async move {
            let link = link?;
            link.finish_calls(ticket).await;
            link.close().await
        })
    }

    /// Waits for earlier calls to have delivered their input, and keeps the screen.
    #[napi(catch_unwind)]
    pub fn detach<'env>(&self, env: &'env Env) -> napi::Result<Object<'env>> {
        self.in_turn(env, None, |link, ticket| async move {
            link.finish_calls(ticket).await;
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
    fn link(&self) -> Result<Arc<Link>> {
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

    fn snapshot_after_key(&self) -> Result<Snapshot> {
        if let Held::Open(link) = &self.held {
            runtime()?.block_on(link.finish_key());
        }
        self.snapshot()
    }

    /// Takes the call's ticket now, on the JavaScript thread: tasks start in no particular order.
    fn in_turn<'env, T, F>(
        &self,
        env: &'env Env,
        abort: Option<&Abort>,
        call: impl FnOnce(Arc<Link>, Turn) -> F + Send + 'static,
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
