//! Reading one setting's value. A flag or a variable gives text, and JSON may also give a number,
//! a boolean, a list or an object.

use std::path::{Path, PathBuf};
use std::time::Duration;

use engine::protocol::recording::Mode;
use serde_json::Value;
use tracing::level_filters::LevelFilter;

use crate::os::Environment;

/// Longer than anyone waits, and small enough not to overflow when added to a clock.
const MAX_SECONDS: f64 = 365.0 * 24.0 * 3600.0;

/// The error says what to give instead.
pub type Read<T> = Result<T, String>;

pub struct Given<'a> {
    pub value: &'a Value,
    /// Where a relative path starts.
    pub base: &'a Path,
    /// A file is read from any directory, so a path in it cannot be left relative.
    pub is_in_file: bool,
    pub env: &'a Environment,
}

/// JSON that is given in place, or in a file of its own.
#[derive(Debug, Clone, PartialEq)]
pub enum Document {
    File(PathBuf),
    Inline(Value),
}

pub fn text(given: &Given) -> Read<String> {
    match given.value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(given.value.to_string()),
        _ => Err("give a single value".into()),
    }
}

pub fn list(given: &Given) -> Read<Vec<String>> {
    serde_json::from_value(given.value.clone()).map_err(|_| "give a list of strings".into())
}

/// For a file whose errors quote the path. Whatever opens it must expand it.
pub fn path_as_written(given: &Given) -> Read<PathBuf> {
    let path = Path::new(given.value.as_str().filter(|path| !path.is_empty()).ok_or("give a path")?);
    Ok(if given.is_in_file { given.env.expand(path, given.base) } else { path.into() })
}

/// Blank means the default.
pub fn folder(given: &Given) -> Read<String> {
    if given.value == "" { text(given) } else { Ok(path_as_written(given)?.to_string_lossy().into()) }
}

/// A name on PATH, or a path.
pub fn program(given: &Given) -> Read<String> {
    if text(given)?.contains(std::path::is_separator) { folder(given) } else { text(given) }
}

/// A client's configuration file has no shell to expand a `~`, so that is done here.
pub fn path(given: &Given) -> Read<PathBuf> {
    Ok(given.env.expand(&path_as_written(given)?, given.base))
}

pub fn document(given: &Given) -> Read<Document> {
    if given.value.is_object() {
        Ok(Document::Inline(given.value.clone()))
    } else {
        path(given).map(Document::File)
    }
}

pub fn switch(given: &Given) -> Read<bool> {
    match text(given)?.trim().to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err(if given.is_in_file { "give true or false" } else { "give 1 or 0" }.into()),
    }
}

pub fn whole<T: TryFrom<u32>, const MIN: u32, const MAX: u32>(given: &Given) -> Read<T> {
    let number =
        text(given)?.trim_end_matches(".0").parse::<u32>().ok().filter(|number| (MIN..=MAX).contains(number));
    number.and_then(|it| it.try_into().ok()).ok_or(format!("give a whole number from {MIN} to {MAX}"))
}

pub fn seconds(given: &Given) -> Read<Duration> {
    let number = text(given)?.trim().parse().ok().filter(|number| (0.0..=MAX_SECONDS).contains(number));
    number
        .map(|it: f64| Duration::from_secs_f64(it.abs()))
        .ok_or(format!("give a number of seconds from 0 to {MAX_SECONDS}"))
}

pub fn bytes(given: &Given) -> Read<u64> {
    policy::limits::parse_size(&text(given)?)
}

pub fn mode(given: &Given) -> Read<Option<Mode>> {
    Ok(serde_json::from_value(given.value.clone()).ok())
}

pub fn level(given: &Given) -> Read<LevelFilter> {
    match text(given)?.trim().to_ascii_lowercase().as_str() {
        "warning" => Ok(LevelFilter::WARN),
        name => name.parse().map_err(|_| "give off, error, warn, info, debug or trace".into()),
    }
}
