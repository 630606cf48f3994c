//! One live terminal.
//!
//! Its decisions are [`engine`]'s. Here a [`pump`] thread reads the PTY into the state and samples the
//! [`kernel`] when asked, and a [`link`] gives calls the lock, the terminal and the clock.

mod call;
mod copy;
mod feed;
mod guarded;
mod jobs;
mod kernel;
mod link;
mod pump;
mod recordings;
mod reports;
mod start;
mod usage;

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::{Duration, Instant, SystemTime};

use engine::call::{self as calls, Io, Wake};
use engine::command_log::CommandLog;
use engine::protocol::{Info, Mask, State, Status};
use engine::state::{self, SessionState};
use engine::stream::{Event, Observer};
pub use feed::{Feed, Pace};
use parking_lot::Mutex;
pub use start::open;
use term::error::Result;
use term::screen::{Size, Snapshot};

use self::link::{Link, Task};
use self::recordings::Recordings;
use self::usage::Meter;
use crate::guard::limiter::Limiter;
use crate::guard::oom::OomCounter;
use crate::os::{self, Owner};
use crate::process::{SessionSpec, Shell};
use crate::reading::LogOwner;
use crate::recording::{Opening, StopReason};
use crate::task::blocking;

/// How long a killed session's pump gets to notice.
const EXIT_WAIT: Duration = Duration::from_millis(500);

/// It lives until its program ends or it is closed, however many handles are dropped.
pub struct Session {
    spec: SessionSpec,
    owner: Owner,
    shell: Shell,
    link: Link,
    recordings: Recordings,
    limiter: Option<Mutex<Limiter>>,
    oom: Mutex<OomCounter>,
    meter: Mutex<Meter>,
    /// Why and when we began to end it.
    closing: OnceLock<(&'static str, Instant)>,
}

impl Session {
    pub fn spec(&self) -> &SessionSpec {
        &self.spec
    }

    pub fn owner(&self) -> &Owner {
        &self.owner
    }

    pub fn shell_name(&self) -> String {
        self.shell.name()
    }

    pub fn pid(&self) -> u32 {
        self.link.pid()
    }

    pub fn exit_code(&self) -> Option<i32> {
        self.link.with_state(|state| state.exit_code())
    }

    /// The last directory that it was known to be in on this machine.
    pub fn local_dir(&self) -> PathBuf {
        self.link.with_state(|state| state.local_dir().to_owned())
    }

    /// The time since anything was typed or printed.
    pub fn quiet_for(&self) -> Duration {
        self.link.with_state(|state| state.since_io(Instant::now()))
    }

    pub fn snapshot(&self) -> Snapshot {
        self.link.with_state(|state| state.screen().snapshot())
    }

    pub fn modes(&self) -> term::screen::Modes {
        self.link.with_state(|state| state.screen().modes())
    }

    pub async fn status(&self) -> Status {
        calls::status(&self.link).await
    }

    /// Waits for a command to end or ask, after the status `told`.
    pub async fn next_news(&self, told: &Status) -> Status {
        calls::next_news(&self.link, told).await
    }

    /// Whether it sits at its prompt with no background job.
    pub async fn is_unused(&self) -> bool {
        let observation = calls::sample(&self.link).await;
        observation.status.state == State::Idle && observation.no_jobs
    }

    pub async fn info(&self) -> Info {
        let status = self.status().await;
        let (title, size, last_output) = self.link.with_state(|state| {
            (state.screen().title().to_owned(), state.screen().size(), state.last_output())
        });
        let title = Some(title).filter(|title| !title.is_empty());
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let mut info = Info {
            kind: self.spec.behavior.kind,
            name: title.or_else(|| self.spec.command.clone()).unwrap_or_else(|| self.shell.name()),
            status,
            pid: Some(self.pid()),
            shell: Some(self.shell.path.clone()),
            size,
            tty_device: self.link.pty().and_then(|pty| pty.name().map(str::to_owned)),
            last_activity: now.saturating_sub(last_output.elapsed()).as_millis() as f64 / 1000.0,
            window_id: None,
            tab_id: None,
            kept: None,
        };
        if let Some(secrets) = guarded::secrets_to_mask(self) {
            info.mask(&secrets);
        }
        info
    }

    /// Passes on keystrokes from a person's own terminal.
    pub fn pass_keys(&self, bytes: &[u8]) -> Result<()> {
        calls::pass_keys(&self.link, bytes)
    }

    pub fn pass_report(&self, bytes: &[u8]) {
        self.link.handle(state::Event::Report(bytes));
    }

    pub fn resize(&self, size: Size) -> Result<()> {
        calls::resize(&self.link, Some(size.cols), Some(size.rows)).map(drop)
    }

    pub async fn stop_recordings(&self, reason: StopReason) {
        if self.recordings.any() {
            calls::sample(&self.link).await;
            self.recordings.stop_all(reason).await;
        }
    }

    pub async fn wait_for_exit(&self) {
        while let (None, seen) = self.link.with_state(|state| (state.exit_code(), state.counters())) {
            self.link.wait(Wake { changes: Some(seen.changes), ..Wake::default() }).await;
        }
    }

    /// Waits a moment for a session whose processes were killed to release its files.
    pub async fn wait_for_cleanup(&self) {
        let _ = tokio::time::timeout(EXIT_WAIT, self.wait_for_exit()).await;
    }

    pub async fn close(&self) -> Result<()> {
        self.note_closing("closed");
        // First, so that the signal we are about to send is not taken for a failure.
        self.stop_recordings(StopReason::SessionExit).await;
        self.link.pty().inspect(|pty| pty.resume_output());
        let owner = self.owner.clone();
        blocking(move || os::end_processes(&owner)).await?;
        self.wait_for_cleanup().await;
        Ok(())
    }

    /// Adds an observer that starts from the screen as it is now, with no byte lost in between.
    ///
    /// `prepare` runs under the lock. What it returns runs on the pump, where it may block.
    fn follow<F>(&self, prepare: impl FnOnce(Opening, &mut SessionState) -> F)
    where
        F: FnOnce() -> Option<Observer> + Send + 'static,
    {
        let late = self.link.lock(|state, tasks| {
            let screen = state.screen();
            let opening = Opening {
                size: screen.size(),
                title: screen.title().to_owned(),
                shell: self.shell.path.to_string_lossy().into_owned(),
                repaint: screen.repaint(),
            };
            let make = prepare(opening, state);
            match state.exit_code() {
                Some(code) => return Some((make, code)),
                None => tasks.push(Task::Attach(Box::new(make))),
            }
            self.link.pty().inspect(|pty| pty.wake());
            None
        });
        if let Some((make, code)) = late
            && let Some(mut observer) = make()
        {
            observer(&Event::Exit(code));
        }
    }
}

impl LogOwner for Session {
    fn with_log<T>(&self, then: impl FnOnce(&mut CommandLog) -> T) -> T {
        self.link.with_state(|state| then(state.log()))
    }
}
