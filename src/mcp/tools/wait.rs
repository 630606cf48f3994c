//! Waiting on one session or several.

use engine::protocol::{Op, Outcome, RUN_TIMEOUT, Wait};
use term::error::{Error, Result};
use term::output::MAX_CONTEXT;

use super::{Effect, LISTENING, MAX_CHARS, SESSION, SHOW, Tool};
use crate::mcp::arguments::{Kind, optional};
use crate::mcp::call::Call;
use crate::mcp::reply;
use crate::mcp::reply::{Reply, ReplyKind};

/// Stands for the id of whichever session a wait on several returns for, which takes room in the reply.
const ANY_ID: &str = "a-session-id-that-is-longer-than-most-are";

pub const TOOLS: &[Tool] = &[Tool {
    name: "wait_for",
    about: "Wait, in place of sleeping or polling, and get the new output. With no condition: until the command \
        ends or waits for input. With text or regex: until the output since the last input has it, even if it \
        came before this call, or the command ends.",
    effect: Effect::Reads,
    params: &[
        optional("text", Kind::Text, ""),
        optional("regex", Kind::Text, ""),
        optional("new", Kind::Flag, "Match only output that you have not seen"),
        optional("gone", Kind::Flag, "Until text or regex is off the screen"),
        optional(
            "context",
            Kind::Whole(0, MAX_CONTEXT as _),
            "Return only the matching line and this many around it",
        ),
        optional("quiet", Kind::Seconds, "Until nothing was printed for this many seconds"),
        optional("title", Kind::Text, "Regex for the window title"),
        optional("bell", Kind::Flag, "Until a bell or notification"),
        LISTENING,
        optional(
            "sessions",
            Kind::Ids,
            "Return for the first of these to end, ask or match. * is all that run a command",
        ),
        optional(
            "timeout",
            Kind::Seconds,
            "Seconds. Default, also for 0: {timeout}, or with no condition up to the client's limit",
        ),
        SESSION,
        SHOW,
        MAX_CHARS,
    ],
    run: |call| Box::pin(wait_for(call)),
}];

async fn wait_for(call: &mut Call<'_>) -> Result<Reply> {
    let flag = |name| call.args.flag(name).unwrap_or(false);
    let [gone, only_new, listening, bell] = ["gone", "new", "listening", "bell"].map(flag);
    let pattern = match (call.args.text("text"), call.args.string("regex")) {
        (Some(_), Some(_)) => return Err(Error::invalid("Give wait_for either text or regex, not both.")),
        (None, None) if gone => return Err(Error::invalid("gone needs the text or regex that is to go.")),
        (text, regex) => text.map(regex::escape).or(regex),
    };
    let sessions = call
        .args
        .strings("sessions")
        .map(|ids| Vec::from_iter(ids.into_iter().chain(call.args.string("session_id"))));
    let budget = if sessions.is_some() {
        reply::budget(call.args.whole("max_chars"), ANY_ID)
    } else {
        call.budget().await?
    };
    let (quiet, context) = (call.args.seconds("quiet"), call.args.whole("context"));
    if context.is_some() && (pattern.is_none() || gone) {
        return Err(Error::invalid("context needs a text or regex to match, and does not go with gone."));
    }
    let mut request = Wait {
        pattern,
        gone,
        quiet,
        context,
        title: call.args.string("title"),
        bell,
        only_new: only_new && !gone,
        listening,
        ..Wait::bare(call.timeout(), budget)
    };
    if !request.has_condition() {
        request.timeout = call.long_timeout_or(RUN_TIMEOUT);
    }
    let outcome: Outcome = match sessions {
        None => call.send(Op::Wait(request)).await?,
        Some(ids) => match call.workspace().wait_for_any(&mut call.inner, &ids, request).await? {
            Some(outcome) => outcome,
            None => {
                let reply = Reply::bracketed("", "*", &["no session is running a command".into()]);
                return Ok(reply
                    .with("session_id", None::<String>)
                    .with("matched", false)
                    .with("timed_out", false));
            }
        },
    };
    // With no condition of the caller's, what it waited for was the end of `running`.
    let matched = outcome.matched.unwrap_or(!outcome.timed_out);
    Ok(call.reply(&outcome, ReplyKind::Waited).with("matched", matched))
}
