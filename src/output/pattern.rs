//! Regular expressions from callers. Matching takes linear time, and compiling is bounded.

use regex::{Regex, RegexBuilder};

use crate::error::{Error, Result};

/// Room for any pattern a person writes; `(a{1000}){1000}` is refused in milliseconds.
const MAX_COMPILED_BYTES: usize = 2 << 20;
/// Parsing comes before that limit applies.
const MAX_SOURCE_BYTES: usize = 16 << 10;

/// Compiles `source`, with `^` and `$` matching at each line.
pub fn pattern(source: &str) -> Result<Regex> {
    if source.len() > MAX_SOURCE_BYTES {
        return Err(Error::invalid(format!(
            "The pattern is over {MAX_SOURCE_BYTES} bytes. Use a shorter one."
        )));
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
