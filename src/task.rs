//! The async runtime, and the ways off it.

use std::sync::{LazyLock, OnceLock};

use futures_util::FutureExt;
use term::error::{Code, Error, Result};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;
use tokio::task::JoinError;

use crate::os;

static POOL: LazyLock<Result<Runtime>> = LazyLock::new(|| {
    let mut builder = Builder::new_current_thread();
    let built = builder.thread_name("compute").on_thread_start(os::lower_thread_priority).build();
    built.map_err(|error| Error::io("start threads", error))
});

/// The one runtime of the process. Its tasks only route and wait, so two threads are plenty.
pub fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: OnceLock<Result<Runtime>> = OnceLock::new();
    let build =
        || Builder::new_multi_thread().worker_threads(2).thread_name("terminal-mcp").enable_all().build();
    // Building it reads the environment, which is safe only on the JavaScript thread.
    LazyLock::force(&POOL);
    RUNTIME
        .get_or_init(|| build().map_err(|error| Error::io("start threads", error)))
        .as_ref()
        .map_err(Error::clone)
}

/// Starts `work` at once. It goes on if its result is no longer awaited, and a panic in it becomes an error.
pub fn spawn<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> impl Future<Output = Result<T>> {
    tokio::spawn(work).map(|joined| joined.map_err(join_error)?)
}

/// Runs `work` where it may block. A panic in it becomes an error.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(join_error)
}

/// As [`blocking`], for long computation. Its threads have a lower priority, so that commands stay quick
/// beside it. They are a pool of their own, since a thread cannot raise its priority again.
pub async fn compute<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    POOL.as_ref().map_err(Error::clone)?.spawn_blocking(work).await.map_err(join_error)
}

fn join_error(error: JoinError) -> Error {
    match error.try_into_panic() {
        Ok(payload) => Error::from_panic(&*payload),
        Err(_) => Error::new(Code::Aborted, "The server is shutting down."),
    }
}

/// Runs `work` on a new thread, and resolves with what it sends, while the thread goes on.
///
/// A child is started on the thread that will pump it: starting one blocks,
/// and Linux ties a child's parent-death signal to the thread that made it.
pub async fn on_own_thread<T: Send + 'static>(
    name: &str,
    work: impl FnOnce(oneshot::Sender<Result<T>>) + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = oneshot::channel();
    std::thread::Builder::new().name(name.into()).spawn(move || work(sender)).map_err(|error| {
        Error::new(Code::Limit, format!("Could not start a thread: {error}. Close some sessions first."))
    })?;
    receiver.await.unwrap_or_else(|_| Err(Error::bug("a thread ended early")))
}
