//! Quoting for a shell that is not known.

use super::family::quote_for_powershell;

/// Quotes one word of a command line that a person will type: for sh, zsh and fish alike, or on
/// Windows for PowerShell.
pub fn quote_word(word: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_./@".contains(it);
    if word.starts_with(|it| it != '@') && word.chars().all(is_plain) {
        return word.into();
    }
    if cfg!(windows) {
        return quote_for_powershell(word);
    }
    let mut quoted = String::from('\'');
    for character in word.chars() {
        match character {
            // fish reads a backslash even between single quotes.
            '\'' | '\\' => quoted.extend(['\'', '\\', character, '\'']),
            _ => quoted.push(character),
        }
    }
    quoted + "'"
}
