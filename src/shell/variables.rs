//! The extra hooks of a session with guards, which the hooks of each local shell load if they are there.

use super::Folder;
use crate::error::Result;

/// Loosely, the names that may say that a variable holds a secret. The server decides.
const LIKELY_SECRETS: &[&str] = &[
    "*TOKEN*",
    "*SECRET*",
    "*PASS*",
    "*KEY*",
    "*CREDENTIAL*",
    "*AUTH*",
    "*_PWD*",
    "*_PAT",
    "*_PAT_*",
    "*_URL",
    "*_URI",
    "*_DSN",
    "*_token",
    "*_secret",
    "*_password",
    "*api_key",
    "*access_key",
];

/// `report_key` is for the marks that report variables, or empty for no reports. `secrets` and `dropped`
/// have only letters, digits, `_` and `*`.
pub fn write_variable_hooks(
    folder: &Folder,
    report_key: &str,
    secrets: &[String],
    dropped: &[String],
) -> Result<()> {
    let secrets = Vec::from_iter(LIKELY_SECRETS.iter().copied().chain(secrets.iter().map(String::as_str)));
    let dropped = Vec::from_iter(dropped.iter().map(String::as_str));
    let test = |patterns: &[&str]| {
        format!("{{ case $1 in {}) ;; *) \\return 1 ;; esac; }}", [patterns, &["''"]].concat().join("|"))
    };
    let settings = format!(
        "__tmcp_report_key={report_key} __tmcp_drops={}\n__tmcp_may_be_secret() {}\n__tmcp_is_dropped() {}\n",
        if dropped.is_empty() { "" } else { "1" },
        test(&secrets),
        test(&dropped)
    );
    folder.write("variables.sh", &(settings + include_str!("hooks/variables.sh")))?;

    let regex = |patterns: &[&str]| format!("'^(?!__tm)(?:{})$'", patterns.join("|").replace('*', ".*"));
    let settings = format!(
        "set -g __tmcp_report_key '{report_key}'\nset -g __tmcp_secret_names {}\nset -g __tmcp_dropped_names {}\n",
        regex(&secrets),
        regex(&dropped)
    );
    folder.write("variables.fish", &(settings + include_str!("hooks/variables.fish"))).map(drop)
}
