//! Finds every command that a script could run.

mod expand;
mod scope;

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use brush_parser::ast::{CommandPrefixOrSuffixItem as Item, CompoundCommand, IoRedirect};
use brush_parser::{Token, ast};
use regex::Regex;

use self::scope::Scope;
use super::builtin::{Act, Effect, FORK_BOMB};
use super::parser::{Failure, parse, tokenize};
use super::pattern::tighten;
use super::word::{ONE_WORD, Word};
use super::wrappers::Inner;
use super::{Entered, Script, Syntax, quote, word, wrappers};

/// How many scripts, substitutions and wrappers may lie inside one another.
const MAX_DEPTH: usize = 16;
/// How many times the last line of typed text is dropped, in search of the part that is complete.
const MAX_UNFINISHED_LINES: usize = 200;
/// A `for` over no more words than this is walked once for each.
const MAX_LOOP_WORDS: usize = 16;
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
    /// The same, but everyday commands do it too, so it counts only where a rule must allow each command.
    Unlisted(String),
    /// A command with one of its redirections, which changes a file.
    Write(String),
    /// It breaks a built-in rule. `commands` ends with it, after those that it runs in.
    Harm {
        rule: String,
        reason: String,
        commands: Vec<String>,
    },
}

/// What a command would read, which matters if it is a shell.
#[derive(Clone)]
enum Stdin {
    /// The terminal, or a file.
    Elsewhere,
    Text(Word),
    /// With the text that comes through it and the paths in that, as far as they are known.
    Pipe(Option<Word>, Vec<String>),
}

impl Stdin {
    fn paths(&self) -> &[String] {
        if let Self::Pipe(_, paths) = self { paths } else { &[] }
    }
}

const ANY_PIPE: Stdin = Stdin::Pipe(None, Vec::new());

#[derive(Default)]
pub struct Walker {
    found: Vec<Found>,
    syntax: Syntax,
    depth: usize,
    /// How much text brace expansion has produced so far.
    expanded_bytes: usize,
    scope: Scope,
    /// The likely value of each variable that the script has set. A function is there as `name()`.
    variables: HashMap<String, String>,
    /// The command that is being walked, after those that run it.
    commands: Vec<String>,
    /// What the last simple command gives to a pipe.
    output: Option<Stdin>,
    is_guessing: bool,
    is_in_loop: bool,
}

impl Walker {
    pub fn walk(script: &Script) -> Vec<Found> {
        let mut walker =
            Self { syntax: script.syntax, scope: Scope::at(script.place.clone()), ..Self::default() };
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
                Ok(program) => {
                    return walker.chains(program.complete_commands.iter().flat_map(|it| &it.0), stdin);
                }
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
        let is_here_document =
            |token: &Token| matches!(token, Token::Operator(it, _) if it.starts_with("<<"));
        let before_document = tokens.split(is_here_document).next().unwrap_or_default();
        for run in before_document.split(|token| matches!(token, Token::Operator(..))) {
            let run =
                run.iter().map(Token::to_str).skip_while(|it| KEYWORDS.contains(it) || it.contains('='));
            self.guessing(|walker| {
                let words: Vec<Word> = run.flat_map(|it| walker.words(it)).collect();
                walker.run(&words, &Stdin::Elsewhere);
            });
        }
    }

    /// Of what `walk` finds, only what plainly matches a rule counts.
    fn guessing(&mut self, walk: impl FnOnce(&mut Self)) {
        let (first_guess, was_guessing) = (self.found.len(), std::mem::replace(&mut self.is_guessing, true));
        walk(self);
        self.is_guessing = was_guessing;
        let guesses = self.found.split_off(first_guess).into_iter().filter_map(|found| match found {
            Found::Command(words) | Found::Variant(words) => Some(Found::Variant(words)),
            Found::Harm { .. } => Some(found),
            _ => None,
        });
        self.found.extend(guesses);
    }

    fn list(&mut self, list: &ast::CompoundList, stdin: &Stdin) {
        self.chains(list.0.iter(), stdin);
    }

    fn chains<'a>(&mut self, chains: impl Iterator<Item = &'a ast::CompoundListItem>, stdin: &Stdin) {
        let outer = std::mem::take(&mut self.scope.left);
        for ast::CompoundListItem(chain, _) in chains {
            // In fish, `and` and `or` go on with the chain before them.
            if self.syntax != Syntax::Fish
                || !["and ", "or "].iter().any(|it| chain.to_string().starts_with(it))
            {
                self.scope.end_chain();
            }
            let mut whole = self.pipeline(&chain.first, stdin);
            for next in &chain.additional {
                whole += &match next {
                    ast::AndOr::And(pipeline) => format!("&&{}", self.pipeline(pipeline, stdin)),
                    ast::AndOr::Or(pipeline) => {
                        let text = self.pipeline(pipeline, stdin);
                        // Anything else is taken to leave the script, as `exit` does.
                        if !["true", ":", "echo"].iter().any(|it| text.starts_with(it)) {
                            self.scope.left.clear();
                        }
                        format!("||{text}")
                    }
                };
            }
            self.found.extend((!chain.additional.is_empty()).then_some(Found::Compound(whole)));
        }
        self.scope.left = outer;
    }

    /// Returns its text.
    fn pipeline(&mut self, pipeline: &ast::Pipeline, stdin: &Stdin) -> String {
        let mut stdin = stdin.clone();
        let mut stages = Vec::new();
        for command in &pipeline.seq {
            stages.push(match pipeline.seq.len() {
                1 => self.command(command, &stdin),
                _ => self.apart(|walker| walker.command(command, &stdin)),
            });
            if !matches!(command, ast::Command::Simple(_)) {
                self.output = None;
            }
            stdin = self.output.clone().unwrap_or(ANY_PIPE);
        }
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
        let text: String = redirects.map(|redirect| self.redirect("", redirect, &mut stdin)).collect();
        match command {
            ast::Command::Compound(compound, _) => self.compound(compound, &stdin),
            // Its callers may pipe anything into it.
            ast::Command::Function(function) => self.function(function),
            ast::Command::ExtendedTest(test, _) => self.test(&test.expr),
            ast::Command::Simple(_) => {}
        }
        tighten(&text)
    }

    fn function(&mut self, function: &ast::FunctionDefinition) {
        let (name, first) = (&function.fname.value, self.found.len());
        self.variables.insert(format!("{name}()"), String::new());
        self.apart(|walker| walker.compound(&function.body.0, &ANY_PIPE));
        let calls = self.found[first..].iter().filter_map(|it| match it {
            Found::Command(words) => Some(words[0].text == *name),
            _ => None,
        });
        let is_only_itself = calls.clone().count() > 1 && calls.into_iter().all(|is_itself| is_itself);
        if is_only_itself && function.body.0.to_string().contains(['|', '&']) {
            self.act_as(format!("{name}()"), FORK_BOMB);
        }
    }

    fn act_as(&mut self, command: String, act: Act) {
        self.commands.push(command);
        self.act(act);
        self.commands.pop();
    }

    fn for_each(&mut self, clause: &ast::ForClauseCommand, stdin: &Stdin) {
        let words = Vec::from_iter(clause.values.iter().flatten().flat_map(|it| self.words(&it.value)));
        let mut values = Vec::from_iter(word::likely(&words).into_iter().map(String::from));
        let is_picking = words.iter().any(|it| it.has_glob || it.text.contains('(')) && picks(&clause.body);
        if !(1..=MAX_LOOP_WORDS).contains(&values.len()) || self.is_in_loop || is_picking {
            values = vec![ONE_WORD.into()];
        }
        let was_in_loop = std::mem::replace(&mut self.is_in_loop, true);
        for value in values {
            self.variables.insert(clause.variable_name.clone(), word::both_ways(&value).0);
            self.list(&clause.body.list, stdin);
        }
        self.is_in_loop = was_in_loop;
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
            CompoundCommand::Subshell(subshell) => self.apart(|walker| walker.list(&subshell.list, stdin)),
            CompoundCommand::ForClause(clause) => self.for_each(clause, stdin),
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
                let is_picking = matches!(stdin, Stdin::Pipe(..)) && picks(&clause.1);
                self.list(&clause.0, &if is_picking { ANY_PIPE } else { stdin.clone() });
                lists.push(&clause.1.list)
            }
            CompoundCommand::Coprocess(coprocess) => drop(self.command(&coprocess.body, &ANY_PIPE)),
        }
        lists.into_iter().for_each(|list| self.list(list, stdin));
    }

    fn test(&mut self, test: &ast::ExtendedTestExpr) {
        use ast::ExtendedTestExpr::*;
        match test {
            And(left, right) | Or(left, right) => [left, right].into_iter().for_each(|it| self.test(it)),
            Not(inner) | Parenthesized(inner) => self.test(inner),
            UnaryTest(_, operand) => {
                let operand = self.word(&operand.value);
                self.checked(&operand)
            }
            BinaryTest(_, left, right) => drop([left, right].map(|it| self.word(&it.value))),
        }
    }

    fn simple(&mut self, command: &ast::SimpleCommand, mut stdin: Stdin) -> String {
        let mut words = Vec::new();
        let mut redirects = Vec::new();
        let name = command.word_or_name.clone().map(Item::Word);
        let prefix = command.prefix.iter().flat_map(|it| &it.0).map(|item| (item, true));
        let rest = name.iter().chain(command.suffix.iter().flat_map(|it| &it.0)).map(|item| (item, false));
        for (item, is_prefix) in prefix.chain(rest) {
            match item {
                Item::IoRedirect(redirect) => redirects.push(redirect),
                Item::AssignmentWord(_, whole) => {
                    let word = self.word(&whole.value);
                    if let Some(hook) = word.text.strip_prefix("PROMPT_COMMAND=") {
                        self.script(hook, self.syntax, &Stdin::Elsewhere);
                    }
                    if !is_prefix || name.is_none() {
                        self.assign(&word);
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
        let mut named = words.clone();
        if let Some(program) = words.first().and_then(Word::program) {
            named[0] = program;
        }
        let text = word::join(&named);
        let redirects: String =
            redirects.into_iter().map(|it| self.redirect(&text, it, &mut stdin)).collect();
        self.run(&words, &stdin);
        self.output = self.output_of(&named, &stdin);
        tighten(&(text + &redirects))
    }

    fn process_substitution(&mut self, kind: &ast::ProcessSubstitutionKind, subshell: &ast::SubshellCommand) {
        let is_fed = matches!(kind, ast::ProcessSubstitutionKind::Write);
        self.apart(|walker| walker.list(&subshell.list, &if is_fed { ANY_PIPE } else { Stdin::Elsewhere }));
    }

    /// Returns its text, if it is to or from a file.
    fn redirect(&mut self, command: &str, redirect: &IoRedirect, stdin: &mut Stdin) -> String {
        use ast::IoFileRedirectTarget::*;
        match redirect {
            IoRedirect::File(_, kind, Filename(target) | Duplicate(target)) => {
                return self.redirect_file(command, &kind.to_string(), target, stdin);
            }
            IoRedirect::OutputAndError(target, appends) => {
                return self.redirect_file(command, if *appends { ">>" } else { ">" }, target, stdin);
            }
            IoRedirect::File(_, _, Fd(_)) => {}
            IoRedirect::File(_, _, ProcessSubstitution(kind, subshell)) => {
                self.process_substitution(kind, subshell);
                if matches!(kind, ast::ProcessSubstitutionKind::Read) {
                    *stdin = ANY_PIPE;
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

    fn redirect_file(
        &mut self,
        command: &str,
        operator: &str,
        target: &ast::Word,
        stdin: &mut Stdin,
    ) -> String {
        let target = self.word(&target.value);
        let is_stream = ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty"].contains(&&*target.text)
            || target.text.strip_prefix("/dev/fd/").is_some_and(|it| it.parse::<u8>().is_ok())
            || (operator.ends_with('&') && (target.text == "-" || target.text.parse::<u8>().is_ok()));
        if operator == "<" && target.text == "/dev/null" {
            *stdin = Stdin::Text(Word::default());
        } else if operator.contains('>') && !is_stream {
            let whole = format!("{command} {operator} {}", target.text).trim().to_owned();
            self.found.push(Found::Write(whole.clone()));
            self.act_as(
                whole,
                Act::On(target.likely, if operator == ">>" { Effect::Append } else { Effect::Overwrite }),
            );
        }
        format!("{operator}{}", target.text)
    }

    /// Notes a command, and whatever it runs in its turn.
    fn run(&mut self, words: &[Word], stdin: &Stdin) {
        let Some((first, arguments)) = words.split_first() else { return };
        let Some(program) = first.program() else {
            let resolved = word::resolved(&words[..1]);
            if resolved != words[..1] {
                return self.deeper(|walker| walker.run(&[&resolved, arguments].concat(), stdin));
            }
            let reason = format!("which program `{}` runs is not known beforehand", quote(&first.text));
            self.found.extend([Found::Unlisted(reason), Found::Variant(words.to_vec())]);
            // It may be empty, or a wrapper, as in `$SUDO rm`.
            if first.text.to_lowercase().contains("sudo") {
                self.deeper(|walker| walker.run(arguments, stdin));
            }
            return;
        };
        let name = program.value.clone();
        let command = Vec::from_iter([program].into_iter().chain(arguments.iter().cloned()));
        self.commands.push(word::join(&command));
        self.found.push(Found::Command(command));
        // A function or a file of the user's own may have any name.
        if !first.text.starts_with("./") && !self.variables.contains_key(&format!("{name}()")) {
            self.follow(&name, arguments, stdin);
        }
        for inner in wrappers::inner(&name, arguments, self.syntax) {
            if matches!(&*name, "eval" | "builtin" | "command" | "time" | "and") {
                self.run_inner(&name, inner, stdin);
                continue;
            }
            let first_found = self.found.len();
            self.apart(|walker| {
                walker.scope.enter(&name, arguments, stdin);
                walker.run_inner(&name, inner, stdin)
            });
            if name == "alias" {
                let defined = self.found.split_off(first_found);
                self.found.extend(defined.into_iter().filter(|it| !matches!(it, Found::Harm { .. })));
            }
        }
        self.commands.pop();
    }

    fn run_inner(&mut self, program: &str, inner: Inner, stdin: &Stdin) {
        let unknown = || format!("the script that `{program}` is given is not known beforehand");
        match (inner, stdin) {
            (Inner::Command(words), _) => self.deeper(|walker| walker.run(&words, stdin)),
            (Inner::Guess(words), _) => self.guessing(|it| it.deeper(|walker| walker.run(&words, stdin))),
            (Inner::Script(words, syntax), _) => self.inner_script(&words, syntax, stdin),
            (Inner::Stdin(syntax), Stdin::Text(text)) => {
                self.inner_script(std::slice::from_ref(text), syntax, &Stdin::Elsewhere)
            }
            (Inner::Stdin(_), Stdin::Elsewhere) => {}
            (Inner::Stdin(syntax), Stdin::Pipe(Some(text), _)) => {
                self.unknown(unknown());
                self.guessing(|walker| walker.script(&text.text, syntax, &Stdin::Elsewhere));
            }
            (Inner::Stdin(_) | Inner::Unknown, _) => self.unknown(unknown()),
            (Inner::Unlisted, _) => self.found.push(Found::Unlisted(unknown())),
        }
    }

    fn inner_script(&mut self, words: &[Word], syntax: Syntax, stdin: &Stdin) {
        let text = word::join(words);
        if !words.iter().all(Word::is_known) {
            self.found
                .push(Found::Unlisted(format!("what `{}` expands to is run as a script", quote(&text))));
        }
        self.script(&text, syntax, stdin);
    }
}

/// A loop's body that tests each item does not act on all of them.
fn picks(body: &ast::DoGroupCommand) -> bool {
    let text = body.to_string();
    text.contains(['[', '|', '&', ')']) || text.contains("if ")
}
