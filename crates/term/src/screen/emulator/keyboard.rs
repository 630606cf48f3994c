//! The flags of kitty's keyboard protocol. Each screen has its own stack of them.

use super::Emulator;
use crate::escape::Csi;

/// A push onto a full stack drops its oldest entry.
const MAX_DEPTH: usize = 16;
const ALL_FLAGS: u16 = 0b1_1111;

impl Emulator {
    pub(super) fn change_key_flags(&mut self, csi: &Csi) {
        let (stack, now) = (&mut self.buffer.key_flags, self.modes.key_flags);
        let given = (csi.param(0) & ALL_FLAGS) as u8;
        self.modes.key_flags = match (csi.prefix, csi.param(1)) {
            (b'>', _) => {
                stack.drain(..stack.len().saturating_sub(MAX_DEPTH));
                stack.push(now);
                given
            }
            (b'<', _) => {
                stack.truncate((stack.len() + 1).saturating_sub(csi.count(0).into()));
                stack.pop().unwrap_or(0)
            }
            (_, 2) => now | given,
            (_, 3) => now & !given,
            _ => given,
        };
    }
}
