//! Replies: the output, then one line in brackets, for a model that pays for every byte.

use std::time::Duration;

use engine::protocol::{Notice, Outcome, quote};
use engine::shell::quote_word;
use rmcp::model::{CallToolResult, ContentBlock, MetaObject};
use serde_json::{Map, Value, json};
use term::error::Error;
use term::output::{Budget, Gap};

pub use super::status_line::ReplyKind;
pub use super::wording::Face;
use super::{status_line, wording};
use crate::workspace::News;

/// Where programs find the facts of a reply.
const META_KEY: &str = "terminal-mcp/result";
/// Some clients turn a larger result into a file.
const MAX_REPLY_BYTES: usize = 8000;
/// Kept for the gap's line and the last line, beside the id in each.
const RESERVED_BYTES: usize = 1200;

#[derive(Debug, Default)]
pub struct Reply {
    pub text: String,
    /// A PNG in base64.
    pub image: Option<String>,
    pub facts: Map<String, Value>,
    pub is_error: bool,
    /// The text ends in a line in brackets.
    pub has_status_line: bool,
    /// It is the first to tell the client that the command has ended.
    pub new_end: bool,
}

pub fn budget(max_chars: Option<usize>, id: &str) -> Budget {
    max_chars.map_or(Budget::Bytes(MAX_REPLY_BYTES - RESERVED_BYTES - 3 * id.len()), Budget::Chars)
}

impl Reply {
    pub fn json(value: &impl serde::Serialize) -> Self {
        Self { text: json!(value).to_string(), ..Self::default() }
    }

    pub fn error(error: &Error, face: Face) -> Self {
        let mut text = wording::error(error, face);
        // It may end by quoting a screen, whose last row must not pass for our last line.
        if text.ends_with(']') {
            let last = text.split_off(text.rfind('\n').map_or(0, |at| at + 1));
            text += &quote::clause(&last);
        }
        Self { text, is_error: true, ..Self::default() }.with("error_code", json!(error.code))
    }

    /// `body`, then `[id: clause; clause]`.
    pub fn bracketed(body: impl Into<String>, id: &str, clauses: &[String]) -> Self {
        let clauses = Vec::from_iter(clauses.iter().map(|clause| quote::clause(clause))).join("; ");
        let mut text = body.into();
        text += &format!("{}[{}: {clauses}]", if text.is_empty() { "" } else { "\n" }, quote::name(id));
        Self { text, has_status_line: true, ..Self::default() }.with("session_id", id)
    }

    /// `waited` is how long the call took, and `hint` is one more clause.
    pub fn of(
        id: &str,
        outcome: &Outcome,
        kind: ReplyKind,
        waited: Duration,
        hint: Option<String>,
        face: Face,
    ) -> Self {
        let clauses = status_line::clauses(outcome, kind, waited, hint, face);
        let parts = [&outcome.output, &outcome.stderr];
        let is_lost = outcome.notices.contains(&Notice::OutputLost);
        let texts = parts.map(|part| part.render(|gap| gap_line(id, gap, is_lost, face)));
        // Appending, since each copy of a large reply is megabytes.
        let body = texts.into_iter().filter(|text| !text.is_empty()).reduce(|all, text| all + "\n" + &text);
        Self { new_end: outcome.new_end, ..Self::bracketed(body.unwrap_or_default(), id, &clauses) }
            .with_facts(outcome.facts())
            .with("truncated", parts.iter().any(|part| part.gap.is_some()))
            .with("total_lines", outcome.output.total_lines)
    }

    /// Adds to the last line.
    pub fn with_news(mut self, news: &[News]) -> Self {
        if news.is_empty() {
            return self;
        }
        let clauses: String = news.iter().map(|news| format!("; {}", status_line::news(news))).collect();
        self.text.insert_str(self.text.len() - 1, &clauses);
        self.with("news", Value::from_iter(news.iter().map(News::to_json)))
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.facts.insert(name.to_owned(), value.into());
        self
    }

    pub fn with_facts(mut self, facts: Map<String, Value>) -> Self {
        self.facts.extend(facts);
        self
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

fn gap_line(id: &str, gap: Gap, is_lost: bool, face: Face) -> String {
    let Gap { lines, from_line, command_id } = gap;
    let mut call =
        json!({"session_id": id, "command_id": command_id, "from_line": from_line, "lines": lines});
    if let Some(arguments) = call.as_object_mut() {
        arguments.retain(|_, value| !value.is_null());
    }
    let read = |from| match face {
        Face::Tools => format!("read_output {call}"),
        Face::CommandLine => {
            let command = command_id.map(|it| format!(" --command-id {it}")).unwrap_or_default();
            format!("`read --session={}{command} --from-line {from} --lines {lines}`", quote_word(id))
        }
    };
    let (max_chars, search) = (face.pick("max_chars", "--max-chars"), face.pick("search", "--search"));
    let way = match from_line.map(read) {
        Some(read) if lines == 1 => format!("{read} with a larger {max_chars} shows it, or add {search}"),
        Some(read) if is_lost => format!("{read} pages through those that are kept, or add {search}"),
        Some(read) => format!("{read} pages through them, or add {search}"),
        None => format!("a larger {max_chars} shows more"),
    };
    format!("[… {} left out; {way} …]", status_line::lines(lines))
}
