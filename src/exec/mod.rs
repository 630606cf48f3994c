//! One command through `shell -c`, on pipes, with no terminal and nothing kept but its output.

mod execution;
mod history;
mod limits;

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use engine::protocol::{Notice, Outcome, RUN_TIMEOUT, Status};
pub use execution::Execution;
use futures_util::FutureExt;
pub use history::History;
use regex::bytes::Regex;
use term::error::{Code, Error, Result};
use term::output::Budget;
use tokio_util::sync::CancellationToken;

use crate::os::{KillOnDrop, Owner};
use crate::process::SessionSpec;
use crate::task::blocking;
use crate::{os, reading};

/// How long killed processes get to be reported gone.
const EXIT_WAIT: Duration = Duration::from_secs(1);

#[derive(Debug, Clone)]
pub struct ExecSpec {
    /// It always has a command.
    pub program: SessionSpec,
    pub stdin: Option<String>,
    pub capture: Capture,
    pub timeout: Duration,
    /// The caller can wait no longer than this. If `timeout` is longer, the command is left running.
    pub max_wait: Duration,
    /// Kills it. Dropping the future does too, but does not wait until it is gone.
    pub cancel: CancellationToken,
}

impl ExecSpec {
    /// Runs `command` where a session with `place` would start.
    pub fn new(command: String, place: SessionSpec, capture: Capture) -> Self {
        // With no terminal an editor would sit and wait, and ssh would put a window on someone's desktop.
        let unattended =
            [("EDITOR", Some("false")), ("VISUAL", None), ("SSH_ASKPASS_REQUIRE", Some("never"))];
        let unattended = unattended.map(|(name, value)| (name.into(), value.map(Into::into)));
        Self {
            program: SessionSpec {
                command: Some(command),
                env: [&unattended[..], &place.env].concat(),
                ..place
            },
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

impl Capture {
    /// None if the output is kept whole, for a program and not for an agent.
    pub fn budget(self) -> Option<Budget> {
        match self {
            Self::Interleaved(budget) | Self::Sections(budget) => Some(budget),
            Self::Whole | Self::Raw => None,
        }
    }
}

/// Runs the command to its end or its timeout.
pub async fn execute(
    spec: ExecSpec,
    owner: Owner,
    history: Option<&Arc<History>>,
) -> Result<(Arc<Execution>, Outcome)> {
    let began = Instant::now();
    let spec = Arc::new(spec);
    limits::OOM_KILLS.lock().before_command();
    let (execution, guard) = execution::start(spec.clone(), owner.clone()).await?;
    limits::enforce_limits(&execution, spec.program.guards.limits, &owner);
    let budget = spec.capture.budget();
    let running = history.filter(|_| budget.is_some()).map(|it| it.begin(&execution));
    let finishing = finish(execution.clone(), spec.clone(), owner, guard, began);
    let mut finishing = Box::pin(finishing.inspect(|_| drop(running)));
    let outcome = match budget {
        Some(budget) if spec.max_wait < spec.timeout => {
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
        program = execution.program_waiting_for_keys() => execution.notices.lock().push(Notice::EndedForWantOfTerminal(program)),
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
    outcome.status = Status { cwd: Some(spec.program.cwd.clone()), ..execution.status() };
    outcome.notices.extend(limits::cause_of_end(&execution, &outcome));

    // Only a reply that is cut to a budget is sure to be quick to make.
    let (source, capture) = (execution.clone(), spec.capture);
    let collect = move || source.collect(capture, outcome);
    let mut outcome =
        if matches!(capture, Capture::Interleaved(_)) { collect() } else { blocking(collect).await? };
    reading::condense(&execution, &mut outcome.output).await?;
    reading::condense(&execution, &mut outcome.stderr).await?;
    let has_failed = outcome.status.exit_code != Some(0) && !outcome.timed_out && outcome.notices.is_empty();
    if has_failed && capture.budget().is_some() && wants_a_terminal(&outcome, &execution.command) {
        outcome.notices.push(Notice::MayNeedTerminal);
    }
    Ok(outcome)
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

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_was_left_running_says_why_it_was_ended() {
        let (budget, long) = (Budget::Bytes(1000), Duration::from_secs(60));
        let place = SessionSpec::new(std::env::temp_dir());
        let spec = ExecSpec::new("sleep 600 <&2".into(), place, Capture::Interleaved(budget));
        let spec = ExecSpec { max_wait: Duration::ZERO, timeout: long, ..spec };
        let outcome = crate::task::runtime().unwrap().block_on(async {
            let (execution, _) = execute(spec, Owner::process().child(), None).await.unwrap();
            execution.wait_and_read(long, budget).await.unwrap()
        });
        assert!(matches!(outcome.notices[..], [Notice::EndedForWantOfTerminal(_)]), "{:?}", outcome.notices);
    }
}
