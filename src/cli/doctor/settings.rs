//! Which guards a server with these settings would have, and where each comes from.

use super::{Report, Verdict};
use crate::config::{Config, SETTINGS};
use crate::process;
use crate::workspace::Settings;

pub fn check_guards(config: &Config, settings: &Settings, report: &mut Report) {
    let usual = process::own_environment().settings_file().unwrap_or_default();
    let files =
        config.files().map(|file| file.display().to_string()).reduce(|all, it| format!("{all}, {it}"));
    let files = files.unwrap_or(format!("none; yours would be {}", usual.display()));
    report.add(Verdict::Works, "settings files", files);

    let guards = &settings.defaults.guards;
    let limits = guards.limits;
    let rules = settings.defaults.rules.as_ref();
    let all = [
        ("builtin-rules", rules.filter(|it| it.has_builtin()).map(|_| String::new())),
        ("rules", rules.filter(|it| it.restricts()).map(|it| format!(" ({})", it.summary()))),
        ("mask-secrets", guards.masks().then(String::new)),
        ("drop-env", (!guards.drop_env.is_empty()).then(|| format!(" {}", guards.drop_env.join(",")))),
        ("max-memory", limits.max_memory.map(|bytes| format!(" {}M", bytes >> 20))),
        ("max-processes", limits.max_processes.map(|count| format!(" {count}"))),
        ("audit-log", config.audit_log.as_ref().map(|file| format!(" {}", file.display()))),
        ("sandbox", config.is_sandboxed().then(String::new)),
    ];
    let (mut on, mut off) = (Vec::new(), Vec::new());
    for (flag, detail) in all {
        let setting = SETTINGS.iter().filter(|it| it.flag() == flag);
        let places =
            setting.flat_map(|it| config.sources(it).into_iter().map(|(layer, _)| layer.name_of(it)));
        let places = places.filter(|it| !it.starts_with("--")).reduce(|all, it| format!("{all} and {it}"));
        let from = places.map(|places| format!(" [{places}]")).unwrap_or_default();
        let list = if detail.is_some() { &mut on } else { &mut off };
        list.push(format!("--{flag}{}{from}", detail.unwrap_or_default()));
    }
    let list = |flags: Vec<String>| if flags.is_empty() { "none".into() } else { flags.join(", ") };
    report.add(Verdict::Works, "guards", format_args!("on: {}; off: {}", list(on), list(off)));
}
