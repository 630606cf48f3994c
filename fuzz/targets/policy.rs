//! A policy is read, or refused with a reason.
#![no_main]

use std::io::Write;

use terminal_mcp::sandbox::Policy;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Bare, in any encoding, and where a path and a domain go, which random text would seldom reach.
    let text = String::from_utf8_lossy(bytes);
    let path = format!(r#"{{"filesystem": {{"blocked": ["{text}"]}}}}"#);
    let domain = format!(r#"{{"network": {{"mode": "allowlist", "allowedDomains": ["{text}"]}}}}"#);
    for written in [bytes, path.as_bytes(), domain.as_bytes()] {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(written).unwrap();
        assert!(Policy::load(file.path()).err().is_none_or(|error| !error.message.is_empty()));
    }
});
