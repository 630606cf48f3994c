//! Recording sessions.

use std::path::Path;

use engine::protocol::Op;
use term::error::Result;

use super::{Effect, SESSION, Tool};
use crate::mcp::arguments::{Kind, optional, required};
use crate::mcp::call::Call;
use crate::mcp::reply::Reply;
use crate::process;
use crate::recording::{Mode, Options, Started};

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "startRecording",
        about: "Record a session to an asciicast file. on-failure keeps the file only if a command failed.",
        effect: Effect::Records,
        params: &[
            optional("mode", Kind::Choice(&["always", "on-failure"]), ""),
            optional("outputDir", Kind::Text, ""),
            optional("idleTimeLimit", Kind::AnySeconds, "Longest pause on playback, in seconds"),
            optional("maxDuration", Kind::AnySeconds, "Seconds; 0 for no limit"),
            optional("inactivityTimeout", Kind::AnySeconds, "Seconds; 0 for no limit"),
            optional("format", Kind::Choice(&["v2"]), ""),
            SESSION,
        ],
        run: |call| Box::pin(start_recording(call)),
    },
    Tool {
        name: "stopRecording",
        about: "Stop a recording and get its path.",
        effect: Effect::Records,
        params: &[required("recordingId", Kind::Text, "")],
        run: |call| {
            let (workspace, id) = (call.workspace(), call.args.string("recordingId").unwrap_or_default());
            Box::pin(async move { Ok(Reply::json(&workspace.stop_recording(&id).await?)) })
        },
    },
];

async fn start_recording(call: &mut Call<'_>) -> Result<Reply> {
    let (defaults, args) = (&call.server.settings.recording, &call.args);
    let dir = args
        .text("outputDir")
        .map(|dir| process::expand(Path::new(dir), &call.workspace().settings().defaults.cwd));
    let options = Options {
        mode: args.choice("mode").unwrap_or(Mode::Always),
        commands_count: true,
        dir: dir.unwrap_or(defaults.dir.clone()),
        idle_time_limit: args.seconds("idleTimeLimit").unwrap_or(defaults.idle_time_limit),
        max_duration: args.seconds("maxDuration").unwrap_or(defaults.max_duration),
        inactivity_timeout: args.seconds("inactivityTimeout").unwrap_or(defaults.inactivity_timeout),
    };
    let started: Started = call.send(Op::StartRecording(options)).await?;
    Ok(Reply::json(&started).with("session_id", call.id()))
}
