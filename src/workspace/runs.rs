//! One-shot commands. The latest are kept, so that output which was cut from a reply can be read.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use engine::protocol::{Op, Outcome};
use parking_lot::Mutex;
use term::error::{Code, Error, Result};

use super::gate::Start;
use super::{Checks, Client, Workspace, gate};
use crate::exec;
use crate::exec::{Capture, ExecSpec, Execution};
use crate::queue::Turn;

const MAX_KEPT: usize = 8;

type Kept = VecDeque<(String, Arc<Execution>)>;

#[derive(Default)]
pub struct Runs {
    count: AtomicU64,
    kept: Mutex<[Kept; 2]>,
}

impl Runs {
    fn next_id(&self) -> String {
        format!("exec-{}", self.count.fetch_add(1, Ordering::Relaxed) + 1)
    }

    /// Runs whose replies were `cut` are kept apart, so that short ones do not push them out.
    fn keep(&self, id: &str, execution: Arc<Execution>, cut: bool) {
        let kept = &mut self.kept.lock()[usize::from(cut)];
        if kept.len() == MAX_KEPT {
            kept.pop_front();
        }
        kept.push_back((id.to_owned(), execution));
    }

    /// None if `id` was never given to a run.
    pub fn get(&self, id: &str) -> Option<Result<Arc<Execution>>> {
        let number: u64 = id.strip_prefix("exec-")?.parse().ok()?;
        let kept = self.kept.lock().iter().flatten().find(|(kept, _)| kept == id).map(|(_, it)| it.clone());
        let gone = || {
            Error::new(
                Code::NotFound,
                format!("The output of {id} is no longer kept. Run the command again."),
            )
        };
        (1..=self.count.load(Ordering::Relaxed)).contains(&number).then(|| kept.ok_or_else(gone))
    }
}

impl Workspace {
    /// Runs a one-shot command. If its reply has a budget, its output can be read under the returned id.
    pub async fn execute(
        &self,
        client: &Client,
        spec: ExecSpec,
        checks: &mut Checks,
    ) -> Result<(String, Outcome)> {
        let checked = self.check_start(checks, Start::of_exec(&spec), Turn::default());
        let aborted = || Error::new(Code::Aborted, "The call was aborted.");
        spec.cancel.run_until_cancelled(checked).await.ok_or_else(aborted)??;
        let (capture, cwd) = (spec.capture, spec.program.cwd.clone());
        let (execution, mut outcome) =
            exec::execute(spec, self.sessions.local.new_owner(), Some(&self.sessions.local.one_shots))
                .await?;
        let id = std::iter::repeat_with(|| self.runs.next_id())
            .find(|id| !self.sessions.is_taken(id))
            .unwrap_or_default();
        if matches!(capture, Capture::Interleaved(_) | Capture::Sections(_)) {
            let has_more =
                outcome.output.gap.is_some() || outcome.stderr.gap.is_some() || !outcome.status.is_finished();
            if let Some(audit) = checks.audit.clone().filter(|_| !outcome.status.is_finished()) {
                gate::log_run_end(audit, id.clone(), execution.clone(), outcome.elapsed.unwrap_or_default());
            }
            self.runs.keep(&id, execution, has_more);
        }
        outcome.new_cwd = client.set_exec_dir(&cwd);
        Ok((id, outcome))
    }
}

/// Answers a read or a wait that names a one-shot command.
pub(super) async fn read_or_wait(run: Result<Arc<Execution>>, op: Op) -> Result<Outcome> {
    match op {
        Op::Read(request) => run?.read(request).await,
        Op::Wait(wait) if !wait.has_condition() => run?.wait_and_read(wait.timeout, wait.budget).await,
        _ => {
            Err(Error::new(Code::Unsupported, "A one-shot command can only be waited for with no condition."))
        }
    }
}
