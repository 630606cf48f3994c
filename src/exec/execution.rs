//! A one-shot command's process and output, which can be read after its call has returned.

use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use engine::command_log::CommandLog;
use engine::protocol::{ClientView, Notice, Outcome, Read, Select, State, Status};
use parking_lot::Mutex;
use policy::secrets::{Masker, Secrets};
use term::error::{Error, Result};
use term::output::{Budget, Excerpt};
use term::screen::Size;
use tokio::sync::watch;

use super::{Capture, EXIT_WAIT, ExecSpec};
use crate::os::{KillOnDrop, Owner, Piped, Report};
use crate::process::{Folder, Program};
use crate::reading::LogOwner;
use crate::task::{blocking, on_own_thread};
use crate::{os, process, reading};

const CHUNK_BYTES: usize = 64 << 10;
/// How often a silent command is checked for a program that waits for keys.
const KEY_WAIT_INTERVAL: Duration = Duration::from_millis(500);
/// The least time that the pump gets after a timeout, in case we were paused until just then.
const MIN_CATCH_UP: Duration = Duration::from_millis(10);

pub struct Execution {
    /// With its secrets masked, if its output has.
    pub(super) command: String,
    /// Has stderr too, if that is interleaved. Background jobs may still add to both.
    pub(super) stdout: Mutex<CommandLog>,
    stderr: Mutex<CommandLog>,
    pub(super) pid: u32,
    exit: watch::Sender<Option<i32>>,
    background: watch::Sender<Background>,
    /// Why it was ended, other than by its timeout.
    pub(super) notices: Mutex<Vec<Notice>>,
}

/// What became of a command after its call had to return.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Background {
    #[default]
    Done,
    Running,
    TimedOut,
}

pub(super) async fn start(spec: Arc<ExecSpec>, owner: Owner) -> Result<(Arc<Execution>, KillOnDrop)> {
    on_own_thread("exec", move |started| {
        let (piped, _script, secrets) = match spawn(&spec, &owner) {
            Ok(spawned) => spawned,
            Err(error) => return drop(started.send(Err(error))),
        };
        let [stdout, stderr] = [(); 2].map(|()| {
            let mut log = CommandLog::new(Size::MAX, crate::reading::open_spill);
            log.transcript.keep_alternate_text();
            Mutex::new(log)
        });
        let mut command = spec.program.command.clone().unwrap_or_default();
        if let Some(secrets) = &secrets {
            secrets.mask_in_place(&mut command);
        }
        let (exit, background, notices) = Default::default();
        let execution =
            Arc::new(Execution { command, stdout, stderr, pid: piped.pid(), exit, background, notices });
        let _ = started.send(Ok((execution.clone(), KillOnDrop::new(&owner))));
        execution.pump(piped, spec.capture == Capture::Raw, secrets);
    })
    .await
}

/// Also returns the folder that may hold the command, and the secrets to mask.
fn spawn(spec: &ExecSpec, owner: &Owner) -> Result<(Piped, Option<Folder>, Option<Secrets>)> {
    let Program { launch, folder, secrets, .. } = Program::prepare(&spec.program, spec.stdin.as_ref())?;
    // A thread fills the pipe, so that a program which prints before it reads cannot deadlock us.
    let fill = |text: String| {
        let (reader, mut writer) = std::io::pipe()?;
        std::thread::Builder::new().name("stdin".into()).spawn(move || writer.write_all(text.as_bytes()))?;
        Ok::<_, std::io::Error>(reader)
    };
    let stdin = spec.stdin.clone().map(fill).transpose().map_err(|error| Error::io("pass stdin", error))?;
    let start = |launch| Piped::spawn(launch, owner, stdin, !matches!(spec.capture, Capture::Interleaved(_)));
    let piped = process::spawn(&spec.program, launch, folder.as_ref(), start)?;
    Ok((piped, folder, if spec.program.guards.masks() { secrets } else { None }))
}

impl Execution {
    pub async fn read(self: &Arc<Self>, request: Read) -> Result<Outcome> {
        let status = self.status();
        let mut outcome = reading::read(&**self, request, &ClientView::default()).await?;
        reading::condense(self, &mut outcome.output).await?;
        outcome
            .notices
            .extend((*self.background.borrow() == Background::TimedOut).then_some(Notice::KilledAtTimeout));
        outcome.notices.extend(self.notices.lock().clone());
        Ok(Outcome { status, ..outcome })
    }

    /// Waits for a command that was left running.
    pub async fn wait_and_read(self: &Arc<Self>, timeout: Duration, budget: Budget) -> Result<Outcome> {
        let mut background = self.background.subscribe();
        let timed_out = tokio::time::timeout(timeout, background.wait_for(|it| *it != Background::Running))
            .await
            .is_err();
        Ok(Outcome {
            timed_out,
            ..self.read(Read { select: Select::Whole, command_id: None, budget }).await?
        })
    }

    pub(super) fn leave_running(
        self: &Arc<Self>,
        finishing: impl Future<Output = Result<Outcome>> + Send + 'static,
    ) {
        self.background.send_replace(Background::Running);
        let execution = self.clone();
        tokio::spawn(async move {
            let timed_out = finishing.await.is_ok_and(|outcome| outcome.timed_out);
            execution.background.send_replace(if timed_out {
                Background::TimedOut
            } else {
                Background::Done
            });
        });
    }

    pub(super) fn exit_code(&self) -> Option<i32> {
        *self.exit.borrow()
    }

    pub(super) fn status(&self) -> Status {
        let is_running = *self.background.borrow() == Background::Running && self.exit_code().is_none();
        let state = if is_running { State::Running } else { State::Ended };
        Status { state, exit_code: self.exit_code(), ..Status::default() }
    }

    /// Returns false if it has not ended in that time.
    pub(super) async fn wait(&self, timeout: Duration) -> bool {
        tokio::time::timeout(timeout, self.exit.subscribe().wait_for(Option::is_some)).await.is_ok()
    }

    /// As [`Self::wait`], but if we were paused or starved, the pump gets time to report an end that came
    /// meanwhile.
    pub(super) async fn wait_out_timeout(&self, timeout: Duration) -> bool {
        let began = Instant::now();
        self.wait(timeout).await
            || self.wait(began.elapsed().saturating_sub(timeout).clamp(MIN_CATCH_UP, EXIT_WAIT)).await
    }

    /// Resolves with the name of a program that has gone silent, and waits for keys that cannot come.
    pub(super) async fn program_waiting_for_keys(&self) -> String {
        let printed = || [&self.stdout, &self.stderr].map(|log| log.lock().transcript.end());
        loop {
            let (before, pid) = (printed(), self.pid);
            tokio::time::sleep(KEY_WAIT_INTERVAL).await;
            if printed() == before
                && let Ok(Some(program)) = blocking(move || os::reading_own_stderr(pid)).await
            {
                return program;
            }
        }
    }

    fn pump(&self, mut piped: Piped, is_raw: bool, secrets: Option<Secrets>) {
        let logs = [&self.stdout, &self.stderr];
        let mut maskers = secrets.map(|secrets| [secrets.clone(), secrets].map(Masker::for_pipe));
        let append = |stream: usize, bytes: &[u8]| {
            let transcript = &mut logs[stream].lock().transcript;
            if is_raw { transcript.append_raw(bytes) } else { transcript.feed(bytes) }
        };
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            let (stream, count) = match piped.next(&mut buffer) {
                Report::Output(count) => (0, count),
                Report::Errors(count) => (1, count),
                Report::Exited(code) => {
                    for (stream, masker) in maskers.iter_mut().flatten().enumerate() {
                        append(stream, &masker.mask_last(b""));
                    }
                    self.stdout.lock().transcript.flush();
                    self.stderr.lock().transcript.flush();
                    self.exit.send_replace(Some(code));
                    continue;
                }
                Report::Timeout | Report::Closed => return,
            };
            match &mut maskers {
                Some(maskers) => append(stream, &maskers[stream].mask(buffer[..count].to_vec())),
                None => append(stream, &buffer[..count]),
            }
        }
    }

    /// Adds the output to `outcome`.
    pub(super) fn collect(&self, capture: Capture, mut outcome: Outcome) -> Outcome {
        let (mut stdout, mut stderr) = (self.stdout.lock(), self.stderr.lock());
        if stdout.transcript.oldest() > 0 || stderr.transcript.oldest() > 0 {
            outcome.notices.push(Notice::OutputLost);
        }
        let errors = stderr.transcript.whole();
        let Some(budget) = capture.budget() else {
            outcome.output = Excerpt::clip(&stdout.transcript.whole(), Budget::UNLIMITED);
            outcome.stderr = Excerpt::clip(&errors, Budget::UNLIMITED);
            return outcome;
        };
        // Stderr moves to the end of stdout, so that a later read has one set of line numbers.
        let section = stdout.section(None);
        let transcript = &mut stdout.transcript;
        let split = if errors.is_empty() { transcript.end() } else { transcript.begin_section().offset };
        if !errors.is_empty() {
            transcript.feed(b"[stderr]\n");
            transcript.feed(errors.as_bytes());
        }
        let (whole, error_size) = (budget.amount(), (transcript.end() - split) as usize);
        let for_errors = error_size.min((whole / 2).max(whole.saturating_sub(split as usize)));
        let mut page = |range, amount| transcript.page(&[range], section, budget.with_amount(amount)).excerpt;
        outcome.output = page(0..split, whole - for_errors);
        outcome.stderr = page(split..u64::MAX, for_errors);
        outcome.output.total_lines = stdout.total_lines();
        outcome
    }
}

impl LogOwner for Execution {
    fn with_log<T>(&self, then: impl FnOnce(&mut CommandLog) -> T) -> T {
        then(&mut self.stdout.lock())
    }
}
