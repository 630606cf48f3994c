//! Secrets that are known by what they follow: a name such as `password`, or the user in a URL.

use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::bytes::Regex;

use super::hit::{Hit, MAX_JUDGED_BYTES, State};
use super::kinds::{is_harmless_ending, kind_of};
use super::values::{Kind, SYMBOLS, is_drummed, is_example, is_generated, is_random, is_secret};
use super::visible::Text;

/// One of these is in every name that is looked at, in any case.
pub const KEYWORDS: &str =
    "pass secr toke key key< key1 key2 auth bear cred pwd _pw ndpw otpw psk salt cookie sig= signature= pat=";
/// The rarest part of SQL's `IDENTIFIED BY`.
pub const IDENTIFIED_BY: &str = "d by";
/// Names that a file of settings follows with a space and a password.
const DIRECTIVES: [&str; 6] = ["requirepass", "masterauth", "auth_pass", "bindpw", "rootpw", "IDENTIFIED"];
/// What stands at the start of a login, inside one, or before a program's password.
#[rustfmt::skip]
pub const LOGINS: [&str; 21] = [
    "://", " -u ", "--user ", "thin:", "sqlplus ", "@tcp(", "@unix(", ":5432:", ":6432:", ":*:", " -a ", " -w ", " -P ",
    "AKIA", "ASIA", "BUNDLE_", "[smtp", ":587", ":465", ":2525", "]:25",
];
/// The programs that take a password after each option's letter.
const TAKE_PASSWORDS: [(u8, &str); 4] = [
    (b'p', "mysql,mariadb,sshpass,mongo, login "),
    (b'P', "sqlcmd,ipmitool,mosquitto,zip "),
    (b'a', "redis-,valkey-"),
    (b'w', "ldap"),
];
const MAX_NAME_BYTES: usize = 64;

/// What lies between a name and its value, in settings, code, headers, XML, SQL, prose and lists of variables.
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| {
    let list = r#"(?<list>[,: ][ {]*(?:"(?i:sensitive|type|slotSetting|permissions)": ?[^,]+, *)*\\?"?(?:Parameter)?[vV]alue\\?"? ?[=:] ?|</\w+>\s*<(?:value|string)>)"#;
    let scheme = "(?<scheme>(?i:bearer|basic|token|bot|apikey)(?: |%20))?";
    let plain = r"(?: [A-Za-z][a-z]*| \d\d?| \([^)]*\))";
    let words = format!(
        r"(?<words>{plain}*?(?i: for (?:user )?[!-~]+?(?: is:?| ?[:=]))|{plain}+:|(?i: (?:is|was|now|set|changed|to|by)){{1,3}})"
    );
    let apart = format!(r"(?:(?: is:|{words}|[ \t]+\|)[ \t]+|(?<call> ?,[ \t]*|\()|[ \t]+)");
    let pattern = format!(
        r#"(?-u)^(?:\\?["'])?\]?(?:{list}|[ \t]*(?<sign>=>|:=|[=:>])(?: [|>]-? )?[ \t]*|{apart})(?:[NE]?(?<quote>\\?["'`]))?{scheme}"#
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Words and then a number, which people choose as a password far more often than as a name in code.
static DATED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)^\w+[_.]\d\d+[!#$*]?$").expect("it is valid"));

fn is_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)
}

fn is_token(byte: u8) -> bool {
    is_name(byte) || b"+/=~%:|".contains(&byte)
}

/// The value of the name that has a keyword at `at`.
pub fn after_name(text: &Text, at: usize) -> Option<Hit> {
    after_separator(text, at).or_else(|| after_sentence(text, at))
}

/// A new password, as a program announces it: after the colon that ends a sentence about it.
fn after_sentence(text: &Text, at: usize) -> Option<Hit> {
    let rest = text[at + 1..].strip_prefix(b"assword ")?;
    let colon = text.len() - rest.len() + memchr::memchr(b':', &rest[..rest.len().min(96)])?;
    let from = text.len() - text[colon + 1..].trim_ascii_start().len();
    let end = text.run(from + 1, MAX_NAME_BYTES, |it| it > b' ');
    let is_found = is_generated(str::from_utf8(text.get(from..end)?).ok()?)
        && (text.run(at + 1, colon - at, |_| true) > colon || text[..colon].ends_with(b"value"))
        && !is_harmless_ending(&text.string(text.run_back(colon, MAX_NAME_BYTES, is_name)..colon));
    is_found.then(|| password(text, at, from..end))
}

fn password(text: &Text, context: usize, range: Range<usize>) -> Hit {
    Hit { rank: 0, ..Hit::guess(context, range, "PASSWORD".into(), State::Whole, text) }
}

fn after_separator(text: &Text, at: usize) -> Option<Hit> {
    // Most keywords are in prose or code, so the tests that need no line breaks come first.
    let name_end = at + text[at..].iter().take(MAX_NAME_BYTES).take_while(|it| is_name(**it)).count();
    let between = &text[name_end..text.len().min(name_end + MAX_NAME_BYTES)];
    let from = name_end + SEPARATOR.find(between)?.end();
    if b",(".contains(&text[from - 1])
        || text[from..].iter().take(7).filter(|it| it.is_ascii_graphic()).count() < 7
    {
        return None;
    }
    let start = text.run_back(at, MAX_NAME_BYTES, is_name);
    // As in "API key".
    let is_two_words = text[start..name_end].eq_ignore_ascii_case(b"key") && text.follows(start, b" ");
    let start = if is_two_words { text.run_back(start - 1, MAX_NAME_BYTES, is_name) } else { start };
    let (name, parts) = (text.string(start..name_end).replace(' ', "_"), SEPARATOR.captures(between)?);
    let [list, sign, words, call, quote, scheme] =
        ["list", "sign", "words", "call", "quote", "scheme"].map(|it| Some(parts.name(it)?.as_bytes()));
    let lower = name.to_ascii_lowercase();
    let is_signature = (lower == "sig" || lower.ends_with("signature")) && text.follows(start, b"?&");
    let is_header = lower.ends_with("authorization") || lower == "bearer" || lower.ends_with("cookie");
    // In prose, things are identified by much that is no password.
    let is_sql = name == "IDENTIFIED" || (lower == "identified" && quote == Some(b"'"));
    let kind = match is_signature || is_header || lower.replace('_', "") == "secretid" {
        true => Kind::Token,
        false if is_sql => Kind::Password,
        false if lower.trim_matches(|it: char| !it.is_alphabetic()) == "key" => Kind::Maybe,
        false => kind_of(&name)?,
    };
    // As in "token id:", an ARN, a chart's annotation and the name of a type.
    let last_word = words.and_then(|it| str::from_utf8(it).ok()?.trim_end_matches(':').rsplit(' ').next());
    if last_word.is_some_and(|it| is_harmless_ending(it) && !it.ends_with("user"))
        || text.string(text.run_back(start, MAX_NAME_BYTES, is_token)..start).starts_with("arn:")
        || text[..start].ends_with(b"checksum/")
        || (text[..start].ends_with(b"::") && between[0] == b'"')
    {
        return None;
    }
    let is_constant = !is_two_words && !name.contains(char::is_lowercase) && name.contains('_');
    // As in `define('AUTH_KEY', '…')`.
    let is_defined = is_constant && call.is_some() && quote.is_some();
    let is_variable =
        !is_two_words && !name.contains(char::is_lowercase) && (between[0] != b' ' || list.is_some());
    let is_flag = name.starts_with("--") || (name.starts_with('-') && text.follows(start, b" "));
    let is_assigned = list.is_some() || sign.is_some() || is_flag;
    let is_broken = text.run(at + 1, from - at, |_| true) <= from && list.is_none();
    // A value on the next line, or under a name that says little, must speak for itself.
    let is_doubtful =
        is_broken || (kind == Kind::Maybe && !(is_constant && is_variable && is_assigned) && !is_defined);
    if is_doubtful && !is_assigned && words.is_none() && between[..4] != *b" is:" {
        return None;
    }

    let is_setting = is_variable && between[0] == b'=';
    let closing = quote.and_then(|it| it.last().copied());
    let is_free = is_setting || closing.is_some() || kind == Kind::Password;
    let is_cookies = lower == "cookie" && sign == Some(b":");
    let fits = |byte: u8| match closing {
        None if is_cookies => is_token(byte) || b"; ".contains(&byte),
        _ if !is_free => is_token(byte),
        Some(closing) => {
            byte != closing && byte != b'\\' && (byte > b' ' || (byte == b' ' && (is_setting || is_defined)))
        }
        None => byte > b' ' && !b"\"'`\\<".contains(&byte),
    };
    let mut end = if fits(text[from]) { text.run(from + 1, MAX_JUDGED_BYTES - 1, fits) } else { from };
    let (is_open, is_long) = (text.is_open(end), end - from == MAX_JUDGED_BYTES);
    let whole = text.string(from..end);
    let value = if closing.is_some() { &whole } else { without_rest(&whole) };
    end = from + value.len();
    let is_code = match closing {
        // ASN.1 has `IDENTIFIED BY` too, before names with a hyphen, which SQL would have to quote.
        None if is_sql && value.contains('-') => true,
        Some(closing) => {
            !is_open && !is_long && !text.get(end).is_some_and(|it| [closing, b'\\', b';', b'&'].contains(it))
        }
        None => {
            is_expression(value) || (!is_free && value.len() == whole.len() && text.get(end) == Some(&b'('))
        }
    };
    // Examples count up, and an ellipsis shows that the rest is left out.
    let is_sample = !is_setting && ["123456", "abcdef"].iter().any(|it| value.contains(it))
        || whole.contains("...")
        || (!is_setting && kind == Kind::Token && is_drummed(value))
        || is_example(value);
    let has_words = words.is_some_and(|it| it != b" is");
    let is_directive = DIRECTIVES.contains(&&*name)
        || (name == "PASSWORD" && closing.is_some() && call.is_none())
        || (name == "password" && call.is_none_or(|it| it.ends_with(b" ")) && !has_words);
    let is_found = match login_in(value) {
        Some(password) => is_secret(&password, Kind::Password, false),
        None if is_doubtful => is_generated(value),
        None if is_cookies => value.split(['=', ';']).any(|it| is_secret(it, kind, false)),
        None if scheme.is_some() || is_assigned || is_header || is_directive => {
            is_secret(value, kind, is_setting)
        }
        None => {
            let has_symbol = value.contains(SYMBOLS);
            let is_quoted =
                if closing.is_some() { call.is_none() || has_symbol } else { has_words && has_symbol };
            is_secret_apart(value, kind, is_constant || is_quoted, has_words || is_sql)
        }
    };
    if is_code || is_sample || !is_found || value.contains('\u{FFFD}') {
        return None;
    }
    let end = if is_long { text.run(from + 1, usize::MAX, fits) } else { end };
    // A plan shows the new value after the old.
    let is_changed = text[end..].starts_with(b"\" -> \"");
    let end = if is_changed { text.run(end + 6, MAX_JUDGED_BYTES, fits) } else { end };
    let name = if is_sql { "PASSWORD" } else { &name };
    let name = name.trim_matches(['-', '_', '.']).rsplit('.').next()?.to_ascii_uppercase().replace('-', "_");
    let state = if is_open { State::Growing } else { State::Whole };
    Some(Hit { rank: 0, ..Hit::guess(start, from..end, name, state, text) })
}

/// Whether a value that no sign ties to its name is a secret. It may as well be the next word or item, so it
/// must look more like one, unless quotes or the name of a constant show that it `is_stated`.
fn is_secret_apart(value: &str, kind: Kind, is_stated: bool, is_prose: bool) -> bool {
    let has = |test: fn(char) -> bool| value.contains(test);
    let is_varied = has(char::is_lowercase)
        && has(char::is_numeric)
        && (has(char::is_uppercase) || value.contains(SYMBOLS));
    // Prose names things by their hashes.
    (is_secret(value, Kind::Maybe, false) && (is_varied || !is_prose))
        || (is_varied && (is_stated || is_random(value.as_bytes())) && is_secret(value, kind, false))
}

/// The password after SQL's `IDENTIFIED BY`, if [`IDENTIFIED_BY`] is at `at`.
pub fn after_identified(text: &Text, at: usize) -> Option<Hit> {
    let word = text.get(at.checked_sub("identifie".len())?..at + IDENTIFIED_BY.len())?;
    word.eq_ignore_ascii_case(b"identified by").then(|| after_name(text, at))?
}

/// An unquoted value without the next field of its query or connection string, or the end of its sentence.
fn without_rest(value: &str) -> &str {
    let starts_field = |rest: &str| {
        let name = rest.bytes().take_while(|it| is_name(*it)).count();
        rest[name..].starts_with(['=', ':'])
            || (name == rest.len() && !is_random(rest.as_bytes()) && !rest.contains(char::is_numeric))
    };
    let end = value.match_indices(['&', ';', ',']).find(|(at, _)| starts_field(&value[at + 1..]));
    value[..end.map_or(value.len(), |it| it.0)].trim_end_matches(['.', ',', ';', ':', ')', ']', '}', '>'])
}

/// Whether unquoted text is a piece of code, such as `user.password2` or `&hash(x)`.
fn is_expression(value: &str) -> bool {
    let mut names = value.split(|it: char| !it.is_ascii_alphanumeric());
    let has_operator =
        ["(", "[", "{", ".", "_", "::", "->", "||", "&&", "?"].iter().any(|it| value.contains(it));
    let is_symbolic = value.contains(['#', '%', '^', '@', '~']) && is_random(value.as_bytes());
    (has_operator || value.starts_with(['&', '*', '!', '$', '@', '-']))
        && !is_symbolic
        && !DATED.is_match(value.as_bytes())
        && !names.any(|it| is_random(it.as_bytes()))
}

/// The password in the base64 of `user:password`.
pub fn login_in(value: &str) -> Option<String> {
    let login = String::from_utf8(STANDARD.decode(value).ok()?).ok()?;
    let (user, password) = login.split_once(':')?;
    user.bytes().all(is_name).then(|| if password.is_empty() { user } else { password }.to_owned())
}

/// The password that goes with the one of [`LOGINS`] from `at` to `from`.
pub fn in_login(text: &Text, at: usize, from: usize) -> Option<Hit> {
    match text[at..from] {
        [b':', b'/', ..] | [_, b'-', b'u', ..] => after_user(text, at, from),
        [b' ', ..] => after_option(text, at),
        [b'B' | b'[' | b']', ..] | [b':', .., b'0'..=b'9'] => after_host(text, at, from),
        _ => in_address(text, at, from),
    }
}

/// The password of a `user:password` that is listed under its host: a mail relay, or a source of gems.
fn after_host(text: &Text, at: usize, from: usize) -> Option<Hit> {
    let start = text.run_back(at, MAX_NAME_BYTES, is_name);
    let end = text.run(from, MAX_NAME_BYTES, |it| it > b' ' && it != b'=');
    let from = text.run(end, MAX_NAME_BYTES, |it| b" \t=".contains(&it));
    let is_host = ["__", "smtp", "mail", "relay"].iter().any(|it| text.string(start..end).contains(it));
    let hit = is_host.then(|| after_user(text, end.min(text.len() - 1), from))??;
    (from > end && text[hit.range.start] != b'/').then_some(Hit { context: start, ..hit })
}

/// The password in a line of `.pgpass`, in a row after an AWS key's id, or in a database's address that is no URL, as `app:…@tcp(db)`.
fn in_address(text: &Text, at: usize, from: usize) -> Option<Hit> {
    let fits = |byte: u8| byte > b' ' && !b"\"'`".contains(&byte);
    let rest = text.string(from..text.run(from, MAX_JUDGED_BYTES, fits));
    let range = match text[at] {
        b'A' => {
            let row = text.string(from..text.run(from, 2 * MAX_NAME_BYTES, |it| it.is_ascii()));
            let key = row.split([',', '\t', ' ', ':', '"']).find(|it| it.len() == 40 && is_generated(it))?;
            return row.find(key).map(|start| password(text, at, from + start..from + start + key.len()));
        }
        b'@' => text.run_back(at, MAX_NAME_BYTES, |it| fits(it) && !b":=".contains(&it))..at,
        b':' => from + rest.match_indices(':').nth(1)?.0 + 1..from + rest.len(),
        _ => from + rest.find('/')? + 1..from + rest.rfind('@')?,
    };
    let value = str::from_utf8(text.get(range.clone())?).ok()?;
    (text.follows(range.start, b":/") && is_secret(value, Kind::Password, false) && !is_expression(value))
        .then(|| password(text, at.min(range.start - 1), range))
}

/// The password after the start of a URL's host, or after curl's option for a login.
fn after_user(text: &Text, at: usize, from: usize) -> Option<Hit> {
    let is_url = text[at] == b':';
    let from = from + usize::from(!is_url && text.get(from).is_some_and(|it| b"'\"".contains(it)));
    let fits = |byte: u8| byte > b' ' && !b"\"'`<>\\".contains(&byte) && !(is_url && byte == b'/');
    let has =
        |byte| text[from..].iter().take(MAX_JUDGED_BYTES).take_while(|it| fits(**it)).any(|it| *it == byte);
    if !has(b':') && !has(b'@') && from + MAX_JUDGED_BYTES < text.len() {
        return None;
    }
    let end = text.run(from, MAX_JUDGED_BYTES, fits);
    let (whole, is_open) = (std::str::from_utf8(&text[from..end]).ok()?, text.is_open(end));
    let login = if is_url { whole.rsplit_once('@').map(|it| it.0) } else { Some(whole) };
    let (user, password) = login.unwrap_or(whole).split_once(':').unwrap_or((login.unwrap_or(whole), ""));
    let range = if is_secret(password, Kind::Password, is_url && login.is_some()) {
        from + user.len() + 1..from + user.len() + 1 + password.len()
    } else if is_secret(user, Kind::Maybe, false) && !user.contains('.') && (is_url || whole.contains(':')) {
        from..from + user.len()
    } else {
        return None;
    };
    let state = match (login, is_open) {
        (None, false) => return None,
        (None, true) => State::Partial { holds: true },
        (_, true) if !is_url => State::Growing,
        _ => State::Whole,
    };
    Some(Hit { rank: 0, ..Hit::guess(at, range, "PASSWORD".into(), state, text) })
}

/// The password after an option such as `-p` at `at`, for a program that takes one there.
pub fn after_option(text: &Text, at: usize) -> Option<Hit> {
    let programs = TAKE_PASSWORDS.iter().find(|it| it.0 == text[at + 2])?.1;
    let start = text.run_back(at, 2 * MAX_NAME_BYTES, |_| true);
    let line = text.string(start..at + 1);
    let from = text.run(at + " -p".len(), 2, |it| b" '\"".contains(&it));
    let end = text.run(from, MAX_JUDGED_BYTES, |it| it > b' ' && !b"'\"".contains(&it));
    let value = text.string(from..end);
    let is_found = programs.split(',').any(|it| line.contains(it))
        && !value.contains(':')
        && is_secret(&value, Kind::Password, false);
    (is_found && !is_expression(&value)).then(|| password(text, start, from..end))
}
