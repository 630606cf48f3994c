//! Settings.
//!
//! `table` declares each setting once, and `--help`, the flags, the schema and [`Config`] follow from it.
//! Flags, variables, the library's options and files each give a [`Layer`] of values as they were written.
//! [`resolve`] takes each setting from the first layer that has it, and reads no file. [`load`] finds the
//! files too.

mod file;
mod layer;
mod load;
mod resolve;
mod schema;
mod table;
#[cfg(test)]
mod tests;
mod value;

pub use file::{load, tighten};
pub use layer::{Layer, Origin};
pub use load::load_rules;
pub use resolve::resolve;
pub use schema::schema;
pub use table::{Config, Form, SETTINGS, Setting, camel_case};
pub use value::Document;
