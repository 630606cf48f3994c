//! A command that a shell may fetch.

use super::Author;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    /// The shell has not asked for it.
    Open,
    /// The shell has read it, or is about to, so it can no longer be withdrawn.
    Taken,
    /// The shell looked, and reported that it found nothing.
    Skipped,
    Began(u64),
}

#[derive(Debug)]
pub struct Offer {
    /// The key of the marks that it will print, which names the shell and the command.
    pub key: String,
    pub text: String,
    pub author: Author,
    /// What to type when a shell that does not read our file asks. None once sent or withdrawn.
    pub payload: Option<String>,
    /// The shell is back at its prompt, or gone, without having begun it.
    pub passed_over: bool,
    /// Someone pressed Ctrl+C before it began.
    pub interrupted: bool,
    progress: Progress,
}

impl Offer {
    pub fn new(key: String, text: String, author: Author, payload: Option<String>) -> Self {
        Self { key, text, author, payload, passed_over: false, interrupted: false, progress: Progress::Open }
    }

    pub fn progress(&self) -> Progress {
        self.progress
    }

    pub fn advance(&mut self, progress: Progress) {
        tracing::debug!("command: {:?} -> {progress:?}", self.progress);
        self.progress = progress;
        self.passed_over &= progress != Progress::Taken;
    }

    pub fn has_begun(&self) -> bool {
        matches!(self.progress, Progress::Began(_))
    }
}
