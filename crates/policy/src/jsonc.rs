//! Settings files: JSON with comments and trailing commas, in any common encoding and line ending.
//!
//! Their readers walk the syntax tree, since serde would lose the lines, and the first of two equal keys.

use jsonc_parser::ast::{ObjectProp, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};

/// Enough to locate a mistake, without revealing much of a file that was given by accident.
const MAX_QUOTED_CHARS: usize = 12;
/// How much of a wrong key is quoted.
const MAX_KEY_CHARS: usize = 20;

/// A line, and what is wrong in it.
pub type Mistake = (usize, String);

pub fn decode(bytes: &[u8]) -> Result<String, Mistake> {
    let text = term::utf8::decode_file(bytes);
    if text.contains('\0') {
        return Err((1, "it is not text, or is UTF-16 with no byte order mark; save it as UTF-8".into()));
    }
    Ok(text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// None if there is no value in `text`.
pub fn parse(text: &str) -> Result<Option<Value<'_>>, Mistake> {
    // Without commas, ["a" "b"] could be one entry or two.
    let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
    let tree = parse_to_ast(text, &CollectOptions::default(), &options).map_err(|error| {
        // The parser calls a curly quote or a Markdown fence just "unexpected", so quote the text.
        let rest = text.get(error.range().start..).unwrap_or_default();
        let near: String = rest.chars().take_while(|it| *it != '\n').take(MAX_QUOTED_CHARS).collect();
        let near = if near.is_empty() { near } else { format!(" at {near:?}") };
        (error.line_display(), format!("{}{near}", error.kind()))
    })?;
    Ok(tree.value)
}

pub fn line_of(text: &str, node: &impl Ranged) -> usize {
    1 + text.bytes().take(node.start()).filter(|byte| *byte == b'\n').count()
}

/// A file's text, which gives each mistake in its values a line.
pub struct Text<'a>(pub &'a str);

impl Text<'_> {
    pub fn at(&self, node: &impl Ranged, cause: &str) -> Mistake {
        (line_of(self.0, node), cause.to_owned())
    }

    /// The keys of an object that has none twice.
    pub fn object<'v>(&self, value: &'v Value<'v>, what: &str) -> Result<&'v [ObjectProp<'v>], Mistake> {
        let object = value.as_object().ok_or_else(|| self.at(value, &format!("{what} must be an object")))?;
        let mut seen = std::collections::HashSet::new();
        match object.properties.iter().find(|key| !seen.insert(key.name.as_str())) {
            Some(again) => {
                Err(self.at(again, &format!("{:?} is given twice; keep one", excerpt(again.name.as_str()))))
            }
            None => Ok(&object.properties),
        }
    }

    /// The entries of the list that is the value of `key`.
    pub fn strings<'v>(&self, value: &'v Value, key: &str) -> Result<Vec<(&'v Value<'v>, &'v str)>, Mistake> {
        let mistake = |at| self.at(at, &format!("{key:?} must be a list of strings"));
        let entries = value.as_array().ok_or_else(|| mistake(value))?.elements.iter();
        entries
            .map(|entry| Ok((entry, &*entry.as_string_lit().ok_or_else(|| mistake(entry))?.value)))
            .collect()
    }
}

/// As much of a wrong key as is quoted.
pub fn excerpt(key: &str) -> String {
    key.chars().take_while(|it| *it != '\n').take(MAX_KEY_CHARS).collect()
}
