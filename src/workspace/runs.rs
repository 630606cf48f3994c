//! The latest one-shot runs, kept so that their cut output can be read.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::error::{Code, Error, Result};
use crate::exec::Execution;

const MAX_KEPT: usize = 8;

type Kept = VecDeque<(String, Arc<Execution>)>;

#[derive(Default)]
pub struct Runs {
    count: AtomicU64,
    kept: Mutex<[Kept; 2]>,
}

impl Runs {
    pub fn next_id(&self) -> String {
        format!("exec-{}", self.count.fetch_add(1, Ordering::Relaxed) + 1)
    }

    /// Runs whose replies were `cut` are kept apart, so that short ones do not push them out.
    pub fn keep(&self, id: &str, execution: Arc<Execution>, cut: bool) {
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
        (number <= self.count.load(Ordering::Relaxed)).then(|| kept.ok_or_else(gone))
    }
}
