//! Running commands.

use engine::protocol::{Op, RUN_TIMEOUT, Run};
use term::error::Result;

use super::{Effect, KEEP, LISTENING, LOCAL, MAX_CHARS, SHELL, TIMEOUT, Tool};
use crate::exec::{Capture, ExecSpec};
use crate::mcp::arguments::{Kind, optional, required};
use crate::mcp::call::Call;
use crate::mcp::reply;
use crate::mcp::reply::{Reply, ReplyKind};

/// Stands for a one-shot command's id, which takes room in the reply but is not known until it has run.
const LONG_ID: &str = "exec-1000000";

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "persistent_shell",
        about: "Run a command in a terminal session that keeps its directory, variables and functions. Returns the \
            output and exit code as soon as it ends, or as soon as it waits for input. At the timeout it returns the \
            output so far and leaves it running. Takes any script, many lines too. Also works inside ssh, su or a \
            nested shell.",
        effect: Effect::Runs,
        params: &[
            required("command", Kind::Text, ""),
            optional(
                "session_id",
                Kind::Text,
                "A new name starts a new session. Default, in every tool: the active session",
            ),
            TIMEOUT,
            optional("until", Kind::Text, "Also return when the output matches this regex"),
            LISTENING,
            optional("shell", Kind::Text, "For a new session: name or path"),
            optional("cwd", Kind::Text, "The shell changes to it first, and stays"),
            LOCAL,
            KEEP,
            MAX_CHARS,
        ],
        run: |call| Box::pin(persistent_shell(call)),
    },
    Tool {
        name: "execute_command",
        about: "Run one command with no terminal and nothing kept, and get its output and exit code. It cannot be \
            asked anything, and is killed at the timeout. For questions, servers or state use persistent_shell.",
        effect: Effect::Runs,
        params: &[
            required("command", Kind::Text, ""),
            TIMEOUT,
            SHELL,
            optional("capture_stderr", Kind::Flag, "Show stderr apart, not interleaved"),
            optional("cwd", Kind::Text, ""),
            optional("env", Kind::Env, "Added variables"),
            optional("stdin", Kind::Text, ""),
            MAX_CHARS,
        ],
        run: |call| Box::pin(execute_command(call)),
    },
];

async fn persistent_shell(call: &mut Call<'_>) -> Result<Reply> {
    let command = call.args.string("command").unwrap_or_default();
    let (until, listening) = (call.args.string("until"), call.args.flag("listening") == Some(true));
    let (local, stdin) = (call.args.flag("local"), call.stdin.take());
    let request =
        Run { until, listening, local, stdin, ..Run::new(command, call.timeout(), call.budget().await?) };
    let outcome = call.send(Op::Run(request)).await?;
    Ok(call.reply(&outcome, ReplyKind::Waited))
}

async fn execute_command(call: &mut Call<'_>) -> Result<Reply> {
    call.inner.release_ticket();
    let place = call.workspace().spec_for(&mut call.inner.start).await?;
    let budget = reply::budget(call.args.whole("max_chars"), LONG_ID);
    let is_apart = call.args.flag("capture_stderr") == Some(true);
    let spec = ExecSpec {
        stdin: call.args.string("stdin"),
        timeout: call.timeout_or(RUN_TIMEOUT),
        max_wait: call.max_wait(),
        ..ExecSpec::new(
            call.args.string("command").unwrap_or_default(),
            place,
            if is_apart { Capture::Sections(budget) } else { Capture::Interleaved(budget) },
        )
    };
    let (id, outcome) = call.workspace().execute(call.inner.client, spec, &mut call.inner.checks).await?;
    let reply = Reply::of(&id, &outcome, ReplyKind::OneShot, call.began.elapsed(), None, call.face());
    Ok(Reply { is_error: outcome.timed_out && outcome.status.is_finished(), ..reply })
}
