//! Control sequences (CSI) and their parameters.

use super::MAX_SEQUENCE_BYTES;

/// As in xterm.js and Alacritty. Further parameters are dropped.
const MAX_PARAMS: usize = 32;

/// A control sequence: `ESC [ prefix params intermediate action`. An absent byte is 0.
#[derive(Default)]
pub struct Csi {
    pub prefix: u8,
    pub intermediate: u8,
    pub action: u8,
    values: [u16; MAX_PARAMS],
    len: usize,
    /// Bit `i` is set when a colon joins value `i` to the one before.
    joined: u64,
}

impl Csi {
    /// Never empty: an omitted parameter is 0.
    pub fn params(&self) -> &[u16] {
        &self.values[..self.len]
    }

    pub fn param(&self, index: usize) -> u16 {
        self.params().get(index).copied().unwrap_or(0)
    }

    /// A parameter for which 0 means 1.
    pub fn count(&self, index: usize) -> u16 {
        self.param(index).max(1)
    }

    /// The values that colons join to the one at `index`.
    pub fn subparams(&self, index: usize) -> &[u16] {
        let count = (self.joined >> (index + 1)).trailing_ones() as usize;
        &self.values[index + 1..index + 1 + count]
    }

    /// Whether a colon, not a semicolon, comes before the value at `index`.
    pub fn is_subparam(&self, index: usize) -> bool {
        self.joined >> index & 1 == 1
    }

    /// Parses what follows `ESC [`. Returns its length if it is complete and well formed.
    pub(super) fn read(&mut self, bytes: &[u8]) -> Option<usize> {
        self.prefix = 0;
        self.intermediate = 0;
        self.len = 0;
        self.joined = 0;
        let mut value = 0u16;
        for (at, &byte) in bytes.iter().take(MAX_SEQUENCE_BYTES - 2).enumerate() {
            match byte {
                b'0'..=b'9' if self.intermediate == 0 => {
                    value = value.saturating_mul(10).saturating_add(u16::from(byte - b'0'));
                }
                b':' | b';' if self.intermediate == 0 => {
                    self.push(std::mem::take(&mut value));
                    self.joined |= u64::from(byte == b':' && self.len < MAX_PARAMS) << self.len;
                }
                b'@'..=b'~' => {
                    self.push(value);
                    self.action = byte;
                    if self.joined != 0 && byte != b'm' {
                        self.drop_subparams();
                    }
                    return Some(at + 1);
                }
                b'<'..=b'?' if at == 0 => self.prefix = byte,
                b' '..=b'/' if self.intermediate == 0 => self.intermediate = byte,
                _ => break,
            }
        }
        None
    }

    /// Only SGR uses subparameters.
    fn drop_subparams(&mut self) {
        let values = self.values;
        let len = std::mem::take(&mut self.len);
        let joined = std::mem::take(&mut self.joined);
        (0..len).filter(|at| joined >> at & 1 == 0).for_each(|at| self.push(values[at]));
    }

    fn push(&mut self, value: u16) {
        if let Some(slot) = self.values.get_mut(self.len) {
            *slot = value;
            self.len += 1;
        }
    }
}
