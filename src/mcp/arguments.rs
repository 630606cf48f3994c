//! A tool's parameters: the schema that clients see, and the forgiving reading of what they send.

use std::time::Duration;

use serde_json::{Map, Value, json};
use term::error::{Error, Result, without_end};

use super::message::has_too_many_values;

/// Longer than anyone waits, and short enough to add to any clock.
const MAX_SECONDS: f64 = 30.0 * 24.0 * 3600.0;
const MAX_IDS: usize = 256;
/// The arguments that only a message's own limit bounds.
const LONG_TEXTS: &[&str] = &["command", "text", "stdin", "key", "context", "env"];
/// For any other string, such as a name, a path or a pattern.
const MAX_TEXT_BYTES: usize = 32 << 10;
const MAX_VARIABLES: usize = 2000;
/// Linux's own limit.
const MAX_VARIABLE_BYTES: usize = 128 << 10;
/// Arguments that some clients add to every call, beside names that start with `_`.
const IGNORED_NAMES: &[&str] = &["toolcallid", "waitforprevious"];

#[derive(Debug, Clone, Copy)]
pub enum Kind {
    /// The empty string means absent.
    Text,
    /// The empty string means itself.
    AnyText,
    Flag,
    /// 0 means absent, unless it is in the range.
    Whole(i64, i64),
    /// 0 means absent.
    Seconds,
    /// 0 means itself.
    AnySeconds,
    Choice(&'static [&'static str]),
    /// Session ids. One alone need not be in a list.
    Ids,
    /// Names and values.
    Env,
}

#[derive(Debug, Clone, Copy)]
pub struct Param {
    pub name: &'static str,
    pub kind: Kind,
    pub about: &'static str,
    pub required: bool,
}

pub const fn optional(name: &'static str, kind: Kind, about: &'static str) -> Param {
    Param { name, kind, about, required: false }
}

pub const fn required(name: &'static str, kind: Kind, about: &'static str) -> Param {
    Param { name, kind, about, required: true }
}

/// Flat, and with only the keywords that every model's API accepts. `timeout` is the server's default.
pub fn schema(params: &[Param], timeout: Duration) -> Map<String, Value> {
    let property = |param: &Param| {
        let mut property = match param.kind {
            Kind::Text | Kind::AnyText => json!({"type": "string"}),
            Kind::Flag => json!({"type": "boolean"}),
            Kind::Whole(..) => json!({"type": "integer"}),
            Kind::Seconds | Kind::AnySeconds => json!({"type": "number"}),
            Kind::Choice(choices) => json!({"type": "string", "enum": choices}),
            Kind::Ids => json!({"type": "array", "items": {"type": "string"}}),
            Kind::Env => json!({"type": "object", "properties": {}}),
        };
        if !param.about.is_empty() {
            property["description"] =
                param.about.replace("{timeout}", &timeout.as_secs_f64().to_string()).into();
        }
        (param.name.to_owned(), property)
    };
    let mut schema = Map::from_iter([
        ("type".into(), "object".into()),
        ("properties".into(), params.iter().map(property).collect()),
    ]);
    let required: Vec<_> = params.iter().filter(|param| param.required).map(|param| param.name).collect();
    if !required.is_empty() {
        schema.insert("required".into(), required.into());
    }
    schema
}

/// Arguments that have been checked, under their own names and in their own types.
#[derive(Debug, Default)]
pub struct Arguments(pub Map<String, Value>);

impl Arguments {
    pub fn read(tool: &str, params: &[Param], mut given: Map<String, Value>) -> Result<Self> {
        if let Some(wrapped) = given.remove("request").filter(|it| !it.is_null()) {
            given.extend(
                object(wrapped)
                    .ok_or_else(|| Error::invalid("request must be an object that holds the arguments."))?,
            );
        }
        let mut read = Map::new();
        let mut empty = None;
        for (name, value) in given {
            let plain = plain(&name);
            match params.iter().find(|param| self::plain(param.name) == plain && !name.starts_with('_')) {
                Some(param) if param.required && value == "" && !matches!(param.kind, Kind::AnyText) => {
                    empty = Some(param.name);
                }
                Some(param) => read.extend(param.read(value)?.map(|value| (param.name.to_owned(), value))),
                None if name.starts_with('_')
                    || IGNORED_NAMES.contains(&plain.as_str())
                    || value.is_null() => {}
                None => {
                    let names: Vec<_> = params.iter().map(|param| param.name).collect();
                    let allowed = if names.is_empty() { "none".into() } else { names.join(", ") };
                    return Err(Error::invalid(format!(
                        "{tool} has no argument {}. It takes: {allowed}.",
                        shown(&name.into())
                    )));
                }
            }
        }
        match params.iter().find(|param| param.required && !read.contains_key(param.name)) {
            Some(Param { name, kind: Kind::Text, .. }) if empty == Some(name) => {
                Err(Error::invalid(format!("{name} is empty. {tool} needs one.")))
            }
            Some(param) => {
                Err(Error::invalid(format!("{tool} needs {}: {}.", param.name, param.kind.expected())))
            }
            None => Ok(Self(read)),
        }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    pub fn string(&self, name: &str) -> Option<String> {
        self.text(name).map(str::to_owned)
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.0.get(name)?.as_bool()
    }

    /// `T` must hold the parameter's range.
    pub fn whole<T: TryFrom<i64>>(&self, name: &str) -> Option<T> {
        self.0.get(name)?.as_i64()?.try_into().ok()
    }

    pub fn seconds(&self, name: &str) -> Option<Duration> {
        self.0.get(name)?.as_f64().map(Duration::from_secs_f64)
    }

    /// A choice, as the enum whose serialized names the choices are.
    pub fn choice<T: serde::de::DeserializeOwned>(&self, name: &str) -> Option<T> {
        T::deserialize(self.0.get(name)?).ok()
    }

    pub fn strings(&self, name: &str) -> Option<Vec<String>> {
        self.choice(name)
    }

    pub fn env(&self) -> Vec<(String, Option<String>)> {
        let pairs = self.0.get("env").and_then(Value::as_object).into_iter().flatten();
        pairs.filter_map(|(name, value)| Some((name.clone(), Some(value.as_str()?.to_owned())))).collect()
    }
}

impl Param {
    /// None for a value that means absent.
    fn read(&self, value: Value) -> Result<Option<Value>> {
        if value.is_null() || (value == "" && !matches!(self.kind, Kind::AnyText)) {
            return Ok(None);
        }
        if value.as_str().is_some_and(|text| text.len() > MAX_TEXT_BYTES) && !LONG_TEXTS.contains(&self.name)
        {
            let most = MAX_TEXT_BYTES >> 10;
            return Err(Error::invalid(format!("{} is over {most} KB. Give a shorter one.", self.name)));
        }
        let number = number(&value);
        let read = match self.kind {
            Kind::Text | Kind::AnyText if value.is_string() => return Ok(Some(value)),
            Kind::Text | Kind::AnyText => scalar(&value).map(Value::from),
            Kind::Flag => match scalar(&value).map(|it| it.trim().to_ascii_lowercase()).as_deref() {
                Some("true" | "1") => Some(true.into()),
                Some("false" | "0") => Some(false.into()),
                _ => None,
            },
            Kind::Whole(least, _) if number == Some(0.0) && least != 0 => return Ok(None),
            Kind::Seconds if number == Some(0.0) => return Ok(None),
            Kind::Whole(least, most) => number
                .filter(|it| it.fract() == 0.0)
                .map(|it| it as i64)
                .filter(|it| (least..=most).contains(it))
                .map(Value::from),
            Kind::Seconds | Kind::AnySeconds => {
                number.filter(|it| (0.0..=MAX_SECONDS).contains(it)).map(|it| it.abs().into())
            }
            Kind::Choice(choices) => value
                .as_str()
                .and_then(|it| choices.iter().find(|choice| plain(choice) == plain(it)))
                .map(|&it| it.into()),
            Kind::Ids => {
                let list = value.as_array().cloned().or_else(|| serde_json::from_str(value.as_str()?).ok());
                match list.unwrap_or_else(|| vec![value.clone()]) {
                    ids if ids.is_empty() => return Ok(None),
                    ids if ids.len() > MAX_IDS => None,
                    ids => ids.iter().map(scalar).collect(),
                }
            }
            Kind::Env => object(value.clone()).and_then(|pairs| {
                let is_long = |value: &Value| value.as_str().is_some_and(|it| it.len() > MAX_VARIABLE_BYTES);
                if pairs.len() > MAX_VARIABLES || pairs.values().any(is_long) {
                    return None;
                }
                let pairs = pairs.into_iter().filter(|(_, value)| !value.is_null());
                pairs.map(|(name, value)| Some((name, scalar(&value)?))).collect()
            }),
        };
        read.map(Some).ok_or_else(|| {
            Error::invalid(format!("{} must be {}, not {}.", self.name, self.kind.expected(), shown(&value)))
        })
    }
}

impl Kind {
    fn expected(self) -> String {
        match self {
            Self::Text | Self::AnyText => "a string".into(),
            Self::Flag => "true or false".into(),
            Self::Whole(least, most) => format!("a whole number from {least} to {most}"),
            Self::Seconds | Self::AnySeconds => format!("a number of seconds from 0 to {MAX_SECONDS}"),
            Self::Choice(choices) => format!("one of {}", choices.join(", ")),
            Self::Ids => format!("a list of at most {MAX_IDS} session ids"),
            Self::Env => format!(
                "an object of names and string values (at most {MAX_VARIABLES}, of {} KB each)",
                MAX_VARIABLE_BYTES >> 10
            ),
        }
    }
}

/// The same for `session_id`, `sessionId` and `session-id`.
fn plain(name: &str) -> String {
    name.trim().replace(['_', '-'], "").to_ascii_lowercase()
}

/// A number, which some clients send in a string.
pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// An object, which some clients send as JSON in a string.
fn object(value: Value) -> Option<Map<String, Value>> {
    match value {
        Value::Object(object) => Some(object),
        Value::String(text) if !has_too_many_values(text.as_bytes()) => serde_json::from_str(&text).ok(),
        _ => None,
    }
}

fn shown(value: &Value) -> String {
    without_end(&value.to_string(), 60)
}
