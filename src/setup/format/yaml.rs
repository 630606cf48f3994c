//! YAML, edited by lines, because an emitter would drop the comments.
//!
//! Only block style is understood: a key, then deeper lines. That is what Goose writes. On anything
//! else the edit comes out wrong or not at all, and the check in `Format::edit` rejects it.

use std::ops::Range;

use saphyr::{LoadableYamlNode, Scalar, Yaml};
use serde_json::{Value, json};

use super::{EditResult, Fields, syntax_error};

const INDENT: usize = 2;

pub fn parse(text: &str) -> EditResult<Value> {
    let documents =
        Yaml::load_from_str(text).map_err(|error| syntax_error(error.marker().line(), error.info()))?;
    match documents.as_slice() {
        [] => Ok(Value::Null),
        [document] => Ok(data(document)),
        _ => Err("it holds several YAML documents. Remove the `---` between them".into()),
    }
}

pub fn set(text: &str, parents: &[&str], key: &str, value: &Value) -> Option<String> {
    let mut lines = Lines::new(text);
    // Goose stores an empty configuration this way.
    lines.0.retain(|line| line.trim_end() != "{}");
    let mut block = lines.root();
    for (depth, parent) in parents.iter().enumerate() {
        let Some(entry) = lines.find(&block, parent) else {
            let nest = |inner, key: &&str| json!({ *key: inner });
            let nested = parents[depth + 1..].iter().chain([&key]).rev().fold(value.clone(), nest);
            return set(text, &parents[..depth], parent, &nested);
        };
        if entry.len() == 1 {
            lines.set_inline_value(entry.start, "");
        }
        block = lines.block(entry.start + 1..entry.end, block.indent + INDENT);
    }
    match lines.find(&block, key) {
        Some(entry) => {
            lines.set_inline_value(entry.start, &format!(" {value}"));
            lines.0.drain(entry.start + 1..entry.end);
        }
        None => drop(lines.0.splice(block.lines.end..block.lines.end, render(key, value, block.indent))),
    }
    Some(lines.text())
}

pub fn remove(text: &str, section: &str, name: &str) -> Option<String> {
    let mut lines = Lines::new(text);
    let servers = lines.find(&lines.root(), section)?;
    let entry = lines.find(&lines.block(servers.start + 1..servers.end, INDENT), name)?;
    // A key with nothing under it would be null rather than an empty table.
    if !(servers.start + 1..entry.start).chain(entry.end..servers.end).any(|line| lines.has_content(line)) {
        lines.set_inline_value(servers.start, " {}");
    }
    lines.0.drain(entry);
    Some(lines.text())
}

/// Values are written as JSON, which YAML reads, so no path can be taken for syntax.
fn render(key: &str, value: &Value, indent: usize) -> Vec<String> {
    let head = format!("{:indent$}{key}:", "");
    match value {
        Value::Object(fields) => {
            let below = fields.iter().flat_map(|(key, value)| render(key, value, indent + INDENT));
            [head].into_iter().chain(below).collect()
        }
        _ => vec![format!("{head} {value}")],
    }
}

/// The keys of one mapping.
struct Block {
    lines: Range<usize>,
    indent: usize,
}

struct Lines(Vec<String>);

impl Lines {
    fn new(text: &str) -> Self {
        Self(text.split_terminator('\n').map(str::to_owned).collect())
    }

    fn text(&self) -> String {
        self.0.iter().flat_map(|line| [line, "\n"]).collect()
    }

    fn indent(&self, line: usize) -> usize {
        self.0[line].len() - self.0[line].trim_start_matches(' ').len()
    }

    fn has_content(&self, line: usize) -> bool {
        !matches!(self.0[line].trim_start().chars().next(), None | Some('#'))
    }

    fn root(&self) -> Block {
        let start = self.0.iter().position(|line| line.starts_with("---")).map_or(0, |line| line + 1);
        let end = self.0.iter().position(|line| line.starts_with("...")).unwrap_or(self.0.len());
        self.block(start..end.max(start), 0)
    }

    fn block(&self, lines: Range<usize>, indent_if_empty: usize) -> Block {
        let first = lines.clone().find(|line| self.has_content(*line));
        Block { lines, indent: first.map_or(indent_if_empty, |line| self.indent(line)) }
    }

    /// The lines of `key` and its value, without the comments and blank lines that follow.
    fn find(&self, block: &Block, key: &str) -> Option<Range<usize>> {
        let start = block.lines.clone().rfind(|line| {
            let name = self.0[*line].split_once(':').map(|(name, _)| name.trim().trim_matches(['"', '\'']));
            self.indent(*line) == block.indent && name == Some(key)
        })?;
        // The dashes of a list may stand level with its key.
        let belongs =
            |line: &usize| self.indent(*line) > block.indent || self.0[*line].trim().starts_with("- ");
        let rest = (start + 1..block.lines.end).filter(|line| self.has_content(*line));
        Some(start..rest.take_while(belongs).last().unwrap_or(start) + 1)
    }

    /// Replaces what stands between a line's key and its comment.
    fn set_inline_value(&mut self, line: usize, value: &str) {
        let line = &mut self.0[line];
        let start = line.find(':').map_or(line.len(), |colon| colon + 1);
        // A `#` starts the comment only if what precedes it is complete, that is, not inside quotes.
        let marks = line[start..].match_indices(" #").map(|(offset, _)| start + offset);
        let end = marks.into_iter().find(|end| parse(&line[..*end]).is_ok()).unwrap_or(line.len());
        let end = line[..end].trim_end().len();
        line.replace_range(start..end, value);
    }
}

fn data(node: &Yaml) -> Value {
    match node {
        Yaml::Value(Scalar::String(text)) | Yaml::Representation(text, ..) => text.as_ref().into(),
        Yaml::Value(Scalar::Boolean(flag)) => (*flag).into(),
        Yaml::Value(Scalar::Integer(number)) => (*number).into(),
        Yaml::Value(Scalar::FloatingPoint(number)) => number.0.into(),
        Yaml::Sequence(items) => items.iter().map(data).collect(),
        Yaml::Mapping(fields) => {
            let name = |key: &Yaml| key.as_str().map_or_else(|| data(key).to_string(), str::to_owned);
            merge(fields.iter().map(|(key, value)| (name(key), data(value))).collect()).into()
        }
        Yaml::Tagged(_, inner) => data(inner),
        _ => Value::Null,
    }
}

/// Applies the merge key, so that the check of an edit sees what a key of ours would hide. A mapping's
/// own keys win, and then those of the earlier source.
fn merge(mut fields: Fields) -> Fields {
    let sources = match fields.shift_remove("<<") {
        Some(Value::Array(sources)) => sources,
        source => Vec::from_iter(source),
    };
    for (key, value) in sources.iter().filter_map(Value::as_object).flatten() {
        fields.entry(key).or_insert_with(|| value.clone());
    }
    fields
}
