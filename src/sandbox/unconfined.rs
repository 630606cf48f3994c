//! Windows, where nothing enforces a policy: everything is allowed, with a warning.

use std::path::{Path, PathBuf};

use super::Policy;
use crate::error::Result;
use crate::os::Launch;

const WARNING: &str =
    "There is no sandbox on Windows: commands run unconfined, with all of the user's rights.";

#[derive(Debug)]
pub struct Sandbox {
    warnings: [String; 1],
}

impl Sandbox {
    pub fn new(_policy: Policy, _cwd: &Path, _private: &[PathBuf]) -> Result<Self> {
        Ok(Self { warnings: [WARNING.into()] })
    }

    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub fn summary(&self) -> String {
        WARNING.into()
    }

    pub fn wrap(&self, launch: Launch, _readable: &[PathBuf]) -> Result<Launch> {
        Ok(launch)
    }

    pub fn check_write(&self, _path: &Path) -> Result<()> {
        Ok(())
    }
}
