//! `terminal-mcp config`.

use serde_json::{Map, Value, json};
use term::error::Result;

use super::say;
use crate::config::{Config, Form, SETTINGS, Setting};
use crate::guard::ask::legible;

pub fn run(config: &Config, as_json: bool, as_schema: bool) -> Result<i32> {
    let settings = SETTINGS.iter().map(|setting| (setting.key(), describe(config, setting)));
    if cfg!(windows) && config.is_sandboxed() {
        super::tell("terminal-mcp: warning: There is no sandbox on Windows: commands run unconfined.");
    }
    if as_schema {
        say(format_args!("{:#}", crate::config::schema()));
    } else if as_json {
        say(
            json!({"files": Vec::from_iter(config.files().map(|it| it.to_string_lossy())), "settings": Map::from_iter(settings)}),
        );
    } else {
        for (key, setting) in settings {
            let added = setting["added"].as_array().into_iter().flatten().map(|it| ("  and", it));
            for (key, it) in [(key.as_str(), &setting)].into_iter().chain(added) {
                let (value, from) = (it["value"].to_string(), it["from"].as_str().unwrap_or_default());
                say(legible(&format!("{key:20}{value:14}  {from}")));
            }
        }
    }
    Ok(0)
}

/// Its `value`, where that is `from`, and what the project has `added`.
fn describe(config: &Config, setting: &Setting) -> Value {
    let shown = |value: &Value, from: String| {
        // Flags and variables give even a number as text.
        let typed = value.as_str().and_then(|text| text.parse::<Value>().ok());
        let typed = typed.filter(|it| it.is_number() || it.is_boolean()).unwrap_or(value.clone());
        let is_hidden = setting.form == Form::Secret && !value.is_null();
        json!({"value": if is_hidden { "(hidden)".into() } else { typed }, "from": from})
    };
    let default = setting.default.or(matches!(setting.form, Form::Switch | Form::Bool).then_some("false"));
    let mut sources =
        config.sources(setting).into_iter().map(|(layer, it)| shown(it, layer.name_of(setting)));
    let own = config.origin_of(setting.name).and_then(|_| sources.next());
    let mut own = own.unwrap_or_else(|| shown(&default.into(), "default".into()));
    let added = Vec::from_iter(sources);
    if !added.is_empty() {
        own["added"] = added.into();
    }
    own
}
