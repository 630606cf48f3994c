//! One live terminal.
//!
//! A pump thread reads the PTY into the [`core`]: screen, transcript, and a [`tracker`] of what the
//! shell's marks have said. Calls write to the PTY and wait for the core to change. What the marks
//! cannot tell, whether a program is waiting for input, a [`look`] asks the kernel, and only while
//! a call is waiting: an idle session costs no wake-ups.

mod core;
mod input;
mod judge;
mod look;
mod open;
mod pump;
mod read;
mod recognize;
mod run;
mod suppress;
mod tracker;
mod wait;
mod watch;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::watch::Sender;

pub use open::Options;

use self::core::Core;
use crate::error::{Code, Error, Result};
use crate::os::{self, Pty};
use crate::queue::{Queue, Turn};
use crate::recording::{self, Opening, Recording, StopReason};
use crate::screen::{Modes, Size, Snapshot};
use crate::shell::Shell;
use crate::stream::{Event, Observer};
use crate::task::blocking;
use crate::terminal::*;

/// How long a killed session's pump gets to notice.
const LAST_BREATH: Duration = Duration::from_millis(500);

/// It lives until its program ends or it is closed, however many handles are dropped.
pub struct Session {
    options: Options,
    shell: Shell,
    pid: u32,
    tty: Option<String>,
    core: Locked,
    /// The pump has read output that is not yet in the core.
    pumping: AtomicBool,
    /// Rung for a mark or the end, and for any output.
    marked: Sender<()>,
    printed: Sender<()>,
    runs: Queue,
    recordings: Mutex<Vec<Recording>>,
}

/// The core, whose screen may lag behind a flood for as long as nobody but the pump takes the lock.
struct Locked(Mutex<Core>);

impl Locked {
    fn lock(&self) -> MutexGuard<'_, Core> {
        let mut core = self.0.lock();
        core.screen.catch_up();
        core
    }
}

impl Session {
    /// What it was opened with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    pub fn shell(&self) -> &Shell {
        &self.shell
    }

    pub fn status(&self) -> Status {
        self.look().status
    }

    /// Whether it sits at its prompt with no background job.
    pub fn is_unused(&self) -> bool {
        self.status().state == State::Idle && self.pty().is_ok_and(|pty| !pty.has_jobs())
    }

    pub fn exit_code(&self) -> Option<i32> {
        self.core.lock().exit
    }

    /// The last directory that it was known to be in on this machine.
    pub fn local_dir(&self) -> PathBuf {
        self.core.lock().tracker.local_dir().unwrap_or(&self.options.cwd).to_owned()
    }

    /// The time since anything was typed or printed.
    pub fn quiet_for(&self) -> Duration {
        self.core.lock().quiet()
    }

    pub fn snapshot(&self) -> Snapshot {
        self.core.lock().screen.snapshot()
    }

    pub fn modes(&self) -> Modes {
        self.core.lock().screen.modes()
    }

    /// Adds the observer that `make` builds from the screen as it stands. No byte falls between.
    pub fn follow(&self, make: impl FnOnce(Opening) -> Result<Box<dyn Observer>>) -> Result<()> {
        let mut core = self.core.lock();
        let (size, title) = (core.screen.size(), core.screen.title().to_owned());
        let shell = self.shell.path.to_string_lossy().into_owned();
        let mut observer = make(Opening { size, title, shell, repaint: core.screen.repaint() })?;
        match core.exit {
            Some(code) => drop(observer.observe(Event::Exit(code))),
            None => core.observers.push(observer),
        }
        Ok(())
    }

    pub fn record(&self, options: recording::Options) -> Result<Recording> {
        self.pty()?;
        let mut started = None;
        self.follow(|opening| Ok(started.insert(Recording::start(options, opening)?).observer()))?;
        let recording = started.expect("`follow` succeeded, so it ran the closure");
        self.recordings.lock().push(recording.clone());
        Ok(recording)
    }

    pub fn stop_recordings(&self, reason: StopReason) {
        for recording in self.recordings.lock().iter() {
            recording.stop(reason);
        }
    }

    /// Resolves with the exit code of the session's own process.
    pub async fn ended(&self) -> i32 {
        let mut marked = self.marked.subscribe();
        loop {
            if let Some(code) = self.exit_code() {
                return code;
            }
            let _ = marked.changed().await;
        }
    }

    /// Waits a moment for a session whose processes were killed to let go of its files.
    pub async fn wound_up(&self) {
        let _ = tokio::time::timeout(LAST_BREATH, self.ended()).await;
    }

    fn pty(&self) -> Result<Arc<Pty>> {
        let core = self.core.lock();
        core.pty.clone().ok_or_else(|| ended(core.exit))
    }
}

fn ended(code: Option<i32>) -> Error {
    let code = code.map(|code| format!(" with exit code {code}")).unwrap_or_default();
    Error::new(
        Code::Ended,
        format!("The session has ended{code}. Its output can still be read; start another to go on."),
    )
}

#[async_trait]
impl Terminal for Session {
    fn kind(&self) -> Kind {
        if self.options.personal { Kind::Shared } else { Kind::Pty }
    }

    async fn info(&self) -> Result<Info> {
        let status = self.status();
        let core = self.core.lock();
        let title = Some(core.screen.title().to_owned()).filter(|title| !title.is_empty());
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Ok(Info {
            kind: self.kind(),
            name: title.or_else(|| self.options.command.clone()).unwrap_or_else(|| self.shell.name()),
            status,
            pid: Some(self.pid),
            size: core.screen.size(),
            tty_device: self.tty.clone().filter(|_| core.exit.is_none()),
            last_activity: now.saturating_sub(core.last_output.elapsed()).as_millis() as f64 / 1000.0,
            window_id: None,
            tab_id: None,
        })
    }

    async fn run(&self, request: Run, turn: Turn) -> Result<Outcome> {
        self.run_command(request, turn).await
    }

    async fn input(&self, request: Input, turn: Turn) -> Result<Outcome> {
        self.send_input(request, turn).await
    }

    async fn wait(&self, request: Wait) -> Result<Outcome> {
        self.wait_for(request).await
    }

    async fn read(&self, request: Read) -> Result<Outcome> {
        self.read_output(request).await
    }

    async fn view(&self, request: View) -> Result<Outcome> {
        Ok(self.view_screen(request).await)
    }

    async fn screenshot(&self, format: Format) -> Result<Screenshot> {
        self.take_screenshot(format).await
    }

    async fn changed(&self) -> Result<()> {
        let mut printed = self.printed.subscribe();
        self.pty()?;
        let _ = printed.changed().await;
        Ok(())
    }

    async fn resize(&self, size: Size) -> Result<()> {
        let pty = self.pty()?;
        // Under the lock, so that nothing drawn for the new size reaches the old screen.
        let mut core = self.core.lock();
        pty.resize(size.cols, size.rows)?;
        core.resize(size);
        Ok(())
    }

    async fn signal(&self, signal: String) -> Result<()> {
        self.pty()?.signal(&signal)?;
        self.core.lock().signalled();
        Ok(())
    }

    async fn close(&self) -> Result<()> {
        // First, so that the signal we are about to send is not taken for a failure.
        self.stop_recordings(StopReason::SessionExit);
        let owner = self.options.owner.clone();
        blocking(move || os::end_processes(&owner)).await?;
        self.wound_up().await;
        Ok(())
    }

    async fn start_recording(&self, options: recording::Options) -> Result<recording::Started> {
        Ok(self.record(options)?.started())
    }

    async fn stop_recording(&self, id: String, reason: StopReason) -> Result<recording::Summary> {
        let recordings = self.recordings.lock();
        let found = recordings.iter().find(|recording| recording.started().recording_id == id);
        let missing = || Error::new(Code::NotFound, format!("This session has no recording {id:?}."));
        Ok(found.ok_or_else(missing)?.stop(reason))
    }
}
