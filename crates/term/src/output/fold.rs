//! Folds each run of one repeated line into that line and a count.

/// A run is folded only if its repeats take this many bytes.
const MIN_SAVING: usize = 80;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Direction {
    #[default]
    Forward,
    /// From the end: the chunks come last first, each with its bytes reversed.
    Backward,
}

/// One end of a text.
#[derive(Debug, Default)]
pub struct Folded {
    pub text: String,
    /// It is all of the text.
    pub is_whole: bool,
    /// For each fold: how far from this end its line stops, and how many lines it hides.
    folds: Vec<(usize, u64)>,
}

impl Folded {
    pub fn unfolded(text: String, is_whole: bool) -> Self {
        Self { text, is_whole, folds: Vec::new() }
    }

    /// How many lines are hidden in the `bytes` nearest to this end.
    pub fn hidden_lines(&self, bytes: usize) -> u64 {
        self.folds.iter().filter(|(end, _)| *end <= bytes).map(|(_, lines)| lines).sum()
    }
}

/// Reads `chunks` until it has `reach` bytes of folded text.
pub fn fold(chunks: impl Iterator<Item = Vec<u8>>, direction: Direction, reach: usize) -> Folded {
    let mut folder = Folder { direction, ..Folder::default() };
    let is_whole = chunks.chain([b"\n".to_vec()]).all(|chunk| folder.feed(&chunk, reach));
    folder.end_run();
    let Folder { mut text, folds, partial, .. } = folder;
    text.extend(partial);
    text.truncate(text.len() - usize::from(is_whole));
    if direction == Direction::Backward {
        text.reverse();
    }
    Folded { text: text.utf8_chunks().map(|chunk| chunk.valid()).collect(), is_whole, folds }
}

#[derive(Default)]
struct Folder {
    direction: Direction,
    text: Vec<u8>,
    folds: Vec<(usize, u64)>,
    /// The line of the current run, with its newline.
    line: Vec<u8>,
    count: u64,
    partial: Vec<u8>,
}

impl Folder {
    /// Returns false once it has enough.
    fn feed(&mut self, mut bytes: &[u8], reach: usize) -> bool {
        while !bytes.is_empty() {
            if self.text.len() >= reach || self.partial.len() >= reach {
                return false;
            }
            let repeats = if self.partial.is_empty() { leading_repeats(bytes, &self.line) } else { 0 };
            self.count += repeats as u64;
            bytes = &bytes[repeats * self.line.len()..];
            let end = memchr::memchr(b'\n', bytes).map_or(bytes.len(), |at| at + 1);
            self.partial.extend_from_slice(&bytes[..end]);
            bytes = &bytes[end..];
            if self.partial.ends_with(b"\n") {
                if self.partial != self.line {
                    self.end_run();
                    std::mem::swap(&mut self.line, &mut self.partial);
                }
                self.count += 1;
                self.partial.clear();
            }
        }
        true
    }

    fn end_run(&mut self) {
        let count = std::mem::take(&mut self.count);
        if count < 2 || (count as usize - 1) * self.line.len() < MIN_SAVING {
            return (0..count).for_each(|_| self.text.extend_from_slice(&self.line));
        }
        let line = &self.line[..self.line.len() - 1];
        let note = format!("{} [repeated {count} times]", if line.is_empty() { "(blank)" } else { "" });
        match self.direction {
            Direction::Forward => self.text.extend(line.iter().copied().chain(note.bytes())),
            Direction::Backward => self.text.extend(note.bytes().rev().chain(line.iter().copied())),
        }
        self.folds.push((self.text.len(), count - 1));
        self.text.push(b'\n');
    }
}

/// How many times `bytes` begin with `unit`.
fn leading_repeats(bytes: &[u8], unit: &[u8]) -> usize {
    if unit.is_empty() || !bytes.starts_with(unit) {
        return 0;
    }
    // One comparison covers a chunk that holds nothing else.
    if bytes[unit.len()..] == bytes[..bytes.len() - unit.len()] {
        return bytes.len() / unit.len();
    }
    bytes.chunks_exact(unit.len()).take_while(|line| *line == unit).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_directions_give_the_same_text_however_it_is_chunked() {
        let text = format!("a\n{}b\nb\n{}last", "wärning\n".repeat(500), "\n".repeat(90));
        let expected = "a\nwärning [repeated 500 times]\nb\nb\n(blank) [repeated 90 times]\nlast";
        let reversed = Vec::from_iter(text.bytes().rev());
        for size in [1, 2, 7, 100, 10_000] {
            for (bytes, direction) in
                [(text.as_bytes(), Direction::Forward), (&reversed, Direction::Backward)]
            {
                let folded = fold(bytes.chunks(size).map(<[u8]>::to_vec), direction, 1000);
                assert_eq!((folded.text.as_str(), folded.is_whole), (expected, true));
                assert_eq!(folded.hidden_lines(expected.len()), 588);
            }
        }
    }
}
