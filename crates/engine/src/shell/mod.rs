//! Shells: the hooks that we install in one, and how it is handed commands.
//!
//! A hooked shell prints invisible [`Mark`]s that say when a command begins and ends and when its
//! prompt is up. A command's text is never typed, since a line editor would complete its tabs and
//! expand its `!`. We type a short fixed trigger, and the hooks fetch the text: from a file, or from
//! the terminal itself when the shell is behind a relay or runs as another user.

mod dialect;
mod family;
mod marks;
mod multiplexer;
mod phase;
mod pipeline;
mod quote;
mod relay;
mod stdin;
pub mod transfer;
mod variables;

pub use dialect::{Dialect, Hooks, LOCALE_CATEGORIES, is_shell};
pub use family::{Startup, quote_for_powershell};
pub use marks::{Mark, Piece, Scanner};
pub use multiplexer::{MULTIPLEXER_FOLDERS, MULTIPLEXER_SIGNS, START_TRIES, names_a_sign};
pub use phase::Phase;
pub use quote::{quote_word, without_nul};
pub use relay::is_relay;
pub use stdin::with_stdin;
pub use variables::{variable_hooks, variable_reporter};
