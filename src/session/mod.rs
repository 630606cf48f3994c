//! One live terminal.
//!
//! A [`pump`] thread reads the PTY into the [`core`], where the [`driver`] follows the shell's marks
//! and routes each byte to the screen and the command log. Calls write to the PTY and wait. Marks
//! cannot tell whether a program is waiting for input, so while a call waits the pump also samples
//! the kernel, on the schedule in [`monitor`], and publishes what it [`observe`]s.

mod call;
mod classify;
mod core;
mod driver;
mod each_line;
mod feed;
mod guarded;
mod input;
mod jobs;
mod look;
mod masking;
mod monitor;
mod news;
mod observe;
mod person;
mod prompt_hooks;
mod pump;
mod reader;
mod recognize;
mod recordings;
mod refusal;
mod report;
mod run;
mod search;
mod start;
mod stillness;
mod suppress;
mod usage;
mod wait;
mod watcher;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use engine::command_log::CommandLog;
use engine::protocol::{Info, Mask, State, Status};
use engine::stream::{Event, Observer};
pub use feed::{Feed, Pace};
use parking_lot::{Mutex, MutexGuard};
pub use start::open;
use term::error::{Code, Error, Result};
use term::screen::{Modes, Size, Snapshot};
use tokio::sync::watch::Sender;

use self::core::Core;
use self::driver::{Phase, START_TIMEOUT};
use self::observe::Observation;
use self::pump::Task;
use self::recordings::Recordings;
use self::usage::Meter;
use self::watcher::Watcher;
use crate::guard::limiter::Limiter;
use crate::guard::oom::OomCounter;
use crate::os;
use crate::os::{Owner, Pty};
use crate::process::{Folder, SessionSpec, Shell};
use crate::queue::Queue;
use crate::reading::LogOwner;
use crate::recording::{Opening, StopReason};
use crate::task::blocking;

/// How long a killed session's pump gets to notice.
const EXIT_WAIT: Duration = Duration::from_millis(500);
/// How long a program that was just started gets to draw itself or ask something.
const FIRST_OUTPUT_WAIT: Duration = Duration::from_secs(1);

/// It lives until its program ends or it is closed, however many handles are dropped.
pub struct Session {
    spec: SessionSpec,
    owner: Owner,
    shell: Shell,
    pid: u32,
    tty: Option<String>,
    core: Mutex<Core>,
    /// For the hooks and the command file. It is removed when the program ends.
    folder: Mutex<Option<Folder>>,
    /// Notified of a mark, an observation or the end.
    changed: Sender<()>,
    /// Notified of any output, or the end.
    printed: Sender<()>,
    /// Commands run one at a time.
    runs: Queue,
    recordings: Recordings,
    limiter: Option<Mutex<Limiter>>,
    oom: Mutex<OomCounter>,
    meter: Mutex<Meter>,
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
        self.pid
    }

    pub fn exit_code(&self) -> Option<i32> {
        self.core.lock().exit_code()
    }

    /// Whether it is a shell that we have no hooks for.
    fn has_no_hooks(&self) -> bool {
        self.spec.command.is_none() && self.shell.dialect.is_none()
    }

    /// The last directory that it was known to be in on this machine.
    pub fn local_dir(&self) -> PathBuf {
        self.core.lock().driver.local_dir().unwrap_or(&self.spec.cwd).to_owned()
    }

    /// The time since anything was typed or printed.
    pub fn quiet_for(&self) -> Duration {
        self.core.lock().quiet(Instant::now())
    }

    pub fn snapshot(&self) -> Snapshot {
        self.lock().screen.snapshot()
    }

    pub fn modes(&self) -> Modes {
        self.lock().screen.modes()
    }

    pub async fn status(&self) -> Status {
        Watcher::new(self).observe().await.status
    }

    /// Waits for a command to end or ask, after the status `told`.
    pub async fn next_news(&self, told: &Status) -> Status {
        news::next(self, told).await
    }

    /// Whether it sits at its prompt with no background job.
    pub async fn is_unused(&self) -> bool {
        let observation = Watcher::new(self).sample().await;
        observation.status.state == State::Idle && observation.no_jobs
    }

    pub async fn info(&self) -> Info {
        let mut info = self.unmasked_info().await;
        if let Some(secrets) = guarded::secrets_to_mask(self) {
            info.mask(&secrets);
        }
        info
    }

    async fn unmasked_info(&self) -> Info {
        let status = self.status().await;
        let core = self.lock();
        let title = Some(core.screen.title().to_owned()).filter(|title| !title.is_empty());
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Info {
            kind: self.spec.behavior.kind,
            name: title.or_else(|| self.spec.command.clone()).unwrap_or_else(|| self.shell.name()),
            status,
            pid: Some(self.pid),
            shell: Some(self.shell.path.clone()),
            size: core.screen.size(),
            tty_device: self.tty.clone().filter(|_| core.exit_code().is_none()),
            last_activity: now.saturating_sub(core.last_output().elapsed()).as_millis() as f64 / 1000.0,
            window_id: None,
            tab_id: None,
            kept: None,
        }
    }

    /// Passes on keystrokes from a person's own terminal.
    pub fn pass_keys(&self, bytes: &[u8]) -> Result<()> {
        input::pass_keys(self, bytes)
    }

    pub fn pass_report(&self, bytes: &[u8]) {
        self.core.lock().pass_report(bytes);
    }

    pub fn resize(&self, size: Size) -> Result<()> {
        input::resize(self, Some(size.cols), Some(size.rows)).map(drop)
    }

    pub async fn stop_recordings(&self, reason: StopReason) {
        if self.recordings.any() {
            self.flush_events().await;
            self.recordings.stop_all(reason).await;
        }
    }

    pub async fn wait_for_exit(&self) {
        let _ = self.changed.subscribe().wait_for(|()| self.exit_code().is_some()).await;
    }

    /// Waits a moment for a session whose processes were killed to release its files.
    pub async fn wait_for_cleanup(&self) {
        let _ = tokio::time::timeout(EXIT_WAIT, self.wait_for_exit()).await;
    }

    pub async fn close(&self) -> Result<()> {
        // First, so that the signal we are about to send is not taken for a failure.
        self.stop_recordings(StopReason::SessionExit).await;
        let owner = self.owner.clone();
        blocking(move || os::end_processes(&owner)).await?;
        self.wait_for_cleanup().await;
        Ok(())
    }

    /// Locks the core, with its screen up to date.
    fn lock(&self) -> MutexGuard<'_, Core> {
        let mut core = self.core.lock();
        core.screen.catch_up();
        core
    }

    fn pty(&self) -> Result<Arc<Pty>> {
        let core = self.core.lock();
        core.pty().cloned().ok_or_else(|| ended(core.exit_code()))
    }

    fn signal(&self, signal: &str) -> Result<()> {
        self.pty()?.signal(signal)?;
        self.lock().signalled();
        Ok(())
    }

    fn post_command(&self, script: &str) -> Result<()> {
        self.folder.lock().as_ref().map_or(Ok(()), |folder| folder.post_command(script))
    }

    /// Adds an observer that starts from the screen as it is now, with no byte lost in between.
    ///
    /// `prepare` runs under the lock. What it returns runs on the pump, where it may block.
    fn follow<F>(&self, prepare: impl FnOnce(Opening, &Core) -> F)
    where
        F: FnOnce() -> Option<Observer> + Send + 'static,
    {
        let mut core = self.lock();
        let opening = Opening {
            size: core.screen.size(),
            title: core.screen.title().to_owned(),
            shell: self.shell.path.to_string_lossy().into_owned(),
            repaint: core.screen.repaint(),
        };
        let make = prepare(opening, &core);
        let Some(code) = core.exit_code() else { return core.add_task(Task::Attach(Box::new(make))) };
        drop(core);
        if let Some(mut observer) = make() {
            observer(&Event::Exit(code));
        }
    }

    /// Waits until observers have had all that was printed so far.
    async fn flush_events(&self) {
        Watcher::new(self).sample().await;
    }

    async fn wait_for_start(&self) {
        let limit = if self.spec.command.is_some() { FIRST_OUTPUT_WAIT } else { START_TIMEOUT };
        Watcher::new(self).until(Instant::now() + limit, Observation::is_at_rest).await;
    }

    /// Waits until a new shell has read its start-up files.
    async fn wait_for_rc(&self) {
        if self.core.lock().driver.phase() == Some(Phase::Starting) {
            self.wait_for_start().await;
        }
    }

    /// A command's reply does not wait for the next prompt, but a picture of the screen should.
    async fn status_with_prompt(&self) -> Status {
        if matches!(self.core.lock().driver.phase(), Some(Phase::Starting | Phase::Prompt { drawn: false })) {
            self.wait_for_start().await;
        }
        self.status().await
    }
}

impl LogOwner for Session {
    fn with_log<T>(&self, then: impl FnOnce(&mut CommandLog) -> T) -> T {
        then(&mut self.core.lock().log)
    }
}

fn ended(code: Option<i32>) -> Error {
    let code = code.map(|code| format!(" with exit code {code}")).unwrap_or_default();
    Error::new(
        Code::Ended,
        format!("The session has ended{code}. Its output can still be read; start another to go on."),
    )
}
