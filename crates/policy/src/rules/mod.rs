//! Allow, ask and deny rules for shell commands.
//!
//! ```text
//! text -> script (brush-parser) -> words -> wrappers -> match each command against each pattern
//!            ^                                 |
//!            '---- sh -c, eval, ssh host ... --'
//! ```

mod file;
mod parser;
mod pattern;
mod script;
mod syntax;
#[cfg(test)]
mod tests;
mod word;
mod wrappers;

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::parser::{STACK_BYTES, is_quick_to_parse};
use self::pattern::Pattern;
pub use self::pattern::glob;
use self::script::{Found, Walker};
pub use self::syntax::Syntax;

/// How much of a command a verdict quotes.
const MAX_QUOTED_BYTES: usize = 200;

/// From the least strict to the most.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    #[default]
    Allow,
    Ask,
    Deny,
}

impl Decision {
    const ALL: [Self; 3] = [Self::Deny, Self::Ask, Self::Allow];
}

impl fmt::Display for Decision {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        })
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub decision: Decision,
    /// The rule that decided, as its file has it.
    pub rule: Option<String>,
    /// A clause that says why.
    pub reason: String,
}

impl Verdict {
    /// Of equally strict verdicts, one that names a rule says the most.
    pub fn stricter(self, other: Self) -> Self {
        let rank = |it: &Self| (it.decision, it.rule.is_some());
        if rank(&other) > rank(&self) { other } else { self }
    }
}

/// What is to be judged.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Script {
    pub text: String,
    pub syntax: Syntax,
    pub source: Entered,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Entered {
    /// It is run as a whole, with this on its stdin.
    Command { stdin: Option<String> },
    /// It is entered at a prompt, where history is expanded and an unfinished command waits for more.
    Typed,
    /// It may never reach a shell, so only a rule that it plainly matches counts.
    MaybeTyped,
}

impl Script {
    pub fn command(text: &str, syntax: Syntax) -> Self {
        Self { text: text.to_owned(), syntax, source: Entered::Command { stdin: None } }
    }
}

/// The default stops nothing. It is serialized for a session that keeps its rules.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rules {
    /// Strictest first.
    rules: Vec<(Decision, Pattern)>,
    otherwise: Decision,
    path: Option<PathBuf>,
    builtin: bool,
    /// Each of these judges too, and the strictest verdict wins.
    others: Vec<Rules>,
}

impl Rules {
    /// Turns the built-in rules on or off. Only this set's own `allow` lifts them.
    pub fn with_builtin(self, builtin: bool) -> Self {
        Self { builtin, ..self }
    }

    /// Both sets, of which the stricter verdict wins. Neither's `allow` lifts anything in the other.
    pub fn and(mut self, other: &Self) -> Self {
        if self != *other && !self.others.contains(other) {
            self.others.push(other.clone());
        }
        self
    }

    pub fn has_builtin(&self) -> bool {
        self.builtin || self.others.iter().any(Self::has_builtin)
    }

    /// Whether rules other than the built-in ones could stop a command.
    pub fn restricts(&self) -> bool {
        self.restricts_alone() || self.others.iter().any(Self::restricts)
    }

    fn restricts_alone(&self) -> bool {
        self.otherwise != Decision::Allow || self.rules.iter().any(|(it, _)| *it != Decision::Allow)
    }

    pub fn path(&self) -> Option<&PathBuf> {
        self.path.as_ref()
    }

    /// Such as `2 deny, 1 ask, 0 allow, otherwise allow`.
    pub fn summary(&self) -> String {
        let counts = Decision::ALL.map(|decision| {
            format!("{} {decision}", self.rules.iter().filter(|(it, _)| *it == decision).count())
        });
        format!("{}, otherwise {}", counts.join(", "), self.otherwise)
    }

    /// The strictest verdict on any command of the script. Unless that [`is_quick_to_parse`], it needs a stack of
    /// [`STACK_BYTES`] and may take long.
    pub fn judge(&self, script: &Script) -> Verdict {
        let found = if self.restricts() { Walker::walk(script) } else { Vec::new() };
        self.strictest(&found, script)
    }

    fn strictest(&self, found: &[Found], script: &Script) -> Verdict {
        let is_sure = script.source != Entered::MaybeTyped;
        let own = found
            .iter()
            .filter(|_| self.restricts_alone())
            .filter_map(|it| self.verdict_on(it, script.syntax, is_sure));
        let others = self.others.iter().map(|rules| rules.strictest(found, script));
        own.chain(others)
            .fold(Verdict { reason: "no rule matches".into(), ..Verdict::default() }, Verdict::stricter)
    }

    fn verdict_on(&self, found: &Found, syntax: Syntax, is_sure: bool) -> Option<Verdict> {
        let (text, words) = match found {
            Found::Unknown(reason) => return is_sure.then(|| unknown(reason)),
            Found::Compound(text) => (text.clone(), None),
            Found::Command(words) | Found::Variant(words) => (word::join(words), Some(words)),
        };
        let shown = quote(&text);
        let ignore_case = syntax == Syntax::PowerShell;
        let applicable = || self.rules.iter().filter(|(_, it)| it.has_operator() == words.is_none());
        let matched = applicable().find(|(_, pattern)| pattern.matches(&text, ignore_case));
        let by_rule = |(decision, pattern): &(Decision, Pattern)| Verdict {
            decision: *decision,
            rule: Some(pattern.source().to_owned()),
            reason: format!("`{shown}` matches the {decision} rule `{}`", pattern.source()),
        };
        if let Some(rule) = matched.filter(|(decision, _)| *decision != Decision::Allow) {
            return Some(by_rule(rule));
        }
        let words = if is_sure { words? } else { return None };
        let falls_through = matched.is_none() && matches!(found, Found::Command(_));
        if falls_through && self.otherwise != Decision::Allow {
            let reason = format!("no rule allows `{shown}`, and \"otherwise\" is {}", self.otherwise);
            return Some(Verdict { decision: self.otherwise, rule: Some("otherwise".into()), reason });
        }
        let possible = applicable().find(|(it, pattern)| *it != Decision::Allow && pattern.may_match(words));
        let possible = possible.map(|(decision, pattern)| Verdict {
            decision: Decision::Ask,
            rule: Some(pattern.source().to_owned()),
            reason: format!("`{shown}` could expand to match the {decision} rule `{}`", pattern.source()),
        });
        possible.or(matched.map(by_rule))
    }
}

/// The verdict on what cannot be known before it runs.
pub fn unknown(reason: &str) -> Verdict {
    Verdict { decision: Decision::Ask, rule: None, reason: reason.to_owned() }
}

fn quote(text: &str) -> String {
    let head = &text[..text.floor_char_boundary(MAX_QUOTED_BYTES)];
    // A word that is cut in two could be half of a secret, which masking would not find.
    let head = if head.len() < text.len() { &head[..head.rfind(' ').unwrap_or(0)] } else { head };
    head.replace(char::is_control, " ") + if head.len() < text.len() { " …" } else { "" }
}
