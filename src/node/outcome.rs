//! A session's answers as the library gives them.

use std::time::Duration;

use engine::protocol::{CommandInfo, Notice, Outcome, Status};
use serde_json::{Value, json};
use term::error::{Code, Error, Hint};
use term::screen::Snapshot;

use crate::config::camel_case;

/// The error's text, with its way out in terms of methods and options.
pub fn error_text(error: &Error) -> String {
    error.worded(|hint| match hint {
        Hint::AnswerOrQuit => "Answer or quit it with send() or press(), or open another Terminal.",
        Hint::WaitOrInterrupt => {
            "Wait for it with waitFor(), stop it with press('Ctrl+C'), or open another Terminal."
        }
        Hint::ListCommands => "history() lists them.",
        Hint::SkipRcFiles => "rc: false skips them.",
        Hint::ChooseRecordingDir => "Choose another folder with outputDir.",
        _ => "",
    })
}

pub fn result(outcome: Outcome) -> Value {
    let mut result =
        Value::from_iter(outcome.facts().into_iter().map(|(name, value)| (camel_case(&name), value)));
    result["output"] = outcome.output.render(|gap| format!("[{} lines are left out]", gap.lines)).into();
    result["notes"] =
        outcome.notices.iter().filter(|it| **it != Notice::UnreadOutput).map(Notice::to_string).collect();
    if let Some(screen) = outcome.screen {
        result["selected"] = json!(screen.highlighted);
    }
    result
}

pub fn history(commands: Vec<CommandInfo>) -> Value {
    let entry = |command: CommandInfo| {
        json!({
            "commandId": command.id,
            "command": command.text,
            "who": command.who,
            "host": command.host,
            "running": !command.has_ended,
            "exitCode": command.exit_code,
            "durationMs": command.duration.as_secs_f64() * 1000.0,
            "lines": command.lines,
        })
    };
    commands.into_iter().map(entry).collect()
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
