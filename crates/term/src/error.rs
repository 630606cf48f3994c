//! The one error type: a stable code for programs, and a sentence for whoever reads it.

use std::fmt;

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
    TypeAndWait,
    ReadScrollback,
    ReadScreen,
    PressKeys,
    SendWholeLines,
}

/// What became of the command or the keys of a call that failed. It displays as a sentence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Delivered {
    /// The call was stopped before it reached a session.
    No,
    /// The session refused the command.
    NotRun,
    /// The session refused the keys.
    NotTyped,
    /// Some was typed, with this many of its lines entered.
    Partly { entered: usize, lines: usize },
    /// Nobody can tell, so it must never be sent again unasked.
    Maybe,
}

impl fmt::Display for Delivered {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::No => write!(out, "Nothing was run."),
            Self::NotRun => write!(out, "The command was not run."),
            Self::NotTyped => write!(out, "Nothing was typed."),
            Self::Partly { entered, lines } => write!(
                out,
                "Only the start of the input was typed (lines entered: {entered} of {lines}), so look before you \
                 send any of it again."
            ),
            Self::Maybe => {
                write!(out, "What you sent may have run, or may still run. Check before you send it again.")
            }
        }
    }
}

/// It displays as its parts, in this order.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{}", self.worded(|_| ""))]
pub struct Error {
    pub code: Code,
    /// The cause. With no `delivered`, the way out may follow it here.
    pub message: String,
    pub delivered: Option<Delivered>,
    /// The way out, if that is the same for every caller.
    pub advice: Option<String>,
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
        Self {
            code,
            message: shorten(message.into()),
            delivered: None,
            advice: None,
            hint: None,
            screen: None,
        }
    }

    pub fn with_delivered(self, delivered: Delivered) -> Self {
        Self { delivered: Some(delivered), ..self }
    }

    /// Adds a sentence to the way out.
    pub fn with_advice(self, advice: impl fmt::Display) -> Self {
        let earlier = self.advice.map(|earlier| earlier + " ").unwrap_or_default();
        Self { advice: Some(format!("{earlier}{advice}")), ..self }
    }

    pub fn may_have_run(&self) -> bool {
        self.delivered == Some(Delivered::Maybe)
    }

    pub fn with_hint(self, hint: Hint) -> Self {
        Self { hint: Some(hint), ..self }
    }

    pub fn with_screen(self, screen: String) -> Self {
        Self { screen: Some(screen), ..self }
    }

    /// The text up to the hint, which is the same for every caller.
    pub fn sentences(&self) -> String {
        let rest = self.delivered.map(|it| it.to_string()).into_iter().chain(self.advice.clone());
        rest.fold(self.message.clone(), |text, next| format!("{text} {next}"))
    }

    /// The whole text, with the hint as `word` words it.
    pub fn worded(&self, word: impl Fn(Hint) -> &'static str) -> String {
        let mut text = self.sentences();
        if let Some(hint) = self.hint.map(word).filter(|hint| !hint.is_empty()) {
            text = format!("{text} {hint}");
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
    pub fn io(doing: impl fmt::Display, cause: impl fmt::Display) -> Self {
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

/// `text`, with `…` for what is past `max_bytes`.
pub fn without_end(text: &str, max_bytes: usize) -> String {
    let head = &text[..text.floor_char_boundary(max_bytes)];
    format!("{head}{}", if head.len() < text.len() { "…" } else { "" })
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_became_of_the_input_stands_between_the_cause_and_the_way_out() {
        let error = Error::new(Code::Busy, "Cause.").with_advice("One.").with_advice("Two.");
        let error =
            error.with_delivered(Delivered::NotTyped).with_hint(Hint::PressKeys).with_screen("$".into());
        assert_eq!(
            error.worded(|_| "Hint."),
            "Cause. Nothing was typed. One. Two. Hint. The screen shows:\n$"
        );
        let partly = error.with_delivered(Delivered::Partly { entered: 2, lines: 5 }).to_string();
        assert!(partly.contains("2 of 5") && !partly.contains("Nothing"), "{partly}");
    }
}
