//! Replies: the output, then one line in brackets, for a model that pays for every byte.

use std::path::Path;
use std::time::Duration;

use rmcp::model::{CallToolResult, ContentBlock, MetaObject};
use serde_json::{Map, Value, json};

use super::wording;
use crate::error::Error;
use crate::output::{Budget, Gap};
use crate::terminal::{Outcome, State, Status};

/// Where programs find the facts of a reply.
const META_KEY: &str = "terminal-mcp/result";
/// Some clients turn a larger result into a file.
const MAX_REPLY_BYTES: usize = 8000;
/// Kept for the gap's line and the last line, beside the id in each.
const RESERVED_BYTES: usize = 900;
/// A longer directory is shown by its end.
const MAX_DIR_BYTES: usize = 200;

#[derive(Debug, Default)]
pub struct Reply {
    pub text: String,
    /// A PNG in base64.
    pub image: Option<String>,
    pub facts: Map<String, Value>,
    pub is_error: bool,
}

/// What the call did, which decides how the last line is worded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReplyKind {
    /// It ran, typed or waited, so the line suggests the next move.
    Waited,
    Read,
    OneShot,
}

pub fn budget(max_chars: Option<usize>, id: &str) -> Budget {
    max_chars.map_or(Budget::Bytes(MAX_REPLY_BYTES - RESERVED_BYTES - 3 * id.len()), Budget::Chars)
}

impl Reply {
    pub fn json(value: &impl serde::Serialize) -> Self {
        Self { text: json!(value).to_string(), ..Self::default() }
    }

    pub fn error(error: &Error) -> Self {
        Self { text: wording::error(error), is_error: true, ..Self::default() }
            .with("error_code", json!(error.code))
    }

    /// `body`, then `[id: clause; clause]`.
    pub fn bracketed(body: &str, id: &str, clauses: &[String]) -> Self {
        let clauses = clauses.join("; ").replace(char::is_control, " ");
        let text = format!("{body}{}[{id}: {clauses}]", if body.is_empty() { "" } else { "\n" });
        Self { text, ..Self::default() }.with("session_id", id)
    }

    /// `waited` is how long the call took, and `hint` is one more clause.
    pub fn of(id: &str, outcome: &Outcome, kind: ReplyKind, waited: Duration, hint: Option<String>) -> Self {
        let status = &outcome.status;
        let (mut state, next) = describe(outcome, kind, waited);
        if let Some(login) = status.login.as_deref().filter(|_| outcome.new_login) {
            state += &format!(", as {login}");
        }
        if let Some(dir) = status.cwd.as_deref().filter(|_| outcome.new_cwd) {
            state += &format!(", in {}", shortened(dir));
        }
        let mut clauses =
            Vec::from_iter(outcome.matched.map(|it| if it { "matched" } else { "no match" }.to_owned()));
        clauses.push(state);
        clauses.extend(outcome.notices.iter().map(wording::notice).chain(hint));
        clauses.extend(
            next.filter(|_| kind != ReplyKind::Read && outcome.matched != Some(true)).map(str::to_owned),
        );

        let parts = [&outcome.output, &outcome.stderr];
        let texts = parts.map(|part| part.render(|gap| gap_line(id, gap)));
        let body = Vec::from_iter(texts.into_iter().filter(|text| !text.is_empty())).join("\n");
        let reply = Self::bracketed(&body, id, &clauses)
            .with_status(status)
            .with("timed_out", outcome.timed_out)
            .with("truncated", parts.iter().any(|part| part.gap.is_some()))
            .with("total_lines", outcome.output.total_lines);
        match outcome.matched {
            Some(matched) => reply.with("matched", matched),
            None => reply,
        }
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.facts.insert(name.to_owned(), value.into());
        self
    }

    pub fn with_status(self, status: &Status) -> Self {
        self.with("state", json!(status.state))
            .with("exit_code", status.exit_code)
            .with("cwd", status.cwd.as_deref().map(Path::to_string_lossy))
    }
}

impl From<Reply> for CallToolResult {
    fn from(reply: Reply) -> Self {
        let image = reply.image.map(|data| ContentBlock::image(data, "image/png"));
        let content = image.into_iter().chain([ContentBlock::text(reply.text)]).collect();
        let mut result = if reply.is_error { Self::error(content) } else { Self::success(content) };
        result.meta = Some(MetaObject(Map::from_iter([(META_KEY.to_owned(), reply.facts.into())])));
        result
    }
}

/// The state in words, and the next move.
fn describe(outcome: &Outcome, kind: ReplyKind, waited: Duration) -> (String, Option<&'static str>) {
    const WAIT: Option<&str> = Some("wait_for, read_output or sendKey Ctrl+C");
    let Outcome { status, timed_out, .. } = outcome;
    let took = outcome.elapsed.unwrap_or(waited);
    match (status.state, status.exit_code) {
        (_, code) if kind == ReplyKind::OneShot && (*timed_out || code.is_none()) => (
            format!("timed out after {} and was killed", seconds(took)),
            Some("raise timeout, or use persistent_shell"),
        ),
        (state, Some(code))
            if kind == ReplyKind::OneShot || (state == State::Idle && outcome.elapsed.is_some()) =>
        {
            (format!("exit {code}, {}", seconds(took)), None)
        }
        (State::Idle, Some(code)) => (format!("idle, last exit {code}"), None),
        (State::Idle, None) => ("idle".into(), None),
        (State::NeedsInput, _) if status.nested_shell => (
            "waiting for input at a nested shell's prompt".into(),
            Some("persistent_shell runs commands in it"),
        ),
        (State::NeedsInput, _) if outcome.is_screen => {
            ("waiting for input".into(), Some("this is its screen; use sendKey, type or send_input"))
        }
        (State::NeedsInput, _) => ("waiting for input".into(), Some("answer with send_input")),
        (State::NeedsPassword, _) => ("waiting for a password".into(), None),
        (State::Running, _) if *timed_out && took.as_millis() >= 50 => {
            (format!("still running after {}", seconds(took)), WAIT)
        }
        (State::Running, _) => ("running".into(), WAIT),
        (State::Ended, code) => {
            let code = code.map(|code| format!(", exit {code}")).unwrap_or_default();
            (format!("ended{code}"), Some("persistent_shell starts a fresh shell"))
        }
        (State::Unknown, _) => ("state unknown".into(), None),
    }
}

fn seconds(time: Duration) -> String {
    match time.as_secs_f64() {
        long @ 10.0.. => format!("{long:.0}s"),
        short => format!("{short:.1}s").replace(".0s", "s"),
    }
}

fn shortened(dir: &Path) -> String {
    let dir = dir.to_string_lossy();
    match dir.len().checked_sub(MAX_DIR_BYTES) {
        Some(excess @ 1..) => format!("…{}", &dir[dir.ceil_char_boundary(excess)..]),
        _ => dir.into_owned(),
    }
}

fn gap_line(id: &str, gap: Gap) -> String {
    let Gap { lines, from_line } = gap;
    let way = match from_line {
        Some(from) if lines == 1 => format!(
            "read_output {} with a larger max_chars shows it, or add search",
            json!({"session_id": id, "from_line": from, "lines": 1})
        ),
        Some(from) => format!(
            "read_output {} pages through them, or add search",
            json!({"session_id": id, "from_line": from, "lines": lines})
        ),
        None => "a larger max_chars shows more".into(),
    };
    let what = if lines == 1 { "1 line".into() } else { format!("{lines} lines") };
    format!("[… {what} left out; {way} …]")
}
