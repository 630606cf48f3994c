//! The built-in rules, against what cannot be undone and is almost never meant.
//!
//! A command is first reduced to its [`Act`]s, whichever program it is, and each act is judged by its target.

mod code;
mod paths;
mod programs;
#[cfg(test)]
mod tests;

pub use self::code::{Call, calls};
use self::paths::Folder;
pub use self::paths::{join, leaves_folder, parts};
pub use self::programs::{EVERY_PROCESS, acts, listed};
use super::Place;

/// How the name of each built-in rule starts.
pub const PREFIX: &str = "builtin:";

pub const FORK_BOMB: Act = Act::Always(Rule::ForkBomb, "start processes without end");

/// Each has its examples in the file of its name, in `examples`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    Delete,
    Permissions,
    Disk,
    Accounts,
    Kill,
    ForkBomb,
    Power,
    Crontab,
}

impl Rule {
    pub fn name(self) -> String {
        format!("{PREFIX}{self:?}").to_lowercase()
    }
}

/// What is done to a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    DeleteTree,
    DeleteFile,
    /// What git does not track is little in a project, but nearly all of a home that is kept in git.
    DeleteUntracked,
    Move,
    /// A move that is known to leave the folder that the path is in.
    MoveOut,
    /// A change of owner or mode that does harm to any folder.
    Expose,
    /// One that a person may well make to a folder of their own.
    Adjust,
    Overwrite,
    /// A change in place, by a program among whose operands is its script.
    Edit,
    Append,
    Format,
}

pub enum Act {
    On(String, Effect),
    /// From the first path to the second.
    MoveTo(String, String),
    /// It breaks this rule wherever it runs, and would do this.
    Always(Rule, &'static str),
}

/// Whether a built-in rule could match `text`, in any shell and any directory. It parses nothing.
pub fn may_match(text: &str) -> bool {
    let is_in_name = |it: char| it.is_ascii_alphanumeric() || "-_".contains(it);
    let names_program = |text: &str| text.split(|it| !is_in_name(it)).any(programs::is_judged);
    [">", "$'", "()", "( )", "function"].iter().any(|it| text.contains(it))
        || code::may_have_calls(text)
        || names_program(text)
        || (text.contains(['\'', '"', '\\']) && names_program(&text.replace(['\'', '"', '\\'], "")))
}

/// The rule that `effect` on the absolute `path` breaks, and what it would do.
pub fn harm(path: &str, effect: Effect, place: &Place) -> Option<(Rule, String)> {
    use Effect::*;
    let parts = paths::parts(path);
    let path = format!("/{}", parts.join("/"));
    if matches!(effect, Overwrite | Append | Format) && paths::is_disk(&path, effect == Format) {
        return Some((Rule::Disk, format!("overwrite the disk {path}")));
    }
    if matches!(effect, Overwrite | Append) && path == "/proc/sysrq-trigger" {
        return Some((Rule::Power, "stop the machine".into()));
    }
    let verb = match effect {
        DeleteTree | DeleteFile => "delete",
        DeleteUntracked => "delete all that git does not track in",
        Move | MoveOut => "move away",
        Edit => "rewrite",
        Expose | Adjust => "change the owner or mode of",
        Overwrite => "overwrite",
        Append | Format => return None,
    };
    if effect != Adjust && paths::is_account_file(&parts) {
        return Some((Rule::Accounts, format!("{verb} the account file {path}")));
    }
    let (folder, is_content) = paths::protected(&parts, place)?;
    let is_harmed = match effect {
        DeleteTree | Expose => true,
        DeleteFile => is_content,
        DeleteUntracked => matches!(folder, Folder::System | Folder::Home),
        // Tidying a folder of one's own moves all that is in it.
        Move => !is_content || matches!(folder, Folder::System | Folder::Home),
        // What lands in these two is there to be moved on.
        MoveOut => {
            is_content && (folder != Folder::Main || !matches!(parts[..], [.., "Downloads" | "Desktop", _]))
        }
        Adjust => folder == Folder::System,
        _ => false,
    };
    let rule = if matches!(effect, Expose | Adjust) { Rule::Permissions } else { Rule::Delete };
    is_harmed.then(|| (rule, format!("{verb} {path}, which is or holds {}", folder.describe())))
}
