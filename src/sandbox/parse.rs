//! The bytes of a policy file to a [`Policy`].
//!
//! The content is strict, since ignoring a key could allow what its author meant to block.

use std::path::Path;

use jsonc_parser::ast::Value;
use policy::jsonc::{self, Mistake, Text};
use term::error::{Error, Result};

use super::domain::Domain;
use super::policy::{Network, Policy, PolicyPath};

const MODES: [&str; 3] = ["all", "none", "allowlist"];

/// How alike (Jaro-Winkler, 0 to 1) two words are before one is suggested for the other.
const MIN_SIMILARITY: f64 = 0.8;

impl Policy {
    /// Reads a policy file. A mistake in it is an error that gives the line.
    pub fn load(path: &Path) -> Result<Self> {
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::invalid(format!("Could not read the sandbox policy {}: {cause}.", path.display()))
        };
        let bytes = crate::os::read_small_file(path).map_err(|cause| refuse(&cause))?;
        let policy = parse(&bytes).map_err(|(line, cause)| {
            Error::invalid(format!("Sandbox policy {}, line {line}: {}", path.display(), sentence(cause)))
        })?;
        let file = std::path::absolute(path).map_err(|cause| refuse(&cause))?;
        Ok(Self { file: Some(file), ..policy })
    }

    /// Takes the same shape as a policy file, and is as strict.
    pub fn from_json(value: serde_json::Value) -> Result<Self> {
        parse(value.to_string().as_bytes())
            .map_err(|(_, cause)| Error::invalid(format!("Sandbox policy: {}", sentence(cause))))
    }
}

fn sentence(cause: String) -> String {
    if cause.ends_with(['.', '?']) { cause } else { cause + "." }
}

fn parse(bytes: &[u8]) -> Result<Policy, Mistake> {
    let text = jsonc::decode(bytes)?;
    let root = jsonc::parse(&text)?.ok_or((1, "it is empty; write {} for the default policy".to_owned()))?;
    let (text, mut policy) = (&Text(&text), Policy::default());
    let [filesystem, network, _] = values(text, &root, "the policy", ["filesystem", "network", "$schema"])?;
    if let Some(filesystem) = filesystem {
        let keys = ["readWrite", "readOnly", "blocked"];
        let given = values(text, filesystem, "\"filesystem\"", keys)?;
        let paths = |at: usize| given[at].map(|it| list(text, it, keys[at], PolicyPath::parse)).transpose();
        // A list that is left out opens nothing: no path is allowed, and the usual ones stay blocked.
        policy.read_write = paths(0)?.unwrap_or_default();
        policy.read_only = paths(1)?.unwrap_or_default();
        policy.blocked = paths(2)?.unwrap_or(policy.blocked);
        policy.default_paths = false;
    }
    if let Some(network) = network {
        policy.network = parse_network(text, network)?;
    }
    Ok(policy)
}

fn parse_network(text: &Text, network: &Value) -> Result<Network, Mistake> {
    let [mode, allowed] = values(text, network, "\"network\"", ["mode", "allowedDomains"])?;
    let domains = allowed.map(|value| list(text, value, "allowedDomains", Domain::parse)).transpose()?;
    let Some(mode) = mode else {
        return Err(text.at(network, &format!("\"network\" needs a \"mode\": {}", MODES.join(", "))));
    };
    let cause = match (mode.as_string_lit().map(|it| &*it.value), domains) {
        (Some("all"), Some(domains)) if !domains.is_empty() => {
            "the mode \"all\" would ignore \"allowedDomains\"; make it \"allowlist\", or drop the list"
        }
        (Some("all"), _) => return Ok(Network::All),
        (Some("none"), _) => return Ok(Network::None),
        (Some("allowlist"), Some(domains)) => return Ok(Network::Allowlist(domains)),
        (Some("allowlist"), None) => "the mode \"allowlist\" needs \"allowedDomains\"",
        (Some(other), _) => &format!("unknown mode {other:?}. {}", choices(other, &MODES)),
        (None, _) => "\"mode\" must be a string in quotes",
    };
    Err(text.at(mode, cause))
}

/// The value of each of `keys`, in an object that has no others.
fn values<'v, const N: usize>(
    text: &Text,
    object: &'v Value<'v>,
    what: &str,
    keys: [&str; N],
) -> Result<[Option<&'v Value<'v>>; N], Mistake> {
    let given = text.object(object, what)?;
    if let Some(other) = given.iter().find(|it| !keys.contains(&it.name.as_str())) {
        let name = other.name.as_str();
        return Err(text.at(other, &format!("unknown key {name:?} in {what}. {}", choices(name, &keys))));
    }
    Ok(keys.map(|key| given.iter().find(|it| it.name.as_str() == key).map(|it| &it.value)))
}

fn list<T>(
    text: &Text,
    value: &Value,
    key: &str,
    parse: fn(&str) -> Result<T, String>,
) -> Result<Vec<T>, Mistake> {
    let entry = |(node, entry): (&Value, &str)| match entry.contains('\u{FFFD}') {
        // In a comment a stray byte does no harm; in a path it would name another file.
        true => Err(text.at(node, &format!("{entry:?} is not UTF-8; save the file as UTF-8"))),
        false => parse(entry).map_err(|cause| text.at(node, &cause)),
    };
    text.strings(value, key)?.into_iter().map(entry).collect()
}

fn choices(wrong: &str, known: &[&str]) -> String {
    let similarity = |word: &str| strsim::jaro_winkler(&wrong.to_lowercase(), &word.to_lowercase());
    match known.iter().max_by(|a, b| similarity(a).total_cmp(&similarity(b))) {
        Some(best) if similarity(best) >= MIN_SIMILARITY => format!("Did you mean {best:?}?"),
        _ => format!("Use one of: {}.", known.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: &str = r#"{
  "filesystem": { "readWrite": ["."], "blocked": ["~/clés"] },
  "network": { "mode": "allowlist", "allowedDomains": ["example.com"] }
}"#;

    fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(unit).collect()
    }

    #[test]
    fn how_it_was_saved_makes_no_difference() {
        let expected = parse(PLAIN.as_bytes()).unwrap();
        assert_eq!(expected.blocked, [PolicyPath::parse("~/clés").unwrap()]);
        let marked = format!("\u{FEFF}{PLAIN}");
        let texts = [
            marked.clone(),
            PLAIN.replace('\n', "\r\n"),
            PLAIN.replace('\n', " // why\r"),
            PLAIN.replace("\"]", "\", /* more */]"),
            PLAIN.replace("clés", "clés//").replace("\".\"", "\"./\""),
            PLAIN.replace('~', "$HOME").replace("\".\"", "\"${PWD}\""),
            PLAIN.replace('~', " ${HOME}"),
            PLAIN.replace("example.com", "Example.COM."),
            PLAIN.replacen('{', "{ \"$schema\": \"x\",", 1),
        ];
        let encoded = [
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
            [b"// caf\xE9\n", PLAIN.as_bytes()].concat(),
        ];
        for bytes in texts.map(String::into_bytes).into_iter().chain(encoded) {
            assert_eq!(parse(&bytes).unwrap(), expected, "{}", String::from_utf8_lossy(&bytes));
        }
        assert!(parse(&utf16(PLAIN, u16::to_le_bytes)).unwrap_err().1.contains("save it as UTF-8"));
    }

    #[test]
    fn a_mistake_gives_its_line_and_cause() {
        for (from, to, line, cause) in [
            ("blocked", "blokced", 2, "Did you mean \"blocked\"?"),
            ("\"network\"", "\"Network\"", 3, "Did you mean \"network\"?"),
            ("readWrite", "x", 2, "Use one of: readWrite, readOnly, blocked."),
            ("readWrite", "blocked", 2, "given twice"),
            ("\"allowlist\"", "\"alowlist\"", 3, "Did you mean \"allowlist\"?"),
            ("\"allowlist\"", "\"all\"", 3, "would ignore"),
            ("\"allowlist\"", "null", 3, "must be a string"),
            ("\"mode\": \"allowlist\",", "", 3, "needs a \"mode\""),
            (", \"allowedDomains\": [\"example.com\"]", "", 3, "needs \"allowedDomains\""),
            ("example.com", "https://example.com", 3, "no scheme"),
            ("example.com", "*", 3, "set the mode"),
            ("[\"~/clés\"]", "\"~/clés\"", 2, "must be a list"),
            ("~/clés", "~/*.pem", 2, "is a pattern"),
            ("~/clés", "$HOMEDIR/x", 2, "has a variable"),
            ("~/clés", "~.ssh", 2, "not with ~/"),
            ("~/clés", "", 2, "is empty"),
            ("[\".\"]", "[\".\" \"x\"]", 2, "comma"),
            ("\"allowlist\"", "“allowlist”", 3, "at \"“allowlist”,"),
            ("\n}", "\n}\n{}", 5, "more than one"),
        ] {
            let error = parse(PLAIN.replace(from, to).as_bytes()).unwrap_err();
            assert!(error.0 == line && error.1.contains(cause), "{to}: {error:?}");
        }
        let latin1: Vec<u8> = PLAIN.chars().map(|c| c as u8).collect();
        assert!(parse(&latin1).unwrap_err().1.contains("not UTF-8"));
        assert!(parse(b" // nothing\n").unwrap_err().1.contains("empty"));
    }

    #[test]
    fn what_is_left_out_opens_nothing() {
        assert_eq!(parse(b"{}").unwrap(), Policy::default());
        let partial = parse(br#"{ "filesystem": { "readOnly": ["~"] } }"#).unwrap();
        assert_eq!((partial.read_write, partial.blocked), (Vec::new(), Policy::default().blocked));
    }

    #[test]
    fn no_damage_to_a_file_panics() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..2_000 {
            let mut bytes = PLAIN.as_bytes().to_vec();
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..bytes.len());
                bytes[at] = random.u8(..);
            }
            bytes.truncate(random.usize(..bytes.len() * 4));
            if let Err(error) = parse(&bytes) {
                assert!((1..=8).contains(&error.0), "{error:?}");
            }
        }
    }
}
