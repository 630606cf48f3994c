//! `exec()`.

use std::pin::pin;

use engine::protocol::{Notice, RUN_TIMEOUT};
use napi::Env;
use napi::bindgen_prelude::Object;
use napi_derive::napi;
use serde::Deserialize;
use serde_json::{Value, json};
use term::error::Result;

use super::asker::Asker;
use super::promise::{Abort, promise};
use super::request;
use super::request::{Millis, StartRequest, parse};
use super::scope::Scope;
use crate::exec::{Capture, ExecSpec};
use crate::workspace::{Checks, Client};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    command: String,
    stdin: Option<String>,
    raw: Option<bool>,
    timeout_ms: Option<Millis>,
    #[serde(flatten)]
    start: StartRequest,
}

#[napi(catch_unwind)]
pub fn exec<'env>(
    env: &'env Env,
    scope: &Scope,
    request: Value,
    abort: Option<&Abort>,
    asker: Option<&Asker>,
) -> napi::Result<Object<'env>> {
    promise(env, scope.track(run(scope.clone(), request, Abort::or_never(abort), Asker::checks(asker))))
}

async fn run(scope: Scope, request: Value, abort: Abort, checks: Checks) -> Result<Value> {
    let Request { command, stdin, raw, timeout_ms, start } = parse(request)?;
    let place = abort.guard(start.resolve(scope.clone())).await?;
    let timeout = Millis::or(timeout_ms, RUN_TIMEOUT);
    let mut checks = Checks { ask_timeout: Some(timeout), ..checks };
    let warnings = request::warnings(&place);
    let capture = if raw == Some(true) { Capture::Raw } else { Capture::Whole };
    let spec = ExecSpec { stdin, timeout, ..ExecSpec::new(command, place, capture) };
    let (cancel, client) = (spec.cancel.clone(), Client::default());
    let mut running = pin!(scope.workspace.execute(&client, spec, &mut checks));
    let (_, mut outcome) = tokio::select! {
        biased;
        finished = &mut running => finished?,
        error = scope.cancelled(&abort) => {
            // The promise must not reject until the program is gone.
            cancel.cancel();
            return running.await.and(Err(error));
        }
    };
    let truncated = outcome.notices.extract_if(.., |notice| *notice == Notice::OutputLost).count() > 0;
    Ok(json!({
        "stdout": outcome.output.head,
        "stderr": outcome.stderr.head,
        // A program may answer our signal with 0, which must not pass for success.
        "exitCode": outcome.status.exit_code.filter(|_| !outcome.timed_out),
        "timedOut": outcome.timed_out,
        "truncated": truncated,
        "notes": Vec::from_iter(outcome.notices.iter().map(Notice::to_string)),
        "warnings": warnings,
    }))
}
