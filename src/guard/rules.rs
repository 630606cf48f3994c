//! Judging a script in a bounded time.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use policy::rules::{Place, Rules, STACK_BYTES, Script, Verdict, is_quick_to_parse, unknown};

const PARSE_TIMEOUT: Duration = Duration::from_secs(2);
/// A thread cannot be stopped, so no new one starts while this many are overdue.
const MAX_OVERDUE_THREADS: usize = 2;

/// A place on this machine. The project is the git repository that `start` is in, or else `start`. A server
/// that was started in the home folder has none of its own, and takes the repository of `cwd`.
pub fn local_place(cwd: Option<&Path>, start: &Path) -> Place {
    let home = dirs::home_dir();
    let is_home = |dir: &Path| Some(dir) == home.as_deref();
    let inside = if is_home(start) { cwd.unwrap_or(start) } else { start };
    let mut below_home = inside.ancestors().take_while(|dir| !is_home(dir));
    let project = below_home.find(|dir| dir.join(".git").exists()).unwrap_or(start);
    let [cwd, home, project] =
        [cwd, home.as_deref(), Some(project)].map(|dir| Some(dir?.to_string_lossy().into_owned()));
    let resolve = |path: &str| std::fs::canonicalize(path).ok()?.into_os_string().into_string().ok();
    Place { cwd, home, project, resolve: Some(resolve) }
}

pub async fn judge(rules: &Arc<Rules>, script: Script) -> Verdict {
    if !rules.may_stop(&script) {
        return Verdict::default();
    }
    if is_quick_to_parse(&script) {
        return rules.judge(&script);
    }
    let shared = rules.clone();
    match on_parser_thread(move || shared.judge(&script)).await {
        None if rules.restricts() => unknown("the script is too intricate to be checked"),
        verdict => verdict.unwrap_or_default(),
    }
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
