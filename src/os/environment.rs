//! A process's variables, as a value that can be handed on.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use policy::is_same_name;

use super::Env;

/// A project's settings file.
pub const PROJECT_SETTINGS: &str = ".terminal-mcp.json";

static REMEMBERED: Mutex<Option<Environment>> = Mutex::new(None);

/// Copies the environment for later use. The library calls this on the JavaScript thread: a write to
/// `process.env` frees the C library's table, which crashes any other thread that is reading it.
pub fn remember_environment() {
    *REMEMBERED.lock() = Some(Env::from_iter(std::env::vars_os()).into());
}

/// This process's variables. A background host serves many servers, so what it does for a session
/// goes by the variables that came with that session instead.
pub fn own_environment() -> Environment {
    REMEMBERED.lock().get_or_insert_with(|| Env::from_iter(std::env::vars_os()).into()).clone()
}

/// It never changes, and is cheap to clone.
#[derive(Debug, Clone, Default)]
pub struct Environment(Arc<Env>);

impl Environment {
    pub fn all(&self) -> &Env {
        &self.0
    }

    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.iter().find(|(other, _)| is_same_name(other, name)).map(|(_, value)| value.as_os_str())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.to_str()
    }

    /// The variable's value, if that is an absolute path.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    pub fn home_dir(&self) -> Option<PathBuf> {
        let named = self.get("HOME").filter(|home| cfg!(unix) && !home.is_empty());
        named.map(PathBuf::from).or_else(dirs::home_dir)
    }

    /// Where the user's settings file is, if there is one.
    pub fn settings_file(&self) -> Option<PathBuf> {
        let chosen = self.path(if cfg!(windows) { "APPDATA" } else { "XDG_CONFIG_HOME" });
        let usual =
            || if cfg!(windows) { dirs::config_dir() } else { Some(self.home_dir()?.join(".config")) };
        Some(chosen.or_else(usual)?.join("terminal-mcp").join("config.json"))
    }

    /// A path that may begin with `~` or be relative to `base`.
    pub fn expand(&self, path: &Path, base: &Path) -> PathBuf {
        let in_home = path.strip_prefix("~").ok().and_then(|rest| Some(self.home_dir()?.join(rest)));
        in_home.unwrap_or_else(|| base.join(path))
    }
}

impl From<Env> for Environment {
    fn from(variables: Env) -> Self {
        Self(Arc::new(variables))
    }
}
