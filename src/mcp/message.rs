//! Reading a message's JSON on either transport, within limits that keep it cheap.

use rmcp::model::{ClientJsonRpcMessage, ErrorCode, JsonRpcMessage, ServerJsonRpcMessage};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use term::error::without_middle;

/// A value takes hundreds of bytes once parsed and copied, so 16 MB of `0,` would take gigabytes.
const MAX_VALUES: usize = 20_000;
/// These are kept for as long as their client stays.
const KEPT_METHODS: [&str; 2] = ["initialize", "subscriptions/listen"];
const MAX_KEPT_BYTES: usize = 256 << 10;
/// For the parts that replies repeat.
const MAX_NAME_BYTES: usize = 1000;
const REPEATED_PARTS: [&str; 5] =
    ["/id", "/method", "/params/name", "/params/arguments", "/params/_meta/progressToken"];

/// A batch's replies are held until the last is made.
const MAX_BATCH: usize = 20;
const NOT_RPC: &str = r#"Send one JSON-RPC message, such as {"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": {}}. A batch has 1 to 20 of them, and no initialize."#;

/// Why a message is refused, as a JSON-RPC error.
pub struct Rejection {
    pub id: Option<Value>,
    pub code: ErrorCode,
    pub why: String,
}

impl Rejection {
    pub fn new(id: Option<Value>, why: impl Into<String>) -> Self {
        Self { id, code: ErrorCode::INVALID_REQUEST, why: why.into() }
    }

    pub fn to_json(&self) -> Value {
        json!({"jsonrpc": "2.0", "id": self.id, "error": {"code": self.code, "message": self.why}})
    }
}

/// `what` names the bytes in an error: "line" or "body".
pub fn parse(bytes: &[u8], what: &str) -> Result<Value, Rejection> {
    let cut = end_of_allowed_values(bytes);
    let message: Value = match serde_json::from_slice(&bytes[..cut.unwrap_or(bytes.len())]) {
        Ok(message) if cut.is_none() => message,
        Err(error) if cut.is_none() || !error.is_eof() => {
            let why = format!(
                "The {what} is not JSON that can be read: {error}. Send one JSON-RPC message a {what}."
            );
            return Err(Rejection { id: id_alone(bytes), code: ErrorCode::PARSE_ERROR, why });
        }
        _ => {
            let why = format!("The message has over {MAX_VALUES} JSON values. Send fewer.");
            return Err(Rejection::new(id_alone(bytes), why));
        }
    };
    let is_too_long = |part: &&str| message.pointer(part).is_some_and(is_too_long);
    if let Some(part) = REPEATED_PARTS.into_iter().find(is_too_long) {
        let name = part.rsplit('/').next().unwrap_or(part);
        let why = format!("The {name} is over {MAX_NAME_BYTES} bytes of text. Check the request.");
        return Err(Rejection::new(id_of(&message), why));
    }
    if bytes.len() > MAX_KEPT_BYTES && KEPT_METHODS.iter().any(|&kept| message["method"] == kept) {
        let why = format!("That request may have at most {} KB.", MAX_KEPT_BYTES >> 10);
        return Err(Rejection::new(id_of(&message), why));
    }
    Ok(message)
}

/// The messages of a batch, which revision 2025-03-26 requires. None if it is anything else, or not allowed.
pub fn split_batch(bytes: &[u8]) -> Option<Vec<&[u8]>> {
    if !bytes.trim_ascii_start().starts_with(b"[") || has_too_many_values(bytes) {
        return None;
    }
    let parts: Vec<&RawValue> = serde_json::from_slice(bytes).ok()?;
    let parts = Vec::from_iter(parts.into_iter().map(|part| part.get().as_bytes()));
    let starts = |part: &&[u8]| parse(part, "batch").is_ok_and(|it| it["method"] == "initialize");
    ((1..=MAX_BATCH).contains(&parts.len()) && !parts.iter().any(starts)).then_some(parts)
}

pub fn join_batch(replies: &[Vec<u8>]) -> Vec<u8> {
    [b"[", &replies.join(&b',')[..], b"]"].concat()
}

pub fn is_request(message: &Value) -> bool {
    message.get("id").is_some() && message.get("method").is_some()
}

/// rmcp alone takes a request with a bad id for a notification, and would leave its sender waiting.
pub fn to_rpc(message: &Value) -> Result<ClientJsonRpcMessage, Rejection> {
    match ClientJsonRpcMessage::deserialize(message) {
        Ok(read) if !is_request(message) || matches!(read, ClientJsonRpcMessage::Request(_)) => Ok(read),
        _ => Err(Rejection::new(id_of(message), NOT_RPC)),
    }
}

/// rmcp's own errors quote the whole of a parameter that they refuse.
pub fn shorten_error(message: &mut ServerJsonRpcMessage) {
    let JsonRpcMessage::Error(refusal) = message else { return };
    let details =
        refusal.error.data.iter_mut().filter_map(Value::as_object_mut).flat_map(|it| it.values_mut());
    for detail in details {
        if let Value::String(text) = detail {
            *text = without_middle(text, MAX_NAME_BYTES);
        }
    }
}

/// The id for a refusal to repeat.
pub fn id_of(message: &Value) -> Option<Value> {
    message.get("id").filter(|id| is_id(id)).cloned()
}

/// The id of a message that is well formed but cannot be parsed whole: it is too deep, has too many
/// values, or holds half of a surrogate pair. Skipping its other fields takes no memory.
fn id_alone(bytes: &[u8]) -> Option<Value> {
    #[derive(Deserialize)]
    struct Message<'a> {
        #[serde(borrow)]
        id: &'a RawValue,
    }
    let Message { id } = serde_json::from_slice(bytes).ok()?;
    if id.get().len() > MAX_NAME_BYTES { None } else { serde_json::from_str(id.get()).ok().filter(is_id) }
}

fn is_id(id: &Value) -> bool {
    (id.is_string() || id.is_number()) && !is_too_long(id)
}

fn is_too_long(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.len() > MAX_NAME_BYTES)
}

pub fn has_too_many_values(bytes: &[u8]) -> bool {
    end_of_allowed_values(bytes).is_some()
}

/// Counts what comes before each value, and gives the place at which there are too many. The message
/// need not be valid.
fn end_of_allowed_values(bytes: &[u8]) -> Option<usize> {
    let (mut rest, mut count) = (bytes, 0);
    while count <= MAX_VALUES {
        let at = rest.iter().position(|byte| matches!(byte, b'"' | b',' | b'[' | b'{'))?;
        let opens_string = rest[at] == b'"';
        rest = &rest[at + 1..];
        if opens_string {
            rest = after_string(rest);
        } else {
            count += 1;
        }
    }
    Some(bytes.len() - rest.len())
}

fn after_string(mut rest: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr(b'"', rest) {
        let backslashes = rest[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
        rest = &rest[at + 1..];
        if backslashes % 2 == 0 {
            return rest;
        }
    }
    &[]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_commas_outside_strings_count() {
        let commas = ",".repeat(2 * MAX_VALUES);
        assert!(!has_too_many_values(json!([format!("\"{commas}\\"), commas]).to_string().as_bytes()));
        assert!(has_too_many_values(json!(["\\", vec![0; 2 * MAX_VALUES]]).to_string().as_bytes()));
    }

    #[test]
    fn a_refusal_has_the_id_unless_the_json_is_broken() {
        let id = |params: &str| {
            parse(format!(r#"{{"params":{params},"id":7}}"#).as_bytes(), "line").unwrap_err().id
        };
        assert_eq!(id(r#"{"id":1,"text":"\ud83d"}"#), Some(json!(7)));
        assert_eq!(id(&json!(vec![0; 2 * MAX_VALUES]).to_string()), Some(json!(7)));
        assert_eq!(id("{"), None);
    }
}
