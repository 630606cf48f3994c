//! The command line: `flags` parses it, `settings` makes each part's settings, and each command has a file.

mod agent;
mod attach;
mod config;
mod doctor;
mod events;
mod flags;
pub mod log;
mod ls;
mod render;
mod rules;
mod serve;
mod settings;
mod setup;
mod share;
mod view;

use std::io::{IsTerminal, Write};

use clap::{ArgMatches, FromArgMatches};
pub use serve::Server;
use term::error::{Code, Error, Hint, Result};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::flags::{Cli, Command};
use crate::config::{Config, Layer, SETTINGS, Setting, load, resolve};
use crate::task::blocking;
use crate::{host, os, process, recording};

const SKILL: &str = include_str!("../../assets/skills/terminal-mcp/SKILL.md");

/// What Node passes in.
pub struct Context {
    /// Node and our bin.
    pub program: crate::setup::Server,
    /// SIGTERM, SIGINT or SIGHUP came. Node must catch signals for us: see npm/bin.js.
    pub stop: CancellationToken,
    /// SIGWINCH came.
    pub resized: watch::Receiver<()>,
}

/// Runs a command line, given without the program's name, and gives the exit code.
pub async fn main(args: Vec<String>, context: Context) -> i32 {
    host::daemon::set_program(context.program.node.clone(), context.program.script.clone());
    let definition = || flags::definition(agent::definitions());
    let words = || ["terminal-mcp"].into_iter().chain(args.iter().map(String::as_str));
    let matches = match definition().try_get_matches_from(words()) {
        Ok(matches) => matches,
        Err(error) => {
            let _ = error.print();
            // Parsing stops at the mistake, which may come before the command.
            let lenient = definition().ignore_errors(true);
            let named = args.iter().find(|word| lenient.find_subcommand(word).is_some()).map(String::as_str);
            let parsed = lenient.try_get_matches_from(words()).unwrap_or_default();
            let name = parsed.subcommand_name().or(named);
            if name == Some("run") && error.kind() == clap::error::ErrorKind::UnknownArgument {
                tell("A command is one argument, so quote it whole: terminal-mcp run 'ls -l'");
            }
            let is_agent = name.and_then(agent::find).is_some();
            return if is_agent && error.use_stderr() { agent::NOT_DONE } else { error.exit_code() };
        }
    };
    let result = run(&matches, context).await;
    log::flush();
    result.unwrap_or_else(|error| {
        complain(&error);
        match error.code {
            _ if matches.subcommand_name().and_then(agent::find).is_some() => agent::NOT_DONE,
            Code::InvalidArgument => 2,
            _ => 1,
        }
    })
}

/// Whether to run the MCP server when no command is named. Otherwise it is `share`.
fn serves(config: &Config) -> bool {
    config.http || config.headless || !std::io::stdin().is_terminal()
}

/// The settings, once it is known that no flag would be ignored in silence.
fn configure(matches: &ArgMatches) -> Result<Config> {
    let (env, here) = (process::own_environment(), process::current_dir());
    let given = flags::layer(matches, &here);
    let config = if matches.subcommand_name().is_none_or(flags::reads_files) {
        load(given.clone())?
    } else {
        resolve(&[given.clone(), Layer::of_variables(&env, &here)], &env)?
    };
    let ignored = |is_used: &dyn Fn(&Setting) -> bool| {
        let ignored = SETTINGS.iter().filter(|it| given.values.contains_key(&it.key()) && !is_used(it));
        ignored.map(|it| format!("--{}", it.flag())).reduce(|list, flag| format!("{list}, {flag}"))
    };
    // With no command it is only a warning, so that a client's entry does not stop working.
    let (ignored, place) = match matches.subcommand_name() {
        Some(name) => match ignored(&|it| flags::uses(name, it)) {
            Some(flags) => {
                let message =
                    format!("`{name}` does not take {flags}. `terminal-mcp {name} --help` lists its flags.");
                return Err(Error::invalid(message));
            }
            None => return Ok(config),
        },
        None if serves(&config) => (ignored(&|it| config.http || it.group != "HTTP"), "without --http"),
        None => (ignored(&|it| flags::uses("share", it)), "in a shared terminal"),
    };
    if let Some(flags) = ignored {
        tell(format_args!("terminal-mcp: warning: ignoring {flags} {place}."));
    }
    Ok(config)
}

async fn run(matches: &ArgMatches, context: Context) -> Result<i32> {
    let config = configure(matches)?;
    log::start(config.log_level());
    if let Some((command, own)) = matches.subcommand().and_then(|(name, own)| Some((agent::find(name)?, own)))
    {
        return Ok(command.run(own, config, context).await);
    }
    let Cli { command } = Cli::from_arg_matches(matches).map_err(|error| Error::bug(&error.to_string()))?;
    match command {
        None if serves(&config) => serve::run(config, context).await,
        None | Some(Command::Share) => share::run(config, context).await,
        Some(Command::Ls { json }) => ls::run(config, json).await,
        Some(Command::Attach { id, watch }) => attach::run(config, &id, watch, context).await,
        Some(Command::View { no_open }) => view::run(config, !no_open, context).await,
        Some(Command::Play { file, speed }) => {
            blocking(move || recording::play(&file, speed, &context.stop)).await?.map(|()| 0)
        }
        Some(Command::Render { cast, gif, speed }) => {
            blocking(move || render::run(&cast, &gif, speed, &context.stop)).await?
        }
        Some(Command::Setup(request)) => setup::run(&request, &context.program),
        Some(Command::Events { unseen }) => events::run(config, unseen, context).await,
        Some(Command::Skill) => {
            say(SKILL.trim_end());
            Ok(0)
        }
        Some(Command::Host) => host::daemon::run_host(context.stop).await.map(|()| 0),
        Some(Command::Rules(command)) => rules::explain(command, config).await,
        Some(Command::Config { json, schema }) => config::run(&config, json, schema),
        Some(Command::Doctor) => doctor::run(config, &context).await,
    }
}

/// A line on stdout. Unlike `println!`, it does not panic when the reader has gone.
fn say(line: impl std::fmt::Display) {
    let _ = os::Stdout.write_all(format!("{line}\n").as_bytes());
}

/// A line on stderr.
fn tell(line: impl std::fmt::Display) {
    let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}

fn complain(error: &Error) {
    let text = error.worded(|hint| match hint {
        Hint::SkipRcFiles => "--no-rc skips them.",
        Hint::ChooseRecordingDir => "Choose another folder with --record-dir.",
        _ => "",
    });
    tell(format_args!("terminal-mcp: {text}"));
}
