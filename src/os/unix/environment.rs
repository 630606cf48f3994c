//! What a program expects of its environment, and where programs are.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::os::Env;

/// Desktop clients may pass no PATH at all.
const SYSTEM_PATH: &str = "/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin";

/// Adds what is missing.
pub fn complete_environment(env: &mut Env) {
    if cfg!(target_os = "macos") {
        // Apple's bash opens every session by recommending zsh.
        env.entry("BASH_SILENCE_DEPRECATION_WARNING".into()).or_insert("1".into());
    }
}

/// Finds a program, given its path or its name.
pub fn find_program(name: &str, env: &Env, cwd: &Path) -> Option<PathBuf> {
    let paths = [env.get(OsStr::new("PATH")).map(|path| &**path), Some(OsStr::new(SYSTEM_PATH))];
    paths.into_iter().find_map(|path| which::which_in(name, path, cwd).ok())
}
