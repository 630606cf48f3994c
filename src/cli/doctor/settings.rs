//! Which guards a server with these flags would have.

use super::{Report, Verdict};
use crate::config::Config;
use crate::workspace::Settings;

pub fn check_guards(config: &Config, settings: &Settings, report: &mut Report) {
    let guards = &settings.defaults.guards;
    let limits = guards.limits;
    let all = [
        ("--rules", settings.rules.as_ref().map(|rules| format!(" ({})", rules.summary()))),
        ("--mask-secrets", guards.masks().then(String::new)),
        ("--drop-env", (!guards.drop_env.is_empty()).then(|| format!(" {}", guards.drop_env.join(",")))),
        ("--max-memory", limits.max_memory.map(|bytes| format!(" {}M", bytes >> 20))),
        ("--max-processes", limits.max_processes.map(|count| format!(" {count}"))),
        ("--audit-log", config.audit_log.as_ref().map(|file| format!(" {}", file.display()))),
        ("--sandbox", config.is_sandboxed().then(String::new)),
    ];
    let on =
        Vec::from_iter(all.iter().filter_map(|(flag, detail)| Some(format!("{flag}{}", detail.as_ref()?))));
    let off =
        Vec::from_iter(all.iter().filter(|(_, detail)| detail.is_none()).map(|(flag, _)| flag.to_string()));
    let list = |flags: Vec<String>| if flags.is_empty() { "none".into() } else { flags.join(", ") };
    report.add(Verdict::Works, "guards", format_args!("on: {}; off: {}", list(on), list(off)));
}
