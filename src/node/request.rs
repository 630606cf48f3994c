//! What the library's calls have in common. Their types were checked in JavaScript.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use term::error::{Error, Result};

use super::scope::Scope;
use crate::config::Layer;
use crate::os::Env;
use crate::process::SessionSpec;
use crate::sandbox::{Policy, Sandbox};
use crate::task::blocking;
use crate::{config, process};

/// The options of `Terminal.open` and `exec` that are settings. No variable stands in for one.
const SETTINGS: &[&str] =
    &["rules", "builtinRules", "maskSecrets", "secrets", "dropEnv", "maxMemory", "maxProcesses", "sandbox"];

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

/// Where and how a program starts.
#[derive(Deserialize)]
pub struct StartRequest {
    shell: Option<String>,
    cwd: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, Option<String>>,
    args: Option<Vec<String>>,
    /// Node's directory when the call was made. It may have moved on by the time the call runs.
    here: PathBuf,
    /// A worker's `process.env`, which is not the process's.
    variables: Option<BTreeMap<String, String>>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

impl StartRequest {
    pub async fn resolve(self, scope: Scope) -> Result<SessionSpec> {
        let Self { shell, cwd, env, args, here, variables, mut others } = self;
        others.retain(|name, _| SETTINGS.contains(&name.as_str()));
        // These calls give data to a program, so their guards are opt-in.
        for name in ["builtinRules", "maskSecrets"] {
            others.entry(name).or_insert(false.into());
        }
        blocking(move || {
            let cwd = process::existing_dir(cwd.as_deref().unwrap_or("."), &here)?;
            let own = variables.map_or_else(process::own_environment, |all| {
                Env::from_iter(all.into_iter().map(|(name, value)| (name.into(), value.into()))).into()
            });
            let config = config::resolve(&[Layer::of_options(others, &here)], &own)?;
            let (guards, rules) = (config.guards()?, config.load_rules()?);
            let rules_file = rules.as_ref().and_then(|rules| Some(rules.path()?.as_path()));
            let policy = config.load_policy()?.or_else(|| config.sandbox.then(Policy::default));
            let sandbox = match policy.map(|it| it.with_read_only(rules_file)) {
                Some(policy) => Some(Arc::new(Sandbox::new(policy, &cwd, &scope.private_dirs()?, &own)?)),
                None => None,
            };
            let env = env.into_iter().collect();
            Ok(SessionSpec {
                shell,
                args,
                env,
                sandbox,
                guards,
                rules,
                inherited: process::inheritable(&own).into(),
                ..SessionSpec::new(cwd)
            })
        })
        .await?
    }
}

/// Where the sandbox does less than its policy says.
pub fn warnings(spec: &SessionSpec) -> Vec<String> {
    spec.sandbox.iter().flat_map(|sandbox| sandbox.warnings().to_vec()).collect()
}
