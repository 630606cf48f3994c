//! A word of a command, with its quotes removed, as far as it is known before the command runs.

use brush_parser::word::{BraceExpressionMember, BraceExpressionOrText};

/// Stands for an expansion that comes to any number of words.
pub const ANY_WORDS: char = '\u{10FFFE}';
/// Stands for an expansion in quotes.
pub const ONE_WORD: char = '\u{10FFFF}';
/// In [`Word::likely`], where a variable outside quotes splits the word.
pub const BREAK: char = '\u{10FFFD}';
/// A brace expansion that gives more words than this is taken as unknown.
const MAX_EXPANDED_WORDS: usize = 256;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Word {
    /// With a stand-in for each expansion.
    pub value: String,
    /// With each expansion as it was written.
    pub text: String,
    /// With the values that the script gives its variables, and `~` expanded. [`ONE_WORD`] stands for what is
    /// not known, and a name between two [`ANY_WORDS`] for a variable that may be empty.
    pub likely: String,
    /// It has a wildcard outside quotes.
    pub has_glob: bool,
}

impl Word {
    pub fn known(text: &str) -> Self {
        Self { value: text.into(), text: text.into(), likely: text.into(), has_glob: false }
    }

    pub fn unknown(text: &str) -> Self {
        Self { value: ANY_WORDS.into(), text: text.into(), likely: ONE_WORD.into(), has_glob: false }
    }

    pub fn push(&mut self, text: &str) {
        self.value += text;
        self.text += text;
        self.likely += text;
    }

    pub fn push_expansion(&mut self, source: &str, stand_in: char, likely: &str) {
        self.likely += likely;
        self.value.push(stand_in);
        self.text += source;
    }

    pub fn is_known(&self) -> bool {
        !self.value.contains([ANY_WORDS, ONE_WORD])
    }

    pub fn may_vanish(&self) -> bool {
        !self.value.is_empty() && self.value.chars().all(|it| it == ANY_WORDS)
    }

    /// The program that it names, without its folder. None if that is not known.
    pub fn program(&self) -> Option<Self> {
        // zsh takes `=rm` for the path of rm.
        let program = Self::known(program_name(self.value.trim_start_matches('=')));
        let is_pattern = self.has_glob && program.value.contains(['*', '?', '[']) && program.value != "[";
        (program.is_known() && !is_pattern).then_some(program)
    }
}

pub fn program_name(path: &str) -> &str {
    let name = path.rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or(path);
    name.rsplit_once('.').filter(|(_, it)| it.eq_ignore_ascii_case("exe")).map_or(name, |(stem, _)| stem)
}

pub fn join(words: &[Word]) -> String {
    Vec::from_iter(words.iter().map(|word| word.text.as_str())).join(" ")
}

/// The arguments that `words` are likely to come to.
pub fn likely(words: &[Word]) -> Vec<&str> {
    words.iter().flat_map(|word| word.likely.split(BREAK)).collect()
}

/// `words` with the values that the script itself gives its variables.
pub fn resolved(words: &[Word]) -> Vec<Word> {
    let resolve = |word: &Word| {
        // A rule names the home as `~` or `$HOME`, not by its path.
        match word.is_known()
            || word.likely.contains([ANY_WORDS, ONE_WORD])
            || word.text.contains("HOME")
            || word.likely.contains("{}")
        {
            true => vec![word.clone()],
            false => word.likely.split(BREAK).filter(|it| !it.is_empty()).map(Word::known).collect(),
        }
    };
    words.iter().flat_map(resolve).collect()
}

pub fn may_be_empty(name: &str) -> String {
    format!("{ANY_WORDS}{name}{ANY_WORDS}")
}

/// What a [`Word::likely`] is if its variables are set. If any may be empty, also the first such, and what it
/// is without them.
pub fn both_ways(likely: &str) -> (String, Option<(&str, String)>) {
    let around = Vec::from_iter(likely.split(ANY_WORDS).step_by(2));
    (around.join(&ONE_WORD.to_string()), likely.split(ANY_WORDS).nth(1).map(|name| (name, around.concat())))
}

/// The words that `a{b,c}` comes to, still quoted. None if they are too many.
pub fn expand_braces(parts: &[BraceExpressionOrText]) -> Option<Vec<String>> {
    let mut words = vec![String::new()];
    for part in parts {
        let mut choices = Vec::new();
        match part {
            BraceExpressionOrText::Text(text) => choices.push(text.clone()),
            BraceExpressionOrText::Expr(members) => {
                for member in members {
                    match member {
                        BraceExpressionMember::Child(parts) => choices.extend(expand_braces(parts)?),
                        // No rule depends on the numbers in between.
                        BraceExpressionMember::NumberSequence { start, end, .. } => {
                            choices.push(start.to_string());
                            choices.extend((start != end).then(|| end.to_string()));
                        }
                        BraceExpressionMember::CharSequence { start, end, .. } => {
                            choices.extend((*start.min(end)..=*start.max(end)).map(String::from))
                        }
                    }
                }
            }
        }
        if words.len() * choices.len() > MAX_EXPANDED_WORDS {
            return None;
        }
        words = words.iter().flat_map(|word| choices.iter().map(move |it| format!("{word}{it}"))).collect();
    }
    Some(words)
}

/// Decodes the text between `$'` and `'`.
pub fn decode_escapes(text: &str) -> String {
    let mut decoded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        decoded += before;
        let Some(letter) = after.chars().next() else { return decoded };
        rest = &after[letter.len_utf8()..];
        let (digits, radix, most) = match letter {
            'x' => (rest, 16, 2),
            'u' => (rest, 16, 4),
            'U' => (rest, 16, 8),
            '0'..='7' => (after, 8, 3),
            _ => {
                let known = "abeEfnrtv".find(letter).map(|at| b"\x07\x08\x1b\x1b\x0c\n\r\t\x0b"[at]);
                decoded.push(known.map_or(letter, char::from));
                continue;
            }
        };
        let count = digits.chars().take(most).take_while(|it| it.is_digit(radix)).count();
        rest = &digits[count..];
        match u32::from_str_radix(&digits[..count], radix).ok().and_then(char::from_u32) {
            // The shell's strings end at a NUL.
            Some('\0') => return decoded,
            character => decoded.extend(character),
        }
    }
    decoded + rest
}

pub fn glob(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    let after = |text: &'_ str, part: &str| text.find(part).map(|at| at + part.len());
    between.is_some_and(|text| {
        middle.split('*').try_fold(0, |at, it| Some(at + after(&text[at..], it)?)).is_some()
    })
}
