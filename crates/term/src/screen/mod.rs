//! What a person sees, and what their keyboard and mouse send. Pure: no clock, thread or file.
//!
//! ```text
//! bytes -> escape -> emulator -> grid -> cells (vt100)
//!                       |          '---> history (text and styles)
//!                       '-> answers to queries
//! ```
//!
//! The emulator owns the cursor, pen, margins and modes, and turns every sequence into a few edits
//! of the grid. A row is read back as a `Line`, which is what history, reflow, repainting and a
//! [`Snapshot`] are made from. Where terminals differ, we do what xterm.js and Alacritty agree on.

mod announced;
mod backlog;
mod cells;
mod charset;
mod display;
mod emulator;
mod geometry;
mod grid;
mod highlight;
mod history;
mod input;
mod line;
mod locator;
mod modes;
mod render;
mod scrolled;
mod snapshot;
mod style;
#[cfg(test)]
mod tests;

pub use announced::{Announced, Attention, Doing};
pub use display::{Screen, fills_row};
pub use geometry::{Point, Size};
pub use highlight::Highlight;
pub use input::{Key, Modifier, MouseAction, paste};
pub use locator::{Filter, Match, Sought};
pub use modes::{Modes, MouseEncoding, MouseTracking};
pub use render::Animation;
pub use snapshot::{Cell, Snapshot};
pub use style::Color;
