//! `terminal-mcp setup`.

use term::error::Result;

use super::say;
use crate::setup;

pub fn run(request: &setup::Request, server: &setup::Server) -> Result<i32> {
    let reports = setup::run(request, server)?;
    for (client, outcome) in &reports {
        say(format_args!("{client}: {}", outcome.as_ref().unwrap_or_else(|error| &error.message)));
    }
    Ok(reports.iter().any(|(_, outcome)| outcome.is_err()).into())
}
