//! The JSON schema of the user's settings file, for editors.

use serde_json::{Map, Value, json};

use super::table::{Form, SETTINGS, Setting};

pub fn schema() -> Value {
    let mut keys = Map::from_iter([("$schema".into(), json!({})), ("version".into(), json!({"const": 1}))]);
    keys.extend(SETTINGS.iter().filter(|it| it.is_in_files()).map(|it| (it.key(), describe(it))));
    keys.insert("secrets".into(), keys["secret"].clone());
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "terminal-mcp settings",
        "type": "object",
        "allowComments": true,
        "allowTrailingCommas": true,
        "additionalProperties": false,
        "properties": keys,
    })
}

fn describe(setting: &Setting) -> Value {
    let path_or = |schema| json!({"anyOf": [{"type": "string"}, {"$ref": schema}]});
    let mut key = match setting.form {
        _ if setting.name == "rules" => path_or("rules.schema.json"),
        _ if setting.name == "sandbox_config" => path_or("sandbox.schema.json"),
        Form::Choice(_, choices) | Form::ChoiceOrBare(_, choices) => json!({"enum": choices}),
        Form::Many(_) => json!({"type": "array", "items": {"type": "string"}}),
        Form::Switch | Form::Bool => json!({"type": "boolean"}),
        Form::One("N" | "LINES" | "PORT" | "SECONDS") => json!({"type": "number", "minimum": 0}),
        Form::One("SIZE") => json!({"type": ["string", "integer"]}),
        _ => json!({"type": "string"}),
    };
    key["description"] = setting.help.into();
    key
}
