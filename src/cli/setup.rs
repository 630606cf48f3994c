//! `terminal-mcp setup`.

use term::error::Result;

use super::flags::Setup;
use super::{Context, say};
use crate::setup;
use crate::setup::Request;

pub fn run(Setup { client, dry_run, uninstall }: Setup, context: &Context) -> Result<i32> {
    let reports = setup::run(&Request { clients: client, dry_run, uninstall }, &context.program)?;
    for report in &reports {
        say(format_args!("{}: {}", report.client, report.message));
    }
    Ok(reports.iter().any(|report| !report.ok).into())
}
