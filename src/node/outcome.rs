//! A session's answers as the library gives them.

use engine::protocol::{CommandInfo, Notice, Outcome};
use serde_json::{Value, json};
use term::error::{Error, Hint};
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
