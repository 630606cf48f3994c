//! Shells: finding one, installing hooks in it, and handing it commands.
//!
//! A hooked shell prints invisible [`Mark`]s that say when a command begins and ends and when its
//! prompt is up. A command's text is never typed, since a line editor would complete its tabs and
//! expand its `!`. We type a short fixed trigger, and the hooks fetch the text: from a file, or from
//! the terminal itself when the shell is behind a relay or runs as another user.

mod dialect;
mod environment;
mod family;
mod folder;
mod marks;
mod one_shot;
mod pipeline;
mod quote;
mod relay;
mod resolve;
mod variables;

pub use dialect::{Dialect, Hooks, is_shell};
pub use environment::{
    environment, home_dir, inherit, inherited, is_same_name, remember_environment, variable, variable_os,
};
pub use folder::Folder;
pub use marks::{Mark, Piece, Scanner};
pub use quote::quote_word;
pub use relay::is_relay;
pub use resolve::{
    Shell, current_dir, existing_dir, expand, launch_program, unexpected_language, without_nul,
};
pub use variables::write_variable_hooks;
