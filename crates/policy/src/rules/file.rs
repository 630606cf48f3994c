//! A rules file, or a Claude Code settings file, to [`Rules`].
//!
//! The format is lenient and the content strict, since a key that was ignored could allow what its author
//! meant to deny.

use std::path::Path;

use jsonc_parser::ast::{ObjectProp, Value};
use term::error::{Error, Result};

use super::pattern::Pattern;
use super::syntax::Syntax;
use super::word::glob;
use super::{Decision, Rules};
use crate::jsonc::{self, Mistake, Text, excerpt};

const MAX_PATTERN_BYTES: usize = 1000;
const KEYS: [&str; 5] = ["version", "deny", "ask", "allow", "otherwise"];
/// Keys by which a Claude Code settings file is known.
const CLAUDE_KEYS: &[&str] = &["permissions", "hooks", "env", "model", "statusLine", "enabledPlugins"];

impl Rules {
    /// `bytes` are the content of the file at `path`.
    pub fn from_file(path: &Path, bytes: &[u8]) -> Result<Self> {
        // Claude Code rewrites its settings, and may leave none of the keys that we know them by.
        let name = path.file_name().unwrap_or_default();
        let is_claude = name == "settings.json" || name == "settings.local.json";
        let rules = Self::parse_as(bytes, is_claude).map_err(|(line, cause)| {
            Error::invalid(format!("The rules file {}, line {line}: {cause}.", path.display()))
        })?;
        Ok(Self { path: Some(path.to_owned()), ..rules })
    }

    pub fn from_json(rules: &serde_json::Value) -> Result<Self> {
        Self::parse(rules.to_string().as_bytes())
            .map_err(|(_, cause)| Error::invalid(format!("rules: {cause}.")))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Mistake> {
        Self::parse_as(bytes, false)
    }

    fn parse_as(bytes: &[u8], is_claude: bool) -> Result<Self, Mistake> {
        let text = jsonc::decode(bytes)?;
        let file = Text(&text);
        let root =
            jsonc::parse(&text)?.ok_or((1, r#"it is empty; write {"version": 1, "deny": []}"#.to_owned()))?;
        let keys = file.object(&root, "the file")?;
        let has = |names: &[&str]| keys.iter().any(|key| names.contains(&key.name.as_str()));
        let mut rules =
            if (is_claude || has(CLAUDE_KEYS)) && !has(&KEYS) { file.claude(keys)? } else { file.own(keys)? };
        rules.rules.sort_by_key(|(decision, _)| std::cmp::Reverse(*decision));
        Ok(rules)
    }
}

impl Text<'_> {
    fn own(&self, keys: &[ObjectProp]) -> Result<Rules, Mistake> {
        let mut rules = Rules::default();
        for ObjectProp { name, value, .. } in keys {
            match (name.as_str(), decision(name.as_str())) {
                (_, Some(decision)) => {
                    for (entry, text) in self.strings(value, name.as_str())? {
                        // A bare name other than Bash is a program's.
                        let is_wrapped = text.trim() == "Bash" || text.trim().starts_with("Bash(");
                        let rule = if is_wrapped || text.trim().starts_with("PowerShell(") {
                            shell_rule(text)
                        } else {
                            None
                        };
                        let (pattern, only) = rule.unwrap_or((text.to_owned(), None));
                        rules.rules.push((decision, self.pattern(entry, &pattern, text)?.only_in(only)));
                    }
                }
                ("otherwise", _) => {
                    let given = value.as_string_lit().and_then(|text| decision(&text.value));
                    rules.otherwise = given
                        .ok_or_else(|| self.at(value, r#""otherwise" must be "allow", "ask" or "deny""#))?;
                }
                ("version", _) if value.as_number_lit().is_some_and(|it| it.value.parse() == Ok(1.0)) => {}
                ("version", _) => return Err(self.at(value, r#""version" must be the number 1"#)),
                ("$schema", _) => {}
                (other, _) => {
                    let cause =
                        format!("there is no key {:?}; the keys are {}", excerpt(other), KEYS.join(", "));
                    return Err(self.at(name, &cause));
                }
            }
        }
        Ok(rules)
    }

    /// Its allow rules are ignored: they only skip Claude Code's own approval prompt.
    fn claude(&self, keys: &[ObjectProp]) -> Result<Rules, Mistake> {
        let mut rules = Rules::default();
        let Some(permissions) = keys.iter().find(|key| key.name.as_str() == "permissions") else {
            return Ok(rules);
        };
        for ObjectProp { name, value, .. } in self.object(&permissions.value, "\"permissions\"")? {
            let Some(decision) = decision(name.as_str().trim().to_lowercase().as_str()) else { continue };
            for (entry, text) in self.strings(value, name.as_str())? {
                let is_garbled = ["bash(", "powershell("].iter().any(|it| text.to_lowercase().contains(it));
                match shell_rule(text) {
                    _ if decision == Decision::Allow => {}
                    Some((pattern, only)) => {
                        rules.rules.push((decision, self.pattern(entry, &pattern, text)?.only_in(only)));
                    }
                    None if is_garbled && !text.starts_with("mcp__") => {
                        let cause =
                            "a shell rule must be Bash(...) or PowerShell(...), with nothing around it";
                        return Err(self.at(entry, cause));
                    }
                    None => {}
                }
            }
        }
        Ok(rules)
    }

    fn pattern(&self, entry: &Value, pattern: &str, source: &str) -> Result<Pattern, Mistake> {
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err(self.at(entry, &format!("a pattern may have {MAX_PATTERN_BYTES} bytes")));
        }
        let is_odd = |it: &char| {
            "\u{FFFD}\u{200B}\u{FEFF}–—−“”‘’".contains(*it) || (it.is_control() && !it.is_whitespace())
        };
        // These come from a word processor or another encoding, and would never match.
        if let Some(odd) = pattern.chars().find(is_odd) {
            let cause =
                format!("a pattern has {odd:?} in it; use plain hyphens and quotes, and save it as UTF-8");
            return Err(self.at(entry, &cause));
        }
        Pattern::new(pattern, source.trim()).ok_or_else(|| self.at(entry, "a pattern is empty"))
    }
}

fn decision(name: &str) -> Option<Decision> {
    Decision::ALL.into_iter().find(|it| it.to_string() == name)
}

/// The pattern of `Bash`, `Bash(git push *)` or the older `Bash(git push:*)`, and the one syntax that it is
/// for, if any. The tool may also be `PowerShell`, or a glob that matches either.
fn shell_rule(rule: &str) -> Option<(String, Option<Syntax>)> {
    let (tool, inside) = match rule.trim().split_once('(') {
        Some((tool, rest)) => (tool, rest.strip_suffix(')')?),
        None => (rule.trim(), ""),
    };
    let only = match (glob(tool, "Bash"), glob(tool, "PowerShell")) {
        (true, _) => None,
        (false, true) => Some(Syntax::PowerShell),
        (false, false) => return None,
    };
    let inside = if inside.is_empty() { "*" } else { inside };
    Some((inside.strip_suffix(":*").map_or(inside.to_owned(), |prefix| format!("{prefix} *")), only))
}
