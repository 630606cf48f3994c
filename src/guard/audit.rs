//! The audit log: a JSON line for each call, verdict, start and end. It holds input and never output.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use chrono::{SecondsFormat, Utc};
use parking_lot::Mutex;
use policy::secrets::{self, Secret, Secrets};
use serde_json::{Value, json};
use term::error::{Error, Result};

use crate::process::{self, SessionSpec};

/// The arguments that can carry what was meant for a password prompt.
const TYPED: [&str; 3] = ["text", "key", "command"];
const HIDDEN: &str = "[hidden]";
/// A shorter token is found in ordinary words, and hiding it there would spell it out.
const MIN_TOKEN_BYTES: usize = 8;

#[derive(Clone)]
pub struct Audit(Arc<Log>);

struct Log {
    /// The file to append to, and the same to read, if it is a plain one.
    files: Mutex<(File, Option<File>)>,
    /// The server's. A session in another process hides its own from what it is sent.
    secrets: Secrets,
    secret_names: Vec<String>,
}

/// One call's entries in the log.
#[derive(Clone)]
pub struct CallAudit {
    audit: Audit,
    client: String,
    tool: String,
    pub input: Value,
    /// A session has hidden its secrets in `input`.
    pub is_redacted: bool,
}

impl Audit {
    pub fn open(path: &Path, spec: &SessionSpec) -> Result<Self> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let absolute = process::expand(path, &process::current_dir());
        let file = options.create(true).append(true).open(&absolute);
        let file =
            file.map_err(|error| Error::io(format_args!("open --audit-log {}", path.display()), error))?;
        let reader = absolute.is_file().then(|| File::open(&absolute).ok()).flatten();
        let (mut secrets, secret_names) = (spec.secrets.clone(), spec.guards.secret_names.clone());
        secrets.learn_environment(spec.inherited.all(), &secret_names);
        Ok(Self(Arc::new(Log { files: Mutex::new((file, reader)), secrets, secret_names })))
    }

    /// Keeps the HTTP token out of the log, should a call quote it.
    pub fn conceal(&self, token: &str) {
        let secret = Secret { name: "TERMINAL_MCP_TOKEN".into(), value: token.to_owned() };
        self.0.secrets.clone().learn((token.len() >= MIN_TOKEN_BYTES).then_some(secret));
    }

    pub fn call(&self, client: String, tool: &str, mut input: Value) -> CallAudit {
        let named = &self.0.secret_names;
        let texts = ["command", "text", "stdin"].into_iter().filter_map(|name| input.get(name)?.as_str());
        let variables = input.get("env").and_then(Value::as_object).into_iter().flatten();
        let mut found = Vec::from_iter(texts.flat_map(|text| secrets::assigned_in(text, named)));
        found.extend(
            variables
                .filter_map(|(name, value)| Some(secrets::in_variable(name, value.as_str()?, named)))
                .flatten(),
        );
        self.0.secrets.clone().learn(found);
        // As for `sudo -S` and `docker login --password-stdin`.
        let is_password = |text: &str| !secrets::in_printed("password", text).is_empty();
        if let Some(stdin) = input.get_mut("stdin").filter(|it| it.as_str().is_some_and(is_password)) {
            *stdin = HIDDEN.into();
        }
        CallAudit { audit: self.clone(), client, tool: tool.to_owned(), input, is_redacted: false }
    }
}

impl CallAudit {
    /// Leaves what the call types out of every later entry.
    pub fn hide_typing(&mut self) {
        for name in TYPED {
            if let Some(value) = self.input.get_mut(name) {
                *value = HIDDEN.into();
            }
        }
    }

    /// Hides the call's text wherever it turns up, since it went to a password prompt.
    pub fn learn_password(&self, text: &str) {
        self.audit.0.secrets.clone().learn(secrets::typed(text.trim_end_matches(['\r', '\n'])));
    }

    /// Logs the end of a command that outlasted its call.
    pub fn write_end(&self, session: &str, command_id: Option<u64>, exit_code: Option<i32>, took: Duration) {
        let duration_ms = took.as_millis() as u64;
        let outcome = json!({"state": "finished", "command_id": command_id, "exit_code": exit_code, "duration_ms": duration_ms});
        self.write(Some(session), outcome);
    }

    pub fn write(&self, session: Option<&str>, outcome: Value) {
        let session = session.or_else(|| self.input.get("session_id")?.as_str());
        let time = Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true);
        let Self { client, tool, input, .. } = self;
        let mut line = json!({"time": time, "client": client, "tool": tool, "session": session, "input": input, "outcome": outcome});
        self.audit.0.secrets.mask_json(&mut line);
        let (file, reader) = &mut *self.audit.0.files.lock();
        // A full disk, or another server's, may have left half a line.
        let start =
            if reader.as_mut().is_some_and(|it| ends_mid_line(it).unwrap_or(false)) { "\n" } else { "" };
        // One write to a file that appends, so that several servers can share it.
        if let Err(error) = file.write_all(format!("{start}{line}\n").as_bytes()) {
            tracing::error!("could not write the audit log: {error}");
        }
    }
}

fn ends_mid_line(file: &mut File) -> io::Result<bool> {
    let mut last = [0];
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last)?;
    Ok(last != *b"\n")
}
