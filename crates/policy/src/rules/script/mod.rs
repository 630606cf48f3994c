//! Finds every command that a script could run.

mod expand;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use brush_parser::ast::{CommandPrefixOrSuffixItem as Item, CompoundCommand, IoRedirect};
use brush_parser::{Token, ast};
use regex::Regex;

use super::parser::{Failure, parse, tokenize};
use super::pattern::tighten;
use super::word::Word;
use super::wrappers::Inner;
use super::{Entered, Script, Syntax, quote, word, wrappers};

/// How many scripts, substitutions and wrappers may lie inside one another.
const MAX_DEPTH: usize = 16;
/// How many times the last line of typed text is dropped, in search of the part that is complete.
const MAX_UNFINISHED_LINES: usize = 200;
/// Words that may stand before a command, in any of the shells.
const KEYWORDS: &[&str] = &["if", "then", "else", "elif", "do", "while", "until", "!", "{", "}", "always"];

pub enum Found {
    Command(Vec<Word>),
    /// Another spelling of a command, or a guess at one. It needs no rule to allow it.
    Variant(Vec<Word>),
    /// A pipeline, a list or a redirected command, for the patterns that have an operator.
    Compound(String),
    /// Something will run that cannot be known now, for this reason.
    Unknown(String),
}

/// What a command would read, which matters if it is a shell.
#[derive(Clone)]
enum Stdin {
    /// The terminal, or a file.
    Elsewhere,
    Text(Word),
    Pipe,
}

pub struct Walker {
    found: Vec<Found>,
    syntax: Syntax,
    depth: usize,
    /// How much text brace expansion has produced so far.
    expanded_bytes: usize,
}

impl Walker {
    pub fn walk(script: &Script) -> Vec<Found> {
        let mut walker = Self { found: Vec::new(), syntax: script.syntax, depth: 0, expanded_bytes: 0 };
        // The parser unwraps, as on a number that is too large.
        let walked = catch_unwind(AssertUnwindSafe(|| match &script.source {
            Entered::Command { stdin } => {
                let stdin = stdin.as_deref().map_or(Stdin::Elsewhere, |text| Stdin::Text(Word::known(text)));
                walker.script(&script.text, script.syntax, &stdin)
            }
            Entered::Typed | Entered::MaybeTyped => walker.typed(&script.text),
        }));
        if walked.is_err() {
            walker.unknown("the script could not be parsed");
        }
        walker.found
    }

    fn unknown(&mut self, reason: impl Into<String>) {
        self.found.push(Found::Unknown(reason.into()));
    }

    fn deeper(&mut self, walk: impl FnOnce(&mut Self)) {
        if self.depth == MAX_DEPTH {
            return self.unknown("the script is nested too deeply to be checked");
        }
        self.depth += 1;
        walk(self);
        self.depth -= 1;
    }

    /// A shell runs each complete command as it is entered, and keeps the rest for later.
    fn typed(&mut self, text: &str) {
        static HISTORY: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?m)^\^|(^|[^\\$\[{])![^\s=("]|^\s*(r|fc( +-[se].*| +-?\w+)?)\s*$"#)
                .expect("the pattern is valid")
        });
        let mut complete = text;
        for _ in 0..if self.syntax == Syntax::Posix { MAX_UNFINISHED_LINES } else { 0 } {
            match parse(complete) {
                Err(Failure::OpenQuote) => {}
                // zsh has short forms that end sooner than bash's.
                Err(Failure::Unfinished(tokens)) => self.guess(&tokens),
                _ => break,
            }
            complete = &complete[..complete.trim_end_matches('\n').rfind('\n').unwrap_or(0)];
        }
        let unquoted: String = complete.split("<<").next().unwrap_or("").split('\'').step_by(2).collect();
        if self.syntax == Syntax::Posix && HISTORY.is_match(&unquoted) && !unquoted.starts_with("fc -l") {
            self.unknown("the line recalls an earlier command from the shell's history");
        }
        self.script(complete, self.syntax, &Stdin::Elsewhere);
    }

    fn script(&mut self, text: &str, syntax: Syntax, stdin: &Stdin) {
        let outer = std::mem::replace(&mut self.syntax, syntax);
        let (text, is_plain) = syntax.as_posix(text);
        self.deeper(|walker| {
            if !is_plain {
                walker.unknown("only plain commands can be checked in this shell");
                let flat = text.replace(['(', ')', '{', '}'], ";").replace('`', "");
                return walker.guess(&tokenize(&flat).unwrap_or_default());
            }
            let (tokens, cause) = match parse(&text) {
                Ok(program) => return program.complete_commands.iter().for_each(|it| walker.list(it, stdin)),
                Err(Failure::OpenQuote) => (Vec::new(), "a quote or here-document is not closed".into()),
                Err(Failure::Unfinished(tokens)) => (tokens, "it ends too soon".into()),
                Err(Failure::Invalid(tokens, cause)) => (tokens, cause),
            };
            walker.unknown(format!("the script could not be parsed ({cause})"));
            walker.guess(&tokens);
        });
        self.syntax = outer;
    }

    /// Takes each run of words for a command, where there is no syntax tree to say.
    fn guess(&mut self, tokens: &[Token]) {
        let first_guess = self.found.len();
        let is_here_document =
            |token: &Token| matches!(token, Token::Operator(it, _) if it.starts_with("<<"));
        let before_document = tokens.split(is_here_document).next().unwrap_or_default();
        for run in before_document.split(|token| matches!(token, Token::Operator(..))) {
            let run =
                run.iter().map(Token::to_str).skip_while(|it| KEYWORDS.contains(it) || it.contains('='));
            let words: Vec<Word> = run.flat_map(|it| self.words(it)).collect();
            self.run(&words, &Stdin::Elsewhere);
        }
        let guesses = self.found.split_off(first_guess).into_iter().filter_map(|found| match found {
            Found::Command(words) | Found::Variant(words) => Some(Found::Variant(words)),
            _ => None,
        });
        self.found.extend(guesses);
    }

    fn list(&mut self, list: &ast::CompoundList, stdin: &Stdin) {
        for ast::CompoundListItem(chain, _) in &list.0 {
            let mut whole = self.pipeline(&chain.first, stdin);
            for next in &chain.additional {
                whole += &match next {
                    ast::AndOr::And(pipeline) => format!("&&{}", self.pipeline(pipeline, stdin)),
                    ast::AndOr::Or(pipeline) => format!("||{}", self.pipeline(pipeline, stdin)),
                };
            }
            self.found.extend((!chain.additional.is_empty()).then_some(Found::Compound(whole)));
        }
    }

    /// Returns its text.
    fn pipeline(&mut self, pipeline: &ast::Pipeline, stdin: &Stdin) -> String {
        let stdins = std::iter::once(stdin).chain(std::iter::repeat(&Stdin::Pipe));
        let stages =
            Vec::from_iter(pipeline.seq.iter().zip(stdins).map(|(it, stdin)| self.command(it, stdin)));
        let whole = stages.join("|");
        self.found.push(Found::Compound(whole.clone()));
        whole
    }

    /// Returns the text of a simple command, or only the redirections of any other.
    fn command(&mut self, command: &ast::Command, stdin: &Stdin) -> String {
        let mut stdin = stdin.clone();
        let redirects = match command {
            ast::Command::Simple(command) => return self.simple(command, stdin),
            ast::Command::Compound(_, redirects) | ast::Command::ExtendedTest(_, redirects) => redirects,
            ast::Command::Function(function) => &function.body.1,
        };
        let redirects = redirects.iter().flat_map(|list| &list.0);
        let text: String = redirects.map(|redirect| self.redirect(redirect, &mut stdin)).collect();
        match command {
            ast::Command::Compound(compound, _) => self.compound(compound, &stdin),
            // Its callers may pipe anything into it.
            ast::Command::Function(function) => self.compound(&function.body.0, &Stdin::Pipe),
            ast::Command::ExtendedTest(test, _) => self.test(&test.expr),
            ast::Command::Simple(_) => {}
        }
        tighten(&text)
    }

    fn compound(&mut self, command: &CompoundCommand, stdin: &Stdin) {
        let mut lists = Vec::new();
        match command {
            CompoundCommand::Arithmetic(command) => {
                self.substitutions(&command.expr.value);
                // To the parser `((a) )` is arithmetic, and to a shell a subshell in a subshell.
                self.deeper(|walker| walker.guess(&tokenize(&command.expr.value).unwrap_or_default()));
            }
            CompoundCommand::ArithmeticForClause(clause) => {
                for expression in
                    [&clause.initializer, &clause.condition, &clause.updater].into_iter().flatten()
                {
                    self.substitutions(&expression.value);
                }
                lists.push(&clause.body.list);
            }
            CompoundCommand::BraceGroup(group) => lists.push(&group.list),
            CompoundCommand::Subshell(subshell) => lists.push(&subshell.list),
            CompoundCommand::ForClause(clause) => {
                clause.values.iter().flatten().for_each(|value| drop(self.word(&value.value)));
                lists.push(&clause.body.list);
            }
            CompoundCommand::CaseClause(clause) => {
                let patterns = clause.cases.iter().flat_map(|case| &case.patterns);
                patterns.chain([&clause.value]).for_each(|it| drop(self.word(&it.value)));
                lists.extend(clause.cases.iter().flat_map(|case| &case.cmd));
            }
            CompoundCommand::IfClause(clause) => {
                lists.extend([&clause.condition, &clause.then]);
                lists.extend(
                    clause.elses.iter().flatten().flat_map(|it| it.condition.iter().chain([&it.body])),
                );
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                lists.extend([&clause.0, &clause.1.list])
            }
            CompoundCommand::Coprocess(coprocess) => drop(self.command(&coprocess.body, &Stdin::Pipe)),
        }
        lists.into_iter().for_each(|list| self.list(list, stdin));
    }

    fn test(&mut self, test: &ast::ExtendedTestExpr) {
        use ast::ExtendedTestExpr::*;
        match test {
            And(left, right) | Or(left, right) => [left, right].into_iter().for_each(|it| self.test(it)),
            Not(inner) | Parenthesized(inner) => self.test(inner),
            UnaryTest(_, operand) => drop(self.word(&operand.value)),
            BinaryTest(_, left, right) => drop([left, right].map(|it| self.word(&it.value))),
        }
    }

    fn simple(&mut self, command: &ast::SimpleCommand, mut stdin: Stdin) -> String {
        let mut words = Vec::new();
        let mut redirects = String::new();
        let name = command.word_or_name.clone().map(Item::Word);
        let prefix = command.prefix.iter().flat_map(|it| &it.0).map(|item| (item, true));
        let rest = name.iter().chain(command.suffix.iter().flat_map(|it| &it.0)).map(|item| (item, false));
        for (item, is_prefix) in prefix.chain(rest) {
            match item {
                Item::IoRedirect(redirect) => redirects += &self.redirect(redirect, &mut stdin),
                Item::AssignmentWord(_, whole) => {
                    let word = self.word(&whole.value);
                    if let Some(hook) = word.text.strip_prefix("PROMPT_COMMAND=") {
                        self.script(hook, self.syntax, &Stdin::Elsewhere);
                    }
                    words.extend((!is_prefix).then_some(word));
                }
                Item::Word(word) => words.extend(self.words(&word.value)),
                Item::ProcessSubstitution(kind, subshell) => {
                    self.process_substitution(kind, subshell);
                    words.push(Word::known(wrappers::PROCESS_SUBSTITUTION));
                }
            }
        }
        self.run(&words, &stdin);
        if let Some(program) = words.first().and_then(Word::program) {
            words[0] = program;
        }
        tighten(&(word::join(&words) + &redirects))
    }

    fn process_substitution(&mut self, kind: &ast::ProcessSubstitutionKind, subshell: &ast::SubshellCommand) {
        let is_fed = matches!(kind, ast::ProcessSubstitutionKind::Write);
        self.list(&subshell.list, if is_fed { &Stdin::Pipe } else { &Stdin::Elsewhere });
    }

    /// Returns its text, if it is to or from a file.
    fn redirect(&mut self, redirect: &IoRedirect, stdin: &mut Stdin) -> String {
        use ast::IoFileRedirectTarget::*;
        match redirect {
            IoRedirect::File(_, kind, Filename(target) | Duplicate(target)) => {
                return format!("{kind}{}", self.word(&target.value).text);
            }
            IoRedirect::OutputAndError(target, _) => return format!(">{}", self.word(&target.value).text),
            IoRedirect::File(_, _, Fd(_)) => {}
            IoRedirect::File(_, _, ProcessSubstitution(kind, subshell)) => {
                self.process_substitution(kind, subshell);
                if matches!(kind, ast::ProcessSubstitutionKind::Read) {
                    *stdin = Stdin::Pipe;
                }
            }
            IoRedirect::HereString(_, text) => *stdin = Stdin::Text(self.word(&text.value)),
            IoRedirect::HereDocument(_, document) if document.requires_expansion => {
                *stdin = Stdin::Text(self.expand(&document.doc.value, true))
            }
            IoRedirect::HereDocument(_, document) => *stdin = Stdin::Text(Word::known(&document.doc.value)),
        }
        String::new()
    }

    /// Notes a command, and whatever it runs in its turn.
    fn run(&mut self, words: &[Word], stdin: &Stdin) {
        let Some((first, arguments)) = words.split_first() else { return };
        let Some(program) = first.program() else {
            self.unknown(format!("which program `{}` runs is not known beforehand", quote(&first.text)));
            return self.found.push(Found::Variant(words.to_vec()));
        };
        let inners = wrappers::inner(&program.value, arguments, self.syntax);
        self.found.push(Found::Command([program].into_iter().chain(arguments.iter().cloned()).collect()));
        for inner in inners {
            match (inner, stdin) {
                (Inner::Command(words), _) => self.deeper(|walker| walker.run(&words, stdin)),
                (Inner::Variant(words), _) => self.found.push(Found::Variant(words)),
                (Inner::Script(words, syntax), _) => self.inner_script(&words, syntax, stdin),
                (Inner::Stdin(syntax), Stdin::Text(text)) => {
                    self.inner_script(std::slice::from_ref(text), syntax, &Stdin::Elsewhere)
                }
                (Inner::Stdin(_), Stdin::Elsewhere) => {}
                (Inner::Stdin(_), Stdin::Pipe) | (Inner::Unknown, _) => {
                    self.unknown(format!("the script that `{}` is given is not known beforehand", first.text))
                }
            }
        }
    }

    fn inner_script(&mut self, words: &[Word], syntax: Syntax, stdin: &Stdin) {
        let text = word::join(words);
        if !words.iter().all(Word::is_known) {
            self.unknown(format!("what `{}` expands to is run as a script", quote(&text)));
        }
        self.script(&text, syntax, stdin);
    }
}
