//! Every command and flag. The comments here are the text of `--help`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum, value_parser};
use term::screen::Size;
use tracing::level_filters::LevelFilter;

use super::guards::{GuardFlags, RulesCommand};
use crate::mcp::Selection;

/// Longer than anyone waits, and small enough not to overflow when added to a clock.
const MAX_SECONDS: f64 = 365.0 * 24.0 * 3600.0;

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
    #[command(flatten)]
    pub flags: Flags,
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
    /// Print what a rules file says of a command, and run nothing
    Rules(RulesCommand),
    /// Add the server to the MCP clients found
    Setup(Setup),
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

#[derive(Debug, Args)]
pub struct Setup {
    /// Only this client; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub client: Vec<String>,
    /// Say what would change, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Take the server out again
    #[arg(long)]
    pub uninstall: bool,
}

#[derive(Debug, Args)]
pub struct Flags {
    /// Width of a new session
    #[arg(long, global = true, help_heading = "Sessions", value_name = "N", default_value_t = Size::DEFAULT.cols, value_parser = size_parser())]
    pub cols: u16,
    /// Height of a new session
    #[arg(long, global = true, help_heading = "Sessions", value_name = "N", default_value_t = Size::DEFAULT.rows, value_parser = size_parser())]
    pub rows: u16,
    /// A name on PATH or a path [default: $SHELL for the default and shared sessions, else bash]
    #[arg(long, global = true, help_heading = "Sessions", env = "MCP_SHELL", hide_env_values = true)]
    pub shell: Option<String>,
    /// Where sessions start [default: here, or the client's first root if here is / or home]
    #[arg(long, global = true, help_heading = "Sessions", value_name = "DIR")]
    pub cwd: Option<String>,
    /// Skip the user's rc files
    #[arg(long, global = true, help_heading = "Sessions")]
    pub no_rc: bool,
    /// Lines of history that each session keeps
    #[arg(long, global = true, help_heading = "Sessions", value_name = "LINES", default_value_t = crate::process::SessionSpec::SCROLLBACK as u32, value_parser = value_parser!(u32).range(..=1_000_000))]
    pub scrollback: u32,
    /// The most sessions at once
    #[arg(long, global = true, help_heading = "Sessions", value_name = "N", default_value_t = 256, value_parser = value_parser!(u32).range(1..))]
    pub max_sessions: u32,
    /// Close a session that has sat at its prompt, with no job, this long; 0 is never
    #[arg(long, global = true, help_heading = "Sessions", value_name = "SECONDS", default_value = "0", value_parser = seconds)]
    pub session_idle_timeout: Duration,
    /// Make new sessions outlive the server, in a background host
    #[arg(long, global = true, help_heading = "Sessions")]
    pub keep: bool,
    /// End a kept session after this long with no call and no output; 0 is never
    #[arg(long, global = true, help_heading = "Sessions", value_name = "SECONDS", default_value = "86400", value_parser = seconds)]
    pub keep_for: Duration,
    /// Never make a shared terminal the active session unasked, and serve stdio also on a terminal
    #[arg(long, global = true, help_heading = "Sessions")]
    pub headless: bool,
    /// The socket of one shared terminal, in place of the usual folder
    #[arg(long, global = true, help_heading = "Sessions", value_name = "PATH")]
    pub socket: Option<PathBuf>,
    /// Offer tmux panes and Terminal.app and iTerm2 tabs [default: auto, off with --sandbox]
    #[arg(long, global = true, help_heading = "Sessions")]
    pub external: Option<External>,

    /// How long a command is waited for [default: 30]
    #[arg(long, global = true, help_heading = "Tools", value_name = "SECONDS", env = "MCP_COMMAND_TIMEOUT", hide_env_values = true, value_parser = timeout)]
    pub timeout: Option<Duration>,
    /// `core` lists only seven tools; `a,b,c` allows only those named
    #[arg(long, global = true, help_heading = "Tools", value_name = "LIST")]
    pub tools: Option<Selection>,
    /// No tool that types, runs, closes or writes a file
    #[arg(long, global = true, help_heading = "Tools", env = "MCP_TERMINAL_READONLY", hide_env_values = true, action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", value_parser = switch)]
    pub readonly: Option<bool>,
    /// Append a JSON line for each call, and for each command's start and end
    #[arg(long, global = true, help_heading = "Tools", value_name = "FILE")]
    pub audit_log: Option<PathBuf>,

    /// Record every session; bare means always
    #[arg(long, global = true, help_heading = "Recording", value_name = "MODE", num_args = 0..=1, default_value = "off", default_missing_value = "always")]
    pub record: Record,
    /// The asciicast version
    #[arg(long, global = true, help_heading = "Recording", value_name = "FORMAT", default_value = "v2", value_parser = ["v2"])]
    pub record_format: String,
    /// Where recordings go [default: $XDG_STATE_HOME or ~/.local/state, then terminal-mcp/recordings]
    #[arg(
        long,
        global = true,
        help_heading = "Recording",
        value_name = "DIR",
        env = "TERMINAL_MCP_RECORD_DIR",
        hide_env_values = true
    )]
    pub record_dir: Option<String>,
    /// The longest pause on playback
    #[arg(long, global = true, help_heading = "Recording", value_name = "SECONDS", default_value = "2", value_parser = seconds)]
    pub idle_time_limit: Duration,
    /// Stop a recording after this long; 0 is never
    #[arg(long, global = true, help_heading = "Recording", value_name = "SECONDS", default_value = "3600", value_parser = seconds)]
    pub max_duration: Duration,
    /// Stop a recording after this long with no output; 0 is never
    #[arg(long, global = true, help_heading = "Recording", value_name = "SECONDS", default_value = "600", value_parser = seconds)]
    pub inactivity_timeout: Duration,

    #[command(flatten)]
    pub guards: GuardFlags,

    /// Confine files and network; on a terminal, review the policy first
    #[arg(long, global = true, help_heading = "Sandbox")]
    pub sandbox: bool,
    /// The policy to confine by; implies --sandbox
    #[arg(long, global = true, help_heading = "Sandbox", value_name = "FILE")]
    pub sandbox_config: Option<PathBuf>,

    /// Serve Streamable HTTP in place of stdio
    #[arg(long, global = true, help_heading = "HTTP")]
    pub http: bool,
    /// The address to listen on; off loopback a token is required
    #[arg(
        long,
        global = true,
        help_heading = "HTTP",
        env = "TERMINAL_MCP_HOST",
        hide_env_values = true,
        default_value = "127.0.0.1"
    )]
    pub host: String,
    /// 0 picks a free one [default: 8080; for view, 0]
    #[arg(long, global = true, help_heading = "HTTP")]
    pub port: Option<u16>,
    /// A file that holds the bearer token; or set TERMINAL_MCP_TOKEN
    #[arg(long, global = true, help_heading = "HTTP", value_name = "FILE")]
    pub token_file: Option<PathBuf>,
    /// Also accept this Host header; may be repeated
    #[arg(long, global = true, help_heading = "HTTP", value_name = "HOST", value_delimiter = ',')]
    pub allow_host: Vec<String>,
    /// Also accept this Origin header; may be repeated
    #[arg(long, global = true, help_heading = "HTTP", value_name = "ORIGIN", value_delimiter = ',')]
    pub allow_origin: Vec<String>,

    /// off, error, warn, info, debug or trace, to stderr [default: warn]
    #[arg(long, global = true, help_heading = "Logging", value_name = "LEVEL", env = "TERMINAL_MCP_LOG", hide_env_values = true, value_parser = level)]
    log_level: Option<LevelFilter>,
    /// The same as --log-level debug
    #[arg(long, global = true, help_heading = "Logging")]
    debug: bool,
    /// Accepted and ignored: terminal-mcp never checks for updates
    #[arg(long, global = true, help_heading = "Logging")]
    no_update_notifier: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Record {
    Always,
    OnFailure,
    Off,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum External {
    Auto,
    Off,
}

impl Flags {
    pub fn log_level(&self) -> LevelFilter {
        if self.debug { LevelFilter::DEBUG } else { self.log_level.unwrap_or(LevelFilter::WARN) }
    }
}

fn size_parser() -> clap::builder::RangedI64ValueParser<u16> {
    value_parser!(u16).range(i64::from(Size::MIN)..=i64::from(Size::MAX))
}

fn seconds(text: &str) -> Result<Duration, String> {
    let number = text.trim().parse().ok().filter(|number| (0.0..=MAX_SECONDS).contains(number));
    number
        .map(|it: f64| Duration::from_secs_f64(it.abs()))
        .ok_or(format!("give a number of seconds from 0 to {MAX_SECONDS}"))
}

// Clients pass a setting that was left blank as an empty variable, so these three take "" for unset.

fn timeout(text: &str) -> Result<Duration, String> {
    if text.is_empty() { Ok(Duration::ZERO) } else { seconds(text) }
}

fn switch(text: &str) -> Result<bool, String> {
    match text.trim().to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "" | "0" | "false" | "no" | "off" => Ok(false),
        _ => Err("give 1 or 0".into()),
    }
}

fn level(text: &str) -> Result<LevelFilter, String> {
    match text.trim().to_ascii_lowercase().as_str() {
        "" | "warning" => Ok(LevelFilter::WARN),
        name => name.parse().map_err(|_| "give off, error, warn, info, debug or trace".into()),
    }
}
