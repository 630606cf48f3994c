//! The guards that a new entry starts with.

use std::path::PathBuf;

const GUARD_FLAGS: &[&str] = &[
    "--rules",
    "--mask-secrets",
    "--secret",
    "--drop-env",
    "--max-memory",
    "--max-processes",
    "--audit-log",
    "--sandbox",
    "--sandbox-config",
    "--readonly",
];

/// The flags, and the lines that tell the user of them.
pub fn for_new_entry() -> (Vec<String>, String) {
    let mut flags = vec!["--mask-secrets".to_owned()];
    let mut note = "\n  --mask-secrets hides tokens and passwords in environment variables from the model, but not most in files".to_owned();
    let settings = claude_settings().filter(|file| file.exists());
    match settings.as_deref().map(|file| (crate::guard::load_rules(file), file.to_str())) {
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
    let names = flags.iter().filter_map(|flag| flag.split('=').next());
    let guards = Vec::from_iter(names.filter(|name| GUARD_FLAGS.contains(name)));
    format!("; guards: {}", if guards.is_empty() { "none".into() } else { guards.join(" ") })
}

fn claude_settings() -> Option<PathBuf> {
    let chosen = std::env::var_os("CLAUDE_CONFIG_DIR").map(PathBuf::from).filter(|dir| dir.is_absolute());
    Some(chosen.or_else(|| Some(dirs::home_dir()?.join(".claude")))?.join("settings.json"))
}
