//! Regular expressions from callers. Matching takes linear time, and compiling is bounded.

use regex::{Regex, RegexBuilder};

use crate::error::{Error, Result};

/// Room for any pattern a person writes; `(a{1000}){1000}` is refused in milliseconds.
const MAX_COMPILED_BYTES: usize = 2 << 20;
/// Parsing comes before that limit applies.
const MAX_SOURCE_BYTES: usize = 16 << 10;
/// So does expanding classes, at up to 12 KB for one such as `\W`.
const MAX_CLASSES: usize = 1000;
/// And so does `(?i)`, which visits each character of each class, at about 10 ms for all of Unicode.
const MAX_WIDE_FOLDS: usize = 20;

/// Compiles `source`, with `^` and `$` matching at each line.
pub fn pattern(source: &str) -> Result<Regex> {
    if source.len() > MAX_SOURCE_BYTES {
        return Err(Error::invalid(format!(
            "The pattern is over {MAX_SOURCE_BYTES} bytes. Use a shorter one."
        )));
    }
    if is_slow_to_expand(source) {
        return Err(Error::invalid(
            "The regular expression is too large. Use fewer classes such as \\p{L} or [\\s\\S], or no (?i).",
        ));
    }
    RegexBuilder::new(source).multi_line(true).size_limit(MAX_COMPILED_BYTES).build().map_err(|error| {
        Error::invalid(match error {
            regex::Error::CompiledTooBig(_) => {
                "The regular expression is too large. Use smaller repeat counts.".into()
            }
            error => format!(
                "The regular expression is not valid. Put \\ before a literal ( [ {{ * + or ?.\n{error}"
            ),
        })
    })
}

/// Counts classes without parsing, and errs towards too many.
fn is_slow_to_expand(source: &str) -> bool {
    let has_flag = |flag| {
        let mut groups = source.split("(?").skip(1);
        groups.any(|group| group.chars().take_while(char::is_ascii_alphabetic).any(|it| it == flag))
    };
    // With `x`, comments can hide a flag or hold a bracket.
    let has_comments = has_flag('x');
    // Each open bracket folds all that is in it again.
    let (mut depth, mut classes, mut folds) = (0, 0, 0);
    let (mut before, mut is_escaped) = (' ', false);
    for c in source.chars() {
        let is_bracket_start = depth > 0 && matches!(before, '[' | '^');
        classes += usize::from(is_escaped && "pPwWdDsS".contains(c));
        match (is_escaped, c) {
            (true, 'p' | 'P') => folds += depth + 1,
            (true, 'W' | 'D' | 'S' | 'u' | 'U') => folds += depth,
            (false, '{') if before == 'x' => folds += depth,
            (false, '^') if depth > 1 => folds += depth - 1,
            (_, '\u{100}'..) if before == '-' || is_escaped || has_comments => folds += depth,
            (false, '[') => depth += 1,
            (false, ']') if depth > 0 && !is_bracket_start && !has_comments => depth -= 1,
            _ => {}
        }
        before = c;
        is_escaped = !is_escaped && c == '\\';
    }
    classes > MAX_CLASSES || (folds > MAX_WIDE_FOLDS && (has_flag('i') || has_comments))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_that_is_slow_to_expand_is_refused_and_an_ordinary_one_is_not() {
        let nested = format!("(?i){}\\S{}", "[a".repeat(60), "]".repeat(60));
        let slow = [
            r"\p{Any}",
            r"[\s\S]",
            r"[\x00-\x{10FFFF}]",
            r"[a[^b]]",
            r"[]\S]",
            "[a-\u{10ffff}]",
            r"[a[:^alpha:]]",
            r"[\D&&\D]",
        ];
        let slow = slow.map(|class| format!("(?i:{})", class.repeat(500)));
        for source in slow.iter().chain([&nested, &r"\W".repeat(8000)]) {
            assert!(pattern(source).unwrap_err().message.contains("fewer classes"), "{source:.30}");
        }
        assert!(pattern(r"(?i)error[\s\S]*\p{L}+[^\n]*[\w.-]+\d").unwrap().is_match("ERROR\nin é1"));
        assert!(pattern(&r"[\s\S]".repeat(100)).is_ok());
    }
}
