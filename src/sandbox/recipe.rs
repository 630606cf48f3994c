//! What a sandbox is made from, so that another process can make the same one.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Policy;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    pub(super) policy: Policy,
    pub(super) cwd: PathBuf,
    pub(super) home: Option<PathBuf>,
    /// Our own files and folders, which are out of reach whatever the policy says.
    pub(super) private: Vec<PathBuf>,
}

impl Recipe {
    /// Whether this sandbox is sure to allow nothing that `other` does not.
    pub fn is_within(&self, other: &Self) -> bool {
        let is_hidden = |path: &PathBuf| self.hidden().any(|hidden| path.starts_with(hidden));
        let without_file = |recipe: &Self| Policy { file: None, ..recipe.policy.clone() };
        without_file(self) == without_file(other)
            && self.cwd == other.cwd
            && self.home == other.home
            && other.hidden().all(is_hidden)
    }

    fn hidden(&self) -> impl Iterator<Item = &PathBuf> {
        self.private.iter().chain(&self.policy.file)
    }
}
