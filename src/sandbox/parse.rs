//! The bytes of a policy file to a [`Policy`].
//!
//! The content is strict, since ignoring a key could allow what its author meant to block.

use std::path::Path;

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;
use policy::jsonc;
use policy::jsonc::Mistake;
use term::error::{Error, Result};

use super::domain::Domain;
use super::policy::{Network, Policy, PolicyPath};

const MODES: [&str; 3] = ["all", "none", "allowlist"];

/// How alike (Jaro-Winkler, 0 to 1) two words are before one is suggested for the other.
const MIN_SIMILARITY: f64 = 0.8;

#[derive(Debug)]
struct ParseError {
    line: usize,
    cause: String,
}

impl From<Mistake> for ParseError {
    fn from((line, cause): Mistake) -> Self {
        Self { line, cause: cause + "." }
    }
}

impl Policy {
    /// Reads a policy file. A mistake in it is an error that gives the line.
    pub fn load(path: &Path) -> Result<Self> {
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::invalid(format!("Could not read the sandbox policy {}: {cause}.", path.display()))
        };
        let bytes = crate::os::read_small_file(path).map_err(|cause| refuse(&cause))?;
        let policy = parse(&bytes).map_err(|ParseError { line, cause }| {
            Error::invalid(format!("Sandbox policy {}, line {line}: {cause}", path.display()))
        })?;
        let file = std::path::absolute(path).map_err(|cause| refuse(&cause))?;
        Ok(Self { file: Some(file), ..policy })
    }

    /// Takes the same shape as a policy file, and is as strict.
    pub fn from_json(value: serde_json::Value) -> Result<Self> {
        parse(value.to_string().as_bytes())
            .map_err(|error| Error::invalid(format!("Sandbox policy: {}", error.cause)))
    }
}

fn parse(bytes: &[u8]) -> Result<Policy, ParseError> {
    let text = jsonc::decode(bytes)?;
    let empty = || ParseError { line: 1, cause: "it is empty; write {} for the default policy.".into() };
    PolicyText(&text).policy(&jsonc::parse(&text)?.ok_or_else(empty)?)
}

struct PolicyText<'a>(&'a str);

impl PolicyText<'_> {
    fn policy(&self, root: &Value) -> Result<Policy, ParseError> {
        let mut policy = Policy::default();
        let [filesystem, network, _] =
            self.object(root, "the policy", ["filesystem", "network", "$schema"])?;
        if let Some(filesystem) = filesystem {
            let keys = ["readWrite", "readOnly", "blocked"];
            let given = self.object(filesystem, "\"filesystem\"", keys)?;
            // A list that is left out opens nothing: no path is allowed, and the usual ones stay blocked.
            policy.read_write.clear();
            policy.read_only.clear();
            policy.default_paths = false;
            let lists = [&mut policy.read_write, &mut policy.read_only, &mut policy.blocked];
            for ((key, value), list) in keys.into_iter().zip(given).zip(lists) {
                if let Some(value) = value {
                    *list = self.list(value, key, PolicyPath::parse)?;
                }
            }
        }
        if let Some(network) = network {
            policy.network = self.network(network)?;
        }
        Ok(policy)
    }

    fn network(&self, network: &Value) -> Result<Network, ParseError> {
        let [mode, allowed] = self.object(network, "\"network\"", ["mode", "allowedDomains"])?;
        let domains = allowed.map(|value| self.list(value, "allowedDomains", Domain::parse)).transpose()?;
        let Some(mode) = mode else {
            return Err(self.at(network, format!("\"network\" needs a \"mode\": {}.", MODES.join(", "))));
        };
        match (self.string(mode, "\"mode\"")?, domains) {
            ("all", Some(domains)) if !domains.is_empty() => Err(self.at(
                mode,
                "the mode \"all\" would ignore \"allowedDomains\"; make it \"allowlist\", or drop the list.",
            )),
            ("all", _) => Ok(Network::All),
            ("none", _) => Ok(Network::None),
            ("allowlist", Some(domains)) => Ok(Network::Allowlist(domains)),
            ("allowlist", None) => Err(self.at(mode, "the mode \"allowlist\" needs \"allowedDomains\".")),
            (other, _) => Err(self.at(mode, format!("unknown mode {other:?}. {}", choices(other, &MODES)))),
        }
    }

    /// The value of each of `keys`, in an object that has no others.
    fn object<'v, 't, const N: usize>(
        &self,
        value: &'v Value<'t>,
        what: &str,
        keys: [&str; N],
    ) -> Result<[Option<&'v Value<'t>>; N], ParseError> {
        let Value::Object(object) = value else {
            return Err(self.at(value, format!("{what} must be an object, with {}.", keys.join(", "))));
        };
        let mut found = [None; N];
        for property in &object.properties {
            let name = property.name.as_str();
            let Some(index) = keys.iter().position(|key| *key == name) else {
                let cause = format!("unknown key {name:?} in {what}. {}", choices(name, &keys));
                return Err(self.at(property, cause));
            };
            if found[index].replace(&property.value).is_some() {
                return Err(self.at(property, format!("{name:?} is given twice; merge the two.")));
            }
        }
        Ok(found)
    }

    fn list<T>(
        &self,
        value: &Value,
        key: &str,
        parse: fn(&str) -> Result<T, String>,
    ) -> Result<Vec<T>, ParseError> {
        let Value::Array(array) = value else {
            return Err(self.at(value, format!("{key:?} must be a list, like [\"a\", \"b\"].")));
        };
        let what = format!("each entry of {key:?}");
        let entry = |item| parse(self.string(item, &what)?).map_err(|cause| self.at(item, cause));
        array.elements.iter().map(entry).collect()
    }

    fn string<'v>(&self, value: &'v Value, what: &str) -> Result<&'v str, ParseError> {
        match value {
            // In a comment a stray byte does no harm; in a path it would name another file.
            Value::StringLit(text) if text.value.contains('\u{FFFD}') => {
                Err(self.at(value, format!("{:?} is not UTF-8; save the file as UTF-8.", text.value)))
            }
            Value::StringLit(text) => Ok(&text.value),
            _ => Err(self.at(value, format!("{what} must be a string in quotes."))),
        }
    }

    fn at(&self, node: &impl Ranged, cause: impl Into<String>) -> ParseError {
        ParseError { line: jsonc::line_of(self.0, node), cause: cause.into() }
    }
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
        assert!(parse(&utf16(PLAIN, u16::to_le_bytes)).unwrap_err().cause.contains("save it as UTF-8"));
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
            assert!(error.line == line && error.cause.contains(cause), "{to}: {error:?}");
        }
        let latin1: Vec<u8> = PLAIN.chars().map(|c| c as u8).collect();
        assert!(parse(&latin1).unwrap_err().cause.contains("not UTF-8"));
        assert!(parse(b" // nothing\n").unwrap_err().cause.contains("empty"));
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
                assert!((1..=8).contains(&error.line), "{error:?}");
            }
        }
    }
}
