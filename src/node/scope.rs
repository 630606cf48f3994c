//! All that one JavaScript thread has started, and its end.
//!
//! Node runs an environment's cleanup hooks when its loop drains or its worker is terminated, but
//! not for `process.exit()` or an uncaught error on the main thread. Those emit `exit`, which a
//! terminated worker does not. So both lead to [`Scope::end`], and no signal handler is needed.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use napi::Env;
use napi_derive::napi;
use parking_lot::Mutex;
use term::error::{Code, Error, Result};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::promise::Abort;
use crate::process::Folder;
use crate::workspace::Workspace;
use crate::{os, process, task};

/// How long an exit waits for servers to shut down and for programs that are just being started.
const EXIT_TIMEOUT: Duration = Duration::from_secs(3);

#[napi]
#[derive(Clone)]
pub struct Scope {
    pub(super) workspace: Arc<Workspace>,
    ending: CancellationToken,
    /// Work that may yet start a process, which would be missed if the end did not wait for it.
    starting: TaskTracker,
    /// Keeps the runtime folder from being empty: see [`Self::private_dirs`].
    anchor: Arc<Mutex<Option<Folder>>>,
}

#[napi]
impl Scope {
    #[napi(constructor, catch_unwind)]
    pub fn new(env: &Env, node: String, script: String) -> napi::Result<Self> {
        crate::host::daemon::set_program(node.into(), script.into());
        let scope = Self {
            workspace: Workspace::new(Default::default(), Vec::new()),
            ending: CancellationToken::new(),
            starting: TaskTracker::new(),
            anchor: Arc::default(),
        };
        env.add_env_cleanup_hook(scope.clone(), |scope| {
            drop(catch_unwind(AssertUnwindSafe(|| scope.end())))
        })?;
        Ok(scope)
    }

    /// Blocks until the processes and their files are gone: after this there is no event loop.
    #[napi(catch_unwind)]
    pub fn end(&self) {
        let Some(runtime) = task::runtime().ok().filter(|_| self.starting.close()) else { return };
        self.ending.cancel();
        runtime.block_on(async {
            let _ = tokio::time::timeout(EXIT_TIMEOUT, self.starting.wait()).await;
            self.workspace.shut_down().await;
        });
        self.anchor.lock().take();
        os::tidy_runtime_dir();
    }
}

impl Scope {
    /// A token that the end cancels.
    pub fn stop_token(&self) -> CancellationToken {
        self.ending.child_token()
    }

    /// Makes the end wait for `work`, which starts programs in the environment as it is now.
    pub fn track<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        process::remember_environment();
        self.delay_end(work)
    }

    /// Makes the end wait for `work`. Unlike `track`, it may be called from any thread.
    pub fn delay_end<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        self.starting.track_future(work)
    }

    /// What a sandbox hides. The runtime folder is kept from being empty: another process would remove
    /// an empty one as it exits, and a sandbox's mask does not cover a folder that is made anew.
    pub fn private_dirs(&self) -> Result<Vec<PathBuf>> {
        let mut anchor = self.anchor.lock();
        if anchor.is_none() {
            *anchor = Some(Folder::create()?);
        }
        os::private_dirs()
    }

    /// Resolves when the caller no longer wants the result, or is no longer there.
    pub async fn cancelled(&self, abort: &Abort) -> Error {
        tokio::select! {
            error = abort.aborted() => error,
            () = self.ending.cancelled() => Error::new(Code::Aborted, "Node is exiting."),
        }
    }
}
