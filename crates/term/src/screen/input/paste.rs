//! Pasted text.

use crate::screen::modes::Modes;

/// Line ends become carriage returns, as from a keyboard. Within brackets, controls other than
/// those and tabs are left out: ESC or CSI could close the bracket, and Ctrl+C would interrupt the
/// program, so that the rest of the text would be taken as typed.
pub fn paste(text: &str, modes: &Modes) -> Vec<u8> {
    let mut text = text.replace("\r\n", "\r").replace('\n', "\r");
    if modes.bracketed_paste {
        text.retain(|c| !c.is_control() || matches!(c, '\r' | '\t'));
        text = format!("\x1b[200~{text}\x1b[201~");
    }
    text.into_bytes()
}
