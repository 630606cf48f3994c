//! What `setup` and `doctor` say of an entry's guards.

use std::path::PathBuf;

use crate::config::{SETTINGS, Setting};
use crate::{config, process};

/// Tells the user of Claude Code's shell rules, if there are some.
pub fn note_for_new_entry() -> String {
    let has_rules = |file: &PathBuf| config::load_rules(file).is_ok_and(|rules| rules.restricts());
    let files = claude_settings().filter(has_rules).zip(process::own_environment().settings_file());
    let note = |(theirs, ours): (PathBuf, PathBuf)| {
        format!("\n  to apply Claude Code's Bash rules too, put \"rules\": {theirs:?} in {}", ours.display())
    };
    files.map(note).unwrap_or_default()
}

/// A clause that names the guards among an entry's flags.
pub fn describe(flags: &[String]) -> String {
    let is_guard = |it: &&Setting| {
        matches!((it.group, it.name), ("Guards" | "Sandbox", _) | (_, "audit_log" | "readonly"))
    };
    let known = Vec::from_iter(SETTINGS.iter().filter(is_guard).map(|it| format!("--{}", it.flag())));
    let names = flags.iter().filter_map(|flag| flag.split('=').next());
    let guards = Vec::from_iter(names.filter(|name| known.iter().any(|flag| flag == name)));
    let is_unconfined = cfg!(windows) && guards.iter().any(|it| it.starts_with("--sandbox"));
    let note = if is_unconfined { " (NOT sandboxed: Windows has no sandbox)" } else { "" };
    if guards.is_empty() { String::new() } else { format!("; guards: {}{note}", guards.join(" ")) }
}

fn claude_settings() -> Option<PathBuf> {
    let chosen = process::own_environment().path("CLAUDE_CONFIG_DIR");
    Some(chosen.or_else(|| Some(dirs::home_dir()?.join(".claude")))?.join("settings.json"))
}
