//! YAML. One library edits it, keeping every comment, and another reads it, so that the check of an edit
//! does not rest on the editor's own view.

use saphyr::{LoadableYamlNode, Scalar, Yaml};
use serde_json::{Value, json};
use yaml_edit::{Document, YamlFile};

use super::{EditResult, Fields, syntax_error};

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
    let file: YamlFile = text.parse().ok()?;
    let mut mapping = file.ensure_document().as_mapping()?;
    for (depth, parent) in parents.iter().enumerate() {
        let Some(inner) = mapping.get_mapping(*parent) else {
            let nest = |inner, key: &&str| json!({ *key: inner });
            let nested = parents[depth + 1..].iter().chain([&key]).rev().fold(value.clone(), nest);
            return set(text, &parents[..depth], parent, &nested);
        };
        mapping = inner;
    }
    let new: Document = render("new", value, 0).parse().ok()?;
    mapping.set(key, new.get("new")?);
    Some(file.to_string())
}

pub fn remove(text: &str, section: &str, name: &str) -> Option<String> {
    let file: YamlFile = text.parse().ok()?;
    file.document()?.get_mapping(section)?.remove(name)?;
    Some(file.to_string())
}

/// Values are written as JSON, which YAML reads, so no path can be taken for syntax.
fn render(key: &str, value: &Value, indent: usize) -> String {
    let rest = match value {
        Value::Object(fields) if !fields.is_empty() => {
            let below = fields.iter().map(|(key, value)| render(key, value, indent + 2));
            format!("\n{}", String::from_iter(below))
        }
        _ => format!(" {value}\n"),
    };
    format!("{:indent$}{key}:{rest}", "")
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
