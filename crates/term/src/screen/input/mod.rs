//! What a terminal sends for keys, the mouse and pasted text, given the program's modes.

mod key;
mod key_names;
mod mouse;
mod paste;

pub use key::Key;
pub use mouse::{Modifier, MouseAction};
pub use paste::paste;
