//! Reading a file of settings.

use std::io::{self, Read};
use std::path::Path;

/// Far more than any real file, but stops the read if /dev/zero is given by mistake.
const MAX_FILE_BYTES: u64 = 1 << 20;

pub fn read_small_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        Err(io::Error::other("it is larger than 1 MB"))
    } else {
        Ok(bytes)
    }
}
