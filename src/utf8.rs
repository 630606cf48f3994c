//! UTF-8 that arrives in chunks, which can end in the middle of a character.

/// The length of `bytes` without an incomplete character at the end. Invalid bytes count as
/// complete, since no later byte can repair them.
pub fn complete_len(bytes: &[u8]) -> usize {
    let is_incomplete = |&start: &usize| {
        str::from_utf8(&bytes[start..])
            .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    (bytes.len().saturating_sub(3)..bytes.len()).find(is_incomplete).unwrap_or(bytes.len())
}
