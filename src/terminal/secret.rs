//! Recognizing a prompt for a secret.

use crate::os::LineMode;

/// Whether what is typed after `line`, the cursor's row, must be kept out of logs.
///
/// Behind ssh, and at a prompt that draws stars, the terminal is in raw mode. Then only the
/// prompt's words tell.
pub fn hides_input(mode: LineMode, line: &str) -> bool {
    mode.hides_a_line() || (!mode.echo && names_a_secret(line))
}

pub fn names_a_secret(line: &str) -> bool {
    let line = line.to_lowercase();
    let words = [
        "password",
        "passphrase",
        "passcode",
        "passwort",
        "mot de passe",
        "contraseña",
        "senha",
        "密码",
        "パスワード",
    ];
    let is_question = line.trim_end().ends_with([':', '?', '：']);
    is_question
        && (words.iter().any(|word| line.contains(word)) || line.split([' ', ':']).any(|word| word == "pin"))
}
