//! Tools that clients of the older servers call. They are not listed, since others do the same.

use engine::protocol::{Op, Outcome, Part, View};
use serde_json::json;
use term::error::Result;
use term::output::Budget;

use super::{COUNT, Effect, SHELL, SIDE, Tool, manage};
use crate::mcp::arguments::{Kind, optional, required};
use crate::mcp::call::Call;
use crate::mcp::reply::Reply;
use crate::workspace;

const DEFAULT_LINES: usize = 50;
const EACH_SESSION: Budget = Budget::Bytes(16 << 10);

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "createSession",
        about: "Start a session, and get its sessionId as JSON.",
        effect: Effect::Runs,
        params: &[SHELL, optional("cols", SIDE, ""), optional("rows", SIDE, "")],
        run: |call| Box::pin(create_session(call)),
    },
    Tool {
        name: "listSessions",
        about: "As list_sessions, with each id also under sessionId.",
        effect: Effect::Reads,
        params: &[],
        run: |call| Box::pin(sessions(call, None)),
    },
    Tool {
        name: "destroySession",
        about: "Close a session.",
        effect: Effect::Runs,
        params: &[required("session_id", Kind::Text, "")],
        run: |call| {
            Box::pin(async {
                let id = call.workspace().close(&mut call.inner).await?;
                Ok(Reply::json(&json!({"success": true, "sessionId": id})).with("session_id", id))
            })
        },
    },
    Tool {
        name: "get_all_terminal_info",
        about: "As list_sessions, with each session's last lines under content.",
        effect: Effect::Reads,
        params: &[optional("lines", COUNT, "Default 50")],
        run: |call| Box::pin(sessions(call, Some(call.args.whole("lines").unwrap_or(DEFAULT_LINES)))),
    },
];

async fn create_session(call: &mut Call<'_>) -> Result<Reply> {
    let (info, _) = manage::create(call).await?;
    let shell = info.shell.as_deref().map(|path| path.to_string_lossy());
    let created =
        json!({"sessionId": call.id(), "shell": shell, "cols": info.size.cols, "rows": info.size.rows});
    Ok(Reply::json(&created).with("session_id", call.id()).with_facts(info.status.facts()))
}

async fn sessions(call: &mut Call<'_>, lines: Option<usize>) -> Result<Reply> {
    let (mut rows, mut errors) = manage::rows(call).await;
    for (session, row) in &mut rows {
        row["sessionId"] = session.id().into();
        let Some(lines) = lines else { continue };
        let view = Op::View(View { part: Part::Last(lines), budget: EACH_SESSION });
        let mut look =
            workspace::Call { is_delivered: |_| false, ..workspace::Call::to(call.inner.client, session) };
        match call.workspace().call::<Outcome>(&mut look, view).await {
            Ok(outcome) => row["content"] = outcome.output.render(|_| "[…]".into()).into(),
            Err(error) => errors.push(error),
        }
    }
    Ok(manage::listing(rows, &errors))
}
