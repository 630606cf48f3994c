//! Listing, choosing, creating and closing sessions.

use std::time::Duration;

use engine::protocol::{Action, Info, Input, Notice, Op, Outcome, Read, Select, State};
use serde_json::{Value, json};
use term::error::{Error, Result};
use term::screen::Size;

use super::{Effect, KEEP, MAX_CHARS, SESSION, SHELL, SIDE, Tool, history};
use crate::host::Listed;
use crate::mcp::arguments::{Kind, optional, required};
use crate::mcp::call::Call;
use crate::mcp::reply::{Reply, ReplyKind};
use crate::mcp::wording;
use crate::workspace::Handle;

/// How long a signal or a resize gets to take effect before the reply is made.
const EFFECT_TIMEOUT: Duration = Duration::from_secs(1);

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "list_sessions",
        about: "Every terminal with its state, as JSON: the server's own, and the person's shared shells, tmux panes and tabs.",
        effect: Effect::Reads,
        params: &[],
        run: |call| Box::pin(list_sessions(call)),
    },
    Tool {
        name: "set_active_session",
        about: "Choose the session that your calls without session_id go to.",
        effect: Effect::Selects,
        params: &[required("session_id", Kind::Text, "")],
        run: |call| Box::pin(set_active_session(call)),
    },
    Tool {
        name: "session_manager",
        about: "List, create, close or resize sessions, or signal the program in front. create with command runs that \
            program in place of a prompt. close ends all that the session started. history lists its commands, numbered.",
        effect: Effect::Runs,
        params: &[
            required("action", Kind::Choice(&["list", "create", "close", "resize", "signal", "history"]), ""),
            SESSION,
            SHELL,
            optional("command", Kind::Text, ""),
            optional("cwd", Kind::Text, ""),
            optional("env", Kind::Env, "Added variables"),
            KEEP,
            optional("cols", SIDE, ""),
            optional("rows", SIDE, ""),
            optional("signal", Kind::Text, "Such as INT, TERM or KILL"),
            MAX_CHARS,
        ],
        run: |call| Box::pin(session_manager(call)),
    },
];

/// `{sessions: […]}`, with `warnings` about the places that could not be looked in.
pub(super) fn listing(rows: Vec<(Handle, Value)>, errors: &[Error]) -> Reply {
    let mut listing = json!({"sessions": Value::from_iter(rows.into_iter().map(|(_, row)| row))});
    if !errors.is_empty() {
        listing["warnings"] = errors.iter().map(|it| wording::error(it, wording::Face::Tools)).collect();
    }
    Reply::json(&listing)
}

/// Each session with its row, and an error for each place that could not be looked in.
pub(super) async fn rows(call: &mut Call<'_>) -> (Vec<(Handle, Value)>, Vec<Error>) {
    let active = call.workspace().peek_active(call.inner.client).await;
    call.inner.release_ticket();
    let (all, errors) = call.workspace().list().await;
    let row = |Listed { session, info, .. }: Listed<Handle>| {
        let mut row = info.row(session.id());
        row["is_active"] = (session.id() == active).into();
        row["window_id"] = json!(info.window_id);
        row["tab_id"] = json!(info.tab_id);
        (session, row)
    };
    (all.into_iter().map(row).collect(), errors)
}

async fn list_sessions(call: &mut Call<'_>) -> Result<Reply> {
    let (rows, errors) = rows(call).await;
    Ok(listing(rows, &errors))
}

async fn set_active_session(call: &mut Call<'_>) -> Result<Reply> {
    // The client's next call must not choose its session before this one is done.
    let _ticket = std::mem::take(&mut call.inner.ticket);
    let mut outcome: Outcome = call.send(Op::Status).await?;
    call.inner.client.set_active(call.id());
    outcome.notices.push(Notice::NowActive);
    Ok(call.reply(&outcome, ReplyKind::Read))
}

async fn session_manager(call: &mut Call<'_>) -> Result<Reply> {
    let action = match call.args.text("action") {
        Some("create") => {
            let (_, notices) = create(call).await?;
            let budget = call.budget().await?;
            let mut outcome: Outcome =
                call.send(Op::Read(Read { select: Select::Unseen, command_id: None, budget })).await?;
            outcome.notices.splice(..0, notices.into_iter().chain([Notice::Created]));
            return Ok(call.reply(&outcome, ReplyKind::Waited));
        }
        Some("close") => {
            let id = call.workspace().close(&mut call.inner).await?;
            return Ok(Reply::bracketed("", &id, &["closed".into()]).with("state", json!(State::Ended)));
        }
        Some("history") => return history::history(call).await,
        Some("resize") => match (call.args.whole("cols"), call.args.whole("rows")) {
            (None, None) => return Err(Error::invalid("The resize action needs cols, rows or both.")),
            (cols, rows) => Action::Resize { cols, rows },
        },
        Some("signal") => {
            let missing =
                || Error::invalid("The signal action needs signal: a name such as INT, TERM or KILL.");
            Action::Signal(call.args.string("signal").ok_or_else(missing)?)
        }
        _ => return list_sessions(call).await,
    };
    let request = Input::new(action, EFFECT_TIMEOUT, call.budget().await?);
    let outcome = call.send(Op::Input(request)).await?;
    Ok(call.reply(&outcome, ReplyKind::Waited))
}

pub(super) async fn create(call: &mut Call<'_>) -> Result<(Info, Vec<Notice>)> {
    let default = call.workspace().settings().defaults.size;
    let cols = call.args.whole("cols").unwrap_or(default.cols);
    let rows = call.args.whole("rows").unwrap_or(default.rows);
    call.inner.start.size = Some(Size { cols, rows });
    call.inner.start.command = call.args.string("command");
    call.workspace().create(&mut call.inner).await
}
