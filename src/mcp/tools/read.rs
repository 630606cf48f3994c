//! Reading output and screens.

use engine::protocol::{Format, Notice, Op, Outcome, Part, Read, Screenshot, Select, View};
use serde_json::json;
use term::error::{Error, Result};

use super::{COUNT, Effect, MAX_CHARS, SESSION, Tool};
use crate::mcp::arguments::{Kind, optional};
use crate::mcp::call::Call;
use crate::mcp::reply::{Reply, ReplyKind};
use crate::workspace::{DEFAULT, Target};

const DEFAULT_LINES: usize = 100;

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "read_output",
        about: "Read or search what commands printed, without waiting: the tool for output. With no arguments: what \
            you have not seen. Otherwise one command's lines, or those that match search, numbered.",
        effect: Effect::Reads,
        params: &[
            SESSION,
            optional(
                "from_line",
                Kind::Whole(-1_000_000_000_000, 1_000_000_000_000),
                "From 1; negative from the end",
            ),
            optional("lines", COUNT, ""),
            optional("search", Kind::Text, "Regular expression"),
            optional("command_id", Kind::Whole(1, 1_000_000_000_000), "Default: the latest"),
            optional("all_commands", Kind::Flag, "Search every command"),
            optional("context", Kind::Whole(0, 100), "Lines around each match"),
            MAX_CHARS,
        ],
        run: |call| Box::pin(read_output(call)),
    },
    Tool {
        name: "takeScreenshot",
        about: "The screen now: the tool for a full-screen program, and for colours. text (the default) and ansi give JSON \
            with the content, the cursor and the highlighted spans. png gives an image.",
        effect: Effect::Reads,
        params: &[optional("format", Kind::Choice(&["text", "ansi", "png", "svg"]), ""), SESSION],
        run: |call| Box::pin(take_screenshot(call)),
    },
    Tool {
        name: "getContent",
        about: "Scrollback and screen as text, with prompts. Prefer read_output.",
        effect: Effect::Reads,
        params: &[optional("visibleOnly", Kind::Flag, "The screen alone"), SESSION, MAX_CHARS],
        run: |call| {
            let part = if call.args.flag("visibleOnly") == Some(true) { Part::Screen } else { Part::All };
            Box::pin(view(call, part))
        },
    },
    Tool {
        name: "get_screen",
        about: "The last lines of a terminal: the tool for the person's own tabs and panes. Without session_id, mode picks: the \
            one you last used or else the frontmost (focus), the one that printed last (recent-output), or the active one (manual).",
        effect: Effect::Reads,
        params: &[
            optional("lines", COUNT, "Default 100"),
            optional("mode", Kind::Choice(&["focus", "recent-output", "manual"]), ""),
            SESSION,
            MAX_CHARS,
        ],
        run: |call| {
            let part = Part::Last(call.args.whole("lines").unwrap_or(DEFAULT_LINES));
            Box::pin(async move {
                if let Some(id) = pick(call).await {
                    call.inner.target = Target::Id(id);
                }
                view(call, part).await
            })
        },
    },
    Tool {
        name: "scroll_back",
        about: "Scrollback from just above the screen, for the person's own tabs and panes.",
        effect: Effect::Reads,
        params: &[optional("pages", COUNT, "Screens. Default 1"), SESSION, MAX_CHARS],
        run: |call| {
            let part = Part::Above(call.args.whole("pages").unwrap_or(1));
            Box::pin(view(call, part))
        },
    },
];

async fn read_output(call: &mut Call<'_>) -> Result<Reply> {
    let (from, lines) = (call.args.whole("from_line"), call.args.whole("lines"));
    let (command_id, context) = (call.args.whole("command_id"), call.args.whole("context").unwrap_or(0));
    let has_range = from.is_some() || lines.is_some();
    let select = match (call.args.string("search"), call.args.flag("all_commands") == Some(true)) {
        (Some(pattern), true) if command_id.is_none() && !has_range => Select::SearchAll { pattern, context },
        (_, true) => {
            return Err(Error::invalid(
                "all_commands needs search, and takes no command_id, from_line or lines.",
            ));
        }
        (Some(pattern), _) => Select::Search { pattern, context, from: from.unwrap_or(1), lines },
        (None, _) if has_range => Select::Range { from: from.unwrap_or(1), lines },
        (None, _) if command_id.is_some() => Select::Whole,
        (None, _) => Select::Unseen,
    };
    let budget = call.budget().await?;
    let outcome = call.send(Op::Read(Read { select, command_id, budget })).await?;
    Ok(call.reply(&outcome, ReplyKind::Read))
}

async fn view(call: &mut Call<'_>, part: Part) -> Result<Reply> {
    let budget = call.budget().await?;
    let mut outcome: Outcome = call.send(Op::View(View { part, budget })).await?;
    if matches!(part, Part::Above(_)) && outcome.output.total_lines == 0 {
        outcome.notices.push(Notice::NoHistory);
    }
    Ok(call.reply(&outcome, ReplyKind::Read))
}

/// The session that `get_screen` reads, if that is not the one that other tools would.
async fn pick(call: &mut Call<'_>) -> Option<String> {
    let (workspace, client) = (call.workspace(), call.inner.client);
    let picked = match (call.args.text("mode"), client.last_used()) {
        _ if call.args.text("session_id").is_some() => None,
        (Some("manual"), _) => None,
        (Some("recent-output"), _) => {
            let all = workspace.list().await.0.into_iter();
            all.max_by(|a, b| a.info.last_activity.total_cmp(&b.info.last_activity))
        }
        (_, Some(last_used)) => return Some(last_used),
        // A shared terminal is what the person means, even if it sits in a tab that we can see.
        _ if workspace.active(client).await != DEFAULT => None,
        _ => workspace.list().await.0.into_iter().find(|listed| listed.frontmost),
    };
    picked.map(|listed| listed.session.id().to_owned())
}

async fn take_screenshot(call: &mut Call<'_>) -> Result<Reply> {
    let format = call.args.choice("format").unwrap_or(Format::Text);
    let shot: Screenshot = call.send(Op::Screenshot(format)).await?;
    let reply = match format {
        Format::Png => {
            let status = call.send(Op::Status).await?;
            Reply { image: Some(shot.content), ..call.reply(&status, ReplyKind::Read) }
        }
        Format::Svg => Reply { text: shot.content, ..Reply::default() },
        Format::Text | Format::Ansi => Reply::json(&json!({
            "content": shot.content,
            "cursor": shot.cursor,
            "dimensions": shot.size,
            "title": shot.title,
            "state": shot.status.state,
            "highlighted": shot.highlighted,
        })),
    };
    Ok(reply.with("session_id", call.id()).with_facts(shot.status.facts()))
}
