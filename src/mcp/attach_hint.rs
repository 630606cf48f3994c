//! The command with which a person joins a session, to type a password.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use crate::shell::quote_word;

const BIN: &str = "terminal-mcp";

pub fn attach_command(address: &str) -> String {
    static PROGRAM: LazyLock<String> = LazyLock::new(program);
    format!(
        "{} attach {}{}",
        *PROGRAM,
        if address.starts_with('-') { "-- " } else { "" },
        quote_word(address)
    )
}

/// How a person's shell can start us. Run from a clone or a bundle we are not on their PATH, and
/// the folder that npx adds to ours is not on theirs.
fn program() -> String {
    let is_npms =
        |path: &PathBuf| path.components().any(|it| it == Component::Normal("node_modules".as_ref()));
    if which::which_all(BIN).is_ok_and(|mut found| found.any(|path| !is_npms(&path))) {
        return BIN.into();
    }
    let script = std::env::args_os().nth(1).and_then(|script| Path::new(&script).canonicalize().ok());
    match (std::env::current_exe(), script.filter(|script| script.ends_with("npm/bin.js"))) {
        (Ok(node), Some(script)) if cfg!(unix) => {
            format!("{} {}", quote_word(&node.to_string_lossy()), quote_word(&script.to_string_lossy()))
        }
        _ => format!("npx {BIN}"),
    }
}
