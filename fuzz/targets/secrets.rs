//! A known secret is masked whatever surrounds it and wherever the stream is cut, and no file upsets the readers.
#![no_main]

use std::sync::LazyLock;

use policy::secrets::{Masker, Secrets, assigned_in, filled_by, in_file, in_variable, loaded_by};

const VALUE: &str = "Zq8xV2mK9pLw4Rt7Yb3Nc6Hd";

static SECRETS: LazyLock<Secrets> = LazyLock::new(|| {
    let mut secrets = Secrets::default();
    secrets.learn(in_variable("API_TOKEN", VALUE, &[]));
    secrets
});

libfuzzer_sys::fuzz_target!(|input: (u8, &[u8], &[u8])| {
    let (size, before, after) = input;
    // The newline ends an escape sequence, which would take the value's first letter.
    let stream = [before, b"\n", VALUE.as_bytes(), after].concat();
    for make in [Masker::for_pipe, Masker::for_terminal] {
        let mut masker = make(SECRETS.clone());
        let mut shown = Vec::from_iter(stream.chunks(usize::from(size) + 1).flat_map(|it| masker.mask(it)));
        shown.extend(masker.mask_last(b""));
        assert!(!String::from_utf8_lossy(&shown).contains(VALUE));
    }
    let text = String::from_utf8_lossy(after);
    drop((in_file(&text, &[]), assigned_in(&text, &[]), filled_by(&text, &[]), loaded_by(&text)));
});
