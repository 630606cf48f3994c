//! TOML, through a document that keeps comments and layout.

use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::{EditResult, syntax_error};

pub fn parse(text: &str) -> EditResult<Value> {
    let document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start.min(text.len()))];
        syntax_error(before.split(|byte| *byte == b'\n').count(), error.message())
    })?;
    Ok(data(&document.as_table().clone().into_inline_table().into()))
}

pub fn set(text: &str, parents: &[&str], key: &str, value: &Value) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let mut item = document.as_item_mut();
    for parent in parents {
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        item = item.as_table_like_mut()?.entry(parent).or_insert(implicit.into());
    }
    let has_headers = item.as_table().is_some_and(|table| !table.is_dotted());
    let table: &mut dyn TableLike = item.as_table_like_mut()?;
    match (table.get_mut(key).and_then(Item::as_value_mut), toml(value)?) {
        (Some(old), mut new) => {
            // The decor is the comment at the end of the line.
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        (None, toml_edit::Value::InlineTable(new)) if has_headers => {
            drop(table.insert(key, new.into_table().into()))
        }
        (None, new) => drop(table.insert(key, new.into())),
    }
    Some(document.to_string())
}

pub fn remove(text: &str, section: &str, name: &str) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    document.get_mut(section)?.as_table_like_mut()?.remove(name)?;
    Some(document.to_string())
}

fn data(value: &toml_edit::Value) -> Value {
    match value {
        toml_edit::Value::String(text) => text.value().as_str().into(),
        toml_edit::Value::Integer(number) => (*number.value()).into(),
        toml_edit::Value::Float(number) => (*number.value()).into(),
        toml_edit::Value::Boolean(flag) => (*flag.value()).into(),
        toml_edit::Value::Datetime(time) => time.value().to_string().into(),
        toml_edit::Value::Array(items) => items.iter().map(data).collect(),
        toml_edit::Value::InlineTable(fields) => {
            fields.iter().map(|(key, value)| (key, data(value))).collect()
        }
    }
}

/// `None` for what no entry of ours holds.
fn toml(value: &Value) -> Option<toml_edit::Value> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Array(items) => items.iter().map(toml).collect(),
        Value::Object(fields) => fields.iter().map(|(key, value)| Some((key, toml(value)?))).collect(),
        _ => None,
    }
}
