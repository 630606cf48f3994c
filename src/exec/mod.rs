//! One command through `shell -c`, on pipes, with no terminal and nothing kept but its output.

mod one_shot;
mod spec;
mod store;
mod variables;
mod wait;

use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use engine::protocol::{ClientView, Notice, Outcome, State, Status, Wait};
pub use one_shot::OneShot;
use parking_lot::Mutex;
use regex::bytes::regex;
pub use spec::{Capture, ExecSpec};
pub use store::Store;
use term::error::{Code, Error, Result};

use self::one_shot::Stage;
use crate::guard::limiter::{Limiter, keep_sampling};
use crate::guard::oom::OomCounter;
use crate::os::{KillOnDrop, Owner};
use crate::reading;
use crate::task::blocking;

static OOM_KILLS: LazyLock<Mutex<OomCounter>> = LazyLock::new(Mutex::default);

/// A command that has started. Dropping it kills the command.
pub struct Started {
    pub one_shot: Arc<OneShot>,
    spec: Arc<ExecSpec>,
    guard: Option<KillOnDrop>,
}

pub async fn start(spec: ExecSpec, owner: Owner) -> Result<Started> {
    let spec = Arc::new(spec);
    OOM_KILLS.lock().before_command();
    let (one_shot, guard) = one_shot::start(spec.clone(), owner).await?;
    if let Some(mut limiter) = Limiter::new(spec.program.guards.limits, &one_shot.owner, one_shot.pid) {
        let one_shot = one_shot.clone();
        // It samples until nothing is left of the command, which may be after its reply.
        tokio::spawn(keep_sampling(move || {
            let sample = limiter.sample(&[], |breach| one_shot.add_notice(Notice::OverLimit(breach)));
            if sample.has_jobs { ControlFlow::Continue(sample.pause) } else { ControlFlow::Break(()) }
        }));
    }
    Ok(Started { one_shot, spec, guard: Some(guard) })
}

impl Started {
    /// Waits for the command's end or its timeout, or leaves it running if the caller cannot wait so long.
    pub async fn outcome(self) -> Result<Outcome> {
        let (one_shot, spec) = (self.one_shot.clone(), self.spec.clone());
        let mut finishing = Box::pin(self.finish());
        let outcome = match spec.capture.budget() {
            Some(budget) if spec.max_wait < spec.timeout => {
                let Ok(outcome) = tokio::time::timeout(spec.max_wait, &mut finishing).await else {
                    tokio::spawn(finishing);
                    let so_far =
                        one_shot.wait(Wait::bare(Duration::ZERO, budget), &ClientView::default()).await?;
                    return Ok(Outcome { elapsed: Some(one_shot.began.elapsed()), ..so_far });
                };
                outcome?
            }
            _ => finishing.await?,
        };
        let is_cut = outcome.output.gap.is_some() || outcome.stderr.gap.is_some();
        one_shot.set_stage(if is_cut { Stage::Cut } else { Stage::Shown });
        Ok(outcome)
    }

    async fn finish(mut self) -> Result<Outcome> {
        let (one_shot, spec) = (&self.one_shot, &self.spec);
        let mut timed_out = false;
        tokio::select! {
            biased;
            () = spec.cancel.cancelled() => {}
            has_exited = one_shot.wait_out_timeout(spec.timeout) => timed_out = !has_exited,
            program = one_shot.program_waiting_for_keys() => one_shot.add_notice(Notice::EndedForWantOfTerminal(program)),
        }
        if let Some(guard) = self.guard.take() {
            guard.disarm();
        }
        let has_exited = one_shot.progress.borrow().exit_code.is_some();
        timed_out &= !has_exited;
        if !has_exited || spec.cancel.is_cancelled() {
            one_shot.kill().await?;
        }
        if spec.cancel.is_cancelled() {
            return Err(Error::new(Code::Aborted, "The call was aborted."));
        }
        let elapsed = Some(if timed_out { spec.timeout } else { one_shot.began.elapsed() });
        let mut outcome = Outcome { timed_out, elapsed, ..Outcome::default() };
        one_shot.progress.send_modify(|progress| {
            let (exit_code, cwd) = (progress.exit_code, Some(spec.program.cwd.clone()));
            if progress.notices.is_empty() && !timed_out && OOM_KILLS.lock().explains(exit_code) {
                progress.notices.push(Notice::OutOfMemory);
            }
            progress.timed_out = timed_out;
            outcome.notices = progress.notices.clone();
            outcome.status = Status { state: State::Ended, exit_code, cwd, ..Status::default() };
        });

        // Only a reply that is cut to a budget is sure to be quick to make.
        let (source, capture) = (one_shot.clone(), spec.capture);
        let collect = move || source.collect(capture, outcome);
        let mut outcome =
            if matches!(capture, Capture::Interleaved(_)) { collect() } else { blocking(collect).await? };
        reading::condense(one_shot, &mut outcome.output).await?;
        reading::condense(one_shot, &mut outcome.stderr).await?;
        let has_failed = outcome.status.exit_code != Some(0) && !timed_out && outcome.notices.is_empty();
        if has_failed && capture.budget().is_some() && wants_a_terminal(&outcome, &one_shot.command) {
            outcome.notices.push(Notice::MayNeedTerminal);
        }
        Ok(outcome)
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        self.one_shot.set_stage(Stage::Unread);
    }
}

fn wants_a_terminal(outcome: &Outcome, command: &str) -> bool {
    let complaint = regex!(
        r"(?i-u)\b(tty|terminal|askpass|pass(word|phrase)|editor|EOFError|stdin|interactive|Inappropriate ioctl)\b"
    );
    let mut texts = [&outcome.output, &outcome.stderr].into_iter().flat_map(|it| [&it.head, &it.tail]);
    // The shell's own `read` fails with no message.
    texts.any(|text| complaint.is_match(text.as_bytes()))
        || (command.contains("read -") && !command.contains("while"))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use term::output::Budget;

    use super::*;
    use crate::process::SessionSpec;

    #[test]
    fn a_command_that_was_left_running_says_why_it_was_ended() {
        let (budget, long) = (Budget::Bytes(1000), Duration::from_secs(60));
        let place = SessionSpec::new(std::env::temp_dir());
        let spec = ExecSpec::new("sleep 600 <&2".into(), place, Capture::Interleaved(budget));
        let spec = ExecSpec { max_wait: Duration::ZERO, timeout: long, ..spec };
        let outcome = crate::task::runtime().unwrap().block_on(async {
            let started = start(spec, Owner::process().child()).await.unwrap();
            let one_shot = started.one_shot.clone();
            started.outcome().await.unwrap();
            one_shot.wait(Wait::bare(long, budget), &ClientView::default()).await.unwrap()
        });
        assert!(matches!(outcome.notices[..], [Notice::EndedForWantOfTerminal(_)]), "{:?}", outcome.notices);
    }
}
