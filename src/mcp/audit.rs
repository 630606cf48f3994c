//! The audit log: one JSON line a call, written when the call ends. It holds input and never output.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::sync::OnceLock;

use chrono::{SecondsFormat, Utc};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use super::reply::Reply;
use crate::error::{Error, Result};
use crate::shell;
use crate::terminal::State;

/// The arguments that can carry what was meant for a password prompt.
const TYPED: [&str; 3] = ["text", "key", "command"];
const HIDDEN: &str = "[hidden]";
/// A shorter token is found in ordinary words, and hiding it there would spell it out.
const MIN_TOKEN_BYTES: usize = 8;

pub struct Audit {
    file: Mutex<File>,
    token: OnceLock<String>,
}

impl Audit {
    pub fn open(path: &Path) -> Result<Self> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.create(true).append(true).open(shell::expand(path, &shell::current_dir()));
        let file =
            file.map_err(|error| Error::io(format_args!("open --audit-log {}", path.display()), error))?;
        Ok(Self { file: Mutex::new(file), token: OnceLock::new() })
    }

    /// Keeps the HTTP token out of the log, should a call quote it.
    pub fn conceal(&self, token: &str) {
        if token.len() >= MIN_TOKEN_BYTES {
            let _ = self.token.set(token.to_owned());
        }
    }

    /// `secret`: the call typed, and it is not known that the terminal would have shown the text.
    pub fn record(
        &self,
        client: &str,
        tool: &str,
        mut input: Map<String, Value>,
        secret: bool,
        reply: &Reply,
    ) {
        let mut outcome = reply.facts.clone();
        // A model that answers a password prompt with persistent_shell is refused, but has said it.
        let misdirected = reply.is_error && outcome.get("state") == Some(&json!(State::NeedsPassword));
        if secret || misdirected {
            input
                .iter_mut()
                .filter(|(name, _)| TYPED.contains(&name.as_str()))
                .for_each(|(_, it)| *it = HIDDEN.into());
        }
        let session = outcome.shift_remove("session_id").or_else(|| input.get("session_id").cloned());
        outcome.insert("is_error".into(), reply.is_error.into());
        let time = Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true);
        let mut line = json!({"time": time, "client": client, "tool": tool, "session": session, "input": input, "outcome": outcome});
        if let Some(token) = self.token.get() {
            hide(token, &mut line);
        }
        // One write to a file that appends, so that several servers can share it.
        if let Err(error) = self.file.lock().write_all(format!("{line}\n").as_bytes()) {
            tracing::error!("could not write the audit log: {error}");
        }
    }
}

fn hide(token: &str, value: &mut Value) {
    match value {
        Value::String(text) if text.contains(token) => *text = text.replace(token, HIDDEN),
        Value::Object(fields) => fields.values_mut().for_each(|field| hide(token, field)),
        _ => {}
    }
}
