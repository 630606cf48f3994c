//! `Terminal.waitFor()`.

use engine::protocol::{Frame, FrameWait, Op, Outcome, RUN_TIMEOUT, Wait};
use serde::Deserialize;
use serde_json::{Value, json};
use term::error::Result;
use term::output::Budget;

use super::link::Link;
use super::outcome;
use super::request::{Millis, Timed, parse};
use crate::queue::Turn;
use crate::workspace::Call;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Condition {
    text: Option<String>,
    pattern: Option<String>,
    gone: bool,
    new: bool,
    listening: bool,
    title: Option<String>,
    bell: bool,
    quiet_ms: Option<Millis>,
    context: Option<u64>,
    /// The condition as the caller wrote it, for an error.
    wanted: String,
}

pub async fn wait(link: Link, request: Value, ticket: Turn) -> Result<Value> {
    let request: Timed<Condition> = parse(request)?;
    let (as_changes, timeout) = (request.as_changes(), Millis::or(request.timeout_ms, RUN_TIMEOUT));
    let Condition { text, pattern, gone, new, listening, title, bell, quiet_ms, context, wanted } =
        request.what;
    let pattern = text.as_deref().map(regex::escape).or(pattern);
    let quiet = quiet_ms.map(Into::into);
    let op = Op::Wait(Wait {
        pattern,
        gone,
        quiet,
        context,
        title,
        bell,
        only_new: new && !gone,
        listening,
        ..Wait::bare(timeout, Budget::UNLIMITED)
    });
    // A wait that fails is an error with no output, so its output must stay unread.
    let mut call = Call {
        ticket,
        as_changes,
        is_delivered: |it| !it.timed_out && it.matched != Some(false),
        ..Call::to(&link.client, &link.session)
    };
    match link.workspace.call(&mut call, op).await? {
        Outcome { timed_out: true, .. } => {
            Err(outcome::timed_out(&wanted, timeout, &link.session.fetch_snapshot().await?))
        }
        Outcome { matched: Some(false), status, .. } => {
            Err(outcome::ended_first(&wanted, &status, &link.session.fetch_snapshot().await?))
        }
        outcome => Ok(outcome::result(outcome)),
    }
}

/// One step of the loop in npm/frames.js.
pub async fn frame(link: Link, request: Value, ticket: Turn) -> Result<Value> {
    let (seen, held, needs_pause, timeout): (_, Option<Millis>, _, Millis) = parse(request)?;
    let request = FrameWait { seen, held: held.map(Into::into), needs_pause, timeout: timeout.into() };
    let frame: Frame = link.send(Op::Frame(request), ticket).await?;
    if frame.has_settled {
        link.saw_frame();
    }
    Ok(json!(frame))
}
