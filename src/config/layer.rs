//! The places that settings come from.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::value::Given;
use crate::os::Environment;

/// The settings that one place gives, as they were written.
#[derive(Clone)]
pub struct Layer {
    pub origin: Origin,
    /// Where its relative paths start.
    pub base: PathBuf,
    /// By each setting's key, in the flags' units.
    pub values: Map<String, Value>,
    /// Where each key stands, in a file.
    pub(super) lines: HashMap<String, usize>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    Flags,
    Options,
    Variables,
    File(PathBuf),
    Project(PathBuf),
}

impl Origin {
    pub fn file(&self) -> Option<&PathBuf> {
        if let Self::File(file) | Self::Project(file) = self { Some(file) } else { None }
    }
}

impl Layer {
    pub fn new(origin: Origin, base: &Path, values: impl IntoIterator<Item = (String, Value)>) -> Self {
        Self { origin, base: base.into(), values: values.into_iter().collect(), lines: HashMap::new() }
    }

    pub(super) fn given<'a>(&'a self, value: &'a Value, env: &'a Environment) -> Given<'a> {
        Given { value, base: &self.base, is_in_file: self.origin.file().is_some(), env }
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
        Self::new(Origin::Options, here, options.into_iter().map(translate))
    }
}
