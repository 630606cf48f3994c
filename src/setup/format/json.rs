//! JSON, through a syntax tree that keeps every comment and space.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::{EditResult, syntax_error};

/// The parser's defaults also accept mistakes that every client rejects, such as a missing comma.
const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

fn tree(text: &str) -> EditResult<CstRootNode> {
    CstRootNode::parse(text, &DIALECT).map_err(|error| syntax_error(error.line_display(), error.kind()))
}

pub fn parse(text: &str) -> EditResult<Value> {
    Ok(tree(text)?.to_serde_value().unwrap_or_default())
}

pub fn set(text: &str, parents: &[&str], key: &str, value: &Value) -> Option<String> {
    let root = tree(text).ok()?;
    let mut object = root.object_value_or_set();
    for parent in parents {
        let found = property(&object, parent);
        object = found.unwrap_or_else(|| object.append(parent, CstInputValue::Null)).object_value_or_set();
    }
    match property(&object, key) {
        Some(existing) => existing.set_value(input(value)),
        None => drop(object.append(key, input(value))),
    }
    Some(root.to_string())
}

pub fn remove(text: &str, section: &str, name: &str) -> Option<String> {
    let root = tree(text).ok()?;
    let servers = property(&root.object_value()?, section)?.object_value()?;
    while let Some(entry) = property(&servers, name) {
        entry.remove();
    }
    Some(root.to_string())
}

/// Of a repeated key, clients read the last. `CstObject::get` gives the first.
fn property(object: &CstObject, key: &str) -> Option<CstObjectProp> {
    object.properties().into_iter().rfind(|each| each.decoded_name().as_deref() == Some(key))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}
