//! Replays what real programs showed, as recorded by `bench/states/record.mjs`, against the cases' labels.

use serde_json::{Value, json};

use super::{Detector, Facts};
use crate::protocol::State;

const CASES: &str = include_str!("../../../../bench/states/cases.jsonl");

fn apply(facts: &mut Value, changes: &Value) {
    let is_struct = |it: &Value| {
        it.as_object().and_then(|it| it.keys().next()).is_some_and(|key| key.starts_with(char::is_lowercase))
    };
    match changes.as_object() {
        Some(fields) if is_struct(facts) && (fields.is_empty() || is_struct(changes)) => {
            fields.iter().for_each(|(name, change)| apply(&mut facts[name], change))
        }
        _ => *facts = changes.clone(),
    }
}

/// The state at which a call would have returned, if any.
fn first_reply(samples: &[Value]) -> Option<State> {
    let (mut detector, mut known) = (Detector::default(), Value::Null);
    samples.iter().find_map(|sample| {
        apply(&mut known, &sample[1]);
        let mut facts = known.clone();
        facts["times"]["now"] = sample[0].clone();
        for time in facts["times"].as_object_mut().unwrap().values_mut() {
            *time = json!(std::time::Duration::from_micros(time.as_u64().unwrap()));
        }
        let observation = detector.observe(&serde_json::from_value::<Facts>(facts).unwrap());
        observation.is_at_rest().then_some(observation.status.state)
    })
}

/// The names of the cases that come out wrong. One that a test lists is wrong with the live program too.
fn wrong_in(recording: &str) -> Vec<String> {
    let parse =
        |text: &str| Vec::from_iter(text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let (cases, recorded) = (parse(CASES), parse(recording));
    assert_eq!(cases.len(), recorded.len());
    let is_wrong = |(case, recorded): &(&Value, &Value)| {
        assert_eq!(case["name"], recorded["name"]);
        let label: State = serde_json::from_value(case["state"].clone()).unwrap();
        match first_reply(recorded["samples"].as_array().unwrap()) {
            Some(state) => state != label,
            // The call timed out, or the command ended, which is a mark and takes no sample.
            None => label.is_waiting() || case["returns"] == true,
        }
    };
    cases
        .iter()
        .zip(&recorded)
        .filter(is_wrong)
        .map(|(case, _)| case["name"].as_str().unwrap().into())
        .collect()
}

#[test]
fn local_programs() {
    assert_eq!(wrong_in(include_str!("../../../../__test__/fixtures/states/local.jsonl")), [""; 0]);
}

#[test]
fn programs_behind_ssh() {
    assert_eq!(wrong_in(include_str!("../../../../__test__/fixtures/states/ssh.jsonl")), ["ruby-sleep"]);
}
