//! What is said to a background host, beside what any process with sessions is asked.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use engine::protocol::{Behavior, ClientView, Info, Notice, Status};
use policy::Guards;
use policy::rules::Rules;
use policy::secrets::Secrets;
use serde::{Deserialize, Serialize};
use term::error::Result;
use term::screen::Size;

use super::{Hello, SessionKey};
use crate::os::Env;
use crate::process::SessionSpec;
use crate::recording;
use crate::sandbox::Recipe;

#[derive(Debug, Serialize, Deserialize)]
pub enum DaemonRequest {
    Hello,
    Find(Find),
    /// Answered with `Accepted` before anything is started, and then with `Opened`.
    Open(Box<Open>),
    /// For a session that has ended. It keeps the environment and rights that it was made with.
    Restart {
        find: Find,
        shell: Option<String>,
        cwd: Option<PathBuf>,
    },
    /// Answered with `Accepted`.
    Remember {
        key: SessionKey,
        cursor: ClientView,
    },
    /// Answered with `Accepted`, and then with an `Event` whenever a command ends or asks.
    Events {
        find: Find,
        /// Begin with each session's first command, and not with what happens next.
        from_start: bool,
        /// Leave out what a reply has told some client.
        only_unseen: bool,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum DaemonResponse {
    Hello(Hello),
    Found(Vec<Found>),
    Accepted,
    Opened { found: Box<Found>, is_new: bool },
    Restarted { found: Box<Found>, notices: Vec<Notice> },
    Event { id: String, status: Box<Status> },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Find {
    pub project: PathBuf,
    /// None is every id.
    pub id: Option<String>,
    pub rights: Rights,
    pub with_cursors: bool,
    pub with_info: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Found {
    pub key: SessionKey,
    pub has_ended: bool,
    pub shell_name: String,
    pub dir: PathBuf,
    /// What its latest clients were shown and told, the last to call last.
    pub cursors: Vec<ClientView>,
    pub info: Option<Info>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Open {
    pub project: PathBuf,
    pub id: String,
    pub rights: Rights,
    pub spec: Spec,
    pub keep_for: Duration,
    /// In the project.
    pub max_sessions: usize,
}

/// All that restricts a session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rights {
    sandbox: Option<Recipe>,
    #[serde(default, skip_serializing_if = "Guards::is_default")]
    guards: Guards,
}

impl Rights {
    pub fn of(spec: &SessionSpec) -> Self {
        Self {
            sandbox: spec.sandbox.as_ref().map(|sandbox| sandbox.recipe().clone()),
            guards: spec.guards.clone(),
        }
    }

    /// Whether a server with the rights `wider` may reach a session with these.
    pub fn is_within(&self, wider: &Self) -> bool {
        let is_confined = |wider| self.sandbox.as_ref().is_some_and(|own| own.is_within(wider));
        wider.sandbox.as_ref().is_none_or(is_confined) && self.guards.is_at_least_as_strict_as(&wider.guards)
    }
}

/// A [`SessionSpec`] without its [`Rights`], and with the whole environment of its server.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spec {
    shell: Option<String>,
    command: Option<String>,
    args: Option<Vec<String>>,
    cwd: PathBuf,
    inherited: Vec<(OsText, OsText)>,
    env: Vec<(String, Option<String>)>,
    size: Size,
    scrollback: usize,
    rc: bool,
    record: Option<recording::Options>,
    record_dir: PathBuf,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rules: Option<Rules>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    umask: Option<u32>,
}

impl Spec {
    pub fn of(spec: &SessionSpec) -> Self {
        // With no `..`, so that a new field cannot be forgotten here or in `Rights`.
        let SessionSpec {
            shell,
            command,
            args,
            cwd,
            env,
            size,
            scrollback,
            rc,
            record,
            record_dir,
            project: _,
            inherited,
            behavior: _,
            sandbox: _,
            guards: _,
            rules,
            secrets: _,
            umask,
        } = spec.clone();
        let inherited =
            inherited.all().clone().into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        Self {
            shell,
            command,
            args,
            cwd,
            inherited,
            env,
            size,
            scrollback,
            rc,
            record,
            record_dir,
            rules: rules.map(Arc::unwrap_or_clone),
            umask: umask.or_else(crate::os::umask),
        }
    }

    /// Sets up the sandbox, so it blocks.
    pub fn resolve(self, rights: Rights, secrets: Secrets) -> Result<SessionSpec> {
        let Self {
            shell,
            command,
            args,
            cwd,
            inherited,
            env,
            size,
            scrollback,
            rc,
            record,
            record_dir,
            rules,
            umask,
        } = self;
        let inherited =
            Env::from_iter(inherited.into_iter().map(|(name, value)| (name.into(), value.into()))).into();
        let sandbox = rights.sandbox.map(|recipe| recipe.build(&inherited).map(Arc::new)).transpose()?;
        Ok(SessionSpec {
            project: cwd.clone(),
            shell,
            command,
            args,
            cwd,
            env,
            size,
            scrollback,
            rc,
            record,
            record_dir,
            inherited,
            behavior: Behavior::AGENT,
            sandbox,
            guards: rights.guards,
            rules: rules.map(Arc::new),
            secrets,
            umask,
        })
    }
}

/// A name or value of a variable, which need not be Unicode.
#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
enum OsText {
    Text(String),
    Raw(OsString),
}

impl From<OsString> for OsText {
    fn from(raw: OsString) -> Self {
        raw.into_string().map_or_else(Self::Raw, Self::Text)
    }
}

impl From<OsText> for OsString {
    fn from(text: OsText) -> Self {
        match text {
            OsText::Text(text) => text.into(),
            OsText::Raw(raw) => raw,
        }
    }
}
