//! Key names are refused, or come to some bytes.
#![no_main]

use term::screen::{Key, Modes};

libfuzzer_sys::fuzz_target!(|names: &str| {
    for key in Key::parse_all(names).unwrap_or_default() {
        assert!(!key.encode(&Modes::default()).is_empty());
    }
});
