//! Where settings come from, and which place wins.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use term::error::{Error, Result};

use super::table::{Config, SETTINGS, Setting};
use super::value::Given;
use crate::os::Environment;

/// The settings that one place gives, as they were written.
pub struct Layer {
    pub origin: Origin,
    /// Where its relative paths start.
    pub base: PathBuf,
    /// By [`Setting::key`], in the flags' units.
    pub values: Map<String, Value>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    Flags,
    Options,
    Variables,
}

impl Origin {
    /// What `setting` is called here.
    pub fn name_of(&self, setting: &Setting) -> String {
        match self {
            Self::Flags => format!("--{}", setting.flag()),
            Self::Options => setting.key(),
            Self::Variables => setting.variable.unwrap_or_default().into(),
        }
    }
}

impl Layer {
    pub fn of_variables(env: &Environment, here: &Path) -> Self {
        let given = |setting: &Setting| {
            // Clients pass a setting that was left blank as an empty variable.
            let value = env.get(setting.variable?).filter(|value| !value.is_empty())?;
            Some((setting.key(), value.to_string_lossy().into()))
        };
        Self {
            origin: Origin::Variables,
            base: here.into(),
            values: SETTINGS.iter().filter_map(given).collect(),
        }
    }

    /// From the library's options, a few of which have other names or units than the flags.
    pub fn of_options(options: Map<String, Value>, here: &Path) -> Self {
        let translate = |(name, value): (String, Value)| {
            let (key, value) = match (name.as_str(), name.strip_suffix("Ms").zip(value.as_f64())) {
                (_, Some((key, millis))) => (key, (millis / 1000.0).into()),
                ("rc", _) => ("noRc", (value == false).into()),
                ("secrets" | "allowHosts" | "allowOrigins", _) => (name.trim_end_matches('s'), value),
                ("sandbox", _) if !value.is_boolean() => ("sandboxConfig", value),
                (key, _) => (key, value),
            };
            (key.to_owned(), value)
        };
        Self {
            origin: Origin::Options,
            base: here.into(),
            values: options.into_iter().map(translate).collect(),
        }
    }
}

/// The layer that decides `setting`, and its value there. None means the default.
pub fn source<'a>(layers: &'a [Layer], setting: &Setting) -> Option<(&'a Layer, &'a Value)> {
    let key = setting.key();
    let found = layers.iter().find_map(|layer| Some((layer, layer.values.get(&key)?)));
    // A blank value undoes the setting's variable. Elsewhere it is a mistake, as in `--sandbox-config "$UNSET"`.
    found.filter(|(_, value)| *value != "" || setting.variable.is_none())
}

/// An earlier layer beats a later one. `env` gives the home folder, for `~`.
pub fn resolve(layers: &[Layer], env: &Environment) -> Result<Config> {
    let mut keys = layers.iter().flat_map(|layer| layer.values.keys());
    if let Some(key) = keys.find(|key| SETTINGS.iter().all(|setting| setting.key() != **key)) {
        return Err(Error::invalid(format!("There is no setting {key:?}.")));
    }
    let mut config = Config::default();
    for setting in SETTINGS {
        if let Some((Layer { origin, base, .. }, value)) = source(layers, setting) {
            let refuse =
                |cause| Error::invalid(format!("{}: {cause}, not {value}.", origin.name_of(setting)));
            setting.read(&Given { value, base, env }, &mut config).map_err(refuse)?;
        } else if let Some(default) = setting.default {
            let given = Given { value: &default.into(), base: Path::new(""), env };
            setting.read(&given, &mut config).map_err(|cause| Error::bug(&cause))?;
        }
    }
    Ok(config)
}
