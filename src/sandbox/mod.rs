//! Confining what sessions run.
//!
//! A [`Policy`] is what a person wrote. A [`Sandbox`] is that policy resolved and tested on this machine.
//! It starts nothing itself: it rewrites a [`Launch`](crate::os::Launch) so that the program starts
//! inside bubblewrap or Seatbelt, and every launch gets a sandbox of its own.

#[cfg(unix)]
mod confined;
mod dialog;
mod domain;
mod parse;
mod policy;
mod recipe;
#[cfg(not(unix))]
mod unconfined;

use std::path::{Path, PathBuf};

#[cfg(unix)]
pub use confined::Sandbox;
pub use dialog::dialog;
pub use policy::Policy;
pub use recipe::Recipe;
use term::error::Result;
#[cfg(not(unix))]
pub use unconfined::Sandbox;

use crate::os::Environment;

impl Recipe {
    /// `env` is that of the server which wants the sandbox. Blocks.
    pub fn build(self, env: &Environment) -> Result<Sandbox> {
        Sandbox::from_recipe(self, env)
    }
}

impl Sandbox {
    /// Resolves `policy` on this machine, and starts one sandbox to check that it works. Blocks.
    pub fn new(policy: Policy, cwd: &Path, private: &[PathBuf], env: &Environment) -> Result<Self> {
        Recipe { policy, cwd: cwd.to_owned(), home: env.home_dir(), private: private.to_vec() }.build(env)
    }
}
