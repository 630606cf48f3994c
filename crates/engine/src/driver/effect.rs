//! What the driver asks of the session.

use super::Author;

/// Something for the session to do, in order.
#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    /// Write to the terminal.
    Write(Vec<u8>),
    /// Drop what was written and has not been read.
    DiscardInput,
    /// Draw on the screen, and add `bytes[from..]` to the transcript.
    Show {
        bytes: Vec<u8>,
        transcript_from: Option<usize>,
    },
    /// Add to the transcript alone.
    Transcribe(Vec<u8>),
    /// End the transcript's line.
    Seal,
    /// Drop the transcript's unfinished line.
    DropLine,
    /// `text` is None for a typed command, whose line is on the screen.
    Began {
        id: u64,
        text: Option<String>,
        author: Author,
        wrapped: bool,
    },
    /// The command that has just begun was only a stray trigger.
    Discard,
    PipeStatus {
        id: u64,
        codes: Vec<i32>,
    },
    Ended {
        id: u64,
        exit_code: Option<i32>,
    },
    /// The cursor's row is now the prompt with nothing typed.
    PromptDrawn,
    /// A shell's hooks are in. Answer with [`super::ShellDriver::identify`].
    Hooked,
    /// A nested shell has ended, and the screen holds its last output.
    ShellEnded,
}
