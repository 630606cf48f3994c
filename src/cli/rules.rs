//! `terminal-mcp rules`.

use std::path::Path;

use clap::Args;
use policy::rules::{Decision, Script, Syntax};
use term::error::Result;

use super::say;
use crate::config::{Config, Document};
use crate::guard::{judge, local_place};
use crate::process;

#[derive(Debug, Args)]
pub struct RulesCommand {
    /// Best in quotes; several arguments are joined by spaces. A rules file may come first
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<String>,
}

/// Prints the verdict on one line and the reason on the next.
pub async fn explain(RulesCommand { mut command }: RulesCommand, mut config: Config) -> Result<i32> {
    let first = process::expand(command[0].as_ref(), &process::current_dir());
    if command.len() > 1 && is_rules_file(&first) {
        config.rules = Some(Document::File(first));
        command.remove(0);
    }
    let rules = config.load_rules()?.unwrap_or_default();
    let syntax = config.shell.as_deref().and_then(Syntax::of).unwrap_or(Syntax::USUAL);
    let cwd = process::expand(config.cwd.as_deref().unwrap_or(".").as_ref(), &process::current_dir());
    let script = Script::command(&command.join(" "), syntax).at(local_place(Some(&cwd), &cwd));
    let verdict = judge(&rules, script).await;
    let rule = verdict.rule.map(|rule| format!(": {rule}")).unwrap_or_default();
    say(format_args!("{}{rule}", verdict.decision));
    if verdict.decision != Decision::Allow {
        say(verdict.reason);
    }
    Ok(0)
}

/// Otherwise it is the command's program.
fn is_rules_file(path: &Path) -> bool {
    let is_data = path.exists() && !path.is_dir() && which::which(path).is_err();
    is_data || path.extension().is_some_and(|it| it == "json" || it == "jsonc")
}
