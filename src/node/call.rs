//! The methods of `Terminal` that wait their turn and give plain data.

use std::time::Duration;

use engine::protocol::*;
use serde::Deserialize;
use serde_json::{Value, json};
use term::error::{Code, Error, Result};
use term::output::Budget;
use term::screen::Size;

use super::link::Link;
use super::outcome;
use super::request::Millis;
use crate::workspace::Call;

/// How long a resize waits for a redraw. A program that is busy would use up all of it.
const RESIZE_TIMEOUT: Duration = Duration::from_millis(500);
const BUDGET: Budget = Budget::UNLIMITED;

/// A method with its arguments, and the options that methods share.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    method: Method,
    each_line: Option<bool>,
    stop_on: Option<String>,
    local: Option<bool>,
    timeout_ms: Option<Millis>,
    delay_ms: Option<Millis>,
    show: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Method {
    Run { command: String, until: Option<String>, listening: bool, cwd: Option<Directory> },
    Copy(FileCopy),
    Input(Action),
    Resize(u64, u64),
    Read(Select, Option<u64>),
    History,
    Wait(Condition),
    // One step of the loop in npm/frames.js.
    Frame { seen: Option<u64>, held_ms: Option<Millis>, needs_pause: bool },
}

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

pub async fn answer(link: &Link, mut call: Call<'_>, request: Request) -> Result<Value> {
    let Request { method, each_line, stop_on, local, timeout_ms, delay_ms, show } = request;
    if !matches!(method, Method::Wait(_) | Method::Frame { .. }) {
        link.finish_key_unless_confirmed().await;
    }
    call.as_changes = show.as_deref() == Some("changes");
    let timeout = Millis::or(timeout_ms, RUN_TIMEOUT);
    match method {
        Method::Run { command, until, listening, cwd } => {
            let run = Run { until, listening, cwd, local, ..Run::new(command, timeout, BUDGET) };
            link.send(call, Op::Run(run)).await.map(outcome::result)
        }
        Method::Copy(copy) => {
            let run = FileCopy { timeout: timeout_ms.map(Duration::from), ..copy }.into_run()?;
            link.send(call, Op::Run(run)).await.map(|outcome: Outcome| json!({"bytes": outcome.copied()}))
        }
        Method::Input(action) => {
            let (each_line, delay) =
                (each_line == Some(true) || stop_on.is_some(), delay_ms.map(Duration::from));
            let timeout = if each_line { timeout } else { Millis::or(timeout_ms, INPUT_TIMEOUT) };
            let input = Input { each_line, local, stop_on, delay, ..Input::new(action, timeout, BUDGET) };
            link.input(call, input).await.map(outcome::result)
        }
        Method::Resize(cols, rows) => {
            let Size { cols, rows } = Size::new(cols, rows)?;
            let input =
                Input::new(Action::Resize { cols: Some(cols), rows: Some(rows) }, RESIZE_TIMEOUT, BUDGET);
            call.is_delivered = |_| false;
            link.send(call, Op::Input(input)).await.map(|_: Outcome| Value::Null)
        }
        Method::Read(select, command_id) => {
            link.send(call, Op::Read(Read { select, command_id, budget: BUDGET })).await.map(outcome::result)
        }
        Method::History => link.send(call, Op::History).await.map(outcome::history),
        Method::Wait(condition) => wait(link, call, condition, timeout).await,
        Method::Frame { seen, held_ms, needs_pause } => {
            let wait = FrameWait { seen, held: held_ms.map(Duration::from), needs_pause, timeout };
            let frame: Frame = link.send(call, Op::Frame(wait)).await?;
            if frame.has_settled {
                link.saw_frame();
            }
            Ok(json!(frame))
        }
    }
}

async fn wait(link: &Link, mut call: Call<'_>, condition: Condition, timeout: Duration) -> Result<Value> {
    let Condition { text, pattern, gone, new, listening, title, bell, quiet_ms, context, wanted } = condition;
    let (pattern, quiet) = (text.as_deref().map(regex::escape).or(pattern), quiet_ms.map(Duration::from));
    let (only_new, bare) = (new && !gone, Wait::bare(timeout, BUDGET));
    let op = Op::Wait(Wait { pattern, gone, quiet, context, title, bell, only_new, listening, ..bare });
    // A wait that fails is an error with no output, so its output must stay unread.
    call.is_delivered = |it| !it.timed_out && it.matched != Some(false);
    let (code, why) = match link.send(call, op).await? {
        Outcome { timed_out: true, .. } => {
            (Code::Timeout, format!("Timed out after {} ms", timeout.as_millis()))
        }
        Outcome { matched: Some(false), status, .. } => {
            let code = status.exit_code.map(|code| format!(" with exit code {code}")).unwrap_or_default();
            (Code::Ended, format!("The command has ended{code}, so it is no use"))
        }
        outcome => return Ok(outcome::result(outcome)),
    };
    let screen = link.session.fetch_snapshot().await?.text();
    Err(Error::new(code, format!("{why} waiting for {wanted}.")).with_screen(screen))
}
