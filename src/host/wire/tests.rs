use engine::protocol::recording::{Mode, StopReason};
use engine::protocol::{Kind, Notice, Op, Outcome, Reply, State, Stopped, TargetKind, Update, Who};
use policy::limits::Resource;
use policy::rules::Syntax;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use term::error::Hint;

use super::*;

/// What protocol 1 was asked, with what it answered.
fn fixture() -> Vec<Value> {
    let files = [
        include_str!("../../../__test__/fixtures/host-1.json"),
        include_str!("../../../__test__/fixtures/host-1-page.json"),
    ];
    files.into_iter().flat_map(|text| serde_json::from_str::<Vec<Value>>(text).unwrap()).collect()
}

fn read<T: DeserializeOwned>(json: &Value) -> T {
    T::deserialize(json).unwrap_or_else(|error| panic!("{error} in {json}"))
}

/// Whether `new` is `old`, but for fields that were added.
fn covers(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(name, old)| new.get(name).is_some_and(|new| covers(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| covers(new, old))
        }
        _ => new == old,
    }
}

/// The names of an enum's variants, which serde lists when it meets another.
fn variants<T: DeserializeOwned>() -> String {
    let error = T::deserialize(json!("?")).err().unwrap().to_string();
    Vec::from_iter(error.split('`').skip(3).step_by(2)).join(" ")
}

fn sent(notices: Vec<Notice>) -> Value {
    json!(Response::Reply(Reply::Outcome(Outcome { notices, ..Outcome::default() }).into()))
}

fn received(response: &Value) -> Outcome {
    let Response::Reply(reply) = read(response) else { panic!("{response} is no reply") };
    Outcome::try_from(*reply).unwrap()
}

#[test]
fn all_that_release_1_said_is_read_and_written_as_it_was() {
    for mut step in fixture() {
        // Variables are written in the order of their names.
        if let Some(Value::Array(variables)) = step.pointer_mut("/request/Kept/Open/spec/inherited") {
            variables.sort_by_key(Value::to_string);
        }
        let request: Request = read(&step["request"]);
        assert!(covers(&json!(request), &step["request"]), "{} became {}", step["request"], json!(request));
        if let Request::Call { op, .. } = request {
            assert_eq!(ops::beyond_protocol_1(&op), None);
        }
        for old in step["responses"].as_array().unwrap() {
            let new = match read(old) {
                Response::Failed(failure) => json!(Response::Failed(Error::from(failure).into())),
                response => json!(response),
            };
            assert!(covers(&new, old), "{old} became {new}");
        }
    }
}

#[test]
fn the_notices_of_protocol_1_cross_as_they_are() {
    let with_data = json!({
        "Restarted": { "exit_code": 1 },
        "StartedInParent": { "deleted": "/a/b", "parent": "/a" },
        "ShellIgnored": "zsh",
        "AlsoRunning": ["a"],
        "EarlierFailure": { "command_id": 1, "exit_code": 2 },
        "Stopped": { "Awaited": { "name": "cat", "pid": 9 } },
        "LinesNotSent": { "sent": 1, "total": 2 },
        "RestRanInShell": { "exit_code": 1 },
        "Signalled": "INT",
        "Resized": { "cols": 80, "rows": 24 },
        "HistoryCut": { "rows": 5 },
        "LineCount": 5,
        "Matches": { "matches": 1, "lines": 2 },
        "EndedForWantOfTerminal": "vim",
        "OverLimit": { "program": "cc", "resource": "memory", "limit": 1, "used": 2 },
        "NotRecorded": { "code": "IO", "message": "Full.", "hint": "ChooseRecordingDir", "screen": null },
        "RecordingFailed": { "path": "/a", "cause": "full" },
    });
    let example = |name: &str| with_data.get(name).map_or(json!(name), |data| json!({ name: data }));
    let old = Value::from_iter(notices::PROTOCOL_1.split(' ').map(example));
    let outcome = &sent(read(&old))["Reply"]["Outcome"];
    assert!(covers(&outcome["notices"], &old) && outcome.get("all_notices").is_none(), "{outcome}");
}

/// A reader of protocol 1 drops a whole reply for a variant that it does not know. To add one here, send
/// the nearest old one in its place, with the new one in a field beside it.
#[test]
fn the_enums_in_replies_have_only_the_variants_of_protocol_1() {
    assert_eq!(variants::<State>(), "idle needs_input needs_password running ended unknown");
    assert_eq!(variants::<Stopped>(), "Job Awaited AwaitedFar");
    assert_eq!(variants::<Who>(), "agent person");
    assert_eq!(variants::<TargetKind>(), "FreshPrompt Prompt UnreadablePrompt Unknown Program");
    assert_eq!(variants::<Syntax>(), "Posix Fish PowerShell");
    assert_eq!(variants::<Resource>(), "memory processes");
    assert_eq!(variants::<Mode>(), "always on-failure");
    assert_eq!(variants::<StopReason>(), "explicit session_exit max_duration inactivity server_shutdown");
    assert_eq!(variants::<Update>(), "Reset History Output Resize Exit");
    assert_eq!(
        variants::<Code>(),
        "INVALID_ARGUMENT NOT_FOUND BUSY ENDED TIMEOUT ABORTED DENIED UNSUPPORTED LIMIT IO INTERNAL"
    );
    // No other kind of session is listed on a socket.
    assert_eq!(json!([Kind::Pty, Kind::Shared]), json!(["pty", "shared"]));
}

#[test]
fn a_later_notice_is_text_in_protocol_1_and_itself_to_a_reader_that_knows_it() {
    let notices = vec![Notice::GoneQuiet, Notice::Text("the bell rang".into())];
    let response = sent(notices.clone());
    let in_protocol_1 = json!(["GoneQuiet", { "Signalled": "a note: the bell rang" }]);
    assert_eq!(response["Reply"]["Outcome"]["notices"], in_protocol_1);
    assert_eq!(received(&response).notices, notices);
}

#[test]
fn an_unknown_notice_is_read_as_text() {
    let all =
        json!([{ "notice": "GoneQuiet", "text": "quiet" }, { "notice": { "Rang": 2 }, "text": "it rang" }]);
    let outcome = received(&json!({ "Reply": { "Outcome": { "notices": [], "all_notices": all } } }));
    assert_eq!(outcome.notices, [Notice::GoneQuiet, Notice::Text("it rang".into())]);

    let outcome = json!({ "status": { "exit_code": 3 }, "notices": ["Rang", { "Stopped": "Frozen" }] });
    let outcome = received(&json!({ "Reply": { "Outcome": outcome } }));
    assert_eq!(outcome.notices, ["Rang", r#"{"Stopped":"Frozen"}"#].map(|text| Notice::Text(text.into())));
    assert_eq!(outcome.status.exit_code, Some(3));
}

#[test]
fn an_error_keeps_its_parts_or_else_its_sentences() {
    let error = Error::new(Code::Busy, "Cause.").with_delivered(Delivered::NotRun).with_hint(Hint::PressKeys);
    let mut failure = json!(failure::Failure::from(error.clone()));
    assert_eq!(Error::from(read::<failure::Failure>(&failure)), error);

    failure["parts"]["delivered"] = json!("Later");
    let sentences = Error::new(Code::Busy, "Cause. The command was not run.").with_hint(Hint::PressKeys);
    assert_eq!(Error::from(read::<failure::Failure>(&failure)), sentences);
}

#[test]
fn an_op_is_refused_for_a_later_field_that_is_in_use() {
    let wait =
        json!(Op::Wait(engine::protocol::Wait::bare(Default::default(), term::output::Budget::UNLIMITED)));
    for (value, is_in_use) in
        [(json!(null), false), (json!(false), false), (json!([]), false), (json!(0), true)]
    {
        let mut op = wait.clone();
        op["Wait"]["later"] = value;
        let name = is_in_use.then(|| "later".to_owned());
        assert_eq!(ops::unknown_name(&op, &ops::PROTOCOL_1), name);
        let call = json!({ "Call": { "session": { "id": "a", "pid": 1 }, "op": op, "cursor": {} } });
        let refusal = Request::deserialize(call).err().map(|error| error.to_string());
        assert_eq!(refusal, name.map(|name| format!("unknown field `{name}`")));
    }
    for op in [
        json!("Later"),
        json!({ "Later": {} }),
        json!({ "Input": { "action": { "Send": { "Later": true } } } }),
    ] {
        assert_eq!(ops::unknown_name(&op, &ops::PROTOCOL_1).as_deref(), Some("Later"));
    }
}

#[test]
fn a_hello_that_names_no_features_has_none() {
    assert!(read::<Hello>(&json!({ "release": "1.0.0", "sessions": 1 })).features.is_empty());
    assert!(read::<Hello>(&json!(Hello::ours(0))).features.contains(WHOLE_OPS));
}
