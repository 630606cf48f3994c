//! One rule's pattern: text in which `*` matches anything.

use serde::{Deserialize, Serialize};

use super::shape::{Fit, Shape};
use super::syntax::{Syntax, from_powershell};
use super::word::{self, Word, glob};

const OPERATORS: [char; 5] = ['|', ';', '&', '<', '>'];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pattern {
    source: String,
    /// A pattern that ends in ` *` has a second form without that.
    forms: Vec<String>,
    has_operator: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    only_in: Option<Syntax>,
}

impl Pattern {
    /// `source` is how its file spells it. None if it is blank.
    pub fn new(text: &str, source: &str) -> Option<Self> {
        // Commands are matched without their quotes and their program's folder, so patterns lose theirs.
        let unquoted = text.replace(['"', '\''], "");
        let mut words: Vec<&str> = unquoted.split_whitespace().collect();
        let first = words.first_mut()?;
        if !first.contains('*') {
            *first = word::program_name(first);
        }
        let outside_quotes = text.split(['"', '\'']).step_by(2);
        let has_operator = outside_quotes.into_iter().any(|part| part.contains(OPERATORS));
        let whole = if has_operator { tighten(&words.join(" ")) } else { words.join(" ") };
        let bare = whole.strip_suffix(" *").map(str::to_owned);
        Some(Self {
            source: source.to_owned(),
            forms: [whole].into_iter().chain(bare).collect(),
            has_operator,
            only_in: None,
        })
    }

    pub fn only_in(self, only_in: Option<Syntax>) -> Self {
        Self { only_in, ..self }
    }

    pub fn applies_to(&self, syntax: Syntax) -> bool {
        self.only_in.is_none_or(|only| only == syntax)
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// It is about a pipeline or a redirection, such as `curl * | sh`, and not a simple command.
    pub fn has_operator(&self) -> bool {
        self.has_operator
    }

    pub fn matches(&self, text: &str, is_powershell: bool) -> bool {
        let fold = |it: &str| if is_powershell { from_powershell(it).to_lowercase() } else { it.to_owned() };
        self.forms.iter().any(|form| glob(&fold(form), &fold(text)))
    }

    /// Whether the command is this pattern's, however its options are spelled or placed.
    pub fn fits(&self, words: &[Word], fit: Fit, syntax: Syntax) -> bool {
        let form = &self.forms[0];
        let form = if syntax == Syntax::PowerShell { &from_powershell(form) } else { form };
        let (program, wanted) = form.split_once(' ').unwrap_or((form, ""));
        let Some((first, arguments)) = words.split_first() else { return false };
        let is_unknown = fit == Fit::Possibly && first.program().is_none();
        // A pattern that is only a name is about that program with no arguments.
        if !(is_unknown || (glob(program, &first.text) && !wanted.is_empty())) {
            return false;
        }
        let program = if is_unknown { program } else { &first.text };
        let wanted = Shape::of(program, &Vec::from_iter(wanted.split_whitespace().map(Word::known)), true);
        // Where nothing else points to the rule, a script's own variable may hold its command, while `$CC`
        // or `$(pyenv init -)` is taken for what it seems.
        if is_unknown && (arguments.is_empty() || !wanted.is_specific()) {
            let name = first.text.split_once('$').filter(|(_, name)| !name.contains('('));
            let is_own =
                name.is_some_and(|(before, name)| !before.is_empty() || !name.contains(char::is_uppercase));
            return is_own
                && (arguments.is_empty()
                    || wanted.fits(&Shape::of(program, arguments, false), Fit::Plainly));
        }
        wanted.fits(&Shape::of(program, arguments, false), if is_unknown { Fit::Plainly } else { fit })
    }
}

/// `text` with no space beside an operator, so that `a | b` and `a|b` are the same.
pub fn tighten(text: &str) -> String {
    text.split_inclusive(OPERATORS)
        .map(|part| match part.strip_suffix(OPERATORS) {
            Some(before) => format!("{}{}", before.trim(), &part[before.len()..]),
            None => part.trim().to_owned(),
        })
        .collect()
}
