//! `terminal-mcp rules`.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use policy::rules::{Decision, Script, Syntax};
use term::error::Result;

use super::say;
use crate::{config, process};

#[derive(Debug, Args)]
pub struct RulesCommand {
    file: PathBuf,
    /// Best in quotes; several arguments are joined by spaces
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<String>,
}

/// Prints the verdict on one line and the reason on the next.
pub async fn explain(RulesCommand { file, command }: RulesCommand, shell: Option<&str>) -> Result<i32> {
    let rules = Arc::new(config::load_rules(&process::expand(&file, &process::current_dir()))?);
    let syntax = shell.and_then(Syntax::of).unwrap_or(Syntax::USUAL);
    let verdict = crate::guard::judge(&rules, Script::command(&command.join(" "), syntax)).await;
    let rule = verdict.rule.map(|rule| format!(": {rule}")).unwrap_or_default();
    say(format_args!("{}{rule}", verdict.decision));
    if verdict.decision != Decision::Allow {
        say(verdict.reason);
    }
    Ok(0)
}
