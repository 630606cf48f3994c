//! The text around each command's start and end, which is copied out before a flood overwrites it.

use std::collections::VecDeque;
use std::ops::Range;

use super::place::{LineOffset, newlines};

/// How much is kept on each side of a pinned offset.
const PINNED_BYTES: u64 = 4 << 10;

/// Both lists are in order, with no overlap.
#[derive(Default)]
pub(super) struct Pins {
    /// What is still to be copied.
    wanted: VecDeque<Range<u64>>,
    saved: VecDeque<Piece>,
}

pub(super) struct Piece {
    pub start: LineOffset,
    pub bytes: Vec<u8>,
}

impl Piece {
    pub fn range(&self) -> Range<u64> {
        self.start.offset..self.start.offset + self.bytes.len() as u64
    }

    /// The number of newlines before `offset`, or before the piece's end if that comes first.
    pub fn line_at(&self, offset: u64) -> u64 {
        let length = offset.min(self.range().end) - self.start.offset;
        self.start.line + newlines(&self.bytes[..length as usize])
    }
}

impl Pins {
    /// `oldest` is where the text that still exists begins.
    pub fn add(&mut self, offset: u64, oldest: u64) {
        let range = offset.saturating_sub(PINNED_BYTES).max(oldest)..offset + PINNED_BYTES;
        match self.wanted.back_mut().filter(|last| last.end >= range.start) {
            Some(last) => last.end = last.end.max(range.end),
            None => self.wanted.push_back(range),
        }
    }

    pub fn forget_before(&mut self, offset: u64) {
        while self.take_before(offset).is_some() {}
        while self.saved.pop_front_if(|piece| piece.range().end <= offset).is_some() {}
        if let Some(first) = self.saved.front_mut().filter(|piece| piece.start.offset + PINNED_BYTES < offset)
        {
            let bytes = first.bytes[(offset - first.start.offset) as usize..].to_vec();
            *first = Piece { start: LineOffset { offset, line: first.line_at(offset) }, bytes };
        }
    }

    /// The next range to copy, of those before `offset`.
    pub fn take_before(&mut self, offset: u64) -> Option<Range<u64>> {
        let first = self.wanted.front_mut().filter(|first| first.start < offset)?;
        if first.end <= offset {
            return self.wanted.pop_front();
        }
        Some(std::mem::replace(&mut first.start, offset)..offset)
    }

    pub fn save(&mut self, piece: Piece) {
        match self.saved.back_mut().filter(|last| last.range().end == piece.start.offset) {
            Some(last) => last.bytes.extend(piece.bytes),
            None => self.saved.push_back(piece),
        }
    }

    pub fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.saved.iter()
    }

    /// The last piece that begins `before` something, and the next one.
    pub fn around(&self, before: impl Fn(&LineOffset) -> bool) -> (Option<&Piece>, Option<&Piece>) {
        let index = self.saved.partition_point(|piece| before(&piece.start));
        (index.checked_sub(1).map(|last| &self.saved[last]), self.saved.get(index))
    }
}
