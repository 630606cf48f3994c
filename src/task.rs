//! The async runtime, and the ways off it.

use std::sync::OnceLock;

use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;

use crate::error::{Code, Error, Result};

/// The one runtime of the process. Its tasks only route and wait, so two threads are plenty.
pub fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: OnceLock<Result<Runtime>> = OnceLock::new();
    let build =
        || Builder::new_multi_thread().worker_threads(2).thread_name("terminal-mcp").enable_all().build();
    RUNTIME
        .get_or_init(|| build().map_err(|error| Error::io("start threads", error)))
        .as_ref()
        .map_err(Error::clone)
}

/// Runs `work` where it may block. A panic in it becomes an error.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| match error.try_into_panic() {
        Ok(payload) => Error::from_panic(&*payload),
        Err(_) => Error::new(Code::Aborted, "The server is shutting down."),
    })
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
