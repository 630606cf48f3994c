//! Reading the rules and the sandbox policy that the settings name. All of it blocks.

use std::path::Path;
use std::sync::Arc;

use policy::rules::Rules;
use term::error::{Error, Result};

use super::table::Config;
use super::value::Document;
use crate::os;
use crate::sandbox::Policy;

impl Config {
    pub fn load_rules(&self) -> Result<Option<Arc<Rules>>> {
        let load = |rules: &Document| match rules {
            Document::File(file) => load_rules(file),
            Document::Inline(rules) => Rules::from_json(rules),
        };
        Ok(self.rules.as_ref().map(load).transpose()?.map(Arc::new))
    }

    /// None if the settings name none, with a sandbox or without.
    pub fn load_policy(&self) -> Result<Option<Policy>> {
        let load = |policy: &Document| match policy {
            Document::File(file) => Policy::load(file),
            Document::Inline(policy) => Policy::from_json(policy.clone()),
        };
        self.sandbox_config.as_ref().map(load).transpose()
    }
}

pub fn load_rules(path: &Path) -> Result<Rules> {
    let bytes = os::read_small_file(path).map_err(|error| {
        Error::invalid(format!("Could not read the rules file {}: {error}.", path.display()))
    })?;
    Rules::from_file(path, &bytes)
}
