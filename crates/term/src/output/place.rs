//! Places in a transcript.

use std::ops::Range;

/// An offset, and the number of newlines before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LineOffset {
    pub offset: u64,
    pub line: u64,
}

/// One command's part of a transcript.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Section {
    pub start: LineOffset,
    /// It may be past the transcript's end.
    pub end: u64,
    pub command_id: Option<u64>,
}

impl Section {
    /// All that follows `start`.
    pub fn open(start: LineOffset) -> Self {
        Self { start, end: u64::MAX, command_id: None }
    }

    pub fn range(self) -> Range<u64> {
        self.start.offset..self.end
    }
}

pub(super) fn newlines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}
