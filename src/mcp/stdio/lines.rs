//! Parses lines into messages. A malformed line gets an error response.

use std::io::{BufRead, Read};

use rmcp::model::ClientJsonRpcMessage;

use crate::mcp::message::Rejection;
use crate::mcp::{MAX_MESSAGE_BYTES, message};

type Parsed = Result<ClientJsonRpcMessage, Rejection>;

/// Calls `each` with what every line holds, and whether that is a batch, until it returns false.
pub fn read_messages(mut input: impl BufRead, mut each: impl FnMut(Vec<Parsed>, bool) -> bool) {
    loop {
        let mut line = Vec::new();
        if !matches!(input.by_ref().take(MAX_MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line), Ok(1..))
        {
            return;
        }
        let (messages, is_batch) = if line.len() > MAX_MESSAGE_BYTES && !line.ends_with(b"\n") {
            let _ = input.skip_until(b'\n');
            let why = "The message is over 16 MB. Send the text in parts, or put it in a file.";
            (vec![Err(Rejection::new(None, why))], false)
        } else {
            let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
            match message::split_batch(text) {
                Some(parts) => (parts.into_iter().filter_map(parse).collect(), true),
                None => (Vec::from_iter(parse(text)), false),
            }
        };
        if !each(messages, is_batch) {
            return;
        }
    }
}

/// None for what needs no answer: a blank line, or a broken notification or response.
fn parse(line: &[u8]) -> Option<Parsed> {
    if line.is_empty() {
        return None;
    }
    let value = match message::parse(line, "line") {
        Ok(value) => value,
        Err(rejection) => return Some(Err(rejection)),
    };
    let is_answerable = message::is_request(&value)
        || !["method", "result", "error"].iter().any(|key| value.get(key).is_some());
    Some(message::to_rpc(&value)).filter(|parsed| parsed.is_ok() || is_answerable)
}
