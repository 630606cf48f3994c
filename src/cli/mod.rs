//! The command line: flags in `flags`, what they come to in `config`, and a file for each command.

mod agent;
mod attach;
mod config;
mod doctor;
mod events;
mod flags;
mod guards;
mod log;
mod ls;
mod serve;
mod setup;
mod share;
mod view;

use std::io::{IsTerminal, Write};

use clap::{CommandFactory, FromArgMatches};
pub use serve::Server;
use term::error::{Code, Error, Hint, Result};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::flags::{Cli, Command, Flags};
use crate::task::blocking;
use crate::{host, os, recording};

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
    let is_agent = args.iter().any(|arg| agent::find(arg).is_some());
    let refuse = |error: clap::Error| {
        let _ = error.print();
        if is_agent && error.use_stderr() { agent::NOT_DONE } else { error.exit_code() }
    };
    let definition = Cli::command().subcommands(agent::definitions());
    let matches = match definition.try_get_matches_from(["terminal-mcp".to_owned()].into_iter().chain(args)) {
        Ok(matches) => matches,
        Err(error) => return refuse(error),
    };
    if let Some((command, matches)) =
        matches.subcommand().and_then(|(name, own)| Some((agent::find(name)?, own)))
    {
        return match Flags::from_arg_matches(matches) {
            Ok(flags) => {
                log::start(flags.log_level());
                let code = command.run(matches, flags, context).await;
                log::flush();
                code
            }
            Err(error) => refuse(error),
        };
    }
    let cli = match Cli::from_arg_matches(&matches) {
        Ok(cli) => cli,
        Err(error) => return refuse(error),
    };
    log::start(cli.flags.log_level());
    let result = run(cli, context).await;
    log::flush();
    result.unwrap_or_else(|error| {
        complain(&error);
        if error.code == Code::InvalidArgument { 2 } else { 1 }
    })
}

async fn run(Cli { command, flags }: Cli, context: Context) -> Result<i32> {
    match command {
        None if flags.http || flags.headless || !std::io::stdin().is_terminal() => {
            serve::run(flags, context).await
        }
        None | Some(Command::Share) => share::run(flags, context).await,
        Some(Command::Ls { json }) => ls::run(flags, json).await,
        Some(Command::Attach { id, watch }) => attach::run(flags, &id, watch, context).await,
        Some(Command::View { no_open }) => view::run(flags, !no_open, context).await,
        Some(Command::Play { file, speed }) => {
            blocking(move || recording::play(&file, speed, &context.stop)).await?.map(|()| 0)
        }
        Some(Command::Setup(request)) => setup::run(request, &context),
        Some(Command::Events { unseen }) => events::run(flags, unseen, context).await,
        Some(Command::Skill) => {
            say(SKILL.trim_end());
            Ok(0)
        }
        Some(Command::Host) => host::daemon::run_host(context.stop).await.map(|()| 0),
        Some(Command::Rules(command)) => guards::explain(command, flags.shell.as_deref()).await,
        Some(Command::Doctor) => doctor::run(flags, &context).await,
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
