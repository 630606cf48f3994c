//! Recognizing a prompt for a secret.

use crate::kernel::LineMode;
use crate::prompt::without_placeholders;

/// These count wherever they stand, since some languages join words or have no spaces.
const NAMES: &[&str] = &[
    "password",
    "passphrase",
    "pass phrase",
    "passcode",
    "passwort",
    "mot de passe",
    "contraseña",
    "senha",
    "пароль",
    "密码",
    "パスワード",
    "api key",
];
/// These count only as whole words.
const WORDS: &[&str] = &["pin", "token", "secret"];
/// After a secret's name, these make it a question about the secret.
const ASPECTS: &[&str] = &["file", "path", "name", "id", "hint", "length", "type", "policy", "url", "expiry"];
/// What is drawn in place of the characters that were typed.
const MASKS: &[char] = &['*', '•', '●', '▪', '_', '█', ' '];

/// Whether what is typed after `line`, the cursor's row, must be kept out of logs.
///
/// Behind ssh, and at a prompt that draws stars, the terminal is in raw mode. Then only the
/// prompt's words tell, and a doubt counts as a secret.
pub fn hides_input(mode: LineMode, line: &str) -> bool {
    let may_ask =
        || line.trim_end().ends_with([':', '?', '：']) && after_secret(&line.to_lowercase()).is_some();
    mode.hides_a_line() || (!mode.echo && (may_ask() || names_a_secret(line)))
}

/// Whether a line is a prompt for a secret, with or without stars after it.
pub fn names_a_secret(line: &str) -> bool {
    let prompt = line.trim_end_matches(MASKS).trim_start();
    let is_code = [">>>", "..."].iter().any(|it| prompt.starts_with(it)) || prompt.contains("$ ");
    let is_prompt = prompt.ends_with([':', '?', '：', '›', '»']) || prompt.starts_with(['?', '◆']);
    is_prompt && !is_code && is_about_a_secret(prompt)
}

/// Whether words that are known to be a prompt ask for a secret, and not about one.
pub fn is_about_a_secret(prompt: &str) -> bool {
    let prompt = without_placeholders(prompt).to_lowercase();
    let Some(rest) = after_secret(&prompt) else { return false };
    let next_word = rest.split(|it: char| !it.is_alphabetic()).find(|word| !word.is_empty());
    let words = prompt.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).count();
    let is_yes_or_no = prompt.contains("y/n")
        || prompt.contains("yes/no")
        || (rest.contains('?') && words > 2 && !prompt.contains("what") && !prompt.contains("enter"));
    !is_yes_or_no && next_word.is_none_or(|word| !ASPECTS.contains(&word))
}

/// What follows the first name of a secret in lower-case `text`.
fn after_secret(text: &str) -> Option<&str> {
    let is_whole = |&(at, word): &(usize, &str)| {
        !text[..at].ends_with(char::is_alphabetic)
            && !text[at + word.len()..].starts_with(char::is_alphabetic)
    };
    let names = NAMES.iter().flat_map(|name| text.match_indices(name));
    let words = WORDS.iter().flat_map(|word| text.match_indices(word)).filter(is_whole);
    names.chain(words).min().map(|(at, name)| &text[at + name.len()..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_for_a_secret_is_not_one_about_it() {
        for line in [
            "Password:",
            "me@host's password:",
            "Enter passphrase for key '/a/file':",
            "Password: ****",
            "? Enter your password [input is masked]",
            "Enter PIN:",
            "Password for <secret:USER_KEY>:",
            "? What is your password? ›",
        ] {
            assert!(names_a_secret(line), "{line}");
        }
        for line in [
            "Password file:",
            "Change the password? [Y/n]:",
            "Save this password?",
            "me@host:~/password$",
            ">>> if password:",
            "Shipping:",
            "wrong password",
            "Name for <secret:API_TOKEN>:",
        ] {
            assert!(!names_a_secret(line), "{line}");
        }
    }
}
