//! The environment that every program starts with.

use std::ffi::OsStr;
use std::path::Path;

use policy::is_same_name;
use policy::rules::Rules;
use term::error::{Error, Result};

use crate::os::{self, Env, Environment, own_environment};

/// The HTTP token, and what describes the terminal that the server itself may be running in. Given
/// Terminal.app's variables, Apple's start-up files would save an agent's commands in the user's history.
#[rustfmt::skip]
const WITHHELD: &[&str] = &[
    "TERMINAL_MCP_TOKEN", "COLUMNS", "LINES", "TERMCAP", "OLDPWD", "TERM_PROGRAM", "TERM_PROGRAM_VERSION",
    "TERM_SESSION_ID", "ITERM_SESSION_ID", "ITERM_PROFILE", "LC_TERMINAL", "LC_TERMINAL_VERSION",
];

/// A session's rules, as JSON.
const RULES: &str = "TERMINAL_MCP_SESSION_RULES";
/// Windows takes no longer variable.
const MAX_VALUE_BYTES: usize = if cfg!(windows) { 32_000 } else { 128_000 };

/// This process's variables, without those that no program gets.
pub fn inherited() -> Env {
    inheritable(&own_environment())
}

pub fn inheritable(all: &Environment) -> Env {
    let mut env = all.all().clone();
    env.retain(|name, _| !WITHHELD.iter().any(|it| is_same_name(name, it)));
    env
}

/// One of this process's variables.
pub fn variable(name: &str) -> Option<String> {
    own_environment().text(name).map(str::to_owned)
}

/// `env` with our settings, then `extra`, on top.
pub fn environment(mut env: Env, cwd: &Path, extra: &[(String, Option<String>)]) -> Result<Env> {
    let is_set = |name: &&str| env.get(OsStr::new(name)).is_some_and(|value| !value.is_empty());
    if !["LC_ALL", "LC_CTYPE", "LANG"].iter().any(is_set) {
        set(&mut env, "LANG", os::utf8_locale());
    }
    os::complete_environment(&mut env);
    set(&mut env, "TERM", "xterm-256color");
    set(&mut env, "COLORTERM", "truecolor");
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

/// Passes a session's rules on to any terminal-mcp that is started in it.
pub(super) fn pass_rules(env: &mut Env, rules: &Rules) {
    match serde_json::to_string(rules) {
        Ok(rules) if rules.len() <= MAX_VALUE_BYTES => set(env, RULES, rules),
        _ => tracing::warn!("The rules are too many to be passed on to a terminal-mcp inside a session."),
    }
}

/// The rules of the session that `env` is from.
pub fn outer_rules(env: &Environment) -> Result<Option<Rules>> {
    let rules = env.text(RULES).map(serde_json::from_str).transpose();
    rules.map_err(|error| Error::invalid(format!("{RULES} does not hold a session's rules: {error}.")))
}

fn set(env: &mut Env, name: &str, value: impl AsRef<OsStr>) {
    env.retain(|other, _| !is_same_name(other, name));
    env.insert(name.into(), value.as_ref().into());
}
