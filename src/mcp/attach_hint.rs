//! The command with which a person joins a session, to type a password.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use engine::shell::quote_word;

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
    // Not `canonicalize`, which on Windows gives a kind of path that Node cannot run.
    let resolve = |script: OsString| match cfg!(windows) {
        true => std::path::absolute(script).ok(),
        false => Path::new(&script).canonicalize().ok(),
    };
    let script = std::env::args_os().nth(1).and_then(resolve);
    match (std::env::current_exe(), script.filter(|script| script.ends_with("npm/bin.js"))) {
        (Ok(node), Some(script)) => {
            // PowerShell takes a quoted first word for text, unless it is told to call it.
            let call = if cfg!(windows) { "& " } else { "" };
            format!("{call}{} {}", quote_word(&node.to_string_lossy()), quote_word(&script.to_string_lossy()))
        }
        // Never `npx`, which could fetch another package of this name.
        _ => BIN.into(),
    }
}
