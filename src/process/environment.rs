//! The environment that every program starts with.

use std::cell::RefCell;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use policy::is_same_name;
use term::error::{Error, Result};

use crate::os;
use crate::os::Env;

/// The HTTP token, and what describes the terminal that the server itself may be running in. Given
/// Terminal.app's variables, Apple's start-up files would save an agent's commands in the user's history.
#[rustfmt::skip]
const WITHHELD: &[&str] = &[
    "TERMINAL_MCP_TOKEN", "COLUMNS", "LINES", "TERMCAP", "OLDPWD", "TERM_PROGRAM", "TERM_PROGRAM_VERSION",
    "TERM_SESSION_ID", "ITERM_SESSION_ID", "ITERM_PROFILE", "LC_TERMINAL", "LC_TERMINAL_VERSION",
];

static REMEMBERED: Mutex<Option<Env>> = Mutex::new(None);

/// Copies the environment for later use. The library calls this on the JavaScript thread: a write to
/// `process.env` frees the C library's table, which crashes any other thread that is reading it.
pub fn remember_environment() {
    *REMEMBERED.lock() = Some(std::env::vars_os().collect());
}

thread_local! {
    static INHERITED: RefCell<Option<Arc<Env>>> = const { RefCell::new(None) };
}

/// Ends [`inherit`] when it is dropped.
pub struct Inheriting(());

/// Makes `env` stand for the server's own on this thread. A background host serves many servers, so
/// all that it does for a session goes by the environment of the one that asked for it.
pub fn inherit(env: Option<Arc<Env>>) -> Inheriting {
    INHERITED.set(env);
    Inheriting(())
}

impl Drop for Inheriting {
    fn drop(&mut self) {
        INHERITED.set(None);
    }
}

/// The server's own variables, without those that no program gets.
pub fn inherited() -> Env {
    let given = INHERITED.with_borrow(|env| env.as_deref().cloned());
    let mut env =
        given.or_else(|| REMEMBERED.lock().clone()).unwrap_or_else(|| std::env::vars_os().collect());
    env.retain(|name, _| !WITHHELD.iter().any(|it| is_same_name(name, it)));
    env
}

/// One of the server's own variables.
pub fn variable_os(name: &str) -> Option<OsString> {
    let get =
        |env: &Env| env.iter().find(|(other, _)| is_same_name(other, name)).map(|(_, value)| value.clone());
    let given = INHERITED.with_borrow(|env| env.as_deref().map(get));
    given.or_else(|| REMEMBERED.lock().as_ref().map(get)).unwrap_or_else(|| std::env::var_os(name))
}

pub fn variable(name: &str) -> Option<String> {
    variable_os(name)?.into_string().ok()
}

/// The server's home folder.
pub fn home_dir() -> Option<PathBuf> {
    let named = variable_os("HOME").filter(|home| cfg!(unix) && !home.is_empty());
    named.map(PathBuf::from).or_else(dirs::home_dir)
}

/// The server's own environment with our settings, then `extra`, on top.
pub fn environment(cwd: &Path, extra: &[(String, Option<String>)]) -> Result<Env> {
    let mut env = inherited();
    let is_set = |name: &&str| env.get(OsStr::new(name)).is_some_and(|value| !value.is_empty());
    if !["LC_ALL", "LC_CTYPE", "LANG"].iter().any(is_set) {
        set(&mut env, "LANG", os::utf8_locale());
    }
    os::complete_environment(&mut env);
    set(&mut env, "TERM", "xterm-256color");
    set(&mut env, "TERMINAL_MCP", "1");
    set(&mut env, "PWD", cwd);
    for (name, value) in extra {
        if name.is_empty() || name.contains(['=', '\0']) || value.as_ref().is_some_and(|it| it.contains('\0'))
        {
            return Err(Error::invalid(format!(
                "env: {name:?} cannot be set. A name has no = in it, and neither side a NUL."
            )));
        }
        match value {
            Some(value) => set(&mut env, name, value),
            None => env.retain(|other, _| !is_same_name(other, name)),
        }
    }
    Ok(env)
}

fn set(env: &mut Env, name: &str, value: impl AsRef<OsStr>) {
    env.retain(|other, _| !is_same_name(other, name));
    env.insert(name.into(), value.as_ref().into());
}
