//! Commands for agents that have only a shell. Each calls one tool on a kept session, and takes
//! that tool's arguments as its flags.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use clap::{Arg, ArgAction, ArgMatches, Command};
use engine::protocol::RUN_TIMEOUT;
use serde_json::{Map, Value};
use term::error::{Code, Error, Result};

use super::flags::typed;
use super::{Context, say, tell};
use crate::config::Config;
use crate::mcp::{Handler, Kind, Param, Reply};
use crate::workspace::{DEFAULT, Workspace};
use crate::{mcp, os};

/// The exit codes that timeout(1) uses.
const TIMED_OUT: i32 = 124;
pub const NOT_DONE: i32 = 125;
/// Arguments that are flags of every command already.
const GLOBAL: &[&str] = &["timeout", "shell", "cwd", "keep"];

pub struct AgentCommand {
    name: &'static str,
    about: &'static str,
    tool: &'static str,
    /// The argument that is given without a flag.
    operand: Option<&'static str>,
    /// For `session_manager`, of whose other arguments it takes only `max_chars`.
    action: Option<&'static str>,
    exit: Exit,
}

/// When it exits with the code of the session's command.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Never,
    IfEnded,
    /// Keys at a prompt run nothing.
    IfJustEnded,
}

const fn command(name: &'static str, tool: &'static str, exit: Exit, about: &'static str) -> AgentCommand {
    AgentCommand { name, about, tool, operand: None, action: None, exit }
}

const COMMANDS: &[AgentCommand] = &[
    AgentCommand {
        operand: Some("command"),
        ..command(
            "run",
            "persistent_shell",
            Exit::IfEnded,
            "Run a command in a kept session, until it ends or asks",
        )
    },
    AgentCommand {
        operand: Some("text"),
        ..command("send", "send_input", Exit::IfJustEnded, "Type text and Enter")
    },
    AgentCommand { operand: Some("key"), ..command("keys", "sendKey", Exit::IfJustEnded, "Press keys") },
    command("wait", "wait_for", Exit::IfEnded, "Wait for the command to end or ask, or for text or a port"),
    command("read", "read_output", Exit::Never, "Read or search output"),
    command("screen", "takeScreenshot", Exit::Never, "Print the screen"),
    AgentCommand {
        action: Some("history"),
        ..command("history", "session_manager", Exit::Never, "List a kept session's commands")
    },
    AgentCommand {
        action: Some("close"),
        ..command("close", "session_manager", Exit::Never, "End a kept session")
    },
];

pub fn find(name: &str) -> Option<&'static AgentCommand> {
    COMMANDS.iter().find(|command| command.name == name)
}

pub fn definitions() -> impl Iterator<Item = Command> {
    COMMANDS.iter().map(AgentCommand::definition)
}

impl AgentCommand {
    fn params(&self) -> impl Iterator<Item = &'static Param> {
        let is_taken = |param: &&Param| match self.action {
            Some(action) => action == "history" && param.name == "max_chars",
            None => param.name != "session_id",
        };
        mcp::params_of(self.tool).iter().filter(is_taken)
    }

    fn definition(&self) -> Command {
        let session = Arg::new("session_id").short('s').long("session").alias("session-id").value_name("ID");
        let json = Arg::new("json")
            .long("json")
            .action(ArgAction::SetTrue)
            .help("Print the facts as JSON, with the text");
        let params = self.params().filter(|param| !GLOBAL.contains(&param.name));
        Command::new(self.name)
            .about(self.about)
            .args(params.map(|param| self.argument(param)))
            .args([session.help("The session [default: default]"), json])
    }

    fn argument(&self, param: &'static Param) -> Arg {
        let help = param.about.replace("{timeout}", &RUN_TIMEOUT.as_secs().to_string());
        let arg = Arg::new(param.name).help(help);
        if self.operand == Some(param.name) {
            // Words are joined only for keys: a command or a text would lose its quoting.
            let arg = arg.value_name(param.name.to_uppercase()).required(true);
            return if param.name == "key" { arg.num_args(1..) } else { arg.allow_hyphen_values(true) };
        }
        let arg =
            arg.long(param.name.replace('_', "-")).aliases(param.name.contains('_').then_some(param.name));
        match param.kind {
            Kind::Flag => {
                arg.num_args(0..=1).require_equals(true).default_missing_value("true").value_name("BOOL")
            }
            Kind::Ids => arg.action(ArgAction::Append).value_delimiter(',').value_name("ID"),
            Kind::Choice(choices) => arg.value_name(choices.join("|")),
            Kind::Whole(..) => arg.value_name("N").allow_negative_numbers(true),
            Kind::Seconds | Kind::AnySeconds => arg.value_name("SECONDS"),
            _ => arg.value_name("TEXT").allow_hyphen_values(true),
        }
    }

    /// As strings, which the tool checks.
    fn arguments(&self, matches: &ArgMatches) -> Map<String, Value> {
        let given = |param: &Param| {
            let values = typed(matches, param.name)?;
            Some((
                param.name.to_owned(),
                if matches!(param.kind, Kind::Ids) { values.into() } else { values.join(" ").into() },
            ))
        };
        let mut arguments: Map<_, _> = self.params().filter_map(given).collect();
        let session = matches.get_one::<String>("session_id").map(String::as_str);
        let session = session.or((!arguments.contains_key("sessions")).then_some(DEFAULT));
        let fixed = [("session_id", session), ("action", self.action)];
        arguments
            .extend(fixed.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.into()))));
        arguments
    }

    pub async fn run(&self, matches: &ArgMatches, config: Config, context: Context) -> i32 {
        let cancelled = || Error::new(Code::Aborted, "The wait was interrupted. The session goes on.");
        let called = context.stop.run_until_cancelled(self.call(matches, config)).await;
        let reply = called.unwrap_or_else(|| Err(cancelled())).unwrap_or_else(|error| Reply::error(&error));
        os::tidy_runtime_dir();
        let code = self.exit_code(&reply);
        print(reply, matches.get_flag("json"));
        code
    }

    async fn call(&self, matches: &ArgMatches, mut config: Config) -> Result<Reply> {
        let arguments = self.arguments(matches);
        // It is the new session's, and must not move the call to another project.
        config.cwd.take_if(|_| arguments.contains_key("cwd"));
        config.keep = true;
        let workspace = Workspace::new(config.sessions(false).await?, Vec::new());
        let server = mcp::Server::new(config.tools()?, workspace.clone())?;
        let reply = Handler::call_directly(server, self.tool, arguments).await;
        if config.readonly {
            // It keeps nothing, so a `default` that it has started is its own.
            workspace.shut_down().await;
        }
        Ok(reply)
    }

    fn exit_code(&self, reply: &Reply) -> i32 {
        let code = reply.facts.get("exit_code").and_then(Value::as_i64);
        match self.exit {
            _ if reply.is_error => NOT_DONE,
            _ if reply.facts.get("timed_out") == Some(&Value::Bool(true)) => TIMED_OUT,
            Exit::Never => 0,
            Exit::IfJustEnded if !reply.new_end => 0,
            _ => code.unwrap_or(0) as i32,
        }
    }
}

fn print(Reply { text, image, mut facts, is_error, .. }: Reply, as_json: bool) {
    if as_json {
        facts.insert("text".into(), text.into());
        facts.extend(image.map(|image| ("image".into(), image.into())));
        say(Value::from(facts));
    } else if let Some(image) = image {
        let _ = os::Stdout.write_all(&STANDARD.decode(image).unwrap_or_default());
    } else if is_error {
        tell(text);
    } else {
        say(text);
    }
}
