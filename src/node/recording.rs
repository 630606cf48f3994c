//! `Terminal.record()`, what it resolves with, and `render()`.

use std::path::PathBuf;
use std::sync::Arc;

use napi::Env;
use napi::bindgen_prelude::Object;
use napi_derive::napi;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::OnceCell;

use super::promise::{Abort, promise};
use super::request::Millis;
use crate::process;
use crate::recording::{Mode, Options, Started, Summary};
use crate::task::blocking;
use crate::workspace::Workspace;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordRequest {
    mode: Option<Mode>,
    output_dir: Option<PathBuf>,
    idle_time_limit_ms: Option<Millis>,
    max_duration_ms: Option<Millis>,
    inactivity_timeout_ms: Option<Millis>,
    here: PathBuf,
}

impl RecordRequest {
    pub fn options(self) -> Options {
        let usual = crate::recording::default_options();
        Options {
            mode: self.mode.unwrap_or(usual.mode),
            dir: self.output_dir.map_or(usual.dir, |dir| process::expand(&dir, &self.here)),
            idle_time_limit: Millis::or(self.idle_time_limit_ms, usual.idle_time_limit),
            max_duration: Millis::or(self.max_duration_ms, usual.max_duration),
            inactivity_timeout: Millis::or(self.inactivity_timeout_ms, usual.inactivity_timeout),
            ..usual
        }
    }
}

#[napi]
pub struct Recording {
    #[napi(readonly)]
    pub path: String,
    id: String,
    workspace: Arc<Workspace>,
    /// Kept here, since the workspace forgets old recordings.
    summary: Arc<OnceCell<Summary>>,
}

impl Recording {
    pub fn new(started: Started, workspace: Arc<Workspace>) -> Self {
        Self { path: started.path, id: started.recording_id, workspace, summary: Arc::default() }
    }
}

#[napi]
impl Recording {
    #[napi(catch_unwind)]
    pub fn stop<'env>(&self, env: &'env Env) -> napi::Result<Object<'env>> {
        let (id, workspace, summary) = (self.id.clone(), self.workspace.clone(), self.summary.clone());
        promise(
            env,
            async move { Ok(json!(summary.get_or_try_init(|| workspace.stop_recording(&id)).await?)) },
        )
    }
}

#[napi(catch_unwind)]
pub fn render<'env>(
    env: &'env Env,
    cast: String,
    gif: String,
    speed: f64,
    abort: Option<&Abort>,
) -> napi::Result<Object<'env>> {
    let stop = Abort::or_never(abort).token;
    promise(env, async move {
        blocking(move || crate::recording::render(cast.as_ref(), gif.as_ref(), speed, &stop, drop)).await?
    })
}
