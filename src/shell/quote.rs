//! Quoting for a shell that is not known.

/// Quotes one word of a command line that a person will type: for sh, zsh and fish alike, or on
/// Windows for PowerShell.
pub fn quote_word(word: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_./@".contains(it);
    if word.starts_with(|it| it != '@') && word.chars().all(is_plain) {
        return word.into();
    }
    let mut quoted = String::from('\'');
    for character in word.chars() {
        match character {
            // PowerShell takes the curly ones for quotes too.
            '\'' | '\u{2018}'..='\u{201b}' if cfg!(windows) => quoted.extend([character; 2]),
            // fish reads a backslash even between single quotes.
            '\'' | '\\' if cfg!(unix) => quoted.extend(['\'', '\\', character, '\'']),
            _ => quoted.push(character),
        }
    }
    quoted + "'"
}
