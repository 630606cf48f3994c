//! One recording's life: what it writes, when it stops, and whether its file is kept.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use engine::stream::{Event, Interest};
use parking_lot::{Condvar, Mutex};
use term::error::{Error, Hint, Result};

use super::file::CastFile;
use super::{Mode, Opening, Options, Started, StopReason, Summary, file};
use crate::os::random_hex;

/// A handle to a recording. Dropping the last one stops it.
#[derive(Clone)]
pub struct Recording(Arc<StopOnDrop>);

/// Apart from [`Shared`], so that the timer thread does not count as a handle.
struct StopOnDrop(Arc<Shared>);

struct Shared {
    id: String,
    options: Options,
    state: Mutex<State>,
    /// Releases the timer thread.
    closed: Condvar,
}

/// Of the latest file.
struct State {
    path: PathBuf,
    began: Instant,
    /// How the next file begins, if a limit ends only this one.
    sequel: Option<Opening>,
    files: usize,
    /// `None` once the recording has ended.
    file: Option<CastFile>,
    last_event: Duration,
    /// Something happened that makes an `on-failure` recording worth keeping.
    failed: bool,
    duration: Duration,
    length: u64,
    saved: bool,
    /// Set by the first call of `stop`. A write error closes the file without setting it.
    reason: Option<StopReason>,
    error: Option<String>,
}

impl State {
    fn open(options: &Options, opening: &Opening) -> io::Result<Self> {
        let stem = chrono::Local::now().format("%Y%m%d_%H%M%S").to_string();
        let (mut file, path) = file::create(&std::path::absolute(&options.dir)?, &stem)?;
        if let Err(cause) = file.begin(opening, options.idle_time_limit) {
            drop(file);
            let _ = std::fs::remove_file(&path);
            return Err(cause);
        }
        Ok(Self {
            path,
            began: Instant::now(),
            sequel: None,
            files: 1,
            file: Some(file),
            last_event: Duration::ZERO,
            failed: false,
            duration: Duration::ZERO,
            length: 0,
            saved: false,
            reason: None,
            error: None,
        })
    }

    /// Whether a limit has ended the file, and another is to follow.
    fn is_paused(&self) -> bool {
        self.sequel.is_some() && matches!(self.reason, Some(StopReason::MaxDuration | StopReason::Inactivity))
    }
}

impl Recording {
    pub fn start(options: Options, opening: Opening) -> Result<Self> {
        let state = State::open(&options, &opening).map_err(|cause| {
            Error::io(format_args!("record in {}", options.dir.display()), cause)
                .with_hint(Hint::ChooseRecordingDir)
        })?;
        let id = format!("rec-{}", random_hex(8));
        let shared = Arc::new(Shared { id, options, state: Mutex::new(state), closed: Condvar::new() });
        let recording = Self(Arc::new(StopOnDrop(shared.clone())));
        shared.start_timer().map_err(|cause| Error::io("start the recording's timer", cause))?;
        Ok(recording)
    }

    /// Records a whole session: a limit ends one file, and the next command starts another.
    pub fn of_session(options: Options, opening: Opening) -> Result<Self> {
        let recording = Self::start(options, opening.clone())?;
        recording.shared().state.lock().sequel = Some(opening);
        Ok(recording)
    }

    pub fn is_paused(&self) -> bool {
        self.shared().state.lock().is_paused()
    }

    /// How many files it has begun.
    pub fn files(&self) -> usize {
        self.shared().state.lock().files
    }

    pub fn started(&self) -> Started {
        let Shared { id, state, options, .. } = &**self.shared();
        Started {
            recording_id: id.clone(),
            path: state.lock().path.display().to_string(),
            format: "v2".into(),
            mode: options.mode,
            max_duration: options.max_duration.as_secs_f64(),
            inactivity_timeout: options.inactivity_timeout.as_secs_f64(),
        }
    }

    /// Writes the event. An error means that the file could not be written, which ends the recording.
    pub fn observe(&self, event: &Event) -> io::Result<Interest> {
        self.shared().observe(event)
    }

    /// Stops it, unless it has stopped already: the first reason is kept.
    pub fn stop(&self, reason: StopReason) -> Summary {
        let shared = self.shared();
        let mut state = shared.state.lock();
        state.sequel = None;
        let stop_reason = shared.stop(&mut state, reason);
        Summary {
            recording_id: shared.id.clone(),
            path: state.path.display().to_string(),
            duration_ms: state.duration.as_millis() as u64,
            bytes_written: state.length,
            saved: state.saved,
            mode: shared.options.mode,
            stop_reason,
            error: state.error.as_ref().map(|cause| Error::io("write the recording", cause).message),
        }
    }

    fn shared(&self) -> &Arc<Shared> {
        &self.0.0
    }
}

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.stop(&mut self.0.state.lock(), StopReason::ServerShutdown);
    }
}

impl Shared {
    fn start_timer(self: Arc<Self>) -> io::Result<()> {
        std::thread::Builder::new().name("recording".into()).spawn(move || self.enforce_limits()).map(drop)
    }

    fn observe(self: &Arc<Self>, event: &Event) -> io::Result<Interest> {
        let state = &mut *self.state.lock();
        let goes_on = match (event, &mut state.sequel) {
            (Event::Resize(size), Some(sequel)) => {
                sequel.size = *size;
                false
            }
            (Event::Output(_), _) => state.reason == Some(StopReason::Inactivity),
            (event, _) => matches!(event, Event::Command(_)),
        };
        if goes_on
            && state.is_paused()
            && let Some(sequel) = state.sequel.take()
        {
            let next = State::open(&self.options, &sequel)
                .inspect_err(|cause| state.error = Some(cause.to_string()))?;
            *state = State { sequel: Some(sequel), files: state.files + 1, ..next };
            self.clone().start_timer()?;
        }
        let Some(file) = &mut state.file else {
            return Ok(if state.is_paused() { Interest::More } else { Interest::Done });
        };
        let now = state.began.elapsed();
        state.last_event = now;
        let written = match event {
            Event::Output(bytes) => file.output(now, bytes),
            Event::Resize(size) => file.resize(now, *size),
            Event::Command(command) => file.marker(now, command),
            Event::Unmasked(_) => Ok(()),
            Event::Finished(code) => {
                state.failed |= *code != 0 && self.options.commands_count;
                Ok(())
            }
            Event::Exit(code) => {
                state.failed |= *code != 0;
                self.stop(state, StopReason::SessionExit);
                return Ok(Interest::Done);
            }
        };
        let Err(cause) = written else { return Ok(Interest::More) };
        tracing::warn!("The recording {} ended early: {cause}.", state.path.display());
        state.error = Some(cause.to_string());
        self.close(state);
        Err(cause)
    }

    /// Returns the first reason that was given.
    fn stop(&self, state: &mut State, reason: StopReason) -> StopReason {
        self.close(state);
        *state.reason.get_or_insert(reason)
    }

    fn close(&self, state: &mut State) {
        // Closed before it is removed, as Windows requires.
        let Some(length) = state.file.take().map(|file| file.length()) else { return };
        state.length = length;
        state.duration = state.began.elapsed();
        if self.options.mode == Mode::OnFailure && !state.failed {
            let _ = std::fs::remove_file(&state.path);
        }
        state.saved = state.path.exists();
        self.closed.notify_all();
    }

    /// Sleeps from one deadline to the next. Output does not wake it: it finds the deadline moved.
    fn enforce_limits(&self) {
        let mut state = self.state.lock();
        while state.file.is_some() {
            match self.next_deadline(state.began, state.last_event) {
                Some((deadline, reason)) if deadline <= Instant::now() => _ = self.stop(&mut state, reason),
                Some((deadline, _)) => _ = self.closed.wait_until(&mut state, deadline),
                None => return,
            }
        }
    }

    fn next_deadline(&self, began: Instant, last_event: Duration) -> Option<(Instant, StopReason)> {
        [
            (Duration::ZERO, self.options.max_duration, StopReason::MaxDuration),
            (last_event, self.options.inactivity_timeout, StopReason::Inactivity),
        ]
        .into_iter()
        .filter(|(_, limit, _)| !limit.is_zero())
        .filter_map(|(from, limit, reason)| Some((began.checked_add(from.checked_add(limit)?)?, reason)))
        .min_by_key(|(deadline, _)| *deadline)
    }
}

#[cfg(test)]
mod tests {
    use term::screen::Size;

    use super::*;

    fn start(dir: &tempfile::TempDir, options: Options) -> Recording {
        let size = Size { cols: 80, rows: 24 };
        let opening = Opening { size, title: String::new(), shell: "sh".into(), repaint: Vec::new() };
        Recording::start(Options { dir: dir.path().into(), ..options }, opening).unwrap()
    }

    #[test]
    fn zero_and_endless_limits_set_no_deadline() {
        let dir = tempfile::tempdir().unwrap();
        let options = Options {
            max_duration: Duration::ZERO,
            inactivity_timeout: Duration::MAX,
            ..crate::recording::default_options()
        };
        assert_eq!(start(&dir, options).shared().next_deadline(Instant::now(), Duration::from_secs(1)), None);
    }

    #[test]
    fn an_event_moves_only_the_inactivity_deadline() {
        let dir = tempfile::tempdir().unwrap();
        let recording = start(&dir, crate::recording::default_options());
        let began = Instant::now();
        let deadline = |last_event| {
            let (at, reason) =
                recording.shared().next_deadline(began, Duration::from_secs(last_event)).unwrap();
            ((at - began).as_secs(), reason)
        };
        assert_eq!(deadline(100), (700, StopReason::Inactivity));
        assert_eq!(deadline(3500), (3600, StopReason::MaxDuration));
    }

    #[test]
    fn dropping_the_last_handle_stops_it() {
        let dir = tempfile::tempdir().unwrap();
        let recording =
            start(&dir, Options { mode: Mode::OnFailure, ..crate::recording::default_options() }).clone();
        assert_eq!(dir.path().read_dir().unwrap().count(), 1);
        drop(recording);
        assert_eq!(dir.path().read_dir().unwrap().count(), 0);
    }
}
