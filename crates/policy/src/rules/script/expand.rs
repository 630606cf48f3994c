//! Expands a word as far as that is possible before it runs, and walks the commands substituted in it.

use std::sync::LazyLock;

use brush_parser::word::{
    Parameter, ParameterExpr, WordPiece, WordPieceWithSource, {self as words},
};
use regex::Regex;

use super::{Stdin, Walker};
use crate::rules::parser::{OPTIONS, can_parse_word};
use crate::rules::word::{ANY_WORDS, ONE_WORD, Word};
use crate::rules::{quote, word};

/// Each copy of a word has its substitutions walked again, so nested expansions multiply. Once a script's
/// have produced this much, the rest are taken as unknown.
const MAX_EXPANDED_BYTES: usize = 256 << 10;

impl Walker {
    /// The words that `source` becomes after brace expansion.
    pub(super) fn words(&mut self, source: &str) -> Vec<Word> {
        let may_expand = source.contains('{') && (source.contains(',') || source.contains(".."));
        let parts = (may_expand && can_parse_word(source))
            .then(|| words::parse_brace_expansions(source, &OPTIONS).ok().flatten());
        match parts.flatten().map(|parts| word::expand_braces(&parts)) {
            Some(Some(expanded)) if self.expanded_bytes < MAX_EXPANDED_BYTES => {
                self.expanded_bytes += expanded.iter().map(String::len).sum::<usize>();
                expanded.iter().filter(|it| !it.is_empty()).map(|it| self.word(it)).collect()
            }
            Some(_) => vec![Word::unknown(&self.word(source).text)],
            None => vec![self.word(source)],
        }
    }

    pub(super) fn word(&mut self, source: &str) -> Word {
        let mut word = self.expand(source, false);
        // A `~` counts at the start of a word, and of an assignment's value.
        let start =
            source.find("=~").filter(|at| word.likely.starts_with(&source[..at + 2])).map_or(0, |at| at + 1);
        if source[start..].starts_with('~') {
            word.likely = word.likely[..start].to_owned() + &self.with_home(&word.likely[start..]);
        }
        word
    }

    fn parameter(&mut self, expression: &ParameterExpr) -> String {
        use ParameterExpr::{AssignDefaultValues, IndicateErrorIfNullOrUnset, UseDefaultValues};
        let (name, default) = match expression {
            ParameterExpr::Parameter { parameter: Parameter::Named(name), .. } => return self.variable(name),
            ParameterExpr::RemoveSmallestSuffixPattern {
                parameter: Parameter::Named(name), pattern, ..
            } if pattern.as_deref() == Some("/") => (name, None),
            UseDefaultValues { parameter: Parameter::Named(name), default_value, .. }
            | AssignDefaultValues { parameter: Parameter::Named(name), default_value, .. } => {
                (name, default_value.as_deref())
            }
            IndicateErrorIfNullOrUnset { parameter: Parameter::Named(name), .. } => {
                self.checked(&Word::known(&self.variable(name)));
                return word::both_ways(&self.variable(name)).0;
            }
            _ => return ONE_WORD.into(),
        };
        match (self.variable(name), default.unwrap_or_default()) {
            (value, default) if value != word::may_be_empty(name) || default.is_empty() => value,
            (_, default) if default.contains(['(', '`', '{']) => ONE_WORD.into(),
            (_, default) => self.word(default).likely,
        }
    }

    /// Notes the commands that are substituted in text that is otherwise of no interest.
    pub(super) fn substitutions(&mut self, source: &str) {
        if source.contains("$(") || source.contains('`') {
            self.deeper(|walker| drop(walker.expand(source, true)));
        }
    }

    pub(super) fn expand(&mut self, source: &str, is_document: bool) -> Word {
        let mut word = Word::default();
        if !source.contains(['$', '`', '\\']) && (is_document || !source.contains(['"', '\''])) {
            word.push(source);
            word.has_glob = source.contains(['*', '?', '[']);
            return word;
        }
        if let Some(command) = substituted_document(source) {
            self.script(command, self.syntax, &Stdin::Elsewhere);
            word.push_expansion(
                source,
                if source.starts_with('"') { ONE_WORD } else { ANY_WORDS },
                &ONE_WORD.to_string(),
            );
            return word;
        }
        let has_expansion = source.contains("$(") || source.contains("${") || source.contains("$[");
        let pieces = (!has_expansion || can_parse_word(source)).then(|| match is_document {
            true => words::parse_heredoc(source, &OPTIONS),
            false => words::parse(source, &OPTIONS),
        });
        match pieces {
            Some(Ok(pieces)) => self.pieces(&pieces, source, is_document, &mut word),
            _ => {
                self.unknown(format!("`{}` could not be parsed", quote(source)));
                word = Word::unknown(source);
            }
        }
        word
    }

    fn pieces(&mut self, pieces: &[WordPieceWithSource], source: &str, is_quoted: bool, word: &mut Word) {
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            let written = &source[*start_index..*end_index];
            // "$@" and "${list[@]}" are many words even in quotes.
            let is_list = written.contains('@') && matches!(piece, WordPiece::ParameterExpansion(_));
            let stand_in = if is_quoted && !is_list { ONE_WORD } else { ANY_WORDS };
            match piece {
                WordPiece::Text(text) => {
                    // An expansion that the parser does not know, such as zsh's ${(e)x}, comes as text.
                    if text == "$" && source[*end_index..].starts_with(['{', '(', '=', '~']) {
                        self.unknown(format!("`{}` could not be parsed", quote(source)));
                    }
                    word.has_glob |= !is_quoted && text.contains(['*', '?', '[']);
                    word.push(text);
                }
                WordPiece::SingleQuotedText(text) => word.push(text),
                WordPiece::AnsiCQuotedText(text) => word.push(&word::decode_escapes(text)),
                WordPiece::EscapeSequence(text) => word.push(text[1..].trim_start_matches('\n')),
                WordPiece::TildeExpansion(_) => word.push(written),
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    self.pieces(inner, source, true, word)
                }
                WordPiece::CommandSubstitution(script) | WordPiece::BackquotedCommandSubstitution(script) => {
                    self.output = None;
                    self.apart(|walker| walker.script(script, walker.syntax, &Stdin::Elsewhere));
                    word.push_expansion(written, stand_in, &self.printed(script));
                }
                WordPiece::ParameterExpansion(expression) => {
                    self.substitutions(&written[1..]);
                    let likely = self.parameter(expression);
                    let likely =
                        if is_quoted { likely } else { likely.replace(' ', &word::BREAK.to_string()) };
                    word.push_expansion(written, stand_in, &likely);
                }
                WordPiece::ArithmeticExpression(expression) => {
                    self.substitutions(&expression.value);
                    // It is a number, whichever.
                    word.push_expansion(written, '0', &ONE_WORD.to_string());
                }
            }
        }
    }
}

/// The script in a word of the form `"$(cat <<'END' … END)"`, as commit messages are often given.
/// The word parser knows no here-documents, and would take an apostrophe in one for a quote.
fn substituted_document(word: &str) -> Option<&str> {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^"?\$\((cat +<<-? *['"]?(\w+)['"]? *\n)"#).expect("the pattern is valid")
    });
    let opening = OPENING.captures(word)?;
    let (first_line, delimiter) = (opening.get(1)?, &opening[2]);
    let mut lines = word[first_line.end()..].split_inclusive('\n');
    lines.find(|line| line.trim_matches(['\t', '\n']) == delimiter)?;
    let rest: String = lines.collect();
    matches!(rest.trim(), ")" | ")\"").then(|| &word[first_line.start()..word.len() - rest.len()])
}
