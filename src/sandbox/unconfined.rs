//! Windows, where nothing enforces a policy: everything is allowed, with a warning.

use std::path::{Path, PathBuf};

use term::error::Result;

use super::Recipe;
use crate::os::{Environment, Launch};

const WARNING: &str =
    "There is no sandbox on Windows: commands run unconfined, with all of the user's rights.";

#[derive(Debug)]
pub struct Sandbox {
    recipe: Recipe,
    warnings: [String; 1],
}

impl Sandbox {
    pub(super) fn from_recipe(recipe: Recipe, _env: &Environment) -> Result<Self> {
        Ok(Self { recipe, warnings: [WARNING.into()] })
    }

    pub fn recipe(&self) -> &Recipe {
        &self.recipe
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

    pub fn check_read(&self, _path: &Path) -> Result<()> {
        Ok(())
    }

    pub fn check_write(&self, _path: &Path) -> Result<()> {
        Ok(())
    }
}
