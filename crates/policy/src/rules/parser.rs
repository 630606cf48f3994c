//! brush-parser, behind limits on a script's size and shape.
//!
//! The parser recurses and backtracks, so a deeply nested script could overflow a stack, which ends
//! the process, or take for ever.

use std::sync::LazyLock;

use brush_parser::{ParseError, ParserOptions, Token, TokenizerError, ast};
use regex::Regex;

use super::{Entered, Script};

const MAX_SCRIPT_BYTES: usize = 1 << 20;
/// How many brackets and compound commands a script may have, which bounds the stack.
const MAX_OPENINGS: usize = 2000;
/// How deeply they may nest, which bounds backtracking.
const MAX_NESTING: usize = 12;
/// Address space only: just the pages that are used take memory.
pub const STACK_BYTES: usize = 256 << 20;
const HIDDEN_DOLLAR: &str = "\u{10FFFC}";
/// Stands for the body of a here-document.
const HIDDEN_BODY: &str = "\u{10FFFB}\n";
/// A shorter text is quick to tokenize whole.
const MIN_LONG_BYTES: usize = 4096;
const MAX_QUICK_BYTES: usize = 200;

pub static OPTIONS: LazyLock<ParserOptions> =
    LazyLock::new(|| ParserOptions { tilde_expansion_at_word_start: false, ..ParserOptions::default() });

pub enum Failure {
    /// A quote or a here-document is still open, so no shell would run any of it yet.
    OpenQuote,
    Unfinished(Vec<Token>),
    Invalid(Vec<Token>, String),
}

pub fn tokenize(text: &str) -> Result<Vec<Token>, Option<TokenizerError>> {
    let split = |text: &str| match can_tokenize(text) {
        true => brush_parser::uncached_tokenize_str(&format!("{text}\n"), &OPTIONS.tokenizer_options())
            .map_err(Some),
        false => Err(None),
    };
    if let Some(tokens) = tokenize_around_documents(text, |rest| split(rest).ok()) {
        return Ok(tokens);
    }
    if can_tokenize(text) {
        return split(text);
    }
    let restore = |token| match token {
        Token::Word(word, span) => Token::Word(word.replace(HIDDEN_DOLLAR, "$"), span),
        operator => operator,
    };
    Ok(split(&hide_dollars(text))?.into_iter().map(restore).collect())
}

/// Keeps the bodies of quoted here-documents from the tokenizer, which is slow. None if the text is short, or
/// unless the tokenizer agrees that each was such a body.
fn tokenize_around_documents(text: &str, split: impl Fn(&str) -> Option<Vec<Token>>) -> Option<Vec<Token>> {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"<< *('[\w.-]+'|"[\w.-]+"|\\[\w.-]+).*\n"#).expect("the pattern is valid")
    });
    if text.len() < MIN_LONG_BYTES || text.contains(HIDDEN_BODY) {
        return None;
    }
    let (mut short, mut rest, mut documents) = (String::new(), text, Vec::new());
    while let Some(found) = OPENING.captures(rest) {
        let (tag, (head, after)) = (found.get(1)?.as_str(), rest.split_at(found.get(0)?.end()));
        let end = tag.trim_matches(['\'', '"', '\\']);
        let lines = after.split_inclusive('\n').take_while(|it| it.trim_end_matches('\n') != end);
        let (body, after) = after.split_at(lines.map(str::len).sum());
        short.extend([head, HIDDEN_BODY]);
        documents.push((tag, body));
        rest = after;
    }
    let mut documents = documents.into_iter().peekable();
    documents.peek()?;
    let mut tokens = split(&(short + rest))?;
    for at in 2..tokens.len() {
        if let [Token::Operator(operator, _), Token::Word(tag, _), Token::Word(body, _)] =
            &mut tokens[at - 2..=at]
            && operator == "<<"
            && let Some((_, whole)) = documents.next_if(|it| it.0 == tag && body == HIDDEN_BODY)
        {
            *body = whole.to_owned();
        }
    }
    documents.next().is_none().then_some(tokens)
}

/// Keeps what looks like expansions in quoted here-documents from the tokenizer, so that they do not count.
fn hide_dollars(text: &str) -> String {
    static OPENING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"<<-? *['"\\]([^\s'"]+)"#).expect("the pattern is valid"));
    let mut end = None;
    let hide = |line| match end {
        Some(delimiter) => {
            end = (str::trim(line) != delimiter).then_some(delimiter);
            line.replace('$', HIDDEN_DOLLAR)
        }
        None => {
            end = OPENING.captures(line).map(|it| it.extract::<1>().1[0]);
            line.to_owned()
        }
    };
    text.split_inclusive('\n').map(hide).collect()
}

pub fn parse(text: &str) -> Result<ast::Program, Failure> {
    let tokens = tokenize(text).map_err(|error| match error {
        Some(error) if error.is_incomplete() => Failure::OpenQuote,
        Some(error) => Failure::Invalid(Vec::new(), error.to_string()),
        None => Failure::Invalid(Vec::new(), "it is too long".into()),
    })?;
    let tokens = separate_subshells(tokens);
    if !can_parse_tokens(&tokens) {
        return Err(Failure::Invalid(tokens, "it is nested too deeply".into()));
    }
    brush_parser::parse_tokens(&tokens, &OPTIONS).map_err(|error| match error {
        ParseError::ParsingAtEndOfInput => Failure::Unfinished(tokens.clone()),
        error => Failure::Invalid(tokens.clone(), error.to_string()),
    })
}

/// Puts a newline in `( (`, which the parser would take for the `((` of arithmetic.
fn separate_subshells(tokens: Vec<Token>) -> Vec<Token> {
    let mut separated: Vec<Token> = Vec::with_capacity(tokens.len());
    for token in tokens {
        let start = token.location().start.index;
        let is_apart = |last: &Token| last.to_str() == "(" && last.location().start.index + 1 < start;
        if token.to_str() == "(" && separated.last().is_some_and(is_apart) {
            separated.push(Token::Operator("\n".into(), token.location().clone()));
        }
        separated.push(token);
    }
    separated
}

/// Whether it is so short and flat that it can be parsed on any thread.
pub fn is_quick_to_parse(script: &Script) -> bool {
    script.text.len() <= MAX_QUICK_BYTES
        && !matches!(script.source, Entered::Command { stdin: Some(_) })
        && !script.text.contains(['(', '{', '[', '\\'])
        && script.text.split(|it: char| !it.is_alphabetic()).filter(|word| opens(word)).count() <= 2
}

fn can_tokenize(text: &str) -> bool {
    let openings = ["$(", "${", "$["].map(|opening| text.matches(opening).count());
    text.len() <= MAX_SCRIPT_BYTES && openings.iter().sum::<usize>() <= MAX_OPENINGS
}

fn can_parse_tokens(tokens: &[Token]) -> bool {
    let closes = |word| matches!(word, ")" | "}" | "fi" | "done" | "esac");
    let steps = tokens.iter().map(Token::to_str).map(|word| (opens(word), closes(word)));
    let negations = tokens.iter().filter(|token| matches!(token.to_str(), "!" | "coproc" | "&&" | "||"));
    is_shallow(steps) && negations.count() <= MAX_OPENINGS
}

pub fn can_parse_word(word: &str) -> bool {
    is_shallow(word.chars().map(|it| ("({[".contains(it), ")}]".contains(it))))
}

fn opens(word: &str) -> bool {
    matches!(word, "(" | "{" | "if" | "while" | "until" | "for" | "case")
}

/// Each step says whether it opens something, and whether it closes something.
fn is_shallow(mut steps: impl Iterator<Item = (bool, bool)>) -> bool {
    let (mut depth, mut openings) = (0_usize, 0);
    steps.all(|(opens, closes)| {
        openings += usize::from(opens);
        depth = (depth + usize::from(opens)).saturating_sub(closes.into());
        depth <= MAX_NESTING && openings <= MAX_OPENINGS
    })
}
