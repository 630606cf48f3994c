//! The shared terminals that this process runs inside.
//!
//! A server that typed into one would type into its own client's interface.

use crate::ipc::SHARED_PREFIX;
use crate::os::family;

/// Their ids, with commas between: `share` can be run inside `share`.
const VARIABLE: &str = "TERMINAL_MCP_SHARED";

/// The id of the terminal that this process shares. No later one has it, so a call that was meant
/// for one window never lands in another.
pub fn shared_id() -> String {
    format!("{SHARED_PREFIX}{}", std::process::id())
}

/// The variable for the shell that this process shares.
pub fn shell_variable() -> (String, String) {
    (VARIABLE.into(), Vec::from_iter(inherited().into_iter().chain([shared_id()])).join(","))
}

/// Many clients give a server only a few variables, so ancestors count too.
pub(super) fn ids() -> Vec<String> {
    inherited().into_iter().chain(family::ancestors().map(|pid| format!("{SHARED_PREFIX}{pid}"))).collect()
}

fn inherited() -> Vec<String> {
    crate::process::variable(VARIABLE).unwrap_or_default().split_terminator(',').map(Into::into).collect()
}
