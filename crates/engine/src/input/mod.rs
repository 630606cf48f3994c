//! Typing, for our own terminals and a person's panes alike: an action becomes [`Stroke`]s, which
//! [`type_paced`] sends, and [`same_target`] says whether they would reach what they were meant for.

mod lines;
mod steps;
mod stroke;
mod target;
mod typing;

pub use lines::{has_altered, has_repl_command, keep_blocks_open, quote_tabs};
pub use steps::{Step, has_enter, plain_text, steps, text_of};
pub use stroke::{END_OF_INPUT, INTERRUPT_KEYS, Stroke, plain_controls, strokes};
pub use target::{Change, Intent, Target, has_gone_on, is_meant_for_other, same_target};
pub use typing::{ESCAPE_DELAY, Keyboard, READ_TIMEOUT, type_paced, type_slowly};
