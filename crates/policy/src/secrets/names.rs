//! Which values are secrets.

use std::sync::LazyLock;

use regex::Regex;

use super::kinds::kind_of;
use super::places::login_in;
use super::search::{MIN_BYTES, Searcher, TYPED};
use super::values::{Kind, is_secret};
use super::visible::Text;

const MIN_TYPED_CHARS: usize = 6;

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

/// The secrets in a variable. Those in `named` are secrets whatever they are called.
pub fn in_variable(name: &str, value: &str, named: &[String]) -> Vec<Secret> {
    let value = value.trim();
    let is_whole = match is_named(name, named) {
        true => value.len() >= MIN_BYTES,
        false => {
            kind_of(name).is_some_and(|kind| is_secret(value, kind, true) && !value.contains("PRIVATE KEY"))
        }
    };
    let mut values = if is_whole { vec![value.to_owned()] } else { Vec::new() };
    // A search needs tables and a pattern, which most environments can do without.
    let lower = value.to_ascii_lowercase();
    let is_login = lower.contains("://") && lower.contains('@');
    let has_field = lower.contains(['=', ':', ' '])
        && ["pass", "pwd", "secret", "token", "key", "auth", "bearer"].iter().any(|it| lower.contains(it));
    if (is_login || has_field) && !name.ends_with("PATH") {
        values.extend(in_text(value).into_iter().map(|it| it.value));
    }
    if name.ends_with("HEADERS") {
        let fields = value.split(',').filter_map(|field| Some(field.split_once(['=', ':'])?.1.trim()));
        values.extend(
            fields
                .filter(|it| is_secret(it, Kind::Maybe, false) && !it.contains([' ', '%']))
                .map(str::to_owned),
        );
    }
    values.iter().map(|value| Secret::new(name, value)).collect()
}

/// What would be masked in `text` by its format or place, also as it is once decoded.
fn in_text(text: &str) -> Vec<Secret> {
    static SEARCHER: LazyLock<Searcher> = LazyLock::new(Searcher::new);
    let visible = Text::new(text.as_bytes(), true);
    let mut secrets = Vec::new();
    for hit in SEARCHER.search(&visible) {
        // Each line of a key is known alone, since any part of its file may be printed.
        let lines = text
            .get(visible.offset(hit.range.start)..visible.offset(hit.range.end - 1) + 1)
            .unwrap_or_default();
        for value in lines.lines().filter(|it| it.len() >= MIN_TYPED_CHARS) {
            let decoded = percent_encoding::percent_decode_str(value).decode_utf8_lossy().into_owned();
            secrets.extend(
                [value.to_owned(), decoded]
                    .into_iter()
                    .chain(login_in(value))
                    .map(|it| Secret::new(&hit.name, &it)),
            );
        }
    }
    secrets
}

/// The secrets in a file of settings or credentials, whichever language it is in.
pub fn in_file(text: &str, named: &[String]) -> Vec<Secret> {
    let (text, mut secrets) = (&text.replace('\r', "\n").replace('\u{A0}', " "), Vec::new());
    for line in text.lines().map(str::trim) {
        let fields = Vec::from_iter(line.splitn(5, ':'));
        if let [_, port, _, _, password] = fields[..]
            && (port == "*" || port.parse::<u16>().is_ok())
        {
            secrets.extend(in_variable("PGPASSWORD", password, named));
        } else if let Some((name, value)) = line.split_once(['=', ':']) {
            let name = name.trim_end().rsplit(' ').next().unwrap_or_default().trim_matches('"');
            let value = value.trim_start();
            let quote = value.chars().next().filter(|it| "\"'`".contains(*it));
            let value =
                quote.map_or_else(|| value.split(" #").next(), |quote| value[1..].split(quote).next());
            secrets.extend(in_variable(name, value.unwrap_or_default(), named));
        }
    }
    secrets.extend(in_text(text));
    secrets
}

/// The secrets in any file: a private key's lines, or its one word if the file's `name` says what that is.
pub fn in_printed(name: &str, text: &str) -> Vec<Secret> {
    if text.contains("PRIVATE KEY") {
        return Vec::from_iter(in_text(text).into_iter().filter(|it| it.name == "PRIVATE_KEY"));
    }
    let is_value =
        is_secret(text.trim(), Kind::Password, false) && !text.trim().contains(char::is_whitespace);
    let name = name.trim_end_matches(".txt").trim_start_matches('.');
    if is_value { in_variable(name, text, &[]) } else { Vec::new() }
}

/// The secrets in what a shell has reported: `NAME=value`, with a NUL after each.
pub fn in_report(report: &str, named: &[String]) -> Vec<Secret> {
    // In lower case it is as likely to be a loop's word, as in `for token in …`.
    let is_likely = |(name, value): &(&str, &str)| {
        !name.contains(char::is_lowercase) || is_named(name, named) || is_secret(value, Kind::Password, false)
    };
    let variables = report.split('\0').filter_map(|it| it.split_once('=')).filter(is_likely);
    variables.flat_map(|(name, value)| in_variable(name, value, named)).collect()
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
    (text.chars().count() >= MIN_TYPED_CHARS).then(|| Secret::new(TYPED, text))
}
