//! Escape sequences: the syntax only. What a sequence means is up to the caller.
//!
//! A [`Parser`] takes a stream in chunks. [`sequences`] finds the complete sequences in one buffer,
//! for callers that pass on or remove their exact bytes.
//!
//! The `vte` crate does not fit here. It buffers an OSC without limit, delivers text one character at
//! a time, and hides a half-received sequence, which a repaint has to pass on.

mod csi;
mod parser;
mod scan;

pub use csi::Csi;
pub use parser::{Handler, Parser};
pub use scan::{Kind, Sequence, sequences, strip};

pub const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;

/// A [`Parser`] truncates a sequence to this length. We have no use for the longer ones, such as
/// images and clipboard contents.
pub const MAX_SEQUENCE_BYTES: usize = 4096;
