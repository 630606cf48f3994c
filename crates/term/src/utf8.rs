//! Bytes to UTF-8: files however they were saved, and chunks that end in the middle of a character.

use std::io;
use std::io::{BufRead, Read};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// The text of a UTF-8 or UTF-16 file, without its byte order mark. Invalid bytes become U+FFFD.
pub fn decode_file(bytes: &[u8]) -> String {
    unmarked_encoding(bytes).decode(bytes).0.into_owned()
}

/// [`decode_file`] for a file that is read as it is needed.
pub fn decode_stream<R: BufRead>(mut file: R) -> io::Result<impl Read + use<R>> {
    let encoding = unmarked_encoding(file.fill_buf()?);
    Ok(DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding))
        .bom_override(true)
        .strip_bom(true)
        .build(file))
}

/// The encoding of a file that has no byte order mark. Our formats begin with an ASCII character, which
/// in UTF-16 has a zero byte.
fn unmarked_encoding(start: &[u8]) -> &'static Encoding {
    match start {
        [1..=255, 0, ..] => UTF_16LE,
        [0, 1..=255, ..] => UTF_16BE,
        _ => UTF_8,
    }
}

/// The length of `bytes` without an incomplete character at the end. Invalid bytes count as
/// complete, since no later byte can repair them.
pub fn complete_len(bytes: &[u8]) -> usize {
    let is_incomplete = |&start: &usize| {
        str::from_utf8(&bytes[start..])
            .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    (bytes.len().saturating_sub(3)..bytes.len()).find(is_incomplete).unwrap_or(bytes.len())
}
