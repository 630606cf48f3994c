//! The fast path for a flood: plain lines, coloured or not, eight bytes at a time.

const WORD: usize = 8;
const ONES: u64 = u64::MAX / 0xFF;

/// How much of the start of `bytes` is ASCII lines that can be kept as they are, as from a pipe.
pub fn verbatim_length(bytes: &[u8]) -> usize {
    let is_kept = |byte: u8| (b' '..=b'~').contains(&byte) | (byte == b'\n') | (byte == b'\t');
    // With no early exit, a block's test compiles to vector code.
    let blocks = bytes.as_chunks::<64>().0.iter();
    64 * blocks.take_while(|block| block.iter().fold(true, |all, byte| all & is_kept(*byte))).count()
}

/// Copies the start of `bytes` that needs no cursor to `text`, without colours or the return before
/// each newline. Returns the numbers of bytes read and written.
pub fn copy_plain(bytes: &[u8], text: &mut [u8]) -> (usize, usize) {
    let (mut read, mut written) = (0, 0);
    while written + WORD <= text.len() {
        if let Some(word) = bytes[read..].first_chunk::<WORD>() {
            text[written..written + WORD].copy_from_slice(word);
            let printable = printable_length(u64::from_le_bytes(*word));
            read += printable;
            written += printable;
            if printable == WORD {
                continue;
            }
        }
        let (skipped, kept) = match bytes[read..] {
            [b'\r', b'\n', ..] => (1, 1),
            [0x1b, b'[', ref params @ ..] => {
                match params.iter().position(|byte| !(b'0'..=b';').contains(byte)) {
                    Some(at) if params[at] == b'm' => (at + 3, 0),
                    _ => break,
                }
            }
            [b' '..=b'~' | b'\n' | b'\t', ..] => (0, 1),
            [0x80..=0xFF, ..] => match first_character(&bytes[read..]) {
                Some(character) if !character.is_control() && written + 4 <= text.len() => {
                    (0, character.len_utf8())
                }
                _ => break,
            },
            _ => break,
        };
        read += skipped;
        for _ in 0..kept {
            text[written] = bytes[read];
            read += 1;
            written += 1;
        }
    }
    (read, written)
}

/// How many of the word's bytes, from its low end, are printable ASCII.
fn printable_length(word: u64) -> usize {
    // A byte under 0x20 borrows and one over 0x7E carries, and either sets its top bit. That can
    // spill into the bytes above it, which no longer count.
    let others = (word.wrapping_sub(ONES * 0x20) | word.wrapping_add(ONES) | word) & (ONES * 0x80);
    others.trailing_zeros() as usize / 8
}

pub fn first_character(bytes: &[u8]) -> Option<char> {
    match *bytes.first()? {
        byte @ ..0x80 => Some(byte.into()),
        _ => bytes[..bytes.len().min(4)].utf8_chunks().next()?.valid().chars().next(),
    }
}
