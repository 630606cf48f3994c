//! Copying files.

use std::path::Path;
use std::time::Duration;

use engine::protocol::{Direction, FileCopy, Op, Outcome, Overview};
use term::error::Result;

use super::{Effect, SESSION, Tool};
use crate::mcp::arguments::{Kind, optional, required};
use crate::mcp::call::Call;
use crate::mcp::reply::{Reply, ReplyKind};
use crate::{process, workspace};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(400);

pub const TOOLS: &[Tool] = &[Tool {
    name: "copy_file",
    about: "Copy one file between this machine and wherever a session's shell is: through ssh, sudo or a container.",
    effect: Effect::Runs,
    params: &[
        required("direction", Kind::Choice(&["upload", "download"]), ""),
        required("local", Kind::Text, ""),
        required("remote", Kind::Text, ""),
        optional("overwrite", Kind::Flag, ""),
        optional("timeout", Kind::Seconds, "Seconds. Default: none"),
        SESSION,
    ],
    run: |call| Box::pin(copy_file(call)),
}];

async fn copy_file(call: &mut Call<'_>) -> Result<Reply> {
    let place = call.workspace().spec_for(&mut call.inner.start).await?;
    let copy = FileCopy {
        direction: call.args.choice("direction").unwrap_or(Direction::Upload),
        local: process::expand(Path::new(call.args.text("local").unwrap_or_default()), &place.cwd),
        remote: call.args.string("remote").unwrap_or_default(),
        overwrite: call.args.flag("overwrite") == Some(true),
        timeout: call.args.seconds("timeout"),
    };
    // The session checks its own sandbox, but a person's has none.
    match (&place.sandbox, copy.direction) {
        (Some(sandbox), Direction::Upload) => sandbox.check_read(&copy.local)?,
        (Some(sandbox), Direction::Download) => sandbox.check_write(&copy.local)?,
        (None, _) => {}
    }
    let (workspace, client, note) = (call.workspace(), call.inner.client, call.progress_note.clone());
    let target = call.inner.target.clone();
    let follow = async {
        loop {
            tokio::time::sleep(PROGRESS_INTERVAL).await;
            let mut look = workspace::Call::new(client, target.clone());
            if let Ok(Overview { copied: Some((arrived, size)), .. }) =
                workspace.call(&mut look, Op::Overview { ports: false }).await
            {
                *note.lock() = Some(format!("{arrived} of {size} bytes"));
            }
        }
    };
    let outcome: Outcome = tokio::select! {
        outcome = call.send(Op::Run(copy.into_run()?)) => outcome?,
        never = follow => never,
    };
    Ok(call.reply(&outcome, ReplyKind::Waited).with("bytes", outcome.copied()))
}
