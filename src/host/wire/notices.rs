//! Carrying notices to a reader that may not know them. For `#[serde(with)]` on what holds some.
//!
//! A reader of protocol 1 drops a whole reply for one notice that it does not know. So `notices` has only
//! protocol 1's. If there are others, `all_notices` stands beside it, and gives each with its text.

use engine::protocol::Notice;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::{Map, Value, json};

/// This never grows.
pub(super) const PROTOCOL_1: &str = "Created NowActive NewSession Rejoined NotKept OtherOutOfReach Restarted \
    StartedInParent ShellIgnored CwdIgnored AlsoRunning EarlierFailure FarPortsUnseen KilledAtTimeout \
    NestedShellEnded NestedShellSuspended Stopped GoneQuiet QuestionMayBeHidden LinesNotSent RestRanInShell \
    DirDeleted NoExitCodes NoEndOfCommand EnterNotSent InputUnread Signalled Resized UnreadOutput NothingNew \
    MatchAlreadySeen OutputLost NoHistory HistoryCut LineCount Matches EndedForWantOfTerminal MayNeedTerminal \
    OverLimit OutOfMemory NotRecorded RecordingFailed Crashed";

pub fn serialize<S: Serializer>(message: &impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
    let mut message = serde_json::to_value(message).map_err(ser::Error::custom)?;
    if let Some(holder) = holder(&mut message)
        && let Some(Value::Array(notices)) = holder.get_mut("notices")
        && !notices.iter().all(is_in_protocol_1)
    {
        let text = |notice: &Value| read(notice, None).to_string();
        let all = notices.iter().map(|notice| json!({ "notice": notice, "text": text(notice) })).collect();
        for notice in notices.iter_mut().filter(|notice| !is_in_protocol_1(notice)) {
            // No other notice of protocol 1 adds so little to its text: it shows as `sent "a note: …"`.
            *notice = json!({ "Signalled": format!("a note: {}", text(notice)) });
        }
        holder.insert("all_notices".into(), all);
    }
    message.serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<T, D::Error> {
    let mut message = Value::deserialize(deserializer)?;
    if let Some(holder) = holder(&mut message) {
        let notices = match (holder.get("all_notices"), holder.get("notices")) {
            (Some(Value::Array(all)), _) => {
                all.iter().map(|it| read(&it["notice"], it.get("text"))).collect()
            }
            (_, Some(Value::Array(notices))) => notices.iter().map(|notice| read(notice, None)).collect(),
            _ => Vec::new(),
        };
        holder.insert("notices".into(), json!(notices));
    }
    serde_json::from_value(message).map_err(de::Error::custom)
}

fn holder(message: &mut Value) -> Option<&mut Map<String, Value>> {
    let (variant, fields) = message.as_object_mut()?.iter_mut().next()?;
    if matches!(variant.as_str(), "Outcome" | "Restarted") { fields.as_object_mut() } else { None }
}

fn is_in_protocol_1(notice: &Value) -> bool {
    PROTOCOL_1.split(' ').any(|name| notice == name || notice.get(name).is_some())
}

/// A notice that this release does not know is its `text`, or else its JSON.
fn read(notice: &Value, text: Option<&Value>) -> Notice {
    let text = text.unwrap_or(notice);
    Notice::deserialize(notice)
        .unwrap_or_else(|_| Notice::Text(text.as_str().map_or_else(|| text.to_string(), Into::into)))
}
