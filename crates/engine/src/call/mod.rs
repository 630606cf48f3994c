//! What each call to a session does, step by step: running a command, typing, waiting and reading.
//!
//! These are async functions that name no runtime. All that they need of the world is [`Io`].

mod copy;
mod cues;
mod deliver;
mod frame;
mod input;
mod keyboard;
mod news;
mod person;
mod read;
mod refusal;
mod run;
mod search;
mod target;
mod wait;
mod watcher;

use std::net::SocketAddr;
use std::time::Instant;

pub use copy::copy;
pub use deliver::follow_dir;
pub use input::{pass_keys, resize, send};
pub use news::{news_since, next_news};
pub use person::{overview, send_password};
pub use read::{read_unseen, rest_of_output, view};
pub use refusal::ended;
pub use run::run;
pub use target::{command_target, key_target};
use term::error::Result;
use term::screen::Size;
pub use wait::{wait, wait_for_end, wait_for_frame};
pub use watcher::{sample, status, status_with_prompt, wait_for_rc, wait_for_start};

use crate::kernel::LineMode;
use crate::state::{Counters, SessionState};

/// A call's place among the calls to its session. Dropping it lets the next one begin.
pub type Turn = Option<Box<dyn Send + Sync>>;

/// What ends a wait: a counter that has passed the given value, or the time.
#[derive(Debug, Clone, Copy, Default)]
pub struct Wake {
    pub changes: Option<u64>,
    pub prints: Option<u64>,
    pub until: Option<Instant>,
}

/// The world around one session. Only `with_state` takes the lock, so the others can be called inside it.
pub trait Io: Sync {
    fn now(&self) -> Instant;

    /// Runs `then` under the session's lock, and carries out its effects before the lock is released.
    fn with_state<T>(&self, then: impl FnOnce(&mut SessionState) -> T) -> T;

    fn wait(&self, wake: Wake) -> impl Future<Output = Counters> + Send;

    /// Runs `work` where it may take long. None if it is not done by `limit`.
    fn compute<T: Send + 'static>(
        &self,
        limit: Option<Instant>,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> impl Future<Output = Result<Option<T>>> + Send;

    /// The TCP addresses on which the session's processes listen.
    fn listening(&self) -> impl Future<Output = Vec<SocketAddr>> + Send;

    fn line_mode(&self) -> LineMode;

    fn is_alive(&self, pid: u32) -> bool;

    /// How many bytes of input wait for room in the terminal.
    fn queued(&self) -> usize;

    /// Whether the program has input still to read.
    fn has_input(&self) -> bool;

    /// Whether the terminal has output that the session has not had.
    fn has_output(&self) -> bool;

    /// Leaves a command's script where the hooks look for it. An empty one withdraws it.
    fn post_command(&self, script: &str) -> Result<()>;

    fn resize(&self, size: Size) -> Result<()>;

    /// Sends a signal to the program in front.
    fn signal(&self, name: &str) -> Result<()>;

    /// Interrupts a process that is stopped outside the foreground group.
    fn interrupt_stopped(&self, pid: u32);
}

/// The state with its clock and its screen up to date.
fn with<T>(io: &impl Io, then: impl FnOnce(&mut SessionState) -> T) -> T {
    io.with_state(|state| {
        state.catch_up(io.now());
        then(state)
    })
}
