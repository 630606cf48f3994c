//! Text that only grows: its recent end in memory, where it can still be edited, and the rest in a
//! file that is reused as a ring.

use std::collections::VecDeque;
use std::io;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::pins::{Piece, Pins};
use super::place::{LineOffset, newlines};

/// How much stays reachable in the spill file.
const RING_BYTES: u64 = 64 << 20;
/// How much stays in memory after a spill: more than any screenful that a program redraws.
const KEEP: usize = 32 << 10;
/// How much is spilled at a time, at least. Finding a line means reading one such block.
const BLOCK: usize = 64 << 10;
/// Edits to text that was already read, remembered for readers that have not been back since.
const MAX_REWINDS: usize = 64;

pub trait Spill: Read + Write + Seek + Send {}
impl<T: Read + Write + Seek + Send> Spill for T {}

/// Makes the spill file, when output first outgrows memory.
pub type OpenSpill = fn() -> io::Result<Box<dyn Spill>>;

/// How far someone has read. The default is the start.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub offset: u64,
    /// Counts edits to text that was already read, so that the reader can be sent back to them.
    pub revision: u64,
}

#[derive(Default)]
pub(super) struct Store {
    /// Valid UTF-8.
    pub recent: Vec<u8>,
    /// Where `recent` begins.
    base: LineOffset,
    /// Where each block in the spill file begins.
    blocks: VecDeque<LineOffset>,
    spill: Option<Box<dyn Spill>>,
    open_spill: Option<OpenSpill>,
    pins: Pins,
    /// Edits, in rising order of both offset and revision.
    rewinds: VecDeque<Position>,
    /// The furthest that anyone has read.
    handed_out: Position,
}

impl Store {
    pub fn new(open_spill: OpenSpill) -> Self {
        Self { open_spill: Some(open_spill), ..Self::default() }
    }

    pub fn end(&self) -> u64 {
        self.base.offset + self.recent.len() as u64
    }

    /// From here on all text can still be read. Before it, only what was pinned can.
    pub fn oldest(&self) -> LineOffset {
        self.blocks.front().copied().unwrap_or(self.base)
    }

    /// Keeps the text on both sides of the current end, whatever follows.
    pub fn pin(&mut self) {
        self.pins.add(self.end(), self.oldest().offset);
    }

    pub fn unpin_before(&mut self, offset: u64) {
        self.pins.forget_before(offset);
    }

    /// The parts of `range` that can still be read. Text is missing between each and the next.
    pub fn kept(&self, range: Range<u64>) -> Vec<Range<u64>> {
        let oldest = self.oldest().offset;
        let pinned = self.pins.pieces().map(Piece::range).take_while(|_| range.start < oldest);
        let mut parts: Vec<Range<u64>> = Vec::new();
        for part in pinned.chain(std::iter::once(oldest..self.end())) {
            let part = part.start.max(range.start)..part.end.min(range.end);
            match parts.last_mut() {
                _ if part.is_empty() => {}
                Some(last) if last.end == part.start => last.end = part.end,
                _ => parts.push(part),
            }
        }
        parts
    }

    pub fn position(&mut self) -> Position {
        self.handed_out.offset = self.end();
        self.handed_out
    }

    /// Where a reader must go on from: where it stopped, or an earlier line that has changed since.
    pub fn resume(&self, seen: Position) -> u64 {
        let rewind = self.rewinds.iter().find(|edit| edit.revision > seen.revision);
        rewind.map_or(seen.offset, |edit| edit.offset.min(seen.offset)).min(self.end())
    }

    /// Notes that `recent` was edited at `at`, in the line that begins at `line`.
    pub fn edited(&mut self, line: usize, at: usize) {
        let offset = self.base.offset + line as u64;
        if self.base.offset + at as u64 >= self.handed_out.offset {
            return;
        }
        self.handed_out = Position { offset, revision: self.handed_out.revision + 1 };
        self.rewinds.retain(|edit| edit.offset < offset);
        if self.rewinds.len() == MAX_REWINDS {
            self.rewinds.pop_front();
        }
        self.rewinds.push_back(self.handed_out);
    }

    /// Moves the older part of `recent` out if it has grown large, and says how many bytes went.
    pub fn spill(&mut self) -> usize {
        if self.recent.len() < KEEP + BLOCK {
            return 0;
        }
        let mut cut = self.recent.len() - KEEP;
        match memchr::memrchr(b'\n', &self.recent[cut - BLOCK / 2..cut]) {
            Some(at) => cut = cut - BLOCK / 2 + at + 1,
            None => cut = char_start(&self.recent, cut),
        }
        let end = self.base.offset + cut as u64;
        while self.blocks.front().is_some_and(|block| end - block.offset > RING_BYTES) {
            self.save_pinned(self.blocks.get(1).unwrap_or(&self.base).offset);
            self.blocks.pop_front();
        }
        if self.write_block(cut).is_ok() {
            self.blocks.push_back(self.base);
        } else {
            // On a full disk old output is lost, which readers are told, and the program runs on.
            self.save_pinned(end);
            self.blocks.clear();
        }
        self.base.offset = end;
        self.base.line += newlines(&self.recent[..cut]);
        self.recent.drain(..cut);
        cut
    }

    fn save_pinned(&mut self, before: u64) {
        while let Some(range) = self.pins.take_before(before) {
            let start = LineOffset { offset: range.start, line: self.line_at(range.start) };
            let bytes = self.bytes(range);
            self.pins.save(Piece { start, bytes });
        }
    }

    fn write_block(&mut self, length: usize) -> io::Result<()> {
        let spill = match &mut self.spill {
            Some(spill) => spill,
            none => none.insert(self.open_spill.ok_or(io::ErrorKind::Unsupported)?()?),
        };
        for (at, part) in ring_parts(self.base.offset, length) {
            spill.seek(SeekFrom::Start(at))?;
            spill.write_all(&self.recent[part])?;
        }
        Ok(())
    }

    /// All of `range` if that is kept, and otherwise its part from [`Self::oldest`] on.
    pub fn bytes(&mut self, range: Range<u64>) -> Vec<u8> {
        let end = range.end.min(self.end());
        let oldest = self.oldest().offset;
        if range.start < oldest.min(end)
            && let (Some(piece), _) = self.pins.around(|start| start.offset <= range.start)
            && piece.range().end >= end.min(oldest)
        {
            let index = |offset: u64| (offset - piece.start.offset) as usize;
            let pinned = piece.bytes[index(range.start)..index(end.min(oldest))].to_vec();
            return [pinned, self.bytes(oldest..end)].concat();
        }
        let start = range.start.max(oldest).min(end);
        let mut bytes = vec![0; end.min(self.base.offset).saturating_sub(start) as usize];
        if let Some(spill) = &mut self.spill {
            for (at, part) in ring_parts(start, bytes.len()) {
                let sought = spill.seek(SeekFrom::Start(at));
                if sought.and_then(|_| spill.read_exact(&mut bytes[part.clone()])).is_err() {
                    bytes[part].fill(b'?');
                }
            }
        }
        let index = |offset: u64| offset.saturating_sub(self.base.offset) as usize;
        bytes.extend_from_slice(&self.recent[index(start)..index(end)]);
        bytes
    }

    /// None if that is so far back that it has left memory.
    pub fn newlines_since(&self, offset: u64) -> Option<u64> {
        Some(self.recent.get(offset.checked_sub(self.base.offset)? as usize..).map_or(0, newlines))
    }

    /// The number of newlines before `offset`.
    pub fn line_at(&mut self, offset: u64) -> u64 {
        if offset < self.oldest().offset
            && let (Some(piece), _) = self.pins.around(|start| start.offset <= offset)
        {
            return piece.line_at(offset);
        }
        let (block, _) = self.block(|start| start.offset <= offset);
        if block.offset == self.base.offset {
            let length = (offset.saturating_sub(block.offset) as usize).min(self.recent.len());
            return block.line + newlines(&self.recent[..length]);
        }
        block.line + newlines(&self.bytes(block.offset..offset))
    }

    /// The offset just after that many newlines, or the next that exists.
    pub fn start_of_line(&mut self, line: u64) -> u64 {
        if line <= self.oldest().line {
            let (piece, next) = self.pins.around(|start| start.line < line);
            let found = piece.and_then(|Piece { start, bytes }| {
                let at = memchr::memchr_iter(b'\n', bytes).nth((line - start.line - 1) as usize)?;
                Some(start.offset + at as u64 + 1)
            });
            return found.unwrap_or(next.map_or(self.oldest(), |piece| piece.start).offset);
        }
        let (block, end) = self.block(|start| start.line < line);
        let Some(skip) = line.checked_sub(block.line + 1) else { return block.offset };
        let bytes = self.bytes(block.offset..end);
        memchr::memchr_iter(b'\n', &bytes).nth(skip as usize).map_or(end, |at| block.offset + at as u64 + 1)
    }

    /// The last block that begins `before` something, or else the first; and where it ends.
    fn block(&self, before: impl Fn(&LineOffset) -> bool) -> (LineOffset, u64) {
        if before(&self.base) || self.blocks.is_empty() {
            return (self.base, self.end());
        }
        let index = self.blocks.partition_point(before).saturating_sub(1);
        (self.blocks[index], self.blocks.get(index + 1).unwrap_or(&self.base).offset)
    }
}

/// Where in the file `length` bytes from `offset` lie, and which of them: two parts if they wrap.
fn ring_parts(offset: u64, length: usize) -> impl Iterator<Item = (u64, Range<usize>)> {
    let at = offset % RING_BYTES;
    let first = length.min((RING_BYTES - at) as usize);
    [(at, 0..first), (0, first..length)].into_iter().filter(|(_, part)| !part.is_empty())
}

/// The start of the character that `at` falls in.
pub(super) fn char_start(text: &[u8], at: usize) -> usize {
    (0..=at).rev().find(|&index| text.get(index).is_none_or(|byte| byte & 0xC0 != 0x80)).unwrap_or(0)
}
