//! A secret, or the start of one, that was found in a text.

use std::ops::Range;

use super::visible::Text;

/// A longer value is judged by its start.
pub const MAX_JUDGED_BYTES: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Whole,
    /// It is a secret as it stands, and more of it may follow.
    Growing,
    /// It may be the start of a secret.
    Partial {
        holds: bool,
    },
}

pub struct Hit {
    /// Where the text begins by which it is recognized.
    pub context: usize,
    pub range: Range<usize>,
    pub name: String,
    /// Of hits that overlap, the highest gives the name: a known value, then a format, then a place.
    pub rank: u8,
    pub state: State,
}

impl Hit {
    pub const KNOWN: u8 = 2;

    pub fn guess(context: usize, range: Range<usize>, name: String, state: State, text: &Text) -> Self {
        let state = if state == State::Whole && text.is_open(range.end) { State::Growing } else { state };
        Self { context, range, name, rank: 1, state }
    }
}
