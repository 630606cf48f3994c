//! Every command, and the flags that it takes. The comments on the commands are the text of `--help`.

use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, Parser, Subcommand};
use serde_json::Value;

use super::rules::RulesCommand;
use crate::config::{Form, Layer, Origin, SETTINGS, Setting};
use crate::setup;

/// A real terminal for AI agents.
///
/// With no command: the MCP server when stdin is a pipe, and `share` on a terminal.
#[derive(Debug, Parser)]
#[command(
    name = "terminal-mcp",
    version,
    max_term_width = 100,
    args_override_self = true,
    disable_help_subcommand = true
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Your own shell, in this window, open to agents
    Share,
    /// List the sessions of every server that you run
    Ls {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Join a session; Ctrl+] leaves
    Attach {
        /// As `ls` shows it
        id: String,
        /// Look, and type nothing
        #[arg(long)]
        watch: bool,
    },
    /// Print and open the address of a live web page of all sessions
    View {
        /// Only print the address
        #[arg(long)]
        no_open: bool,
    },
    /// Replay a recording
    Play {
        file: PathBuf,
        /// 2 is twice as fast
        #[arg(long, default_value_t = 1.0)]
        speed: f64,
    },
    /// Make an animated GIF of a recording
    Render {
        cast: PathBuf,
        gif: PathBuf,
        /// 2 is twice as fast
        #[arg(long, default_value_t = 1.0)]
        speed: f64,
    },
    /// Print each setting and where it came from
    Config {
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Print the JSON schema of the settings file
        #[arg(long, hide = true)]
        schema: bool,
    },
    /// Print what the rules say of a command, and run nothing
    Rules(RulesCommand),
    /// Add the server to the MCP clients found
    Setup(setup::Request),
    /// Check shells, sandbox, permissions and clients, and say how to fix each
    Doctor,
    /// Print a JSON line whenever a command in a kept session ends or asks
    Events {
        /// Leave out what a reply has already said
        #[arg(long)]
        unseen: bool,
    },
    /// Print the SKILL.md that teaches an agent run, send, keys, wait and the rest
    Skill,
    /// The background host. It is started when it is needed.
    #[command(hide = true)]
    Host,
}

/// The whole command line, with the commands in `more`. A setting's flag may stand before a command or after it.
pub fn definition(more: impl Iterator<Item = clap::Command>) -> clap::Command {
    let hide_unused = |command: clap::Command| {
        let unused = Vec::from_iter(with_flag().filter(|setting| !uses(command.get_name(), setting)));
        command.args(unused.into_iter().map(|setting| flag(setting).hide(true)))
    };
    Cli::command().mut_subcommands(hide_unused).subcommands(more).args(of_settings())
}

fn with_flag() -> impl Iterator<Item = &'static Setting> {
    SETTINGS.iter().filter(|setting| setting.form != Form::Secret)
}

pub fn of_settings() -> impl Iterator<Item = Arg> {
    with_flag().map(flag)
}

/// Whether `setting` has any effect on `command`.
pub fn uses(command: &str, setting: &Setting) -> bool {
    let is_among = |names: &[&str]| names.contains(&setting.name) || names.contains(&setting.group);
    let is_used = match command {
        "share" => {
            is_among(&[
                "cols",
                "rows",
                "shell",
                "cwd",
                "no_rc",
                "scrollback",
                "socket",
                "readonly",
                "audit_log",
            ]) || is_among(&["Recording", "Guards", "Sandbox"])
        }
        "ls" => is_among(&["socket"]),
        "attach" => is_among(&["socket", "readonly"]),
        "view" => is_among(&["socket", "readonly", "port"]),
        "rules" => is_among(&["shell", "cwd", "rules", "builtin_rules"]),
        // These decide which kept sessions are in reach.
        "events" => is_among(&["cwd", "Guards", "Sandbox"]),
        _ if !reads_files(command) => false,
        "doctor" | "config" => true,
        "run" => !is_among(&["session_idle_timeout", "headless", "socket", "external", "HTTP"]),
        // The other commands for agents, which start no session.
        _ => {
            is_among(&["cwd", "readonly", "tools", "audit_log", "Guards", "Sandbox"])
                || (matches!(command, "send" | "keys" | "mouse" | "wait" | "put" | "get")
                    && is_among(&["timeout"]))
        }
    };
    is_used || setting.group == "Logging" || (setting.name == "config" && reads_files(command))
}

/// Whether the settings files apply to `command`.
pub fn reads_files(command: &str) -> bool {
    !matches!(command, "play" | "render" | "setup" | "skill" | "host")
}

fn flag(setting: &Setting) -> Arg {
    let variable = setting.variable.map(|name| format!(" [env: {name}]")).unwrap_or_default();
    let arg = Arg::new(setting.name).long(setting.flag()).global(true);
    let arg = arg.help_heading(setting.group).help(format!("{}{variable}", setting.help));
    let arg = arg.default_values(setting.default);
    match setting.form {
        Form::Switch | Form::Secret => arg.action(ArgAction::SetTrue),
        Form::Bool => {
            arg.value_name("BOOL").num_args(0..=1).require_equals(true).default_missing_value("true")
        }
        Form::One(name) => arg.value_name(name),
        Form::Many(name) => arg.value_name(name).action(ArgAction::Append).value_delimiter(','),
        Form::Choice(name, choices) => arg.value_name(name).value_parser(PossibleValuesParser::new(choices)),
        Form::ChoiceOrBare(name, choices) => {
            let arg = arg.value_name(name).value_parser(PossibleValuesParser::new(choices));
            arg.num_args(0..=1).default_missing_value(choices[0])
        }
    }
}

/// The words that were typed for the argument `id`, and None if it was left out.
pub fn typed(matches: &ArgMatches, id: &str) -> Option<Vec<String>> {
    let words = matches.get_raw(id)?.map(|word| word.to_string_lossy().into_owned());
    (matches.value_source(id) == Some(ValueSource::CommandLine)).then(|| words.collect())
}

pub fn layer(matches: &ArgMatches, here: &Path) -> Layer {
    let given = |setting: &Setting| {
        let value: Value = match setting.form {
            Form::Secret => return None,
            Form::Many(_) => typed(matches, setting.name)?.into(),
            _ => typed(matches, setting.name)?.pop()?.into(),
        };
        Some((setting.key(), value))
    };
    Layer::new(Origin::Flags, here, SETTINGS.iter().filter_map(given))
}
