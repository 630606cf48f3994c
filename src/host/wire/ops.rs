//! An op is understood whole or refused, since a field that is ignored changes what it does.
//!
//! A peer with [`WHOLE_OPS`](super::WHOLE_OPS) refuses what it does not know. For any other, the caller
//! must hold back whatever protocol 1 lacks.

use std::sync::LazyLock;

use engine::protocol::Op;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

/// The ops of protocol 1, with their fields. A 0 stands for whatever is inside. This never grows.
///
/// `judged_at` came later. It asks for one more check, so an op means the same without it.
pub(super) static PROTOCOL_1: LazyLock<Value> = LazyLock::new(|| {
    json!({
        "Run": { "command": 0, "timeout": 0, "waited": 0, "until": 0, "listening": 0, "budget": 0, "judged_at": 0 },
        "Input": { "timeout": 0, "budget": 0, "each_line": 0, "judged_at": 0, "action": {
            "Send": { "text": 0, "enter": 0 }, "Type": 0, "Keys": { "names": 0, "repeat": 0 }, "Signal": 0,
            "Mouse": { "action": 0, "at": 0, "to": 0 }, "Resize": { "cols": 0, "rows": 0 } } },
        "Wait": { "pattern": 0, "gone": 0, "quiet": 0, "only_new": 0, "listening": 0, "or_question": 0,
            "timeout": 0, "budget": 0 },
        "Read": { "command_id": 0, "budget": 0, "select": {
            "Unseen": 0, "Whole": 0, "Range": { "from": 0, "lines": 0 }, "SearchAll": { "pattern": 0, "context": 0 },
            "Search": { "pattern": 0, "context": 0, "from": 0, "lines": 0 } } },
        "StartRecording": { "mode": 0, "commands_count": 0, "dir": 0, "idle_time_limit": 0, "max_duration": 0,
            "inactivity_timeout": 0 },
        "Password": { "prompt": 0, "text": 0 }, "View": { "part": 0, "budget": 0 }, "Overview": { "ports": 0 },
        "Keys": 0, "Screenshot": 0, "Status": 0, "News": 0, "History": 0, "Info": 0, "WaitForStart": 0,
        "WaitForChange": 0, "WaitForExit": 0, "WaitForEnd": 0, "ReaderOfCommands": 0, "ReaderOfKeys": 0,
        "Redact": 0, "StopRecording": 0, "Close": 0,
    })
});

/// The name of something that `op` uses and protocol 1 lacks.
pub fn beyond_protocol_1(op: &Op) -> Option<String> {
    unknown_name(&serde_json::to_value(op).ok()?, &PROTOCOL_1)
}

/// Whether `op` may change something, so that its caller must be told when its reply is lost.
pub fn acts(op: &Op) -> bool {
    !op.only_reads() && !matches!(op, Op::Redact(_))
}

/// Refuses an op that would lose a field by being read.
pub(super) fn whole<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Op, D::Error> {
    let sent = Value::deserialize(deserializer)?;
    let op = Op::deserialize(&sent).map_err(Error::custom)?;
    match unknown_name(&sent, &json!(op)) {
        Some(name) => Err(Error::custom(format!("unknown field `{name}`"))),
        None => Ok(op),
    }
}

/// A variant or field of `sent` that `known` lacks. A field that is null, false or an empty list is not in use.
pub(super) fn unknown_name(sent: &Value, known: &Value) -> Option<String> {
    let known = known.as_object()?;
    if let Some(variant) = sent.as_str() {
        return (!known.contains_key(variant)).then(|| variant.into());
    }
    sent.as_object()?.iter().find_map(|(name, value)| match known.get(name) {
        Some(inner) => unknown_name(value, inner),
        None => (![Value::Null, json!(false), json!([])].contains(value)).then(|| name.clone()),
    })
}
