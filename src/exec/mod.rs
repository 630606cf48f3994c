//! One command through `shell -c`, on pipes, with no terminal and nothing kept but its output.

mod guarded;
mod history;
mod spawn;

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use parking_lot::Mutex;
use regex::bytes::Regex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub use history::History;

use crate::command_log::{self, CommandLog, LogOwner};
use crate::error::{Code, Error, Result};
use crate::guard::Guards;
use crate::guard::secrets::{Masker, Secrets};
use crate::os::{self, KillOnDrop, Owner, Piped, Report};
use crate::output::{Budget, Excerpt};
use crate::sandbox::Sandbox;
use crate::screen::Size;
use crate::task::{blocking, on_own_thread};
use crate::terminal::{Notice, Outcome, RUN_TIMEOUT, Read, ReadCursor, Select, SessionSpec, State, Status};

const CHUNK_BYTES: usize = 64 << 10;
/// How often a silent command is checked for a program that waits for keys.
const KEY_WAIT_INTERVAL: Duration = Duration::from_millis(500);
/// How long killed processes get to be reported gone.
const EXIT_WAIT: Duration = Duration::from_secs(1);
/// For a pause that ends just as the timeout does.
const MIN_CATCH_UP: Duration = Duration::from_millis(10);

#[derive(Debug, Clone)]
pub struct ExecSpec {
    pub command: String,
    /// With these, `command` is a program, which is started with no shell.
    pub args: Option<Vec<String>>,
    pub shell: Option<String>,
    /// It must exist.
    pub cwd: PathBuf,
    pub env: Vec<(String, Option<String>)>,
    pub stdin: Option<String>,
    pub capture: Capture,
    pub timeout: Duration,
    /// The caller can wait no longer than this. If `timeout` is longer, the command is left running.
    pub max_wait: Duration,
    pub sandbox: Option<Arc<Sandbox>>,
    pub guards: Guards,
    /// Kills it. Dropping the future does too, but does not wait until it is gone.
    pub cancel: CancellationToken,
}

impl ExecSpec {
    /// Runs `command` where a session with `place` would start.
    pub fn new(command: String, place: SessionSpec, capture: Capture) -> Self {
        let SessionSpec { shell, args, cwd, env, sandbox, guards, .. } = place;
        Self {
            command,
            args,
            shell,
            cwd,
            env,
            sandbox,
            guards,
            capture,
            stdin: None,
            timeout: RUN_TIMEOUT,
            max_wait: Duration::MAX,
            cancel: CancellationToken::new(),
        }
    }
}

/// What becomes of stdout and stderr.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Capture {
    /// One text, in the order it was printed.
    Interleaved(Budget),
    /// Stdout, and then stderr under a heading.
    Sections(Budget),
    /// Each whole, as plain lines.
    Whole,
    /// Each whole, with no byte changed.
    Raw,
}

pub struct Execution {
    /// With its secrets masked, if its output has.
    command: String,
    /// Has stderr too, if that is interleaved. Background jobs may still add to both.
    stdout: Mutex<CommandLog>,
    stderr: Mutex<CommandLog>,
    pid: u32,
    exit: watch::Sender<Option<i32>>,
    background: watch::Sender<Background>,
    /// What the guards did to it.
    notices: Mutex<Vec<Notice>>,
}

/// What became of a command after its call had to return.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Background {
    #[default]
    Done,
    Running,
    TimedOut,
}

/// Runs the command to its end or its timeout.
pub async fn execute(
    spec: ExecSpec,
    owner: Owner,
    history: Option<&Arc<History>>,
) -> Result<(Arc<Execution>, Outcome)> {
    let began = Instant::now();
    let spec = Arc::new(spec);
    guarded::OOM_KILLS.lock().before_command();
    let (execution, guard) = start(spec.clone(), owner.clone()).await?;
    guarded::enforce_limits(&execution, spec.guards.limits, &owner);
    let is_agents = matches!(spec.capture, Capture::Interleaved(_) | Capture::Sections(_));
    let running = history.filter(|_| is_agents).map(|it| it.begin(&execution));
    let finishing = finish(execution.clone(), spec.clone(), owner, guard, began);
    let mut finishing = Box::pin(finishing.inspect(|_| drop(running)));
    let outcome = match spec.capture {
        Capture::Interleaved(budget) | Capture::Sections(budget) if spec.max_wait < spec.timeout => {
            match tokio::time::timeout(spec.max_wait, &mut finishing).await {
                Ok(outcome) => outcome?,
                Err(_) => {
                    execution.leave_running(finishing);
                    let outcome = execution.wait_and_read(Duration::ZERO, budget).await?;
                    Outcome { elapsed: Some(began.elapsed()), ..outcome }
                }
            }
        }
        _ => finishing.await?,
    };
    Ok((execution, outcome))
}

async fn finish(
    execution: Arc<Execution>,
    spec: Arc<ExecSpec>,
    owner: Owner,
    guard: KillOnDrop,
    began: Instant,
) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    tokio::select! {
        biased;
        () = spec.cancel.cancelled() => {}
        has_ended = execution.wait_out_timeout(spec.timeout) => outcome.timed_out = !has_ended,
        program = execution.program_waiting_for_keys() => outcome.notices.push(Notice::EndedForWantOfTerminal(program)),
    }
    guard.disarm();
    if execution.exit_code().is_none() || spec.cancel.is_cancelled() {
        blocking(move || os::end_processes(&owner)).await?;
        execution.wait(EXIT_WAIT).await;
    } else {
        outcome.timed_out = false;
    }
    if spec.cancel.is_cancelled() {
        return Err(Error::new(Code::Aborted, "The call was aborted."));
    }
    outcome.elapsed = Some(if outcome.timed_out { spec.timeout } else { began.elapsed() });
    outcome.status = Status { cwd: Some(spec.cwd.clone()), ..execution.status() };
    outcome.notices.extend(guarded::cause_of_end(&execution, &outcome));

    // Only a reply that is cut to a budget is sure to be quick to make.
    let (source, capture) = (execution.clone(), spec.capture);
    let collect = move || source.collect(capture, outcome);
    let mut outcome =
        if matches!(capture, Capture::Interleaved(_)) { collect() } else { blocking(collect).await? };
    command_log::condense(&execution, &mut outcome.output).await?;
    command_log::condense(&execution, &mut outcome.stderr).await?;
    let has_failed = outcome.status.exit_code != Some(0) && !outcome.timed_out && outcome.notices.is_empty();
    if has_failed
        && matches!(capture, Capture::Interleaved(_) | Capture::Sections(_))
        && wants_a_terminal(&outcome, &spec.command)
    {
        outcome.notices.push(Notice::MayNeedTerminal);
    }
    Ok(outcome)
}

async fn start(spec: Arc<ExecSpec>, owner: Owner) -> Result<(Arc<Execution>, KillOnDrop)> {
    on_own_thread("exec", move |started| {
        let (piped, _script, secrets) = match spawn::spawn(&spec, &owner) {
            Ok(spawned) => spawned,
            Err(error) => return drop(started.send(Err(error))),
        };
        let [stdout, stderr] = [(); 2].map(|()| {
            let mut log = CommandLog::new(Size::MAX);
            log.transcript.keep_alternate_text();
            Mutex::new(log)
        });
        let (mut command, secrets) = (spec.command.clone(), secrets.filter(|_| spec.guards.masks()));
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

impl Execution {
    pub async fn read(self: &Arc<Self>, request: Read) -> Result<Outcome> {
        let status = self.status();
        let mut outcome = command_log::read(&**self, request, &ReadCursor::default()).await?;
        command_log::condense(self, &mut outcome.output).await?;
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

    fn leave_running(self: &Arc<Self>, finishing: impl Future<Output = Result<Outcome>> + Send + 'static) {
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

    fn exit_code(&self) -> Option<i32> {
        *self.exit.borrow()
    }

    fn status(&self) -> Status {
        let is_running = *self.background.borrow() == Background::Running && self.exit_code().is_none();
        let state = if is_running { State::Running } else { State::Ended };
        Status { state, exit_code: self.exit_code(), ..Status::default() }
    }

    /// Returns false if it has not ended in that time.
    async fn wait(&self, timeout: Duration) -> bool {
        tokio::time::timeout(timeout, self.exit.subscribe().wait_for(Option::is_some)).await.is_ok()
    }

    /// As [`Self::wait`], but if we were paused or starved, the pump gets time to report an end that came
    /// meanwhile.
    async fn wait_out_timeout(&self, timeout: Duration) -> bool {
        let began = Instant::now();
        self.wait(timeout).await
            || self.wait(began.elapsed().saturating_sub(timeout).clamp(MIN_CATCH_UP, EXIT_WAIT)).await
    }

    /// Resolves with the name of a program that has gone silent, and waits for keys that cannot come.
    async fn program_waiting_for_keys(&self) -> String {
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
    fn collect(&self, capture: Capture, mut outcome: Outcome) -> Outcome {
        let (mut stdout, mut stderr) = (self.stdout.lock(), self.stderr.lock());
        if stdout.transcript.oldest() > 0 || stderr.transcript.oldest() > 0 {
            outcome.notices.push(Notice::OutputLost);
        }
        let errors = stderr.transcript.whole();
        let (Capture::Interleaved(budget) | Capture::Sections(budget)) = capture else {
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

fn wants_a_terminal(outcome: &Outcome, command: &str) -> bool {
    static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i-u)\b(tty|terminal|askpass|pass(word|phrase)|editor|EOFError|stdin|interactive|Inappropriate ioctl)\b";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let mut texts = [&outcome.output, &outcome.stderr].into_iter().flat_map(|it| [&it.head, &it.tail]);
    // The shell's own `read` fails with no message.
    texts.any(|text| COMPLAINT.is_match(text.as_bytes()))
        || (command.contains("read -") && !command.contains("while"))
}
