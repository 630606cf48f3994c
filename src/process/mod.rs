//! All that it takes to start a program: its shell, environment and private folder.

mod environment;
mod folder;
mod one_shot;
mod private;
mod program;
mod resolve;
mod spec;

pub use crate::os::{own_environment, remember_environment};
pub use environment::{environment, inheritable, inherited, outer_rules, variable};
pub use folder::Folder;
pub use one_shot::hide_command;
pub use private::HISTORY_FILE;
pub use program::{Program, spawn};
pub use resolve::{Shell, current_dir, existing_dir, expand, unexpected_language};
pub use spec::SessionSpec;
