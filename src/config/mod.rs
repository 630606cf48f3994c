//! Settings.
//!
//! `table` declares each setting once, and `--help`, the flags and [`Config`] follow from it. Flags,
//! variables and the library's options each give a [`Layer`] of values as they were written.
//! [`resolve`] takes each setting from the first layer that has it, and reads no file.

mod layer;
mod load;
mod table;
#[cfg(test)]
mod tests;
mod value;

pub use layer::{Layer, Origin, resolve, source};
pub use load::load_rules;
pub use table::{Config, Form, SETTINGS, Setting};
