//! Commands for agents that have only a shell. Each calls one tool on a kept session, and takes
//! that tool's arguments as its flags.

use std::io::{Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use clap::{Arg, ArgAction, ArgMatches, Command};
use engine::protocol::RUN_TIMEOUT;
use serde_json::{Map, Value};
use term::error::{Code, Delivered, Error, Result};

use super::flags::{self, typed};
use super::{Context, say, tell};
use crate::config::Config;
use crate::mcp::{Face, Handler, Kind, Param, Reply};
use crate::task::blocking;
use crate::workspace::{DEFAULT, Workspace};
use crate::{mcp, os};

/// The exit codes that timeout(1) uses.
const TIMED_OUT: i32 = 124;
pub const NOT_DONE: i32 = 125;
/// Arguments that are flags of every command already.
const GLOBAL: &[&str] = &["timeout", "shell", "cwd", "keep"];
const MAX_STDIN_BYTES: usize = 1 << 20;
/// The most that a reply can hold.
const RAW_CHARS: usize = 8_000_000;

pub struct AgentCommand {
    name: &'static str,
    about: &'static str,
    tool: &'static str,
    /// The argument that is given without a flag.
    operand: Option<&'static str>,
    /// For `copy_file`: its direction, and the source and the destination.
    copy: Option<(&'static str, [&'static str; 2])>,
    /// For `session_manager`, of whose other arguments it takes only `max_chars`.
    action: Option<&'static str>,
    exit: Exit,
    /// What `--stdin` does, if it has that.
    stdin: Option<&'static str>,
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
    AgentCommand { name, about, tool, operand: None, copy: None, action: None, exit, stdin: None }
}

const COMMANDS: &[AgentCommand] = &[
    AgentCommand {
        operand: Some("command"),
        stdin: Some("Give stdin to the command"),
        ..command(
            "run",
            "persistent_shell",
            Exit::IfEnded,
            "Run a command in a kept session, until it ends or asks",
        )
    },
    AgentCommand {
        operand: Some("text"),
        stdin: Some("Read the text from stdin, without its last line end"),
        ..command("send", "send_input", Exit::IfJustEnded, "Type text and Enter")
    },
    AgentCommand { operand: Some("key"), ..command("keys", "sendKey", Exit::IfJustEnded, "Press keys") },
    AgentCommand {
        operand: Some("action"),
        ..command("mouse", "send_mouse", Exit::IfJustEnded, "Use the mouse")
    },
    command("wait", "wait_for", Exit::IfEnded, "Wait for the command to end or ask, or for text or a port"),
    command("read", "read_output", Exit::Never, "Read or search output"),
    command("screen", "takeScreenshot", Exit::Never, "Print the screen"),
    AgentCommand {
        copy: Some(("upload", ["local", "remote"])),
        ..command("put", "copy_file", Exit::Never, "Copy a file to wherever a kept session's shell is")
    },
    AgentCommand {
        copy: Some(("download", ["remote", "local"])),
        ..command("get", "copy_file", Exit::Never, "Copy a file from there")
    },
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
            None => !["session_id", "direction"].contains(&param.name),
        };
        mcp::params_of(self.tool).iter().filter(is_taken)
    }

    fn definition(&self) -> Command {
        let session = Arg::new("session_id").short('s').long("session").alias("session-id").value_name("ID");
        let switch = |name, help| Arg::new(name).long(name).action(ArgAction::SetTrue).help(help);
        let json = switch("json", "Print the facts as JSON, with the text");
        let raw = switch("raw", "Print the output alone, and all of it").conflicts_with("json");
        let params = self.params().filter(|param| !GLOBAL.contains(&param.name));
        // An agent pays for each line of help, so a setting is shown only as an argument of its own.
        let setting = |flag: Arg| match self.params().find(|it| flag.get_id() == it.name && it.name != "keep")
        {
            Some(param) => flag.help(help(param)).help_heading(None),
            None if flag.get_id() == "cwd" => {
                flag.help("A folder of the project [default: here]").help_heading(None)
            }
            None => flag.hide(true),
        };
        Command::new(self.name)
            .about(self.about)
            .args(params.map(|param| self.argument(param)))
            .args([session.help("The session [default: default]"), json])
            .args(self.stdin.map(|help| switch("stdin", help)))
            .args((self.name == "read").then_some(raw))
            .args(flags::of_settings().map(setting))
            .after_help("`terminal-mcp --help` lists the settings, such as guards, that also apply.")
    }

    fn argument(&self, param: &'static Param) -> Arg {
        let arg = Arg::new(param.name).help(help(param));
        if let Some(at) = self.copy.and_then(|(_, files)| files.iter().position(|name| *name == param.name)) {
            return arg.value_name(param.name.to_uppercase()).required(true).index(at + 1);
        }
        if self.operand == Some(param.name) {
            // Words are joined only for keys: a command or a text would lose its quoting.
            let arg = arg.value_name(param.name.to_uppercase());
            return match param.name {
                "key" => arg.required(true).num_args(1..),
                "text" => arg
                    .required_unless_present_any(["stdin", "ask_user"])
                    .conflicts_with("stdin")
                    .allow_hyphen_values(true),
                _ => arg.required(true),
            };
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
        let fixed =
            [("session_id", session), ("action", self.action), ("direction", self.copy.map(|it| it.0))];
        arguments
            .extend(fixed.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.into()))));
        arguments
    }

    pub async fn run(&self, matches: &ArgMatches, config: Config, context: Context) -> i32 {
        let cancelled = || Error::new(Code::Aborted, "The wait was interrupted. The session goes on.");
        let called = context.stop.run_until_cancelled(self.call(matches, config)).await;
        let reply = called
            .unwrap_or_else(|| Err(cancelled()))
            .unwrap_or_else(|error| Reply::error(&error, Face::CommandLine));
        os::tidy_runtime_dir();
        let code = self.exit_code(&reply);
        match is_set(matches, "raw") && !reply.is_error {
            true => print_raw(&reply),
            false => print(reply, is_set(matches, "json")),
        }
        code
    }

    async fn call(&self, matches: &ArgMatches, mut config: Config) -> Result<Reply> {
        let mut arguments = self.arguments(matches);
        if is_set(matches, "raw") {
            arguments.entry("max_chars").or_insert(RAW_CHARS.into());
        }
        let mut stdin = self.read_stdin(matches).await?;
        if let Some(bytes) = stdin.take_if(|_| self.operand == Some("text")) {
            let text = String::from_utf8(bytes).map_err(|_| {
                Error::invalid("The text on stdin is not UTF-8.").with_delivered(Delivered::NotTyped)
            })?;
            let line = text.strip_suffix("\r\n").or(text.strip_suffix('\n'));
            arguments.insert("text".into(), line.unwrap_or(&text).into());
        }
        // It is the new session's, and must not move the call to another project.
        config.cwd.take_if(|_| arguments.contains_key("cwd"));
        config.keep = true;
        let workspace = Workspace::new(config.sessions(false).await?, Vec::new());
        workspace.kept().inspect(|kept| kept.act_for_command_line());
        if matches!(self.name, "send" | "keys") && !matches.contains_id("session_id") {
            check_default_meant(&workspace).await?;
        }
        let server = mcp::Server::new(config.tools()?, workspace.clone())?;
        Ok(Handler::call_directly(server, self.tool, arguments, stdin).await)
    }

    /// None without `--stdin`. Data that comes there was meant for the session, so it is not passed over.
    async fn read_stdin(&self, matches: &ArgMatches) -> Result<Option<Vec<u8>>> {
        let refusal = |message: String| Err(Error::invalid(message).with_delivered(Delivered::No));
        if !is_set(matches, "stdin") {
            if self.stdin.is_none() || !os::stdin_has_data() {
                return Ok(None);
            }
            let name = self.name;
            return refusal(format!(
                "Data is coming on stdin. `{name} --stdin` passes it to the session, and `< /dev/null` leaves it out."
            ));
        }
        let read = blocking(|| {
            let mut bytes = Vec::new();
            os::Stdin.take(MAX_STDIN_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
        });
        match read.await?.map_err(|error| Error::io("read stdin", error))? {
            bytes if bytes.len() <= MAX_STDIN_BYTES => Ok(Some(bytes)),
            _ => refusal(
                "There is over 1 MB on stdin. Put it in a file, and have the command read that.".into(),
            ),
        }
    }

    fn exit_code(&self, reply: &Reply) -> i32 {
        let code = reply.facts.get("exit_code").and_then(Value::as_i64);
        let is_idle = reply.facts.get("state").is_some_and(|state| state == "idle");
        match self.exit {
            _ if reply.is_error => NOT_DONE,
            _ if reply.facts.get("timed_out") == Some(&Value::Bool(true)) => TIMED_OUT,
            Exit::Never => 0,
            Exit::IfJustEnded if !reply.new_end => 0,
            // It has ended, and nothing says that it succeeded.
            _ if code.is_none()
                && self.name == "wait"
                && is_idle
                && reply.facts.contains_key("command_id") =>
            {
                NOT_DONE
            }
            _ => code.unwrap_or(0) as i32,
        }
    }
}

fn help(param: &Param) -> String {
    param.about.replace("{timeout}", &RUN_TIMEOUT.as_secs().to_string())
}

/// Refuses typing into the shell of `default` while the kept session that printed last waits for input.
async fn check_default_meant(workspace: &Workspace) -> Result<()> {
    let (mut kept, _) = workspace.list().await;
    kept.retain(|it| it.info.kept.is_some());
    let default = kept.iter().find(|it| it.session.id() == DEFAULT);
    let latest = kept.iter().max_by(|a, b| a.info.last_activity.total_cmp(&b.info.last_activity));
    let other = latest.filter(|it| it.session.id() != DEFAULT && it.info.status.state.is_waiting());
    match other.filter(|_| default.is_some_and(|it| !it.info.status.is_in_program())) {
        Some(other) => Err(Error::invalid(format!(
            "Without -s this goes to the shell of {DEFAULT:?}, but {:?} is waiting for input.",
            other.session.id()
        ))
        .with_delivered(Delivered::NotTyped)
        .with_advice("Name the session with -s.")),
        None => Ok(()),
    }
}

/// False also if the command has no such flag.
fn is_set(matches: &ArgMatches, flag: &str) -> bool {
    matches!(matches.try_get_one(flag), Ok(Some(true)))
}

/// The last line goes to stderr if it has something that would otherwise be lost.
fn print_raw(reply: &Reply) {
    let (output, last_line) = reply.text.split_at(reply.text.rfind('\n').map_or(0, |at| at + 1));
    let _ = os::Stdout.write_all(output.as_bytes());
    if reply.facts.contains_key("news") || reply.facts.get("truncated") == Some(&Value::Bool(true)) {
        tell(last_line);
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
