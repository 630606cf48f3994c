//! How a session is to be recorded, and what came of it.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize, Serializer};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Always,
    OnFailure,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Options {
    pub mode: Mode,
    /// Whether a failed command counts as a failure, beside a session that exits non-zero.
    pub commands_count: bool,
    pub dir: PathBuf,
    /// The longest pause on playback. Zero keeps every pause.
    pub idle_time_limit: Duration,
    /// Zero means no limit.
    pub max_duration: Duration,
    /// Zero means no limit.
    pub inactivity_timeout: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    Explicit,
    SessionExit,
    MaxDuration,
    Inactivity,
    ServerShutdown,
}

/// Serializes to `startRecording`'s reply.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Started {
    pub recording_id: String,
    pub path: String,
    pub format: String,
    pub mode: Mode,
    #[serde(serialize_with = "seconds")]
    pub max_duration: f64,
    #[serde(serialize_with = "seconds")]
    pub inactivity_timeout: f64,
}

/// Serializes to `stopRecording`'s reply.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub recording_id: String,
    pub path: String,
    pub duration_ms: u64,
    pub bytes_written: u64,
    /// Whether the file was kept.
    pub saved: bool,
    pub mode: Mode,
    pub stop_reason: StopReason,
    /// Why the file ends early.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// Writes `3600`, not `3600.0`, which a client that reads an integer would refuse.
fn seconds<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    let whole = *value as u64;
    if whole as f64 == *value { serializer.serialize_u64(whole) } else { serializer.serialize_f64(*value) }
}
