//! A session's answers as the library gives them.

use std::time::Duration;

use serde_json::{Value, json};

use crate::error::{Code, Error, Hint};
use crate::screen::Snapshot;
use crate::terminal::{Notice, Outcome, Status};

/// The error's text, with its way out in terms of methods and options.
pub fn error_text(error: &Error) -> String {
    error.worded(|hint| match hint {
        Hint::AnswerOrQuit => "Answer or quit it with send() or press(), or open another Terminal.",
        Hint::WaitOrInterrupt => {
            "Wait for it with waitFor(), stop it with press('Ctrl+C'), or open another Terminal."
        }
        Hint::SkipRcFiles => "rc: false skips them.",
        Hint::ChooseRecordingDir => "Choose another folder with outputDir.",
        _ => "",
    })
}

pub fn result(Outcome { output, status, timed_out, notices, .. }: Outcome) -> Value {
    // The library has no way to read what was passed over.
    let notes =
        Vec::from_iter(notices.iter().filter(|it| **it != Notice::UnreadOutput).map(Notice::to_string));
    json!({
        "output": output.render(|gap| format!("[{} lines are left out]", gap.lines)),
        "exitCode": status.exit_code,
        "state": status.state,
        "cwd": status.cwd.as_deref().map(|dir| dir.to_string_lossy()),
        "timedOut": timed_out,
        "notes": notes,
    })
}

pub fn screen(snapshot: &Snapshot) -> Value {
    json!({
        "content": snapshot.text(),
        "cursor": snapshot.cursor(),
        "dimensions": snapshot.size(),
        "title": snapshot.title(),
        "highlighted": snapshot.highlighted(),
    })
}

/// `wanted` completes "waiting for …".
pub fn timed_out(wanted: &str, after: Duration, snapshot: &Snapshot) -> Error {
    let why = format!("Timed out after {} ms waiting for {wanted}", after.as_millis());
    showing(Code::Timeout, &why, snapshot)
}

pub fn ended_first(wanted: &str, status: &Status, snapshot: &Snapshot) -> Error {
    let code = status.exit_code.map(|code| format!(" with exit code {code}")).unwrap_or_default();
    showing(
        Code::Ended,
        &format!("The command has ended{code}, so it is no use waiting for {wanted}"),
        snapshot,
    )
}

fn showing(code: Code, why: &str, snapshot: &Snapshot) -> Error {
    Error::new(code, format!("{why}.")).with_screen(snapshot.text())
}
