//! What kind of prompt a line is, by its shape alone.

use std::borrow::Cow;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::LazyLock;

use policy::secrets::replace_placeholders;
use regex::Regex;

/// What separates a prompt on the right from the rest of its row.
pub const RIGHT_PROMPT_GAP: &str = "    ";
/// Words with which a prompt tells its reader what to do.
const REQUESTS: &[&str] =
    &["enter", "type", "choose", "select", "pick", "press", "hit", "confirm", "continue", "proceed"];
/// What shells' prompts end in. `>` is apart, since most REPLs' do too.
const SHELL_SIGNS: &str = "$#%❯»λ";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PromptKind {
    /// `me@host:~$`, `host%`, `PS /tmp>`.
    Shell,
    /// `>>>`, `shop=#`, `(gdb)`, `In [3]:`.
    Repl,
    /// `Sure? [y/N]`, `Press any key`, a pager's `--More--`.
    Question,
    /// `Name:`.
    Label,
    /// It ends in some other sign, as a themed prompt may.
    Sign,
    Text,
}

/// `line` in the shape that the program gave it. The words and the `>` of `<secret:NAME>` are ours.
pub fn without_placeholders(line: &str) -> Cow<'_, str> {
    replace_placeholders(line, "x0")
}

/// `line` is a row up to the cursor, or all of it.
pub fn prompt_kind(line: &str) -> PromptKind {
    let line = &*without_placeholders(line.trim());
    match line.chars().last() {
        _ if is_shell(line) => PromptKind::Shell,
        _ if is_repl(line) => PromptKind::Repl,
        _ if is_question(line) || is_request(line) => PromptKind::Question,
        _ if line.starts_with("--More--") || line.ends_with("(END)") => PromptKind::Question,
        Some(':' | '：') => PromptKind::Label,
        Some(sign) if !sign.is_alphanumeric() && !")].…".contains(sign) => PromptKind::Sign,
        _ => PromptKind::Text,
    }
}

/// What follows the first thing in `row` that could end a shell's prompt. `or_angle`: `>` can.
pub fn after_shell_prompt(row: &str, or_angle: bool) -> Option<&str> {
    static PROMPTS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [format!("^.*?[{SHELL_SIGNS}]( |$)"), format!("^.+?[{SHELL_SIGNS}>]( |$)")]
            .map(|it| Regex::new(&it).expect("the pattern is valid"))
    });
    PROMPTS[usize::from(or_angle)].find(row).map(|prompt| &row[prompt.end()..])
}

/// `line` without the part of a prompt that is at its right edge.
pub fn left_prompt(line: &str) -> &str {
    line.trim().split(RIGHT_PROMPT_GAP).next().unwrap_or_default().trim_end()
}

/// Whether a line behind a relay may be the prompt of a shell, themed or not. `above` has the lines
/// before it, the nearest first.
pub fn is_far_shell(line: &str, above: &[&str]) -> bool {
    let left = left_prompt(line);
    let Some(sign) = left.chars().last() else { return false };
    let has_place = |text: &str| text.contains(['@', '~', '/']);
    let is_bare = !left.contains(char::is_alphanumeric);
    // Arrows, quotation marks and dingbats, but not what bars and spinners are drawn with.
    let is_ornament = matches!(sign, '»' | '›' | '←'..='⏿' | '▲'..='◄' | '☀'..='⟿' | '\u{E0B0}'..='\u{E0B3}');
    let names_login = |line: &&str| line.contains('@') && line.contains(['~', '/']);
    match prompt_kind(line) {
        PromptKind::Shell => true,
        _ if left.contains('?') || left.ends_with(">>>") || left == "..." => false,
        // Someone has set the prompt to say that this is a shell, and a theme has set it back.
        _ if above.iter().any(|line| line.contains("PS1=")) => true,
        _ if is_ornament => is_bare || has_place(left),
        _ if is_bare => {
            sign == '>' && (left.starts_with(['╰', '└']) || above.first().is_some_and(names_login))
        }
        _ => sign == '>' && left.ends_with(" >") && left.contains(['@', '~']),
    }
}

/// A hash of a prompt's letters, which a countdown or a spinner in it leaves the same. None if it has none.
pub fn question_in(line: &str) -> Option<u64> {
    let letters = String::from_iter(line.chars().filter(|it| it.is_alphabetic()));
    (!letters.is_empty()).then(|| BuildHasherDefault::<DefaultHasher>::new().hash_one(letters))
}

fn is_repl(line: &str) -> bool {
    ["(gdb)", "(Pdb)", "(lldb)", "..."].contains(&line)
        || (line.starts_with("In [") && line.ends_with("]:"))
        || (line.ends_with(['>', '#']) && !line.contains(['?', ' ']))
        || (line.ends_with("]>") && !line.contains('?'))
}

/// Whether a line looks like a shell's prompt, and not like that of Python, Node, psql or gdb.
fn is_shell(line: &str) -> bool {
    let left = left_prompt(line);
    let Some(sign) = left.chars().last() else { return false };
    let before = &left[..left.len() - sign.len_utf8()];
    match sign {
        _ if left.starts_with('➜') => true,
        '$' | '❯' | 'λ' => true,
        // Not psql's `db=#`, `db-#` and `db=*#`, nor a percentage.
        '#' => !before.ends_with(['=', '-', '*', '!', '(', '\'', '"']),
        '%' => {
            !before.ends_with(|it: char| it.is_ascii_digit())
                || before.contains(char::is_alphabetic) && !before.contains(' ')
        }
        // fish's `me@host ~/dir>` and PowerShell's `PS /dir>`.
        '>' => {
            before.starts_with("PS ")
                || is_tcsh_prompt(left)
                || (before.contains('@') && (before.contains(" ~") || before.contains(" /")))
        }
        _ => false,
    }
}

/// `host:~/dir>`.
fn is_tcsh_prompt(line: &str) -> bool {
    !line.contains(' ') && (line.contains(":~") || line.contains(":/"))
}

pub fn words(line: &str) -> impl Iterator<Item = String> {
    line.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// `Sure?`, `Sure? [confirm]`, `Sure (y/n):`.
fn is_question(line: &str) -> bool {
    let line = line.trim_end_matches([':', ' ']);
    let (question, choices) = match line.rfind(['[', '(']).filter(|_| line.ends_with([']', ')'])) {
        Some(at) => (line[..at].trim_end(), &line[at + 1..line.len() - 1]),
        None => (line, ""),
    };
    let is_choice = |it: &str| (1..=6).contains(&it.len()) && it.chars().all(char::is_alphabetic);
    question.trim_end_matches('.').ends_with(['?', '？'])
        || choices == "confirm"
        || (choices.contains('/') && choices.split('/').all(is_choice))
}

/// `Enter a name`, `Press any key to go on...`, but not `Press Ctrl+C to quit`, nor a greeting's
/// `Type "help" for more`.
fn is_request(line: &str) -> bool {
    let words = Vec::from_iter(words(line));
    let names_a_key = |pair: &[String]| match (pair[0].as_str(), pair[1].as_str()) {
        ("press" | "hit", key) => ["enter", "return", "any", "space"].contains(&key),
        (key, "to") => key == "enter",
        _ => false,
    };
    let first = words.iter().find(|word| *word != "please").filter(|_| line.starts_with(char::is_alphabetic));
    let offers_help = words.iter().take(4).any(|word| word == "help");
    let is_order = first.is_some_and(|word| REQUESTS.contains(&word.as_str())) && !offers_help;
    !words.iter().any(|word| word == "ctrl" || word == "control")
        && (is_order || words.windows(2).any(names_a_key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_theme_is_a_far_shell_and_a_repl_is_not() {
        let is = |text: &str| {
            let lines = Vec::from_iter(text.lines().rev());
            is_far_shell(lines[0], &lines[1..])
        };
        for text in [
            "~ »",
            "me@web ~/a →",
            "╭─ ~\n╰─➤",
            "┌ web\n└─>",
            "me@web ~/a\n>",
            "[prod] ~ >",
            "ok PS1='$ '\nok",
        ] {
            assert!(is(text), "{text}");
        }
        for text in [
            "? Folder ~/a »",
            "Name ›",
            "'/tmp'\n>",
            "me@web ~\n>>>",
            ">>> PS1='$ '\n>>>",
            "a/b ███",
            "shop=#",
        ] {
            assert!(!is(text), "{text}");
        }
    }

    #[test]
    fn each_shape_has_one_kind() {
        let shells = [
            "$",
            "me@host:~$",
            "/ #",
            "host%",
            "web1%",
            "~/src ❯",
            "➜  ~",
            "me@host ~/a>",
            "PS /tmp>",
            "host%      12:30",
        ];
        let repls = [
            ">>>",
            ">",
            "sqlite>",
            "shop=#",
            "shop-#",
            "(gdb)",
            "irb(main):001:0>",
            "In [1]:",
            "MariaDB [shop]>",
        ];
        for (kind, lines) in [
            (PromptKind::Shell, &shells[..]),
            (PromptKind::Repl, &repls),
            (PromptKind::Question, &["Continue? [y/N]", "Overwrite (y/n):", "Enter a name", "(END)"]),
            (PromptKind::Label, &["Name:"]),
            (PromptKind::Sign, &["Your choice >", "~/src →", "done 50%"]),
            (
                PromptKind::Text,
                &["", "Done.", "Press Ctrl+C to quit", "<secret:KEY>", "me@host /a <secret:KEY>"],
            ),
            (
                PromptKind::Text,
                &["Type help for instructions", "Enter \".help\" for hints.", "Press h for help"],
            ),
        ] {
            lines.iter().for_each(|line| assert_eq!(prompt_kind(line), kind, "{line}"));
        }
    }
}
