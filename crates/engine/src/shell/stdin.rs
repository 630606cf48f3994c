//! Giving a command its stdin. The data travels in the command's script, so it reaches a shell on any host.

use std::fmt::Write;

use super::Dialect;

/// `command`, reading `data`. None for PowerShell, whose pipes carry no bytes.
pub fn with_stdin(dialect: Dialect, command: &str, data: &[u8]) -> Option<String> {
    let mut format = String::new();
    for &byte in data {
        if byte.is_ascii_alphanumeric() || byte == b' ' {
            format.push(byte.into());
        } else {
            let _ = write!(format, "\\{byte:03o}");
        }
    }
    // The blank line ends a command whose last character is a backslash.
    match dialect {
        Dialect::Bash | Dialect::Zsh => Some(format!("{{ {command}\n\n}} < <(builtin printf '{format}')")),
        Dialect::Posix => Some(format!("printf '{format}' | {{ {command}\n\n}}")),
        Dialect::Fish => Some(format!("builtin printf '{format}' | begin\n{command}\n\nend")),
        Dialect::PowerShell => None,
    }
}
