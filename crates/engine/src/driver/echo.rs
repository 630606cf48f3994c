//! Hides the echo of what we type to drive a shell, and formats the command that is shown instead.
//!
//! Text and cursor moves are dropped, but modes and queries are not: a line editor turns its modes off
//! as it accepts the line, and some editors block until the terminal has answered a query.

use std::borrow::Cow;

use regex::bytes::regex;
use term::escape::{self, Kind, Sequence};

/// Enough to hold an unfinished sequence, and to show what went wrong if the shell does not answer.
/// The kernel may echo 4 KB of input after that.
const MAX_KEPT_BYTES: usize = 8192;
/// How much of a command is shown on the screen.
const MAX_SHOWN_LINES: usize = 40;
const MAX_SHOWN_BYTES: usize = 4096;

/// Private modes and keyboard protocols, keypad mode, and queries by CSI, OSC and DCS.
fn is_mode_or_query(sequence: &Sequence) -> bool {
    match &sequence.kind {
        Kind::Escape => matches!(sequence.bytes, b"\x1b=" | b"\x1b>"),
        Kind::Csi(csi) => {
            csi.prefix != 0 || matches!((csi.params(), csi.intermediate, csi.action), ([_], 0, b'c' | b'n'))
        }
        Kind::String(b']', [numbers @ .., b'?']) => {
            !numbers.is_empty() && numbers.iter().all(|byte| matches!(byte, b'0'..=b'9' | b';'))
        }
        Kind::String(b'P', [b'+' | b'$', b'q', ..]) => true,
        Kind::String(..) => false,
    }
}

/// `bytes` without the leading carriage returns and sequences with which a line editor positions the
/// cursor after its prompt. In the transcript they would indent a background job's next line.
pub fn after_moves(mut bytes: &[u8]) -> &[u8] {
    loop {
        let len = match Sequence::parse(bytes) {
            Some(Sequence { bytes, kind: Kind::Csi(_) | Kind::String(b']', _) }) => bytes.len(),
            Some(Sequence { bytes: bytes @ (b"\x1b=" | b"\x1b>" | b"\x1b(B"), .. }) => bytes.len(),
            _ if bytes.starts_with(b"\r") => 1,
            _ => return bytes,
        };
        bytes = &bytes[len..];
    }
}

/// `bytes` without the lines of a [`crate::shell::Dialect::payload`], whole or cut.
pub fn without_payload(bytes: &[u8]) -> Cow<'_, [u8]> {
    let line = regex!(
        r"(?-u)( : )?(([\w./+,:\\-]*\\0[0-7]{2}){2}[\w./+,:\\-]*|[A-Za-z0-9+/]{200,}=*)(\r*\n( :\r*\n)?)?"
    );
    line.replace_all(bytes, b"")
}

#[derive(Debug, Default)]
pub struct EchoSuppressor {
    hidden: Vec<u8>,
    /// The end, in `hidden`, of the last sequence that was let through.
    scanned: usize,
}

impl EchoSuppressor {
    /// Returns the part of `bytes` that must still reach the screen.
    ///
    /// Set `drop_cursor_query` for a shell that asks for the cursor position without waiting, as busybox
    /// does. The answer would arrive after our line, and the command would read it.
    pub fn filter(&mut self, bytes: &[u8], drop_cursor_query: bool) -> Vec<u8> {
        self.hidden.extend_from_slice(bytes);
        let mut kept = Vec::new();
        let start = self.scanned;
        let unscanned = &self.hidden[start..];
        for found in escape::sequences(unscanned, is_mode_or_query) {
            self.scanned = start + found.end;
            let sequence = &unscanned[found];
            if !(drop_cursor_query && sequence == b"\x1b[6n") {
                kept.extend_from_slice(sequence);
            }
        }
        let excess = self.hidden.len().saturating_sub(MAX_KEPT_BYTES);
        self.hidden.drain(..excess);
        self.scanned = self.scanned.saturating_sub(excess);
        kept
    }

    /// Takes the most recent hidden bytes, without the sequences that were let through.
    pub fn take_hidden(&mut self) -> Vec<u8> {
        escape::strip(&std::mem::take(self).hidden, is_mode_or_query)
    }
}

/// What a shell prints between the echo of Enter and its next mark, such as a syntax error.
#[derive(Debug, Default)]
pub struct ShellMessage(Option<Vec<u8>>);

impl ShellMessage {
    /// Collects output only if `keys` end in Enter: the lines of a paste are echoed before that.
    pub fn about(keys: &[u8]) -> Self {
        Self(matches!(keys.last(), Some(b'\r' | b'\n')).then(Vec::new))
    }

    pub fn hear(&mut self, bytes: &[u8]) {
        if let Some(output) = &mut self.0 {
            output.extend_from_slice(&bytes[..bytes.len().min(MAX_KEPT_BYTES - output.len())]);
        }
    }

    /// Takes the complete lines that followed the echo, unless they are blank.
    pub fn take(&mut self) -> Option<Vec<u8>> {
        let output = std::mem::take(self.0.as_mut()?);
        let message = after_moves(&output[memchr::memchr(b'\n', &output)? + 1..]);
        let lines = &message[..memchr::memrchr(b'\n', message)? + 1];
        (!lines.trim_ascii().is_empty()).then(|| lines.to_vec())
    }
}

/// A command as it would look had it been typed, with its control characters replaced.
pub fn as_typed(command: &str) -> String {
    let command = command.trim_end();
    let mut head = &command[..command.floor_char_boundary(MAX_SHOWN_BYTES)];
    if head.len() < command.len() {
        // Half a secret would not be masked.
        head = head.trim_end_matches(|it: char| !it.is_whitespace()).trim_end();
    }
    let head = &head[..head.match_indices('\n').nth(MAX_SHOWN_LINES - 1).map_or(head.len(), |(at, _)| at)];
    let sanitize = |line: &str| line.replace(|it: char| it.is_control() && it != '\t', "\u{FFFD}");
    let lines: Vec<_> = head.lines().map(sanitize).collect();
    lines.join("\r\n") + if head.len() < command.len() { " …\r\n" } else { "\r\n" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modes_and_queries_pass_even_when_split() {
        let mut suppressor = EchoSuppressor::default();
        let kept: Vec<u8> = b"\x1b[32meval\x1b[6n\r\n\x1b[?2004l\x1b>\r"
            .chunks(3)
            .flat_map(|it| suppressor.filter(it, false))
            .collect();
        assert_eq!(kept, b"\x1b[6n\x1b[?2004l\x1b>");
        assert_eq!(suppressor.take_hidden(), b"\x1b[32meval\r\n\r");
    }

    #[test]
    fn a_payload_is_left_out_and_what_was_printed_amid_it_stays() {
        use crate::shell::Dialect;
        for dialect in [Dialect::Bash, Dialect::PowerShell] {
            let echo = dialect.payload(&"echo 'a b' >c\n".repeat(48)).replace(['\r', '\n'], "\r\n");
            let printed = format!("{}\r\nConnection reset\r\n{}", &echo[20..300], &echo[300..]);
            assert_eq!(String::from_utf8_lossy(&without_payload(printed.as_bytes())), "Connection reset\r\n");
        }
        let prompt = br"\[\033[32m\]me\[\033[0m\] : $ ";
        assert_eq!(&*without_payload(prompt), prompt);
    }
}
