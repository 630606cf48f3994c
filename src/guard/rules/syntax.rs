//! What stands between a script and the parser: which shell it is for, and limits on its shape.
//!
//! The parser recurses and backtracks, so a deeply nested script could overflow a stack, which ends
//! the process, or take for ever.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use brush_parser::Token;
use serde::{Deserialize, Serialize};

use super::{Script, Source};

pub const MAX_SCRIPT_BYTES: usize = 1 << 20;
/// How many brackets and compound commands a script may have, which bounds the stack.
const MAX_OPENINGS: usize = 2000;
/// How deeply they may nest, which bounds backtracking.
const MAX_NESTING: usize = 12;
/// Address space only: just the pages that are used take memory.
const STACK_BYTES: usize = 256 << 20;
const PARSE_TIMEOUT: Duration = Duration::from_secs(2);
/// A thread cannot be stopped, so no new one starts while this many are overdue.
const MAX_OVERDUE_THREADS: usize = 2;
const MAX_QUICK_BYTES: usize = 200;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Syntax {
    /// bash, zsh and sh.
    #[default]
    Posix,
    Fish,
    /// Also cmd, which ignores case and has backslashes in its paths too.
    PowerShell,
}

impl Syntax {
    /// From a shell's name or path. None if it is not a shell that we know.
    pub fn of(program: &str) -> Option<Self> {
        let file = program.rsplit(['/', '\\']).next()?.trim_start_matches('-').to_ascii_lowercase();
        match file
            .trim_end_matches(".exe")
            .trim_end_matches(|it: char| it.is_ascii_digit() || ".-".contains(it))
        {
            "sh" | "bash" | "rbash" | "zsh" | "dash" | "ash" | "ksh" | "mksh" | "oksh" | "yash" => {
                Some(Self::Posix)
            }
            "fish" | "csh" | "tcsh" | "nu" | "elvish" | "xonsh" => Some(Self::Fish),
            "pwsh" | "powershell" | "cmd" => Some(Self::PowerShell),
            _ => None,
        }
    }

    /// The text as a POSIX shell would have it, and whether it means the same there.
    pub(super) fn as_posix(self, text: &str) -> (String, bool) {
        let text = match self {
            Self::Posix => return (text.to_owned(), true),
            Self::Fish => text.to_owned(),
            Self::PowerShell => text.replace('\\', "/").replace('\r', "\n"),
        };
        let mut quote = None;
        let mut previous = ' ';
        let is_plain = text.chars().all(|next| {
            let is_special = match (quote, next) {
                (Some(open), _) if open == next => {
                    quote = None;
                    previous == '\\'
                }
                (Some('"'), _) => next == '`' || (next == '(' && previous == '$'),
                (Some(_), _) => false,
                (None, '"' | '\'') => quote.replace(next).is_some(),
                (None, '@') => previous == ' ' && self == Self::PowerShell,
                (None, '#') => previous == '<',
                (None, _) => "(){}`\\‘’“”–—".contains(next),
            };
            previous = next;
            !is_special
        });
        (text, is_plain)
    }
}

/// Whether it is so short and flat that it can be parsed on any thread.
pub fn is_quick_to_parse(script: &Script) -> bool {
    script.text.len() <= MAX_QUICK_BYTES
        && !matches!(script.source, Source::Command { stdin: Some(_) })
        && !script.text.contains(['(', '{', '[', '\\'])
        && script.text.split(|it: char| !it.is_alphabetic()).filter(|word| opens(word)).count() <= 2
}

/// None if `work` panics or takes too long.
pub async fn on_parser_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    static OVERDUE: AtomicUsize = AtomicUsize::new(0);
    if OVERDUE.load(Ordering::Relaxed) >= MAX_OVERDUE_THREADS {
        return None;
    }
    let (sender, mut receiver) = tokio::sync::oneshot::channel();
    let thread = std::thread::Builder::new().name("rules".into()).stack_size(STACK_BYTES);
    thread.spawn(move || drop(sender.send(work()))).ok()?;
    if let Ok(result) = tokio::time::timeout(PARSE_TIMEOUT, &mut receiver).await {
        return result.ok();
    }
    OVERDUE.fetch_add(1, Ordering::Relaxed);
    tokio::spawn(async move {
        let _ = receiver.await;
        OVERDUE.fetch_sub(1, Ordering::Relaxed);
    });
    None
}

pub fn can_tokenize(text: &str) -> bool {
    let openings = ["$(", "${", "$["].map(|opening| text.matches(opening).count());
    text.len() <= MAX_SCRIPT_BYTES && openings.iter().sum::<usize>() <= MAX_OPENINGS
}

pub fn can_parse_tokens(tokens: &[Token]) -> bool {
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
