//! `terminal-mcp ls`.

use chrono::{Local, TimeZone};
use engine::protocol::KeptInfo;
use serde_json::json;
use term::error::Result;
use unicode_width::UnicodeWidthStr;

use super::{complain, say, tell};
use crate::config::Config;
use crate::host::Listed;
use crate::workspace::{Handle, Workspace};

const HEADINGS: [&str; 6] = ["ID", "KIND", "STATE", "PROGRAM", "DIRECTORY", "KEPT"];

pub async fn run(config: Config, json: bool) -> Result<i32> {
    let sessions = sessions(&*config.other_processes()?).await;
    if json {
        say(json!({"sessions": Vec::from_iter(sessions.iter().map(Listed::row))}));
    } else if sessions.is_empty() {
        tell("No sessions. An agent's first command starts one, and so does `terminal-mcp share`.");
    } else {
        say(table(&sessions));
    }
    Ok(0)
}

/// Every session in reach. A host that cannot be asked is a warning.
pub(super) async fn sessions(workspace: &Workspace) -> Vec<Listed<Handle>> {
    let (sessions, errors) = workspace.list().await;
    errors.iter().for_each(complain);
    sessions
}

fn describe(kept: &KeptInfo) -> String {
    let until = kept.until.and_then(|seconds| Local.timestamp_opt(seconds as i64, 0).single());
    let until = until.map_or("it is closed".into(), |time| time.format("%Y-%m-%d %H:%M").to_string());
    format!("for {} until {until}", kept.project.display())
}

fn table(sessions: &[Listed<Handle>]) -> String {
    let cells = |session: &Listed<Handle>| {
        let row = session.row();
        let [address, kind, state, program, dir] = ["address", "kind", "state", "foreground", "cwd"]
            .map(|field| row[field].as_str().unwrap_or("-").to_owned());
        let kept = session.info.kept.as_ref().map(describe).unwrap_or_default();
        // A folder or a program can have an escape sequence in its name.
        [address, kind, state, program, dir, kept].map(|cell| cell.replace(char::is_control, "\u{FFFD}"))
    };
    let mut headings = HEADINGS.map(String::from);
    if sessions.iter().all(|session| session.info.kept.is_none()) {
        headings[5].clear();
    }
    let rows: Vec<_> = [headings].into_iter().chain(sessions.iter().map(cells)).collect();
    let widest = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: Vec<_> = (0..HEADINGS.len()).map(widest).collect();
    let line = |row: &[String; 6]| {
        let padded =
            row.iter().zip(&widths).map(|(cell, width)| cell.clone() + &" ".repeat(width - cell.width() + 2));
        padded.collect::<String>().trim_end().to_owned()
    };
    Vec::from_iter(rows.iter().map(line)).join("\n")
}
