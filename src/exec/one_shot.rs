//! A one-shot command's process and output, which can be read after its call has returned.

use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use engine::command_log::{CommandLog, MAX_TEXT_BYTES};
use engine::protocol::{ClientView, CommandInfo, CommandReport, Notice, Outcome, Read, State, Status, Who};
use parking_lot::Mutex;
use policy::secrets::{Masker, Secrets};
use term::error::{Error, Result};
use term::output::{Budget, Excerpt};
use term::screen::Size;
use tokio::sync::watch;

use super::variables::{self, Learn};
use super::{Capture, ExecSpec};
use crate::os::{KillOnDrop, Owner, Piped, Report};
use crate::process::{Folder, Program};
use crate::reading::LogOwner;
use crate::task::{blocking, on_own_thread};
use crate::{os, process, reading};

/// How long killed processes get to be reported gone.
const EXIT_WAIT: Duration = Duration::from_secs(1);
const CHUNK_BYTES: usize = 64 << 10;
/// How often a silent command is checked for a program that waits for keys.
const KEY_WAIT_INTERVAL: Duration = Duration::from_millis(500);
/// The least time that the pump gets after a timeout, in case we were paused until just then.
const MIN_CATCH_UP: Duration = Duration::from_millis(10);

pub struct OneShot {
    /// With its secrets masked, if its output has.
    pub(super) command: String,
    cwd: String,
    /// Has stderr too, if that is interleaved. Background jobs may still add to both.
    pub(super) stdout: Mutex<CommandLog>,
    stderr: Mutex<CommandLog>,
    pub(super) pid: u32,
    pub(super) owner: Owner,
    pub(super) began: Instant,
    pub(super) progress: watch::Sender<Progress>,
}

#[derive(Default)]
pub(super) struct Progress {
    pub exit_code: Option<i32>,
    /// Set once it has ended and its output is complete.
    pub duration: Option<Duration>,
    pub timed_out: bool,
    /// Why we killed it, if its timeout was not the cause.
    ended_by: Option<&'static str>,
    /// Why it was ended, other than by its timeout.
    pub notices: Vec<Notice>,
    /// With the time that it got there, or was last read. None while it runs.
    pub stage: Option<(Stage, Instant)>,
}

/// How much of an ended command its caller has had.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// It ended after its call.
    Unread,
    /// A reply has had a part of its output.
    Cut,
    Shown,
}

pub(super) async fn start(spec: Arc<ExecSpec>, owner: Owner) -> Result<(Arc<OneShot>, KillOnDrop)> {
    let began = Instant::now();
    on_own_thread("exec", move |started| {
        // The sockets of its tmux go there, so no other server may tidy that folder away meanwhile.
        let _in_use = os::runtime_dir().map(|dir| os::FolderLock::new(&dir));
        let (piped, _script, masking) = match spawn(&spec, &owner) {
            Ok(spawned) => spawned,
            Err(error) => return drop(started.send(Err(error))),
        };
        let [stdout, stderr] = [(); 2].map(|()| {
            let mut log = CommandLog::new(Size::MAX, crate::spill::open);
            log.transcript.keep_alternate_text();
            Mutex::new(log)
        });
        let mut command = spec.program.command.clone().unwrap_or_default();
        let mut cwd = spec.program.cwd.to_string_lossy().into_owned();
        if let Some((secrets, _)) = &masking {
            secrets.mask_in_place(&mut cwd);
            secrets.mask_in_place(&mut command);
        }
        let (guard, pid, progress) = (KillOnDrop::new(&owner), piped.pid(), Default::default());
        let one_shot = Arc::new(OneShot { command, cwd, stdout, stderr, pid, owner, began, progress });
        let _ = started.send(Ok((one_shot.clone(), guard)));
        one_shot.pump(piped, spec.capture == Capture::Raw, masking);
    })
    .await
}

/// The secrets to mask, and the way to learn more.
type Masking = (Secrets, Option<Learn>);

/// Also returns the folder that may hold the command.
fn spawn(spec: &ExecSpec, owner: &Owner) -> Result<(Piped, Option<Folder>, Option<Masking>)> {
    let Program { shell, mut launch, folder, secrets, .. } =
        Program::prepare(&spec.program, spec.stdin.as_ref())?;
    let (secrets, mut learn) = (secrets.filter(|_| spec.program.guards.masks()), None);
    if spec.program.args.is_none() {
        process::hide_command(&shell, &mut launch);
        learn = secrets.as_ref().and_then(|_| variables::watch(&spec.program, shell.dialect?, &mut launch));
    }
    // A thread fills the pipe, so that a program which prints before it reads cannot deadlock us.
    let fill = |text: String| {
        let (reader, mut writer) = std::io::pipe()?;
        std::thread::Builder::new().name("stdin".into()).spawn(move || writer.write_all(text.as_bytes()))?;
        Ok::<_, std::io::Error>(reader)
    };
    let stdin = spec.stdin.clone().map(fill).transpose().map_err(|error| Error::io("pass stdin", error))?;
    let start = |launch| Piped::spawn(launch, owner, stdin, !matches!(spec.capture, Capture::Interleaved(_)));
    let piped = process::spawn(&spec.program, launch, folder.as_ref(), start)?;
    Ok((piped, folder, secrets.map(|it| (it, learn))))
}

impl OneShot {
    /// With no selection it gives all the output, whatever was read before.
    pub async fn read(self: &Arc<Self>, request: Read) -> Result<Outcome> {
        let status = self.status();
        let end = self.stdout.lock().transcript.position();
        let mut outcome = reading::read(&**self, request, &ClientView::default()).await?;
        reading::condense(self, &mut outcome.output).await?;
        outcome.shown.output = Some((0, end));
        let progress = self.progress.borrow();
        outcome.notices.extend(progress.timed_out.then_some(Notice::KilledAtTimeout));
        outcome.notices.extend(progress.notices.clone());
        Ok(Outcome { status, ..outcome })
    }

    pub fn status(&self) -> Status {
        match *self.progress.borrow() {
            Progress { duration: None, .. } => Status { state: State::Running, ..Status::default() },
            Progress { exit_code, .. } => Status { state: State::Ended, exit_code, ..Status::default() },
        }
    }

    /// As the first command of a session.
    pub fn info(&self) -> CommandInfo {
        let Progress { exit_code, duration, .. } = *self.progress.borrow();
        CommandInfo {
            host: None,
            id: 1,
            text: self.command[..self.command.floor_char_boundary(MAX_TEXT_BYTES)].to_owned(),
            who: Who::Agent,
            has_ended: duration.is_some(),
            exit_code: duration.and(exit_code),
            duration: duration.unwrap_or_else(|| self.began.elapsed()),
            lines: self.stdout.lock().total_lines(),
        }
    }

    pub(super) fn report(&self, budget: Budget) -> CommandReport {
        let info = self.info();
        let Progress { timed_out, ended_by, .. } = *self.progress.borrow();
        let dropped = info.exit_code.is_none().then_some(CommandReport::CLOSED);
        let why = if timed_out { Some("timed out") } else { ended_by.or(dropped) };
        let output = Some(self.stdout.lock().page(None, budget).excerpt);
        let ended_by = if info.has_ended { why.map(str::to_owned) } else { None };
        CommandReport { info, cwd: Some(self.cwd.clone()), ended_by, output }
    }

    /// Records that a client gets `outcome`, after which it may want to read more.
    pub fn note_read(&self, outcome: &Outcome) {
        if outcome.status.is_finished() {
            self.set_stage(Stage::Cut);
        }
    }

    pub(super) fn set_stage(&self, stage: Stage) {
        self.progress.send_modify(|progress| {
            progress.duration.get_or_insert_with(|| self.began.elapsed());
            progress.stage = Some((stage, Instant::now()));
        });
    }

    pub(super) fn add_notice(&self, notice: Notice) {
        self.progress.send_modify(|progress| progress.notices.push(notice));
    }

    pub(super) fn printed(&self) -> u64 {
        [&self.stdout, &self.stderr].map(|log| log.lock().transcript.end()).iter().sum()
    }

    /// Kills it for a person, and tells its caller so.
    pub async fn interrupt(&self) -> Result<()> {
        if self.note_ending("interrupted") {
            self.add_notice(Notice::Text("the user interrupted it".into()));
            self.kill().await?;
        }
        Ok(())
    }

    /// Returns false if it has exited, or is being ended already.
    fn note_ending(&self, why: &'static str) -> bool {
        self.progress.send_if_modified(|progress| {
            let is_first = progress.exit_code.is_none() && progress.ended_by.is_none();
            progress.ended_by = if is_first { Some(why) } else { progress.ended_by };
            is_first
        })
    }

    /// Ends all that it started.
    pub async fn kill(&self) -> Result<()> {
        self.note_ending(CommandReport::CLOSED);
        let owner = self.owner.clone();
        blocking(move || os::end_processes(&owner)).await?;
        self.exits_within(EXIT_WAIT).await;
        Ok(())
    }

    /// Resolves once it has ended and its output is complete.
    pub async fn ended(&self) {
        let _ = self.progress.subscribe().wait_for(|it| it.duration.is_some()).await;
    }

    async fn exits_within(&self, timeout: Duration) -> bool {
        let mut progress = self.progress.subscribe();
        tokio::time::timeout(timeout, progress.wait_for(|it| it.exit_code.is_some())).await.is_ok()
    }

    /// Returns false if its process has not exited in that time. If we were paused or starved, the pump
    /// gets time to report an exit that came meanwhile.
    pub(super) async fn wait_out_timeout(&self, timeout: Duration) -> bool {
        let began = Instant::now();
        let late_by = || began.elapsed().saturating_sub(timeout);
        self.exits_within(timeout).await || self.exits_within(late_by().clamp(MIN_CATCH_UP, EXIT_WAIT)).await
    }

    /// Resolves with the name of a program that has gone silent, and waits for keys that cannot come.
    pub(super) async fn program_waiting_for_keys(&self) -> String {
        loop {
            let (before, pid) = (self.printed(), self.pid);
            tokio::time::sleep(KEY_WAIT_INTERVAL).await;
            if self.printed() == before
                && let Ok(Some(program)) = blocking(move || os::reading_own_stderr(pid)).await
            {
                return program;
            }
        }
    }

    fn pump(&self, mut piped: Piped, is_raw: bool, masking: Option<Masking>) {
        let (secrets, mut learn) = masking.unzip();
        let logs = [&self.stdout, &self.stderr];
        // A transcript lets text be erased, as a terminal does.
        let masker = if is_raw { Masker::for_pipe } else { Masker::for_terminal };
        let mut maskers = secrets.map(|secrets| [secrets.clone(), secrets].map(masker));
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
                    self.progress.send_modify(|progress| progress.exit_code = Some(code));
                    continue;
                }
                Report::Timeout | Report::Closed => return,
            };
            learn.iter_mut().flatten().for_each(|learn| learn());
            match &mut maskers {
                Some(maskers) => append(stream, &maskers[stream].mask(&buffer[..count])),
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

impl LogOwner for OneShot {
    fn with_log<T>(&self, then: impl FnOnce(&mut CommandLog) -> T) -> T {
        then(&mut self.stdout.lock())
    }
}
