//! What the library's calls have in common. Their types were checked in JavaScript.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use policy::rules::Rules;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use term::error::{Error, Result};

use super::guards::GuardOptions;
use super::scope::Scope;
use crate::process;
use crate::process::SessionSpec;
use crate::sandbox::{Policy, Sandbox};
use crate::task::blocking;

pub fn parse<T: DeserializeOwned>(request: Value) -> Result<T> {
    serde_json::from_value(request).map_err(|error| Error::invalid(format!("An option is wrong: {error}.")))
}

#[derive(Clone, Copy, Deserialize)]
pub struct Millis(f64);

impl Millis {
    pub fn or(given: Option<Self>, default: Duration) -> Duration {
        given.map_or(default, Duration::from)
    }
}

impl From<Millis> for Duration {
    fn from(Millis(count): Millis) -> Self {
        Self::try_from_secs_f64(count / 1000.0).unwrap_or_default()
    }
}

/// A call that waits, with the options that all such calls take.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Timed<T> {
    pub what: T,
    pub each_line: Option<bool>,
    pub timeout_ms: Option<Millis>,
    show: Option<String>,
}

impl<T> Timed<T> {
    pub fn as_changes(&self) -> bool {
        self.show.as_deref() == Some("changes")
    }
}

/// The `sandbox` option.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum SandboxOption {
    Switch(bool),
    File(PathBuf),
    Policy(Value),
}

/// Where and how a program starts.
#[derive(Deserialize)]
pub struct StartRequest {
    shell: Option<String>,
    cwd: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, Option<String>>,
    args: Option<Vec<String>>,
    sandbox: Option<SandboxOption>,
    /// Node's directory when the call was made. It may have moved on by the time the call runs.
    here: PathBuf,
    #[serde(flatten)]
    guards: GuardOptions,
}

impl StartRequest {
    pub async fn resolve(self, scope: Scope) -> Result<(SessionSpec, Option<Arc<Rules>>)> {
        let Self { shell, cwd, env, args, sandbox, here, guards } = self;
        blocking(move || {
            let cwd = process::existing_dir(cwd.as_deref().unwrap_or("."), &here)?;
            let (guards, rules) = guards.resolve(&here)?;
            let rules_file = rules.as_ref().and_then(|rules| Some(rules.path()?.as_path()));
            let policy = sandbox.map(|it| it.policy(&here)).transpose()?.flatten();
            let sandbox = match policy.map(|it| it.with_read_only(rules_file)) {
                Some(policy) => Some(Arc::new(Sandbox::new(
                    policy,
                    &cwd,
                    &scope.private_dirs()?,
                    &process::own_environment(),
                )?)),
                None => None,
            };
            let env = env.into_iter().collect();
            Ok((SessionSpec { shell, args, env, sandbox, guards, ..SessionSpec::new(cwd) }, rules))
        })
        .await?
    }
}

impl SandboxOption {
    fn policy(self, here: &Path) -> Result<Option<Policy>> {
        match self {
            Self::Switch(on) => Ok(on.then(Policy::default)),
            Self::File(file) => Policy::load(&process::expand(&file, here)).map(Some),
            Self::Policy(policy) => Policy::from_json(policy).map(Some),
        }
    }
}

/// Where the sandbox does less than its policy says.
pub fn warnings(spec: &SessionSpec) -> Vec<String> {
    spec.sandbox.iter().flat_map(|sandbox| sandbox.warnings().to_vec()).collect()
}
