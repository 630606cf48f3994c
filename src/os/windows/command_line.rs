//! Arguments as the one string that Windows passes to a program. Pure, so it is tested on every platform.

use std::ffi::OsString;
use std::path::Path;

pub fn command_line(program: &Path, args: &[OsString]) -> String {
    format!("\"{}\" {}", program.display(), arguments(args))
}

pub fn arguments(args: &[OsString]) -> String {
    let words = Vec::from_iter(args.iter().map(|word| word.to_string_lossy()));
    match &words[..] {
        // cmd takes off the outer quotes, and knows no escape for the others.
        [flags @ .., script] if flags.ends_with(&["/s".into(), "/c".into()]) => {
            format!("{} \"{script}\"", flags.join(" "))
        }
        _ => Vec::from_iter(words.iter().map(|word| quote(word))).join(" "),
    }
}

/// Backslashes are special only before a quote. Git's bash expands wildcards in what is not quoted.
fn quote(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|it| it.is_ascii_alphanumeric() || "-/".contains(it)) {
        return word.into();
    }
    let double_last_backslashes = |part: &str| [part, &part[part.trim_end_matches('\\').len()..]].concat();
    format!("\"{}\"", Vec::from_iter(word.split('"').map(double_last_backslashes)).join("\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(args: &[&str]) -> String {
        command_line(Path::new(r"C:\a b\c.exe"), &Vec::from_iter(args.iter().map(Into::into)))
    }

    #[test]
    fn quotes_as_the_c_runtime_reads() {
        assert_eq!(
            line(&["-c", "", r#"say "a\" b"#, r"C:\dir\", "*"]),
            r#""C:\a b\c.exe" -c "" "say \"a\\\" b" "C:\dir\\" "*""#
        );
    }

    #[test]
    fn leaves_a_script_for_cmd_as_it_is() {
        assert_eq!(line(&["/d", "/s", "/c", r#"echo "a b""#]), r#""C:\a b\c.exe" /d /s /c "echo "a b"""#);
    }
}
