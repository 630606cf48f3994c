//! How messages are cut out of a stream of bytes. Pure.
//!
//! ```text
//! version (1 byte) | kind (1 byte) | length (4 bytes, big-endian) | body
//! ```
//!
//! Every frame starts with the version, so a peer from another release is noticed at the first byte.

use term::error::{Code, Error, Result};

/// Raise it when a message changes so that the release before could misread it.
const VERSION: u8 = 2;
/// As much as a session keeps of its output.
const MAX_BODY_BYTES: usize = 64 << 20;

const HEADER_BYTES: usize = 6;
const JSON: u8 = b'j';
const OUTPUT: u8 = b'o';

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Frame<'a> {
    Json(&'a [u8]),
    /// Bytes for a terminal, which need not be text.
    Output(&'a [u8]),
}

/// The frame that `bytes` start with, and how many of them it takes. None until all of it is there.
pub fn decode(bytes: &[u8]) -> Result<Option<(Frame<'_>, usize)>> {
    if let Some(version) = bytes.first().filter(|&&version| version != VERSION) {
        let message = format!(
            "Two releases of terminal-mcp met, with protocols {VERSION} and {version}. Restart the older one."
        );
        return Err(Error::new(Code::Unsupported, message));
    }
    let Some((&[_, kind, length @ ..], rest)) = bytes.split_first_chunk::<HEADER_BYTES>() else {
        return Ok(None);
    };
    let frame = match kind {
        JSON => Frame::Json,
        OUTPUT => Frame::Output,
        _ => return Err(Error::invalid(format!("A frame is of the unknown kind {kind}."))),
    };
    let length = bounded(u32::from_be_bytes(length) as usize)?;
    Ok(rest.get(..length).map(|body| (frame(body), HEADER_BYTES + length)))
}

pub fn encode(frame: Frame<'_>) -> Result<Vec<u8>> {
    let (kind, body) = match frame {
        Frame::Json(body) => (JSON, body),
        Frame::Output(body) => (OUTPUT, body),
    };
    Ok([&[VERSION, kind], &(bounded(body.len())? as u32).to_be_bytes()[..], body].concat())
}

fn bounded(length: usize) -> Result<usize> {
    if length <= MAX_BODY_BYTES {
        return Ok(length);
    }
    let most = MAX_BODY_BYTES >> 20;
    Err(Error::new(
        Code::Limit,
        format!("At most {most} MB go to or from a shared or kept session at once. Use parts."),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_comes_out_whole_and_only_when_whole() {
        for frame in [Frame::Json(b"{}"), Frame::Output(b"\xff\x00\x1b["), Frame::Output(b"")] {
            let bytes = encode(frame).unwrap();
            for cut in 0..bytes.len() {
                assert_eq!(decode(&bytes[..cut]), Ok(None));
            }
            assert_eq!(decode(&bytes.repeat(2)), Ok(Some((frame, bytes.len()))));
        }
    }

    #[test]
    fn a_bad_header_is_refused_before_its_body_comes() {
        let code = |bytes| decode(bytes).unwrap_err().code;
        assert_eq!(code(b"\x01"), Code::Unsupported);
        assert_eq!(code(b"\x02?\0\0\0\x01"), Code::InvalidArgument);
        assert_eq!(code(b"\x02j\x04\0\0\x01"), Code::Limit);
        assert_eq!(decode(b"\x02j\x04\0\0\0"), Ok(None));
    }
}
