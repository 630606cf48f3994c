//! `terminal-mcp events`.

use std::io::Write;

use term::error::Result;

use super::Context;
use crate::config::Config;
use crate::os;
use crate::workspace::{News, Workspace};

pub async fn run(config: Config, only_unseen: bool, context: Context) -> Result<i32> {
    let workspace = Workspace::new(config.sessions(false).await?, Vec::new());
    let print = |session_id, status| {
        os::Stdout.write_all(format!("{}\n", News { session_id, status }.to_json()).as_bytes()).is_ok()
    };
    if let Some(kept) = workspace.kept() {
        context.stop.run_until_cancelled(kept.follow_events(only_unseen, print)).await;
    }
    os::tidy_runtime_dir();
    Ok(0)
}
