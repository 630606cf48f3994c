//! A command's options and operands, however the options are spelled or placed.

use super::word::{ANY_WORDS, ONE_WORD, Word, glob};

/// The long names of options' letters: the program, with any subcommand, and then the names. The first holds.
const LONG_NAMES: &[(&str, &str)] = &[
    ("git commit", "n=no-verify a=all m=message"),
    ("git branch", "D=delete,force d=delete"),
    ("git push", "d=delete u=set-upstream n=dry-run"),
    ("kubectl", "f=filename n=namespace A=all-namespaces l=selector"),
    ("helm", "f=values n=namespace"),
    ("docker compose", "f=file v=volumes"),
    ("docker-compose", "f=file v=volumes"),
    ("docker", "v=volume"),
    ("curl", "f=fail k=insecure X=request d=data"),
    ("*", "f=force r=recursive R=recursive a=all y=yes g=global v=verbose q=quiet i=interactive"),
];
/// Their long options have one dash.
const ONE_DASH: &str = "find terraform tofu packer go java openssl ffmpeg gcc clang xcodebuild";
/// Options that surely take a value, and leave the subcommand after them as harmless as it was.
const PLACE_OPTIONS: &str = "C git-dir work-tree namespace context prefix profile chdir";
/// A variable with one of these in its name is taken to hold options.
const OPTION_NAMES: [&str; 6] = ["flag", "opt", "arg", "force", "$@", "$*"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// For a rule that allows: no word is passed over on a guess.
    Surely,
    Plainly,
    /// What the unknown words come to could make it fit.
    Possibly,
}

#[derive(Default)]
pub struct Shape {
    options: Vec<String>,
    /// Each with the option before it, whose value it may be. A `*` stands for each unknown part of a word.
    operands: Vec<Operand>,
    /// An unknown word could be an option.
    may_have_options: bool,
}

#[derive(Clone)]
struct Operand {
    text: String,
    unknown: Option<String>,
    after: Option<String>,
}

impl Shape {
    /// In a pattern, a `*` at either end of an option stands for operands too.
    pub fn of(program: &str, words: &[Word], is_pattern: bool) -> Self {
        let mut shape = Self::default();
        let (mut after, mut has_ended, mut is_open) = (None, false, false);
        for (at, word) in words.iter().enumerate() {
            let bare = if is_pattern { word.text.trim_start_matches('*') } else { &word.text };
            let (option, value) =
                bare.split_once('=').map_or((bare, None), |(name, value)| (name, Some(value)));
            if bare == "--" {
                (after, has_ended) = (None, true);
            } else if option.len() > 1 && option.starts_with('-') && !option.contains(' ') && !has_ended {
                is_open |= is_pattern && (word.text.starts_with('*') || word.text.ends_with('*'));
                shape.may_have_options |= !word.is_known() && value.is_none();
                shape.options.extend(long_names(program, words, option));
                after = shape.options.last().cloned().filter(|it| !it.starts_with("no-"));
                shape.operands.extend(value.map(|it| Operand {
                    text: it.into(),
                    unknown: None,
                    after: after.take(),
                }));
            } else if program == "git" && bare.starts_with('+') && words.iter().any(|it| it.text == "push") {
                shape.options.push("force".into());
            } else {
                let is_named = || {
                    OPTION_NAMES
                        .iter()
                        .any(|it| word.text.to_lowercase().contains(it) && !word.text.contains("arget"))
                };
                let is_before_operand =
                    word.may_vanish() && words.get(at + 1).is_some_and(Word::is_known) && after.is_none();
                let is_whole = word.value.chars().count() == 1 && !word.is_known() && !has_ended;
                shape.may_have_options |= is_whole && (is_before_operand || is_named());
                let unknown = (!word.is_known()).then(|| word.value.replace([ANY_WORDS, ONE_WORD], "*"));
                shape.operands.push(Operand { text: word.text.clone(), unknown, after: after.take() });
            }
        }
        shape.operands.extend(is_open.then(|| Operand { text: "*".into(), unknown: None, after: None }));
        shape
    }

    /// Whether this pattern names an option, or an operand that is no wildcard.
    pub fn is_specific(&self) -> bool {
        !self.options.is_empty() || self.operands.iter().any(|it| it.text != "*")
    }

    /// Whether `command` has this pattern's options and operands.
    pub fn fits(&self, command: &Self, fit: Fit) -> bool {
        let is_same = |wanted: &str, given: &str| {
            let is_shortened =
                given.len() > 3 && wanted.strip_prefix(given).is_some_and(|it| !it.contains('-'));
            glob(wanted, given) || (is_shortened && fit != Fit::Surely)
        };
        let has_options =
            self.options.iter().all(|wanted| command.options.iter().any(|it| is_same(wanted, it)));
        let is_closed = fit == Fit::Surely && !self.operands.iter().any(|it| it.text == "*");
        let is_extra = |it: &String| !self.options.contains(it) && !is_place(it);
        if !(has_options || (fit == Fit::Possibly && command.may_have_options))
            || (is_closed && command.options.iter().any(is_extra))
        {
            return false;
        }
        // An option's value goes wherever the option does.
        let (mut wanted, mut given) = (self.operands.clone(), command.operands.clone());
        wanted.retain(|it| {
            let is_pair = |other: &Operand| other.after == it.after && glob(&it.text, &other.text);
            let pair = given.iter().position(is_pair).filter(|_| it.after.is_some() && it.text != "*");
            pair.map(|at| given.remove(at)).is_none()
        });
        // `reached[i]` says that the first `i` operands of the command can be used up.
        let mut reached = Vec::from_iter((0..=given.len()).map(|at| at == 0));
        for Operand { text: wanted, .. } in &wanted {
            let mut is_open = false;
            let mut next = vec![false; reached.len()];
            for at in 0..reached.len() {
                is_open |= reached[at];
                if wanted == "*" {
                    next[at] = is_open;
                } else if let Some(Operand { text, unknown, after }) = given.get(at) {
                    let is_value = after.as_deref().is_some_and(|it| fit != Fit::Surely || is_place(it));
                    let could_be = |it: &str| {
                        fit == Fit::Possibly && glob(it, wanted) && !(is_value && at + 1 < given.len())
                    };
                    next[at + 1] =
                        is_open && (glob(wanted, text) || unknown.as_deref().is_some_and(could_be));
                    // As in `cargo +nightly`.
                    is_open &= is_value || text.starts_with('+');
                }
            }
            reached = next;
        }
        reached[given.len()]
    }
}

fn is_place(option: &str) -> bool {
    PLACE_OPTIONS.split(' ').any(|it| it == option)
}

/// The options that a word such as `-rf` or `--force` gives. A letter with no known long name is its own.
fn long_names(program: &str, words: &[Word], option: &str) -> Vec<String> {
    let letters = option[1..].trim_end_matches('*');
    if letters.contains('-') || letters.parse::<u32>().is_ok() || ONE_DASH.split(' ').any(|it| it == program)
    {
        return vec![option.trim_start_matches('-').to_owned()];
    }
    let applies = |command: &str| match command.split_once(' ') {
        Some((name, subcommand)) => name == program && words.iter().any(|it| it.text == subcommand),
        None => glob(command, program),
    };
    let names = |letter: char| {
        let mut known = LONG_NAMES.iter().filter(|row| applies(row.0)).flat_map(|row| row.1.split(' '));
        let long = known.find_map(|it| it.strip_prefix(letter));
        long.map_or(vec![letter.to_string()], |it| it[1..].split(',').map(String::from).collect())
    };
    letters.chars().take_while(char::is_ascii_alphanumeric).flat_map(names).collect()
}
