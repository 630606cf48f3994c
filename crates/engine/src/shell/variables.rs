//! The extra hooks of a session with guards, which the hooks of each local shell load if they are there.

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
    "*HEADERS",
    "*CONNECTION_STRING",
    "*_token",
    "*_secret",
    "*_password",
    "*api_key",
    "*access_key",
];

/// The names and contents of their files. `report_key` is
/// for the marks that report variables, or empty for no reports. `secrets` and `dropped`
/// have only letters, digits, `_` and `*`.
pub fn variable_hooks(
    report_key: &str,
    secrets: &[String],
    dropped: &[String],
) -> [(&'static str, String); 2] {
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
    let posix = settings + include_str!("hooks/variables.sh");

    let regex = |patterns: &[&str]| format!("'^(?!__tm)(?:{})$'", patterns.join("|").replace('*', ".*"));
    let settings = format!(
        "set -g __tmcp_report_key '{report_key}'\nset -g __tmcp_secret_names {}\nset -g __tmcp_dropped_names {}\n",
        regex(&secrets),
        regex(&dropped)
    );
    [("variables.sh", posix), ("variables.fish", settings + include_str!("hooks/variables.fish"))]
}
