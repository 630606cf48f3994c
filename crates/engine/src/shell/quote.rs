//! Quoting for a shell that is not known.

use term::error::{Error, Result};

use super::family::quote_for_powershell;

/// Quotes one word of a command line that a person will type: for sh, zsh and fish alike, or on
/// Windows for PowerShell.
pub fn quote_word(word: &str) -> String {
    quote(word, cfg!(windows))
}

pub(super) fn quote(word: &str, is_powershell: bool) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_./@".contains(it);
    if word.starts_with(|it| it != '@') && word.chars().all(is_plain) {
        return word.into();
    }
    if is_powershell {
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

/// No shell can take a command with a NUL in it.
pub fn without_nul(command: &str) -> Result<&str> {
    if command.contains('\0') {
        return Err(Error::invalid(
            "The command holds a NUL character, which no shell can take. Write it as printf '\\0'.",
        ));
    }
    Ok(command)
}
