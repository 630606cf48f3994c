//! One line of an asciicast file, of version 2 or 3.

use std::time::Duration;

use serde_json::{Map, Value};
use term::screen::Size;

/// What a player needs to know of a line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Line {
    /// An empty line, or a `#` comment.
    Blank,
    /// JSON that stops before its end.
    Truncated,
    Header {
        idle_time_limit: Option<Duration>,
        /// In version 3 an event's time counts from the event before, and not from the start.
        has_intervals: bool,
        size: Option<Size>,
    },
    /// `change` is `None` for an event that draws nothing, such as a marker.
    Event { time: Duration, change: Option<Change> },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change {
    Output(String),
    /// None if it is no size that a screen can have. Playing needs none.
    Size(Option<Size>),
}

/// Parses a line. The error is a clause that says what is wrong with it.
pub fn parse_line(line: &str) -> Result<Line, String> {
    let line = line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    if line.is_empty() || line.starts_with('#') {
        return Ok(Line::Blank);
    }
    match serde_json::from_str(line) {
        Ok(Value::Object(fields)) => header(&fields),
        Ok(Value::Array(parts)) => event(parts),
        Ok(_) => Err("it is neither a header nor an event".into()),
        Err(_) if line.contains('\0') => {
            Err("it is not text, or is UTF-16 with no byte order mark; save it as UTF-8".into())
        }
        Err(error) if error.is_eof() => Ok(Line::Truncated),
        Err(error) => Err(format!("it is not valid JSON at column {}", error.column())),
    }
}

fn header(fields: &Map<String, Value>) -> Result<Line, String> {
    let version = fields.get("version").and_then(Value::as_f64);
    let version = version.ok_or("the header needs \"version\": 2 or 3")?;
    if version != 2.0 && version != 3.0 {
        return Err(format!(
            "this is asciicast version {version}; `asciinema convert` makes version 3 of it"
        ));
    }
    let idle_time_limit = match fields.get("idle_time_limit") {
        None | Some(Value::Null) => None,
        Some(limit) => Some(seconds(limit, "\"idle_time_limit\"")?).filter(|limit| !limit.is_zero()),
    };
    let side = |old, new| fields.get(old).or_else(|| fields.get("term")?.get(new))?.as_f64();
    let size = size(side("width", "cols"), side("height", "rows"));
    Ok(Line::Header { idle_time_limit, has_intervals: version == 3.0, size })
}

fn event(parts: Vec<Value>) -> Result<Line, String> {
    let Ok([time, Value::String(code), data]) = <[Value; 3]>::try_from(parts) else {
        return Err("an event has the form [time, \"code\", \"data\"]".into());
    };
    let change = match (code.as_str(), data) {
        ("o", Value::String(text)) => Some(Change::Output(text)),
        ("r", data) => {
            let mut sides = data.as_str().unwrap_or_default().splitn(2, 'x').flat_map(str::parse);
            Some(Change::Size(size(sides.next(), sides.next())))
        }
        ("o", _) => return Err("the output must be a string".into()),
        // The format requires players to skip the codes that they do not know.
        _ => None,
    };
    Ok(Line::Event { time: seconds(&time, "the time")?, change })
}

fn size(cols: Option<f64>, rows: Option<f64>) -> Option<Size> {
    Size::new(cols? as u64, rows? as u64).ok()
}

fn seconds(value: &Value, what: &str) -> Result<Duration, String> {
    let seconds = value.as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or_else(|| format!("{what} must be a number of seconds, 0 or more"))
}
