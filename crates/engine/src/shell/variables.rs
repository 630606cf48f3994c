//! The extra hooks of a session with guards, which the hooks of each local shell load if they are there.

use super::Dialect;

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

/// Goes before a script, on its first line. Before any step that could print one of `names`, it adds
/// `NAME=value` and a NUL for each to the file that is open as `descriptor`.
pub fn variable_reporter(dialect: Dialect, names: &[&str], descriptor: i32) -> Option<String> {
    let each = |form: &str| String::from_iter(names.iter().map(|name| form.replace('@', name)));
    let print = |form| format!(r"printf '%s\0'{} >>/dev/fd/{descriptor}", each(form));
    let (values, print_all) = (each("${@-}"), print(r#" "@=${@-}""#));
    // `set -a` exports no array.
    let if_changed = format!(
        r#"{{ [ "{values}" = "${{__tm_told[1]-}}" ] || {{ __tm_told[1]="{values}"; builtin {print_all}; }} || :; }} 2>/dev/null"#
    );
    Some(match dialect {
        // The argument keeps `$_` as it was.
        Dialect::Bash => {
            format!(r#"__tm_tell() {if_changed}; set -T; trap '{{ __tm_tell "$_"; }} 2>/dev/null' DEBUG; "#)
        }
        // Without the outer braces `set -x` would show it.
        Dialect::Zsh => format!("TRAPDEBUG() {{ {if_changed}; }}; "),
        Dialect::Posix => String::from_iter(["echo", "printf", "printenv"].map(|it| {
            format!(r#"{it}() {{ {{ command {print_all} || :; }} 2>/dev/null; command {it} "$@"; }}; "#)
        })),
        Dialect::Fish => format!("function __tm_tell -S{}; {}; end; ", each(" -v @"), print(r#" "@=$@""#)),
        Dialect::PowerShell => return None,
    })
}
