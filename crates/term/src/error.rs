//! The one error type: a stable code for programs, and a sentence for whoever reads it.

use serde::{Deserialize, Serialize};

/// Messages quote what they refuse, which may be megabytes. The cause is at the start of a line and the
/// way out at its end, so it is the middle that is cut. A row of the widest screen still fits.
const MAX_LINE_BYTES: usize = 1200;
const MAX_MESSAGE_BYTES: usize = 6000;

/// What kind of thing went wrong. The serialized names are public: they are `error.code` in Node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    /// An argument, flag or file is wrong.
    InvalidArgument,
    /// No such session, recording, program, folder or text on the screen.
    NotFound,
    /// A program holds the session.
    Busy,
    /// The session's process is gone.
    Ended,
    /// A wait ran out.
    Timeout,
    /// The caller cancelled.
    Aborted,
    /// Read-only mode, the sandbox or a permission forbids it.
    Denied,
    /// This kind of session, this program or this platform cannot do it.
    Unsupported,
    /// A limit was reached.
    Limit,
    /// The operating system refused.
    Io,
    /// A bug of ours.
    Internal,
}

/// A way out that depends on the caller: an agent has tools, a program has methods and a person has
/// flags. The core says which one applies, and each face words it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hint {
    AnswerOrQuit,
    WaitOrInterrupt,
    SkipRcFiles,
    ChooseRecordingDir,
    StartRecording,
    CloseASession,
    ListSessions,
    ListCommands,
    MayHaveRun,
    TypeAndWait,
    ReadScrollback,
    ReadScreen,
    PressKeys,
    SendWholeLines,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{}", self.worded(|_| ""))]
pub struct Error {
    pub code: Code,
    /// The cause, and the way out if that is the same for every caller.
    pub message: String,
    pub hint: Option<Hint>,
    /// The part of the screen that explains it.
    pub screen: Option<String>,
}

impl From<std::convert::Infallible> for Error {
    fn from(never: std::convert::Infallible) -> Self {
        match never {}
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: shorten(message.into()), hint: None, screen: None }
    }

    pub fn with_hint(self, hint: Hint) -> Self {
        Self { hint: Some(hint), ..self }
    }

    pub fn with_screen(self, screen: String) -> Self {
        Self { screen: Some(screen), ..self }
    }

    /// The whole text, with the hint as `advice` words it.
    pub fn worded(&self, advice: impl Fn(Hint) -> &'static str) -> String {
        let mut text = self.message.clone();
        if let Some(advice) = self.hint.map(advice).filter(|advice| !advice.is_empty()) {
            text = format!("{text} {advice}");
        }
        match &self.screen {
            Some(screen) => format!("{text} The screen shows:\n{screen}"),
            None => text,
        }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidArgument, message)
    }

    /// `doing` completes "Could not …".
    pub fn io(doing: impl std::fmt::Display, cause: impl std::fmt::Display) -> Self {
        Self::new(Code::Io, format!("Could not {doing}: {cause}."))
    }

    /// Turns what `catch_unwind` caught into an error.
    pub fn from_panic(payload: &(dyn std::any::Any + Send)) -> Self {
        let cause = payload.downcast_ref::<String>().map(String::as_str);
        let cause = cause.or(payload.downcast_ref::<&str>().copied()).unwrap_or("unknown cause");
        Self::bug(cause)
    }

    /// For what must never happen.
    pub fn bug(cause: &str) -> Self {
        Self::new(Code::Internal, format!("terminal-mcp hit a bug ({cause}). Please report it."))
    }
}

fn shorten(message: String) -> String {
    if message.len() <= MAX_LINE_BYTES {
        return message;
    }
    let message = without_middle(&message, MAX_MESSAGE_BYTES);
    Vec::from_iter(message.split('\n').map(|line| without_middle(line, MAX_LINE_BYTES))).join("\n")
}

/// `text`, with `…` for its middle if it is over `max_bytes`.
pub fn without_middle(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let (head, tail) =
        (text.floor_char_boundary(max_bytes / 2), text.ceil_char_boundary(text.len() - max_bytes / 2));
    format!("{}…{}", &text[..head], &text[tail..])
}
