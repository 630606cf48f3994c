//! Moving many bytes through a terminal, to or from `transfer.sh`.
//!
//! If the link or the script dies, some shell reads the rest of what we sent, from any byte on. So that has
//! no Enter in it: it is base64, with Ctrl+U after each piece, which erases the piece at a prompt. Neither has
//! a meaning to ssh or to flow control. What comes back is in marks, which nobody is shown.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// Ctrl+U.
pub const ERASE: u8 = 0x15;
/// How many bytes make one piece.
const PIECE: usize = 768;
/// How many bytes are sent at once. It is a number of whole pieces.
pub const STEP: u64 = 512 * PIECE as u64;
/// How many steps may be on their way. ssh's own window is as large.
pub const WINDOW: u64 = 5;

/// What a copy carries over beside the bytes.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FileFacts {
    pub size: u64,
    pub mode: u32,
    /// SHA-256, in hex.
    pub sum: String,
}

/// What the script says.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Report {
    /// It has the terminal. For a download, the file has this size and mode.
    Ready { size: u64, mode: u32 },
    /// It has written this many more bytes.
    Got(u64),
    /// The next part of the file, in base64.
    Data(String),
    /// It has given the terminal back. For a download, this is the sum.
    Done(String),
    /// The cause. If it has the terminal, it reads on until Ctrl+C.
    Failed(String),
    /// It has tidied up after Ctrl+C.
    Stopped,
}

impl Report {
    pub(super) fn parse(kind: &str, fields: &str) -> Option<Self> {
        Some(match (kind, fields.split_once(';')) {
            ("ready", None) => Self::Ready { size: 0, mode: 0 },
            ("ready", Some((size, mode))) => {
                Self::Ready { size: size.parse().ok()?, mode: u32::from_str_radix(mode, 8).ok()? }
            }
            ("got", _) => Self::Got(fields.trim().parse().ok()?),
            ("data", _) => Self::Data(fields.into()),
            ("done", _) => Self::Done(fields.into()),
            ("failed", _) => Self::Failed(fields.into()),
            ("stopped", _) => Self::Stopped,
            _ => return None,
        })
    }
}

pub fn encode(bytes: &[u8]) -> Vec<u8> {
    let mut text = String::with_capacity(encoded_length(bytes.len() as u64) as usize);
    for piece in bytes.chunks(PIECE) {
        STANDARD.encode_string(piece, &mut text);
        text.push(ERASE.into());
    }
    text.into()
}

fn encoded_length(size: u64) -> u64 {
    size.div_ceil(3) * 4 + size.div_ceil(PIECE as u64)
}

/// None if the terminal has damaged a part.
pub fn decode(parts: &[String]) -> Option<Vec<u8>> {
    STANDARD.decode(parts.concat()).ok()
}

pub fn upload(path: &str, overwrite: bool, FileFacts { size, mode, sum }: &FileFacts) -> String {
    command(&format!("upload '{}' {overwrite} {} {mode:o} {sum}", escape(path), encoded_length(*size)))
}

pub fn download(path: &str) -> String {
    command(&format!("download '{}' {STEP} {WINDOW}", escape(path)))
}

/// Prints a script of this size.
pub(super) fn load(size: usize) -> String {
    command(&format!("load {}", encoded_length(size as u64)))
}

/// For fish and the Bourne shells alike.
fn command(arguments: &str) -> String {
    // The hooks take the modes that a command with `stty` in it leaves for the user's choice, and never mend them.
    let script = without_comments(include_str!("transfer.sh")).replace("stty", "st\"\"ty");
    format!(" k=$__tmcp_key /bin/sh -c '{script}' terminal-mcp {arguments}")
}

/// Also without its indentation, since it is typed over a link.
pub(super) fn without_comments(script: &str) -> String {
    let lines = script.lines().map(str::trim);
    Vec::from_iter(lines.filter(|line| !line.is_empty() && !line.starts_with('#'))).join("\n")
}

/// For `printf %b`.
fn escape(path: &str) -> String {
    path.bytes().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "\\0{byte:03o}");
        text
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_is_as_long_as_was_said_and_has_no_key_but_erase() {
        for size in [0, 1, 2, 3, 767, 768, 769, 5000] {
            let bytes = Vec::from_iter((0..size).map(|at| at as u8));
            let text = String::from_utf8(encode(&bytes)).unwrap();
            assert_eq!(text.len() as u64, encoded_length(size));
            assert!(size == 0 || text.ends_with('\x15'));
            assert_eq!(decode(&Vec::from_iter(text.split('\x15').map(Into::into))), Some(bytes));
        }
    }

    #[test]
    fn every_shell_reads_the_quotes_alike() {
        let command = download("it's \\ a\nname");
        assert_eq!(command.matches('\'').count(), 4);
        assert!(!command.contains("\\\\") && !command.contains("\\'") && !command.contains("stty"));
    }
}
