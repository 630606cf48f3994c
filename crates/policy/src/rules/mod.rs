//! Allow, ask and deny rules for shell commands.
//!
//! ```text
//! text -> script (brush-parser) -> words -> wrappers -> match each command against each pattern
//!            ^                                 |
//!            '---- sh -c, eval, ssh host ... --'
//! ```

mod builtin;
mod file;
mod parser;
mod pattern;
mod script;
mod shape;
mod syntax;
#[cfg(test)]
mod tests;
mod word;
mod wrappers;

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::parser::{STACK_BYTES, is_quick_to_parse};
use self::pattern::{Pattern, tighten};
use self::script::{Found, Walker};
use self::shape::Fit;
pub use self::syntax::Syntax;
use self::word::Word;
pub use self::word::glob;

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
    pub fn is_builtin(&self) -> bool {
        self.rule.as_ref().is_some_and(|it| it.starts_with(builtin::PREFIX))
    }

    /// Of equally strict verdicts, one that names a rule says the most.
    pub fn stricter(self, other: Self) -> Self {
        let rank = |it: &Self| (it.decision, it.rule.is_some());
        if rank(&other) > rank(&self) { other } else { self }
    }
}

/// What is to be judged.
#[derive(Debug, Clone)]
pub struct Script {
    pub text: String,
    pub syntax: Syntax,
    pub source: Entered,
    pub place: Place,
}

/// Where a script starts, as far as that is known. The paths are absolute.
#[derive(Debug, Clone, Default)]
pub struct Place {
    pub cwd: Option<String>,
    pub home: Option<String>,
    pub project: Option<String>,
    /// Gives a folder's path without symbolic links, where its host's files can be looked at.
    pub resolve: Option<fn(&str) -> Option<String>>,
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
        Self {
            text: text.to_owned(),
            syntax,
            source: Entered::Command { stdin: None },
            place: Place::default(),
        }
    }

    pub fn at(self, place: Place) -> Self {
        Self { place, ..self }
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

    /// False if it is allowed whatever its syntax and place. This parses nothing.
    pub fn may_stop(&self, script: &Script) -> bool {
        let stdin = if let Entered::Command { stdin: Some(stdin) } = &script.source { stdin } else { "" };
        self.restricts()
            || (self.has_builtin() && (builtin::may_match(&script.text) || builtin::may_match(stdin)))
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
        let found = if self.restricts() || self.has_builtin() { Walker::walk(script) } else { Vec::new() };
        self.strictest(&found, script)
    }

    fn strictest(&self, found: &[Found], script: &Script) -> Verdict {
        let is_sure = script.source != Entered::MaybeTyped;
        let own = found.iter().filter_map(|it| self.verdict_on(it, script.syntax, is_sure));
        let others = self.others.iter().map(|rules| rules.strictest(found, script));
        own.chain(others)
            .fold(Verdict { reason: "no rule matches".into(), ..Verdict::default() }, Verdict::stricter)
    }

    fn verdict_on(&self, found: &Found, syntax: Syntax, is_sure: bool) -> Option<Verdict> {
        let must_be_allowed = is_sure && self.otherwise != Decision::Allow;
        match found {
            Found::Harm { rule, reason, commands } => {
                let command = commands.last()?;
                // A question may end in such a word, and a program may have it for a command of its own.
                let is_word =
                    *rule == builtin::Rule::Power.name() && commands.len() == 1 && !command.contains(" -");
                let stands = self.builtin && (is_sure || !is_word) && !self.lifts(rule, commands);
                stands.then(|| Verdict {
                    decision: Decision::Ask,
                    rule: Some(rule.clone()),
                    reason: reason.clone(),
                })
            }
            _ if !self.restricts_alone() => None,
            Found::Unknown(reason) => is_sure.then(|| unknown(reason)),
            Found::Unlisted(reason) => must_be_allowed.then(|| unknown(reason)),
            Found::Write(text) => {
                (must_be_allowed && !self.allows_write(text)).then(|| self.by_otherwise(text))
            }
            Found::Compound(text) => {
                let stops = |(it, pattern): &&(Decision, Pattern)| {
                    *it != Decision::Allow
                        && pattern.has_operator()
                        && pattern.applies_to(syntax)
                        && pattern.matches(text, syntax == Syntax::PowerShell)
                };
                self.rules.iter().find(stops).map(|(it, pattern)| by_rule(*it, pattern, text, "matches"))
            }
            Found::Command(words) => self.verdict_on_command(words, syntax, is_sure, must_be_allowed),
            Found::Variant(words) => self.verdict_on_command(words, syntax, is_sure, false),
        }
    }

    fn verdict_on_command(
        &self,
        words: &[Word],
        syntax: Syntax,
        is_sure: bool,
        must_be_allowed: bool,
    ) -> Option<Verdict> {
        let (text, resolved) = (word::join(words), word::resolved(words));
        let simple = || self.rules.iter().filter(|(_, it)| !it.has_operator() && it.applies_to(syntax));
        let matched = simple().find(|(decision, pattern)| {
            let fit = if *decision == Decision::Allow { Fit::Surely } else { Fit::Plainly };
            pattern.matches(&text, syntax == Syntax::PowerShell) || pattern.fits(&resolved, fit, syntax)
        });
        let verdict = match matched {
            None if must_be_allowed => Some(self.by_otherwise(&text)),
            matched => matched.map(|(it, pattern)| by_rule(*it, pattern, &text, "matches")),
        };
        if !is_sure
            || resolved.iter().all(Word::is_known) && resolved.first()?.program().is_some()
            || verdict.as_ref().is_some_and(|it| it.decision != Decision::Allow)
        {
            return verdict;
        }
        let possible = simple()
            .find(|(it, pattern)| *it != Decision::Allow && pattern.fits(&resolved, Fit::Possibly, syntax));
        let possible = possible.map(|(it, pattern)| by_rule(*it, pattern, &text, "could expand to match"));
        possible.map(|it| Verdict { decision: Decision::Ask, ..it }).or(verdict)
    }

    fn by_otherwise(&self, text: &str) -> Verdict {
        let reason = format!("no rule allows `{}`, and \"otherwise\" is {}", quote(text), self.otherwise);
        Verdict { decision: self.otherwise, rule: Some("otherwise".into()), reason }
    }

    fn allowing(&self) -> impl Iterator<Item = &Pattern> {
        self.rules.iter().filter(|(it, _)| *it == Decision::Allow).map(|(_, pattern)| pattern)
    }

    fn allows_write(&self, text: &str) -> bool {
        self.allowing()
            .any(|it| it.has_operator() && it.source().contains('>') && it.matches(&tighten(text), false))
    }

    /// Whether the user allows the built-in `rule` by its name, or the last of `commands`. A pattern for a
    /// command that runs that one must name it, so `sudo *` lifts nothing.
    fn lifts(&self, rule: &str, commands: &[String]) -> bool {
        let Some((command, outer)) = commands.split_last() else { return false };
        let words = Vec::from_iter(command.split(' ').map(Word::known));
        let is_write = words.iter().any(|it| it.text.starts_with('>'));
        let allows = |pattern: &Pattern| {
            let names_it = pattern.source().contains(&words[0].text);
            (!is_write
                && (pattern.matches(command, false) || pattern.fits(&words, Fit::Surely, Syntax::Posix)))
                || (names_it && outer.iter().any(|it| pattern.matches(it, false)))
        };
        self.allows_write(command) || self.allowing().any(|it| it.source() == rule || allows(it))
    }
}

fn by_rule(decision: Decision, pattern: &Pattern, text: &str, verb: &str) -> Verdict {
    let reason = format!("`{}` {verb} the {decision} rule `{}`", quote(text), pattern.source());
    Verdict { decision, rule: Some(pattern.source().to_owned()), reason }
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
