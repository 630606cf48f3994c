//! Judging a script in a bounded time.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use policy::rules::{Rules, STACK_BYTES, Script, Verdict, is_quick_to_parse, unknown};

const PARSE_TIMEOUT: Duration = Duration::from_secs(2);
/// A thread cannot be stopped, so no new one starts while this many are overdue.
const MAX_OVERDUE_THREADS: usize = 2;

pub async fn judge(rules: &Arc<Rules>, script: Script) -> Verdict {
    if is_quick_to_parse(&script) {
        return rules.judge(&script);
    }
    let rules = rules.clone();
    let judged = on_parser_thread(move || rules.judge(&script)).await;
    judged.unwrap_or_else(|| unknown("the script is too intricate to be checked"))
}

/// None if `work` panics or takes too long.
async fn on_parser_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    static OVERDUE: AtomicUsize = AtomicUsize::new(0);
    if OVERDUE.load(Ordering::Relaxed) >= MAX_OVERDUE_THREADS {
        return None;
    }
    let (sender, mut receiver) = tokio::sync::oneshot::channel();
    let thread = std::thread::Builder::new().name("rules".into()).stack_size(STACK_BYTES);
    thread.spawn(move || drop(sender.send(work()))).ok()?;
    if let Ok(result) = tokio::time::timeout(PARSE_TIMEOUT, &mut receiver).await {
        return result.ok();
    }
    OVERDUE.fetch_add(1, Ordering::Relaxed);
    tokio::spawn(async move {
        let _ = receiver.await;
        OVERDUE.fetch_sub(1, Ordering::Relaxed);
    });
    None
}
