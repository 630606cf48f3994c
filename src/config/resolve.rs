//! Which place decides each setting.

use std::path::{Path, PathBuf};

use serde_json::Value;
use term::error::{Error, Result};

use super::layer::{Layer, Origin};
use super::table::{Config, SETTINGS, Setting};
use super::value::Given;
use crate::os::Environment;

impl Layer {
    /// Where `setting` is written here.
    pub fn name_of(&self, setting: &Setting) -> String {
        match &self.origin {
            Origin::Flags => format!("--{}", setting.flag()),
            Origin::Options => setting.key(),
            Origin::Variables => setting.variable.unwrap_or_default().into(),
            Origin::File(file) | Origin::Project(file) => {
                format!("{}, line {}", file.display(), self.lines.get(&setting.key()).unwrap_or(&1))
            }
        }
    }

    pub fn of_variables(env: &Environment, here: &Path) -> Self {
        let given = |setting: &Setting| {
            // Clients pass a setting that was left blank as an empty variable.
            let value = env.get(setting.variable?).filter(|value| !value.is_empty())?;
            Some((setting.key(), value.to_string_lossy().into()))
        };
        Self::new(Origin::Variables, here, SETTINGS.iter().filter_map(given))
    }
}

impl Config {
    /// The files that were read.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.layers.iter().chain(&self.additions).filter_map(|layer| layer.origin.file())
    }

    /// The layer that decides `setting`, if any does, and then those that add to it.
    pub fn sources(&self, setting: &Setting) -> Vec<(&Layer, &Value)> {
        let added = self.additions.iter().filter_map(|it| Some((it, it.values.get(&setting.key())?)));
        source(&self.layers, setting).into_iter().chain(added).collect()
    }

    /// The layer that decides the setting `name`.
    pub fn origin_of(&self, name: &str) -> Option<(&Layer, &'static Setting)> {
        let setting = SETTINGS.iter().find(|it| it.name == name)?;
        Some((source(&self.layers, setting)?.0, setting))
    }

    /// For a value that turned out to be unusable. It names the file and line, if the value is from one.
    pub fn blame(&self, name: &str, error: Error) -> Error {
        match self.origin_of(name).filter(|(layer, _)| layer.origin.file().is_some()) {
            Some((layer, it)) => Error::invalid(format!("The settings file {}: {error}", layer.name_of(it))),
            None => error,
        }
    }
}

/// The layer that decides `setting`, and its value there. None means the default.
fn source<'a>(layers: &'a [Layer], setting: &Setting) -> Option<(&'a Layer, &'a Value)> {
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
    let mut config = Config { layers: layers.to_vec(), ..Config::default() };
    for setting in SETTINGS {
        if let Some((layer, value)) = source(layers, setting) {
            let refuse = |cause| Error::invalid(format!("{}: {cause}, not {value}.", layer.name_of(setting)));
            setting.read(&layer.given(value, env), &mut config).map_err(refuse)?;
        } else if let Some(default) = setting.default {
            let given = Given { value: &default.into(), base: Path::new(""), is_in_file: false, env };
            setting.read(&given, &mut config).map_err(|cause| Error::bug(&cause))?;
        }
    }
    Ok(config)
}
