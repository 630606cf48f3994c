//! Bytes from a socket are refused, are short, or are a frame that encodes to themselves.
#![no_main]

use terminal_mcp::ipc::frame::{decode, encode};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(Some((frame, length))) = decode(bytes) {
        assert_eq!(encode(frame).unwrap(), bytes[..length]);
    }
});
