//! The flags for guards that a new entry starts with, and those that an entry has.

use std::path::PathBuf;

use crate::config::{SETTINGS, Setting};
use crate::{config, process};

/// The flags, and the lines that tell the user of them.
pub fn for_new_entry() -> (Vec<String>, String) {
    let mut flags = vec!["--mask-secrets".to_owned()];
    let mut note = "\n  --mask-secrets hides tokens and passwords in environment variables from the model, but not most in files".to_owned();
    let settings = claude_settings().filter(|file| file.exists());
    match settings.as_deref().map(|file| (config::load_rules(file), file.to_str())) {
        Some((Ok(rules), Some(file))) if rules.restricts() => {
            note += &format!("\n  --rules applies the Bash deny and ask rules in {file}");
            flags.extend(["--rules".to_owned(), file.to_owned()]);
        }
        Some((Err(error), _)) => note += &format!("\n  --rules is left out. {error}"),
        _ => {}
    }
    (flags, note)
}

/// A clause that names the guards among an entry's flags.
pub fn describe(flags: &[String]) -> String {
    let is_guard = |it: &&Setting| {
        matches!((it.group, it.name), ("Guards" | "Sandbox", _) | (_, "audit_log" | "readonly"))
    };
    let known = Vec::from_iter(SETTINGS.iter().filter(is_guard).map(|it| format!("--{}", it.flag())));
    let names = flags.iter().filter_map(|flag| flag.split('=').next());
    let guards = Vec::from_iter(names.filter(|name| known.iter().any(|flag| flag == name)));
    format!("; guards: {}", if guards.is_empty() { "none".into() } else { guards.join(" ") })
}

fn claude_settings() -> Option<PathBuf> {
    let chosen = process::own_environment().path("CLAUDE_CONFIG_DIR");
    Some(chosen.or_else(|| Some(dirs::home_dir()?.join(".claude")))?.join("settings.json"))
}
