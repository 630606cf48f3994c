//! A session's answers as the library gives them.

use std::time::Duration;

use engine::protocol::{CommandInfo, Notice, Outcome, Status};
use serde_json::{Value, json};
use term::error::{Code, Error, Hint};
use term::screen::Snapshot;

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
    let Outcome { output, status, timed_out, notices, matched, usage, screen, command, .. } = outcome;
    let notes =
        Vec::from_iter(notices.iter().filter(|it| **it != Notice::UnreadOutput).map(Notice::to_string));
    let mut result = json!({
        "output": output.render(|gap| format!("[{} lines are left out]", gap.lines)),
        "exitCode": command.as_ref().map_or(status.exit_code, |command| command.exit_code),
        "state": status.state,
        "certain": !status.guessed,
        "cwd": status.cwd.as_deref().map(|dir| dir.to_string_lossy()),
        "timedOut": timed_out,
        "notes": notes,
    });
    let optional = [
        ("commandId", json!(command.as_ref().map(|command| command.id).or(status.command_id))),
        (
            "pipeStatus",
            json!(Some(&status.pipe_status).filter(|codes| !codes.is_empty() && command.is_none())),
        ),
        ("title", json!(status.said.title)),
        ("progress", json!(status.said.progress)),
        ("attention", json!(status.said.attention)),
        ("matched", json!(matched)),
        ("ports", json!(Some(usage.ports()).filter(|ports| !ports.is_empty()))),
        ("cpuPercent", json!(usage.cpu_percent)),
        ("cursor", json!(screen.as_ref().map(|facts| facts.cursor))),
        ("selected", json!(screen.as_ref().map(|facts| &facts.highlighted))),
        ("changes", json!(screen.as_ref().map(|facts| facts.is_changes))),
    ];
    for (name, value) in optional.into_iter().filter(|(_, value)| !value.is_null()) {
        result[name] = value;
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
