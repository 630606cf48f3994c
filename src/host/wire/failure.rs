//! An error as it crosses a socket.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use term::error::{Code, Error, Hint};

/// The hints that a reader of protocol 1 knows, which drops an error with any other. This never grows.
const HINTS: &str = "AnswerOrQuit WaitOrInterrupt SkipRcFiles ChooseRecordingDir StartRecording CloseASession \
    ListSessions ListCommands TypeAndWait ReadScrollback ReadScreen PressKeys SendWholeLines";

/// An error in protocol 1's terms, with its parts beside that for a reader that knows them.
#[derive(Debug, Serialize, Deserialize)]
pub struct Failure {
    code: Code,
    message: String,
    #[serde(default)]
    hint: Value,
    screen: Option<String>,
    #[serde(default)]
    parts: Value,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let (message, parts) = (error.sentences(), json!(error));
        let hint = json!(HINTS.split(' ').find(|name| parts["hint"] == *name));
        Self { code: error.code, message, hint, screen: error.screen, parts }
    }
}

impl From<Failure> for Error {
    fn from(Failure { code, message, hint, screen, parts }: Failure) -> Self {
        serde_json::from_value(parts).unwrap_or_else(|_| Self {
            hint: Hint::deserialize(hint).ok(),
            screen,
            ..Self::new(code, message)
        })
    }
}
