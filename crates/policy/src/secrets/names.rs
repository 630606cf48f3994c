//! Which values are secrets.

use std::sync::LazyLock;

use regex::Regex;

use super::places::login_in;
use super::search::{MIN_BYTES, Searcher};
use super::values::{Kind, is_secret};
use super::visible::Text;

const MIN_TYPED_CHARS: usize = 6;
/// A name that ends in one of these is about a secret, and does not hold it.
const HARMLESS_ENDINGS: &str = "FILE PATH DIR SOCK ID NAME USER USERNAME TYPE MODE METHOD URL URI HOST DOMAIN ENDPOINT \
    PROVIDER BACKEND STORE HELPER COMMAND BINDINGS HEADER HASH DIGEST FINGERPRINT ARN VERSION STRATEGY \
    PREFIX ADDRESS ACCOUNT REGION";
/// After one of these, a key or a token says where something is.
const HARMLESS_KINDS: &str = "CACHE SORT PARTITION PRIMARY FOREIGN IDEMPOTENCY ROUTING OBJECT S3 GPG PGP HOST SITE \
    NEXT PAGE PAGINATION CONTINUATION SYNC";
/// After one of these, a key is a secret.
const SECRET_KINDS: &str =
    "API SECRET ACCESS PRIVATE SIGNING ENCRYPTION MASTER LICENSE AUTH CLIENT ACCOUNT APP SHARED";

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
    let mut secrets = Vec::new();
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

/// What a name says of its value, whether it is written `DB_PASSWORD`, `dbPassword` or `db-password`.
pub fn kind_of(name: &str) -> Option<Kind> {
    let mut spaced = String::new();
    for (letter, next) in name.chars().zip(name.chars().skip(1).chain([' '])) {
        spaced.push(letter.to_ascii_uppercase());
        spaced.extend((letter.is_lowercase() && next.is_uppercase()).then_some('_'));
    }
    let mut words = Vec::from_iter(spaced.split(['_', '-', '.']).filter(|it| !it.is_empty()));
    let is_in = |list: &str, word: &str| list.split(' ').any(|it| it == word);
    words.pop_if(|last| is_in("DATA BASE VALUE BASE64 B64 HEX", last) || last.parse::<u32>().is_ok());
    let kind = |at: usize| {
        let (word, before) = (words[at], at.checked_sub(1).map_or("", |it| words[it]));
        let ends = |list: &str| list.split(' ').any(|it| word.ends_with(it));
        match word {
            _ if is_in(HARMLESS_KINDS, before) && is_in("KEY TOKEN", word) => None,
            _ if ends("PASSWORD PASSWD PASSPHRASE REQUIREPASS STOREPASS KEYPASS SSHPASS") => {
                Some(Kind::Password)
            }
            "PASS" | "PWD" if at > 0 || name == "Pwd" => Some(Kind::Password),
            _ if ends("TOKEN SECRET CREDENTIAL CREDENTIALS APIKEY SECRETKEY ACCESSKEY") => Some(Kind::Token),
            "KEY" if is_in(SECRET_KINDS, before) => Some(Kind::Token),
            "AUTH" | "PSK" if words.len() == 1 => Some(Kind::Token),
            "KEY" | "PAT" | "PSK" | "AUTH" | "SECRETS" if words.len() > 1 => Some(Kind::Maybe),
            _ => None,
        }
    };
    let last = words.len().checked_sub(1)?;
    let kind = kind(last).or_else(|| (0..last).find_map(kind).and(Some(Kind::Maybe)))?;
    let is_harmless = is_in(HARMLESS_ENDINGS, words[last])
        || words.iter().any(|it| is_in("PUBLIC PUBLISHABLE STARSHIP", it))
        || name.starts_with("GIT_CONFIG_KEY_")
        || name.starts_with("__tm");
    (!is_harmless).then_some(kind)
}
