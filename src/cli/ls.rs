//! `terminal-mcp ls`.

use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::flags::Flags;
use super::{complain, say, tell};
use crate::error::Result;
use crate::host::Listed;
use crate::workspace::{Handle, Workspace};

const HEADINGS: [&str; 5] = ["ID", "KIND", "STATE", "PROGRAM", "DIRECTORY"];

pub async fn run(flags: Flags, json: bool) -> Result<i32> {
    let sessions = sessions(&*flags.other_processes()?).await;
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

fn table(sessions: &[Listed<Handle>]) -> String {
    let cells = |session: &Listed<Handle>| {
        let row = session.row();
        // A folder or a program can have an escape sequence in its name.
        ["address", "kind", "state", "foreground", "cwd"]
            .map(|field| row[field].as_str().unwrap_or("-").replace(char::is_control, "\u{FFFD}"))
    };
    let rows: Vec<_> = [HEADINGS.map(String::from)].into_iter().chain(sessions.iter().map(cells)).collect();
    let widest = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: Vec<_> = (0..HEADINGS.len()).map(widest).collect();
    let line = |row: &[String; 5]| {
        let padded =
            row.iter().zip(&widths).map(|(cell, width)| cell.clone() + &" ".repeat(width - cell.width() + 2));
        padded.collect::<String>().trim_end().to_owned()
    };
    Vec::from_iter(rows.iter().map(line)).join("\n")
}
