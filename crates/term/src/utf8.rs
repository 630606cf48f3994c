//! Bytes to UTF-8: files however they were saved, and chunks that end in the middle of a character.

use std::io::Read;

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;

/// The text of a file, which is UTF-8 unless a byte order mark says UTF-16. Invalid bytes become U+FFFD.
pub fn decode_file(bytes: &[u8]) -> String {
    UTF_8.decode(bytes).0.into_owned()
}

/// [`decode_file`] for a file that is read as it is needed.
pub fn decode_stream(file: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().encoding(Some(UTF_8)).bom_override(true).strip_bom(true).build(file)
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
