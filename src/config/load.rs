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
    /// The user's, the built-in ones, the project's and the outer session's. None if there are none at all.
    pub fn load_rules(&self) -> Result<Option<Arc<Rules>>> {
        let own = match &self.rules {
            Some(Document::File(file)) => load_rules(file).map_err(|error| self.blame("rules", error))?,
            Some(Document::Inline(rules)) => Rules::from_json(rules)?,
            None => Rules::default(),
        };
        let mut rules = own.with_builtin(self.builtin_rules);
        for added in self.additions.iter().filter_map(|layer| layer.values.get("rules")) {
            rules = rules.and(&Rules::from_json(added)?);
        }
        let rules = self.outer_rules.iter().fold(rules, Rules::and);
        Ok((self.rules.is_some() || rules != Rules::default()).then(|| Arc::new(rules)))
    }

    /// None if the settings name none, with a sandbox or without.
    pub fn load_policy(&self) -> Result<Option<Policy>> {
        let load = |policy: &Document| match policy {
            Document::File(file) => Policy::load(file),
            Document::Inline(policy) => Policy::from_json(policy.clone()),
        };
        self.sandbox_config
            .as_ref()
            .map(load)
            .transpose()
            .map_err(|error| self.blame("sandbox_config", error))
    }
}

pub fn load_rules(path: &Path) -> Result<Rules> {
    let bytes = os::read_small_file(path).map_err(|error| {
        Error::invalid(format!("Could not read the rules file {}: {error}.", path.display()))
    })?;
    Rules::from_file(path, &bytes)
}
