//! The flags for rules, secrets and limits, and `terminal-mcp rules`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Args, value_parser};
use policy::limits::Limits;
use policy::rules::{Decision, Rules, Script, Syntax};
use policy::{Guards, Secrecy, limits};
use term::error::Result;

use super::config::absolute;
use super::say;

#[derive(Debug, Args)]
pub struct GuardFlags {
    /// Allow, ask and deny rules for commands, or a Claude Code settings file
    #[arg(
        long,
        global = true,
        help_heading = "Guards",
        value_name = "FILE",
        env = "TERMINAL_MCP_RULES",
        hide_env_values = true
    )]
    rules: Option<String>,
    /// Show <secret:NAME> for secrets in variables, typed passwords and well-known tokens
    #[arg(long, global = true, help_heading = "Guards")]
    mask_secrets: bool,
    /// This variable is a secret too; may be repeated; implies --mask-secrets
    #[arg(long, global = true, help_heading = "Guards", value_name = "NAME", value_delimiter = ',')]
    secret: Vec<String>,
    /// Keep variables such as AWS_* from sessions; may be repeated
    #[arg(long, global = true, help_heading = "Guards", value_name = "PATTERN", value_delimiter = ',')]
    drop_env: Vec<String>,
    /// End a job when its session uses more memory, such as 2G
    #[arg(long, global = true, help_heading = "Guards", value_name = "SIZE", value_parser = limits::parse_size)]
    max_memory: Option<u64>,
    /// End a job when its session has more processes
    #[arg(long, global = true, help_heading = "Guards", value_name = "N", value_parser = value_parser!(u64).range(1..))]
    max_processes: Option<u64>,
}

impl GuardFlags {
    pub fn load_rules(&self) -> Result<Option<Arc<Rules>>> {
        // Clients pass a setting that was left blank as an empty variable.
        let file = self.rules.as_deref().filter(|file| !file.is_empty());
        file.map(|file| load(Path::new(file))).transpose()
    }

    /// `is_audited`: there is an audit log, which hides secrets in any case.
    pub fn for_sessions(&self, is_audited: bool) -> Result<Guards> {
        let guards = Guards {
            secrecy: match (self.mask_secrets || !self.secret.is_empty(), is_audited) {
                (true, _) => Secrecy::Mask,
                (false, true) => Secrecy::Learn,
                (false, false) => Secrecy::Ignore,
            },
            secret_names: self.secret.clone(),
            drop_env: self.drop_env.clone(),
            limits: Limits { max_memory: self.max_memory, max_processes: self.max_processes },
        };
        guards.validate()?;
        Ok(guards)
    }
}

#[derive(Debug, Args)]
pub struct RulesCommand {
    file: PathBuf,
    /// Best in quotes; several arguments are joined by spaces
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<String>,
}

/// Prints the verdict on one line and the reason on the next.
pub async fn explain(RulesCommand { file, command }: RulesCommand, shell: Option<&str>) -> Result<i32> {
    let syntax = shell.and_then(Syntax::of).unwrap_or(Syntax::USUAL);
    let verdict = crate::guard::judge(&load(&file)?, Script::command(&command.join(" "), syntax)).await;
    let rule = verdict.rule.map(|rule| format!(": {rule}")).unwrap_or_default();
    say(format_args!("{}{rule}", verdict.decision));
    if verdict.decision != Decision::Allow {
        say(verdict.reason);
    }
    Ok(0)
}

fn load(file: &Path) -> Result<Arc<Rules>> {
    crate::guard::load_rules(&absolute(file)).map(Arc::new)
}
