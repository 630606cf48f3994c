//! Changing one entry of a JSON, TOML or YAML text, and nothing else in it.
//!
//! Each format can parse a text into plain data, set the value at a path, and remove it. No edit is
//! trusted: the result is parsed again, and must be the old data with exactly that change.

mod json;
#[cfg(test)]
mod tests;
mod toml;
mod yaml;

use serde_json::Value;

pub type Fields = serde_json::Map<String, Value>;

/// The error finishes the sentence "The file is left untouched: …".
type EditResult<T> = Result<T, String>;

#[derive(Clone, Copy)]
pub struct Format {
    parse: fn(text: &str) -> EditResult<Value>,
    set: fn(text: &str, parents: &[&str], key: &str, value: &Value) -> Option<String>,
    remove: fn(text: &str, section: &str, name: &str) -> Option<String>,
}

/// With comments and trailing commas, which several clients allow.
pub const JSON: Format = Format { parse: json::parse, set: json::set, remove: json::remove };
pub const TOML: Format = Format { parse: toml::parse, set: toml::set, remove: toml::remove };
pub const YAML: Format = Format { parse: yaml::parse, set: yaml::set, remove: yaml::remove };

pub enum Edit {
    Add(Fields),
    /// Sets these fields, and keeps the entry's others.
    Update(Fields),
    Remove,
}

impl Format {
    /// The entry `name` of the top-level table `section`.
    pub fn entry(self, text: &str, section: &str, name: &str) -> EditResult<Option<Value>> {
        Ok(self.split(text, section)?.0.remove(name))
    }

    pub fn edit(self, text: &str, section: &str, name: &str, edit: &Edit) -> EditResult<String> {
        let (mut servers, rest) = self.split(text, section)?;
        let edited = match edit {
            Edit::Add(fields) => {
                servers.insert(name.into(), fields.clone().into());
                (self.set)(text, &[section], name, &servers[name])
            }
            Edit::Update(fields) => fields.iter().try_fold(text.to_owned(), |text, (key, value)| {
                let old = servers.get_mut(name)?.as_object_mut()?.insert(key.clone(), value.clone());
                if old.as_ref() == Some(value) {
                    Some(text)
                } else {
                    (self.set)(&text, &[section, name], key, value)
                }
            }),
            Edit::Remove => servers.remove(name).and_then(|_| (self.remove)(text, section, name)),
        };
        let lacks_final_newline = !text.is_empty() && !text.ends_with('\n');
        let edited =
            edited.map(|new| if lacks_final_newline { new.trim_end_matches('\n').into() } else { new });
        let expected = Ok((servers, rest));
        edited.filter(|edited| self.split(edited, section) == expected).ok_or_else(|| {
            let by_hand = match edit {
                Edit::Add(fields) | Edit::Update(fields) => {
                    format!("Give \"{name}\" {}", Value::from(fields.clone()))
                }
                Edit::Remove => format!("Remove \"{name}\""),
            };
            format!(
                "\"{section}\" is written in a style that setup cannot edit safely. {by_hand} there by hand"
            )
        })
    }

    /// The table of servers, and all the other settings.
    fn split(self, text: &str, section: &str) -> EditResult<(Fields, Fields)> {
        let mut rest = as_table((self.parse)(text)?, "its top level")?;
        let servers = as_table(rest.remove(section).unwrap_or_default(), &format!("\"{section}\""))?;
        Ok((servers, rest))
    }
}

fn as_table(value: Value, what: &str) -> EditResult<Fields> {
    match value {
        Value::Object(fields) => Ok(fields),
        Value::Null => Ok(Fields::new()),
        _ => Err(format!("{what} should hold names and values, not a list or a single value")),
    }
}

fn syntax_error(line: usize, cause: impl std::fmt::Display) -> String {
    format!("line {line} cannot be parsed ({cause}). Fix that line and run setup again")
}
