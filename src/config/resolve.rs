//! Which place decides each setting.

use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};

use policy::rules::Rules;
use serde_json::Value;
use term::error::{Error, Result};

use super::layer::Layer;
use super::table::{SETTINGS, Setting, Values};
use super::value::Given;
use crate::os::Environment;

/// Every setting's value, and where it came from.
pub struct Config {
    values: Values,
    layers: Vec<Layer>,
    /// The project's files, which add to what the layers say.
    pub(super) additions: Vec<Layer>,
    /// Those of the session that this process runs in.
    pub(super) outer_rules: Option<Rules>,
}

impl Deref for Config {
    type Target = Values;

    fn deref(&self) -> &Values {
        &self.values
    }
}

impl DerefMut for Config {
    fn deref_mut(&mut self) -> &mut Values {
        &mut self.values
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
    let mut values = Values::default();
    for setting in SETTINGS {
        if let Some((layer, value)) = source(layers, setting) {
            let refuse = |cause| Error::invalid(format!("{}: {cause}, not {value}.", layer.name_of(setting)));
            setting.read(&layer.given(value, env), &mut values).map_err(refuse)?;
        } else if let Some(default) = setting.default {
            let given = Given { value: &default.into(), base: Path::new(""), is_in_file: false, env };
            setting.read(&given, &mut values).map_err(|cause| Error::bug(&cause))?;
        }
    }
    Ok(Config { values, layers: layers.to_vec(), additions: Vec::new(), outer_rules: None })
}
