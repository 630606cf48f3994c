//! Which values are secrets.

use std::sync::LazyLock;

use regex::Regex;

use super::search::MIN_BYTES;

/// A shorter value would be masked in ordinary words.
const MIN_VALUE_CHARS: usize = 8;
const MIN_TYPED_CHARS: usize = 6;
/// A part of a name that ends in one of these says that it is a secret, as in PGPASSWORD.
const SECRET_ENDINGS: &[&str] =
    &["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "APIKEY"];
const SECRET_PARTS: &[&str] = &["KEY", "PASS", "PWD", "PAT", "AUTH", "SECRETS"];
/// A name that ends in one of these is about a secret, and does not hold it.
const HARMLESS_PARTS: &[&str] = &[
    "FILE", "PATH", "DIR", "SOCK", "ID", "NAME", "USER", "USERNAME", "TYPE", "MODE", "METHOD", "URL", "URI",
    "HOST", "DOMAIN", "ENDPOINT", "PROVIDER", "BACKEND", "STORE", "HELPER", "COMMAND", "BINDINGS", "HEADER",
];

#[derive(Clone, PartialEq, Eq)]
pub struct Secret {
    pub name: String,
    pub value: String,
}

impl Secret {
    fn new(name: &str, value: &str) -> Self {
        let name = name.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
        Self { name, value: value.to_owned() }
    }
}

fn is_named(name: &str, named: &[String]) -> bool {
    named.iter().any(|it| crate::is_same_name(it.as_ref(), name))
}

/// The secret in a variable, if there is one. Those in `named` are secrets whatever they are called.
pub fn in_variable(name: &str, value: &str, named: &[String]) -> Option<Secret> {
    static URL_PASSWORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[a-z][a-z0-9+.-]*://[^:/@]*:([^/]+)@").expect("the pattern is valid"));
    let value = value.trim();
    if is_named(name, named) {
        return (value.len() >= MIN_BYTES).then(|| Secret::new(name, value));
    }

    let value = match says_secret(name) && !is_path(value) {
        true => value,
        false if value.contains('@') => URL_PASSWORD.captures(value)?.get(1)?.as_str(),
        false => return None,
    };
    (value.chars().count() >= MIN_VALUE_CHARS).then(|| Secret::new(name, value))
}

/// The secrets that a command assigns as literal text, as in `export API_KEY=…`.
pub fn assigned_in(command: &str, named: &[String]) -> Vec<Secret> {
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
        // The second and third kinds are fish's and PowerShell's.
        let name = r"(?:^|[\s;&|(])(?:([[:word:]]+)=|set +-[a-zA-Z]*x[a-zA-Z]* +([[:word:]]+) +|\$env:([[:word:]]+) *= *)";
        let value = r#"(?:'([^']*)'|"([^"$`\\]*)"|([^\s'"$`\\;&|()<>]+))(?:$|[\s;&|)])"#;
        Regex::new(&[name, value].concat()).expect("the pattern is valid")
    });
    let mut secrets = Vec::new();
    let mut from = 0;
    let may_assign = command.contains('=') || command.contains("set ");
    while let Some(found) = may_assign.then(|| ASSIGNMENT.captures_at(command, from)).flatten() {
        let mut groups = found.iter().skip(1).flatten();
        let (Some(name), Some(value)) = (groups.next(), groups.next()) else { break };
        // In lower case it is as likely a line of some program, such as `token=lexer.peek`.
        let is_variable =
            !name.as_str().contains(char::is_lowercase) || command[..name.start()].ends_with("export ");
        if is_variable || is_named(name.as_str(), named) {
            secrets.extend(in_variable(name.as_str(), value.as_str(), named));
        }
        from = value.end();
    }
    secrets
}

/// What was typed at a password prompt.
pub fn typed(text: &str) -> Option<Secret> {
    (text.chars().count() >= MIN_TYPED_CHARS).then(|| Secret::new("PASSWORD", text))
}

/// A key in base64 can begin with a slash too, but hardly ever with a plain word between two.
fn is_path(value: &str) -> bool {
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(~/|/[A-Z]?[a-z]+/|[A-Za-z]:\\)").expect("the pattern is valid"));
    PATH.is_match(value)
}

fn says_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let parts = Vec::from_iter(name.split(['_', '-', '.']));
    let is_secret = |part: &&str| {
        SECRET_ENDINGS.iter().any(|ending| part.ends_with(ending))
            || (parts.len() > 1 && SECRET_PARTS.contains(part))
    };
    let is_harmless = parts.last().is_some_and(|last| HARMLESS_PARTS.contains(last))
        || parts.contains(&"PUBLIC")
        || name.starts_with("GIT_CONFIG_KEY_")
        || name.starts_with("__TM")
        || name == "STARSHIP_SESSION_KEY";
    parts.iter().any(is_secret) && !is_harmless
}
