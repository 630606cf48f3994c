//! The command with which a person joins a session, to type a password.

use std::path::{Component, PathBuf};
use std::sync::LazyLock;

use engine::shell::quote_word;

use crate::host::daemon;

const BIN: &str = "terminal-mcp";

pub fn attach_command(address: &str) -> String {
    static PROGRAM: LazyLock<String> = LazyLock::new(program);
    let dashes = if address.starts_with('-') { "-- " } else { "" };
    format!("{} attach {dashes}{}", *PROGRAM, quote_word(address))
}

/// How a person's shell can start us. Run from a clone or a bundle we are not on their PATH, and
/// the folder that npx adds to ours is not on theirs.
fn program() -> String {
    let is_npms =
        |path: &PathBuf| path.components().any(|it| it == Component::Normal("node_modules".as_ref()));
    if which::which_all(BIN).is_ok_and(|mut found| found.any(|path| !is_npms(&path))) {
        return BIN.into();
    }
    // PowerShell takes a quoted first word for text, unless it is told to call it.
    let call = if cfg!(windows) { "& " } else { "" };
    let quoted = |path: &PathBuf| quote_word(&path.to_string_lossy()).to_string();
    // Never `npx`, which could fetch another package of this name.
    daemon::program()
        .map_or(BIN.into(), |(node, script)| format!("{call}{} {}", quoted(node), quoted(script)))
}
