//! Getting lines through a line editor as they were written.

use crate::prompt::{PromptKind, prompt_kind};

/// What goes on with a block though it is not indented.
const CLAUSES: [&str; 4] = ["else", "elif ", "except", "finally"];

/// Python's plain REPL ends a block at an empty line, and passes over a line of blanks. So an empty line
/// inside a block gets a blank. `prompt` is the cursor's row.
pub fn keep_blocks_open(text: &str, prompt: &str) -> Option<String> {
    if ![">>>", "..."].contains(&prompt) {
        return None;
    }
    let mut lines = Vec::from_iter(text.split('\n').map(|line| line.trim_end_matches('\r')));
    let (mut is_quoted, mut is_open) = (false, vec![false; lines.len()]);
    for index in (1..lines.len()).rev() {
        let line = lines[index];
        let goes_on = line.starts_with([' ', '\t']) || CLAUSES.iter().any(|it| line.starts_with(it));
        is_open[index - 1] = if line.trim().is_empty() { is_open[index] } else { goes_on };
    }
    for (line, is_open) in lines.iter_mut().zip(is_open) {
        is_quoted ^= (line.matches("\"\"\"").count() + line.matches("'''").count()) % 2 == 1;
        if line.is_empty() && is_open && !is_quoted {
            *line = " ";
        }
    }
    Some(lines.join("\n"))
}

/// Whether a line before the last is one of a REPL's own commands, such as `.mode csv` or `\d`. Those take
/// all the rest of a paste for their arguments.
pub fn has_repl_command(text: &str, prompt: &str) -> bool {
    let is_command =
        |line: &str| line.strip_prefix(['.', '\\']).is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    // A bare `>` may be an input box, where the lines are one message.
    prompt_kind(prompt) == PromptKind::Repl
        && prompt.contains(char::is_alphabetic)
        && text.lines().rev().skip(1).any(is_command)
}

/// `line` for a line editor, which would complete at a tab. readline and libedit take one as text after
/// Ctrl+V. They are told from the editors that know no Ctrl+V by leaving the terminal's signals on.
pub fn quote_tabs(line: &str, prompt: &str, has_signals: bool) -> String {
    let knows_quoting = has_signals && matches!(prompt_kind(prompt), PromptKind::Repl | PromptKind::Shell);
    if knows_quoting { line.replace('\t', "\x16\t") } else { line.into() }
}

/// Whether an editor has made something else of the tabs in `typed`. Its line was `prompt`, and is `shown`.
pub fn has_altered(typed: &str, prompt: &str, shown: &str) -> bool {
    let words = |text: &str| format!("{} ", Vec::from_iter(text.split_whitespace()).join(" "));
    let echoes = words(shown) != words(prompt);
    typed.contains('\t') && echoes && !words(&shown.replace("^I", " ")).contains(&words(typed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_empty_line_inside_a_block_gets_a_blank() {
        for (text, sent) in [
            ("def f():\n  a\n\n\n  b\n\nf()\n", "def f():\n  a\n \n \n  b\n\nf()\n"),
            ("if a:\r\n\tb\r\n\r\nelse:\r\n\tc", "if a:\n\tb\n \nelse:\n\tc"),
            ("s = '''a\n\n  b'''", "s = '''a\n\n  b'''"),
        ] {
            assert_eq!(keep_blocks_open(text, ">>>").unwrap(), sent);
        }
        assert_eq!(keep_blocks_open("a\n\n b", "Text:"), None);
    }

    #[test]
    fn a_tab_that_completed_or_vanished_is_noticed() {
        let is_altered = |typed, shown| has_altered(typed, "db>", shown);
        assert!(!is_altered("set\ta 1", "db> set     a 1") && !is_altered("set\ta", "db> set^Ia [hint]"));
        assert!(is_altered("set\ta 1", "db> seta 1") && is_altered("se\ta", "db> SELECTa"));
        assert!(!is_altered("unseen\tkeys", "db>"));
    }
}
