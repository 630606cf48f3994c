//! The lines of UTF-8 text, whether they end in LF, CRLF or CR.

use std::io;
use std::io::BufRead;

/// Far past any real event, and keeps a file that is no recording from filling memory.
const MAX_LINE_BYTES: usize = 64 << 20;

pub struct RawLine {
    pub text: String,
    /// False for a last line that has no line ending.
    pub ended: bool,
}

pub struct LineReader<R> {
    bytes: io::Bytes<R>,
    after_cr: bool,
}

impl<R: BufRead> LineReader<R> {
    pub fn new(reader: R) -> Self {
        Self { bytes: reader.bytes(), after_cr: false }
    }

    pub fn next_line(&mut self) -> io::Result<Option<RawLine>> {
        let line = |bytes: &[u8], ended| RawLine { text: String::from_utf8_lossy(bytes).into_owned(), ended };
        let mut bytes = Vec::new();
        while let Some(byte) = self.bytes.next().transpose()? {
            let after_cr = std::mem::replace(&mut self.after_cr, byte == b'\r');
            match byte {
                b'\n' if after_cr => {}
                b'\n' | b'\r' => return Ok(Some(line(&bytes, true))),
                _ if bytes.len() == MAX_LINE_BYTES => {
                    return Err(io::Error::other(format!("a line is over {} MB", MAX_LINE_BYTES >> 20)));
                }
                _ => bytes.push(byte),
            }
        }
        Ok((!bytes.is_empty()).then(|| line(&bytes, false)))
    }
}
