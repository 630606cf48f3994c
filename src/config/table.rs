//! Every setting. The comments in the table are the text of `--help`.

use std::path::PathBuf;
use std::time::Duration;

use engine::protocol::recording::Mode;
use policy::limits::Limits;
use policy::rules::Rules;
use policy::{Guards, Secrecy};
use term::error::Result;
use term::screen::Size;
use tracing::level_filters::LevelFilter;

use self::Form::{Bool, Choice, ChoiceOrBare, Many, One, Secret, Switch};
use super::layer::Layer;
use super::value::{
    Document, Given, Read, bytes, document, folder, level, list, mode, path, path_as_written, program,
    seconds, switch, text, whole,
};

pub struct Setting {
    /// Its field in [`Config`].
    pub name: &'static str,
    /// Its heading in `--help`.
    pub group: &'static str,
    pub help: &'static str,
    pub form: Form,
    /// As it would be typed. Without one, a setting is off, empty or `None`.
    pub default: Option<&'static str>,
    pub variable: Option<&'static str>,
    read: fn(&Given, &mut Config) -> Read<()>,
}

/// How a setting is written as a flag. A text here is what `--help` calls the value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Switch,
    /// A switch that also takes `=false`.
    Bool,
    One(&'static str),
    /// It may be repeated, or have commas.
    Many(&'static str),
    Choice(&'static str, &'static [&'static str]),
    /// The bare flag means the first choice.
    ChoiceOrBare(&'static str, &'static [&'static str]),
    /// It has no flag, which `ps` would show, and must never be printed.
    Secret,
}

impl Setting {
    pub fn flag(&self) -> String {
        self.name.replace('_', "-")
    }

    /// Its name in JSON: the flag in camelCase.
    pub fn key(&self) -> String {
        camel_case(self.name)
    }

    pub fn is_in_files(&self) -> bool {
        self.form != Form::Secret && self.name != "config"
    }

    pub(super) fn read(&self, given: &Given, config: &mut Config) -> Read<()> {
        if let Choice(_, choices) | ChoiceOrBare(_, choices) = self.form
            && !choices.iter().any(|choice| given.value == choice)
        {
            return Err(format!("give one of {}", choices.join(", ")));
        }
        (self.read)(given, config)
    }
}

pub fn camel_case(snake_case: &str) -> String {
    let mut words = snake_case.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |key, word| key + &word[..1].to_uppercase() + &word[1..])
}

/// Makes [`Config`] and [`SETTINGS`] from lines of `name: Type = reader, Form, default = …, variable = …;`.
macro_rules! settings {
    (@some) => { None };
    (@some $text:literal) => { Some($text) };
    ($($group:literal { $(
        $(#[doc = $help:literal])+
        $name:ident: $type:ty = $read:expr, $form:expr $(, default = $default:literal)? $(, variable = $variable:literal)?;
    )* })*) => {
        /// Every setting's value, and where it came from.
        #[derive(Default)]
        pub struct Config {
            $($(pub $name: $type,)*)*
            pub(super) layers: Vec<Layer>,
            /// The project's files, which add to what the layers say.
            pub(super) additions: Vec<Layer>,
            /// Those of the session that this process runs in.
            pub(super) outer_rules: Option<Rules>,
        }

        pub const SETTINGS: &[Setting] = &[$($(Setting {
            name: stringify!($name),
            group: $group,
            help: concat!($($help),+).trim_ascii(),
            form: $form,
            default: settings!(@some $($default)?),
            variable: settings!(@some $($variable)?),
            read: |given, config| $read(given).map(|value| config.$name = value.into()),
        },)*)*];
    };
}

fn side(given: &Given) -> Read<u16> {
    whole::<u16, { Size::MIN as u32 }, { Size::MAX as u32 }>(given)
}

settings! {
    "Settings" {
        /// The settings file [default: terminal-mcp/config.json in $XDG_CONFIG_HOME or ~/.config]
        config: Option<PathBuf> = path, One("FILE");
    }
    "Sessions" {
        /// Width of a new session
        cols: u16 = side, One("N"), default = "120";
        /// Height of a new session
        rows: u16 = side, One("N"), default = "40";
        /// A name on PATH or a path [default: $SHELL for shared sessions, and for the default one if it has hooks; else bash]
        shell: Option<String> = program, One("SHELL"), variable = "MCP_SHELL";
        /// Where sessions start [default: here, or the client's first root if here is / or home]
        cwd: Option<String> = folder, One("DIR");
        /// Skip the user's rc files
        no_rc: bool = switch, Bool;
        /// Lines of history that each session keeps
        scrollback: usize = whole::<usize, 0, 1_000_000>, One("LINES"), default = "10000";
        /// The most sessions at once
        max_sessions: usize = whole::<usize, 1, { u32::MAX }>, One("N"), default = "256";
        /// Close a session that has sat at its prompt, with no job, this long; 0 is never
        session_idle_timeout: Duration = seconds, One("SECONDS"), default = "0";
        /// Make new sessions outlive the server, in a background host
        keep: bool = switch, Bool;
        /// End a kept session after this long with no call and no output; 0 is never
        keep_for: Duration = seconds, One("SECONDS"), default = "86400";
        /// Never make a shared terminal the active session unasked, and serve stdio also on a terminal
        headless: bool = switch, Bool;
        /// The socket of one shared terminal, in place of the usual folder
        socket: Option<PathBuf> = path, One("PATH");
        /// Offer tmux panes and Terminal.app and iTerm2 tabs [default: auto, off with --sandbox]
        external: Option<String> = text, Choice("EXTERNAL", &["auto", "off"]);
    }
    "Tools" {
        /// How long a command is waited for [default: 30]
        timeout: Option<Duration> = seconds, One("SECONDS"), variable = "MCP_COMMAND_TIMEOUT";
        /// `core` lists only seven tools; `a,b,c` allows only those named
        tools: Option<String> = text, One("LIST");
        /// No tool that types, runs, closes or writes a file
        readonly: bool = switch, Bool, variable = "MCP_TERMINAL_READONLY";
        /// Append a JSON line for each call, and for each command's start and end
        audit_log: Option<PathBuf> = path_as_written, One("FILE");
    }
    "Recording" {
        /// Record every session; bare means always
        record: Option<Mode> = mode, ChoiceOrBare("MODE", &["always", "on-failure", "off"]), default = "off";
        /// The asciicast version
        record_format: String = text, Choice("FORMAT", &["v2"]), default = "v2";
        /// Where recordings go [default: $XDG_STATE_HOME or ~/.local/state, then terminal-mcp/recordings]
        record_dir: Option<PathBuf> = path, One("DIR"), variable = "TERMINAL_MCP_RECORD_DIR";
        /// The longest pause on playback
        idle_time_limit: Duration = seconds, One("SECONDS"), default = "2";
        /// Stop a recording after this long; 0 is never
        max_duration: Duration = seconds, One("SECONDS"), default = "3600";
        /// Stop a recording after this long with no output; 0 is never
        inactivity_timeout: Duration = seconds, One("SECONDS"), default = "600";
    }
    "Guards" {
        /// Allow, ask and deny rules for commands, or a Claude Code settings file
        rules: Option<Document> = document, One("FILE"), variable = "TERMINAL_MCP_RULES";
        /// Ask before a command that would wreck the machine, the home folder or the project
        builtin_rules: bool = switch, Bool, default = "true";
        /// Show <secret:NAME> in place of tokens, keys and passwords
        mask_secrets: bool = switch, Bool, default = "true";
        /// This variable is a secret too; may be repeated; implies --mask-secrets
        secret: Vec<String> = list, Many("NAME");
        /// Keep variables such as AWS_* from sessions; may be repeated
        drop_env: Vec<String> = list, Many("PATTERN");
        /// End a job when its session uses more memory, such as 2G
        max_memory: Option<u64> = bytes, One("SIZE");
        /// End a job when its session has more processes
        max_processes: Option<u64> = whole::<u64, 1, { u32::MAX }>, One("N");
    }
    "Sandbox" {
        /// Confine files and network (not on Windows); on a terminal, review the policy first
        sandbox: bool = switch, Bool;
        /// The policy to confine by; implies --sandbox
        sandbox_config: Option<Document> = document, One("FILE");
    }
    "HTTP" {
        /// Serve Streamable HTTP in place of stdio
        http: bool = switch, Bool;
        /// The address to listen on; off loopback a token is required
        host: String = text, One("HOST"), default = "127.0.0.1", variable = "TERMINAL_MCP_HOST";
        /// 0 picks a free one [default: 8080; for view, 0]
        port: Option<u16> = whole::<u16, 0, 65535>, One("PORT");
        /// The bearer token
        token: Option<String> = text, Secret, variable = "TERMINAL_MCP_TOKEN";
        /// A file that holds the bearer token; or set TERMINAL_MCP_TOKEN
        token_file: Option<PathBuf> = path_as_written, One("FILE");
        /// Also accept this Host header; may be repeated
        allow_host: Vec<String> = list, Many("HOST");
        /// Also accept this Origin header; may be repeated
        allow_origin: Vec<String> = list, Many("ORIGIN");
    }
    "Logging" {
        /// off, error, warn, info, debug or trace, to stderr [default: warn]
        log_level: Option<LevelFilter> = level, One("LEVEL"), variable = "TERMINAL_MCP_LOG";
        /// The same as --log-level debug
        debug: bool = switch, Switch;
        /// Accepted and ignored: terminal-mcp never checks for updates
        no_update_notifier: bool = switch, Switch;
    }
}

impl Config {
    pub fn is_sandboxed(&self) -> bool {
        self.sandbox || self.sandbox_config.is_some()
    }

    /// Whether tmux panes and the Mac apps' tabs are offered.
    pub fn offers_external(&self) -> bool {
        self.external.as_ref().map_or(!self.is_sandboxed(), |external| external == "auto")
    }

    pub fn log_level(&self) -> LevelFilter {
        if self.debug { LevelFilter::DEBUG } else { self.log_level.unwrap_or(LevelFilter::WARN) }
    }

    pub fn guards(&self) -> Result<Guards> {
        let guards = Guards {
            secrecy: match (self.mask_secrets || !self.secret.is_empty(), &self.audit_log) {
                (true, _) => Secrecy::Mask,
                // The audit log hides secrets in any case.
                (false, Some(_)) => Secrecy::Learn,
                (false, None) => Secrecy::Ignore,
            },
            secret_names: self.secret.clone(),
            drop_env: self.drop_env.clone(),
            limits: Limits { max_memory: self.max_memory, max_processes: self.max_processes },
        };
        guards.validate()?;
        Ok(guards)
    }
}
