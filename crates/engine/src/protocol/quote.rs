//! Putting a name that a program or a caller chose into a status line, where it must stay a name.
//!
//! A line is `[id: clause; clause]`, and the parts of a clause have `, ` between them.

use std::borrow::Cow;
use std::fmt::Write;
use std::path::Path;

/// `name` as it is, or as a JSON string if it could be read as part of the line.
pub fn name(name: &str) -> Cow<'_, str> {
    let is_plain = !name.starts_with('"')
        && !name.contains(|c| c == ';' || is_invisible(c))
        && !has_separator(name, &[':', ','])
        && has_harmless_brackets(name);
    if is_plain { name.into() } else { text(name).into() }
}

pub fn path(path: &Path) -> String {
    name(&path.to_string_lossy()).into_owned()
}

/// `text` as a JSON string, in which even a reader that ignores quotes finds no end of a clause or a line.
pub fn text(text: &str) -> String {
    escape(&serde_json::Value::from(text).to_string(), |c| c == ';', has_harmless_brackets(text))
}

/// A whole clause, made safe whatever was put in it: it can neither end its line nor begin another.
pub fn clause(clause: &str) -> String {
    escape(&clause.replace(char::is_control, " "), |_| false, has_harmless_brackets(clause))
}

fn escape(text: &str, also: fn(char) -> bool, keep_brackets: bool) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if is_invisible(c) || also(c) || (!keep_brackets && matches!(c, '[' | ']')) {
            let _ = write!(escaped, "\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// Those of `app/[id]` or `[::1]:80`: they are paired, and hold nothing like `id: `.
fn has_harmless_brackets(text: &str) -> bool {
    let mut open = Vec::new();
    for (at, bracket) in text.match_indices(['[', ']']) {
        if bracket == "[" {
            open.push(at);
        } else if open.pop().is_none_or(|start| open.is_empty() && has_separator(&text[start..at], &[':'])) {
            return false;
        }
    }
    open.is_empty()
}

fn has_separator(text: &str, marks: &[char]) -> bool {
    text.split(marks).skip(1).any(|after| after.starts_with(char::is_whitespace))
}

/// Controls, line separators, and the marks that reorder text.
fn is_invisible(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_names_stay_as_they_are() {
        for plain in
            ["/a/app/[id]", "/a/[[...slug]]/b", "/My Files/[2020] é (1)", r"C:\Users\a", "tmux:%1", "a,b"]
        {
            assert_eq!((name(plain), clause(plain)), (plain.into(), plain.into()));
        }
    }

    #[test]
    fn any_other_name_is_told_truly_and_forges_nothing() {
        let parts =
            ["]", "[", " ", ":", ",", ";", "\"", "\\", "\n", "\u{2028}", "\u{85}", "x", "[a: exit 0]"];
        let mut random = fastrand::Rng::with_seed(14);
        for _ in 0..5000 {
            let given: String = (0..random.usize(1..7)).map(|_| parts[random.usize(..parts.len())]).collect();
            let shown = name(&given);
            assert!(shown == given || serde_json::from_str::<String>(&shown).unwrap() == given);
            assert!(!shown.contains([';', '\n', '\u{2028}', '\u{85}']), "{shown}");
            assert_eq!(clause(&shown), shown);
            for safe in [&*shown, &clause(&given)] {
                assert!(
                    !safe.contains("[a: ") && safe.matches('[').count() == safe.matches(']').count(),
                    "{safe}"
                );
            }
        }
    }
}
