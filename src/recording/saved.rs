//! The lines of a text file however it was saved: UTF-8 or UTF-16, with LF, CRLF or CR.

use std::io::{self, BufRead};

/// Far past any real event, and keeps a file that is no recording from filling memory.
const MAX_LINE_UNITS: usize = 64 << 20;

const LF: u16 = b'\n' as u16;
const CR: u16 = b'\r' as u16;

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Utf8,
    Utf16Le,
    Utf16Be,
}

pub struct SavedLine {
    pub text: String,
    /// False for a last line that has no line ending.
    pub ended: bool,
}

pub struct SavedLines<R> {
    bytes: io::Bytes<R>,
    encoding: Encoding,
    after_cr: bool,
}

impl<R: BufRead> SavedLines<R> {
    pub fn new(mut reader: R) -> io::Result<Self> {
        // With no byte order mark, the zero byte of the opening `{` gives the byte order.
        let encoding = match reader.fill_buf()? {
            [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => Encoding::Utf16Le,
            [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => Encoding::Utf16Be,
            _ => Encoding::Utf8,
        };
        Ok(Self { bytes: reader.bytes(), encoding, after_cr: false })
    }

    pub fn next_line(&mut self) -> io::Result<Option<SavedLine>> {
        let mut units = Vec::new();
        while let Some(unit) = self.next_unit()? {
            let after_cr = std::mem::replace(&mut self.after_cr, unit == CR);
            match unit {
                LF if after_cr => {}
                LF | CR => return Ok(Some(SavedLine { text: self.decode(&units), ended: true })),
                _ if units.len() == MAX_LINE_UNITS => {
                    return Err(io::Error::other(format!("a line is over {} MB", MAX_LINE_UNITS >> 20)));
                }
                _ => units.push(unit),
            }
        }
        Ok((!units.is_empty()).then(|| SavedLine { text: self.decode(&units), ended: false }))
    }

    fn next_unit(&mut self) -> io::Result<Option<u16>> {
        let Some(first) = self.bytes.next().transpose()? else { return Ok(None) };
        let join = match self.encoding {
            Encoding::Utf8 => return Ok(Some(first.into())),
            Encoding::Utf16Le => u16::from_le_bytes,
            Encoding::Utf16Be => u16::from_be_bytes,
        };
        Ok(self.bytes.next().transpose()?.map(|second| join([first, second])))
    }

    fn decode(&self, units: &[u16]) -> String {
        if self.encoding != Encoding::Utf8 {
            return String::from_utf16_lossy(units);
        }
        String::from_utf8_lossy(&units.iter().map(|&unit| unit as u8).collect::<Vec<_>>()).into_owned()
    }
}
