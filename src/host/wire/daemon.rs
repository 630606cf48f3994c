//! What is said to a background host, beside what any process with sessions is asked.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use engine::protocol::{Behavior, ClientView, Info, Notice, Status};
use policy::Guards;
use policy::rules::Rules;
use policy::secrets::Secrets;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use term::error::Result;
use term::screen::Size;

use super::{Hello, SessionKey};
use crate::os::{Env, Environment};
use crate::process::SessionSpec;
use crate::recording;
use crate::sandbox::{Recipe, Sandbox};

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
    /// For a server's audit log: the command line's rules have stopped this command, with this outcome.
    Denied(SessionKey, String, serde_json::Value),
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
    #[serde(with = "Spec")]
    pub spec: SessionSpec,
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

    /// What a caller with `spec` demands of a session that it joins. A host of release 1 hides each session
    /// that lacks any guard which is named, so this leaves out the masking and limits that need not match.
    pub fn demanded_by(spec: &SessionSpec) -> Self {
        let guards = Guards { drop_env: spec.guards.drop_env.clone(), ..Guards::default() };
        Self { guards, ..Self::of(spec) }
    }

    /// Puts them back on a spec that has crossed a socket. It sets up the sandbox, so it blocks.
    pub fn restrict(self, spec: SessionSpec) -> Result<SessionSpec> {
        let sandbox = self.sandbox.map(|recipe| recipe.build(&spec.inherited).map(Arc::new)).transpose()?;
        Ok(SessionSpec { sandbox, guards: self.guards, ..spec })
    }

    /// Whether a server with the rights `wider` may reach a session with these.
    pub fn is_within(&self, wider: &Self) -> bool {
        let is_confined = |wider| self.sandbox.as_ref().is_some_and(|own| own.is_within(wider));
        wider.sandbox.as_ref().is_none_or(is_confined) && self.guards.is_at_least_as_strict_as(&wider.guards)
    }
}

/// A [`SessionSpec`] with the whole environment of its server. The compiler checks that no field is forgotten
/// here. One that is skipped must be in [`Rights`], or be the host's own to set.
#[derive(Serialize, Deserialize)]
#[serde(remote = "SessionSpec", deny_unknown_fields)]
struct Spec {
    shell: Option<String>,
    command: Option<String>,
    args: Option<Vec<String>>,
    cwd: PathBuf,
    #[serde(serialize_with = "write_variables", deserialize_with = "read_variables")]
    inherited: Environment,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    umask: Option<u32>,
    env: Vec<(String, Option<String>)>,
    size: Size,
    scrollback: usize,
    rc: bool,
    record: Option<recording::Options>,
    record_dir: PathBuf,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rules: Option<Arc<Rules>>,
    #[serde(skip)]
    project: PathBuf,
    #[serde(skip, default = "for_agents")]
    behavior: Behavior,
    #[serde(skip)]
    sandbox: Option<Arc<Sandbox>>,
    #[serde(skip)]
    guards: Guards,
    #[serde(skip)]
    secrets: Secrets,
}

fn for_agents() -> Behavior {
    Behavior::AGENT
}

/// A name or value of a variable, which need not be Unicode.
#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
enum OsText {
    Text(String),
    Raw(OsString),
}

fn write_variables<S: Serializer>(variables: &Environment, serializer: S) -> Result<S::Ok, S::Error> {
    let write = |raw: &OsString| raw.clone().into_string().map_or_else(OsText::Raw, OsText::Text);
    serializer.collect_seq(variables.all().iter().map(|(name, value)| (write(name), write(value))))
}

fn read_variables<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Environment, D::Error> {
    let read = |text| match text {
        OsText::Text(text) => text.into(),
        OsText::Raw(raw) => raw,
    };
    let variables = Vec::<(OsText, OsText)>::deserialize(deserializer)?.into_iter();
    Ok(Env::from_iter(variables.map(|(name, value)| (read(name), read(value)))).into())
}
