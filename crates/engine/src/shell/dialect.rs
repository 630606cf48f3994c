//! The shells that we have hooks for, and the scripts and lines that drive them.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::LazyLock;

use policy::Env;
use regex::Regex;

use super::family::{Bourne, Family, Fish, PowerShell, Start};
use super::{MULTIPLEXER_FOLDERS, MULTIPLEXER_SIGNS, Startup, pipeline, transfer};

const HOOKS_FILE: &str = "hooks";
/// A shell reads a payload a byte at a time.
const LONG_SCRIPT_BYTES: usize = 16 << 10;
/// Terminals on macOS start login shells, so that is where people set their PATH.
const LOGIN: bool = cfg!(target_os = "macos");
/// Every program's way to show text a page at a time, turned off.
const PAGERS: &[&str] =
    &["PAGER", "GIT_PAGER", "MANPAGER", "SYSTEMD_PAGER", "GH_PAGER", "BAT_PAGER", "PSQL_PAGER"];

/// The parts of a locale that have text of their own.
pub const LOCALE_CATEGORIES: &[&str] = &["LC_MESSAGES", "LC_TIME", "LC_MONETARY", "LC_NUMERIC", "LC_COLLATE"];

/// Shells that we have no hooks for.
const OTHER_SHELLS: &[&str] =
    &["ksh", "ksh93", "mksh", "oksh", "yash", "csh", "tcsh", "nu", "elvish", "xonsh", "cmd"];

/// A command that turns on `set -e`, as far as its text shows.
static STRICT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"set( +-[A-Za-z]+)* +-[A-Za-z]*e|err_?exit").expect("the pattern is valid"));

/// A command that may set a trap, itself or in code that it loads.
static MAY_TRAP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"trap|source|eval|(^|[\n;&|{]|then|do) *\. ").expect("the pattern is valid")
});
/// A command that does nothing in the shell's directory, since it first changes to another by its whole path.
static LEAVES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^\s*(builtin |command )?cd( --)?( +['"]?[/~][^\n;&|]*)?\s*(&&|$)"#)
        .expect("the pattern is valid")
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Bash,
    Zsh,
    /// dash, busybox and whatever else is `sh`.
    Posix,
    Fish,
    PowerShell,
}

/// The settings of one shell's hooks.
#[derive(Debug, Clone)]
pub struct Hooks {
    /// The secret in its marks.
    secret: String,
    /// How many commands it has been offered. The number is a part of the key, so each command runs
    /// once, and the marks in a log of earlier ones (as `exec 2>log` keeps) cannot end a later one.
    commands: u64,
    /// An agent's own shell: no history file and no pagers. A person's is left as they have it.
    pub private: bool,
    /// It was started by a command, so it reports its user and host.
    pub nested: bool,
    /// No relay stands between it and our terminal, so a mark is ours to read as soon as it is printed.
    pub direct: bool,
    /// Set if we cannot see its processes, so it starts `monitor.sh`, whose reports carry this tag.
    pub monitor: Option<String>,
    /// The last command may have left the terminal in raw mode.
    pub left_raw: bool,
}

impl Hooks {
    /// For a session's own shell. `secret` is random, with no dot in it.
    pub fn new(secret: String, private: bool) -> Self {
        Self { secret, commands: 0, private, nested: false, direct: true, monitor: None, left_raw: false }
    }

    /// The key of the latest command that was offered.
    pub fn key(&self) -> String {
        format!("{}.{}", self.secret, self.commands)
    }

    /// Whether a mark with this key came from these hooks, now or earlier.
    pub fn owns(&self, key: &str) -> bool {
        key.split('.').next() == Some(&self.secret)
    }

    /// A line that makes any shell say its name, and that does no harm to a program that is none.
    ///
    /// fish and PowerShell have no `$0`, and are told apart by fish alone reading `'\\'` as one. Only a Bourne
    /// shell reads the two kinds of quotes differently, and goes on to ask for its hooks, which saves a round trip.
    pub fn probe(&self) -> String {
        let forget = if self.private { "export HISTFILE=; " } else { "" };
        let (key, ask) = (self.key(), Bourne::Posix.bootstrap(&self.key()));
        let ask = ask.trim().replace('\'', r#"'"'"'"#);
        format!(
            r#" {forget}printf '\033]7331;%s;name;%s;%s\007' '{key}' "$0" '\\'; test "\\" = '\\' || eval '{ask}'"#
        ) + "\r"
    }
}

impl Dialect {
    /// From a path, a process name or `$0`, such as `/bin/bash`, `-zsh` or `bash-5.2`.
    pub fn of(program: &str) -> Option<Self> {
        let file = program.rsplit(['/', '\\']).next()?.trim_start_matches('-');
        match file.split(|it: char| !it.is_ascii_alphabetic()).next()? {
            "bash" => Some(Self::Bash),
            "zsh" => Some(Self::Zsh),
            "sh" | "dash" | "ash" | "busybox" => Some(Self::Posix),
            "fish" => Some(Self::Fish),
            "pwsh" | "powershell" => Some(Self::PowerShell),
            _ => None,
        }
    }

    /// Quotes one word for this shell, whatever our own platform.
    pub fn quote(self, word: &str) -> String {
        super::quote::quote(word, self == Self::PowerShell)
    }

    /// From a shell's answer to [`Hooks::probe`].
    pub fn of_answer(answer: &str) -> Option<Self> {
        match answer.rsplit_once(';')? {
            ("", "\\") => Some(Self::Fish),
            ("", _) => Some(Self::PowerShell),
            // `su -` gives its own name to the shell that it starts.
            ("-su", _) => Some(Self::Posix),
            (name, _) => Self::of(name),
        }
    }

    fn family(self) -> &'static dyn Family {
        match self {
            Self::Bash => &Bourne::Bash,
            Self::Zsh => &Bourne::Zsh,
            Self::Posix => &Bourne::Posix,
            Self::Fish => &Fish,
            Self::PowerShell => &PowerShell,
        }
    }

    /// What starts an interactive shell that loads the user's files if `rc`, then our hooks.
    pub fn startup(self, folder: &Path, env: &Env, hooks: &Hooks, rc: bool) -> Startup {
        let (mut startup, mut script) = (Startup::default(), String::new());
        if hooks.private && rc && self != Self::PowerShell {
            let signs = MULTIPLEXER_SIGNS.iter().filter(|(name, _)| !env.contains_key(OsStr::new(name)));
            startup.env.extend(signs.map(|(name, value)| (name.into(), value.into())));
            // The user's files may point these at the person's own servers, and may be shown another TERM.
            script.extend(
                MULTIPLEXER_FOLDERS.iter().map(|(name, _)| *name).chain(["TERM"]).filter_map(|name| {
                    Some(self.family().export(name, env.get(OsStr::new(name))?.to_str()?))
                }),
            );
            for name in ["LANG", "LC_ALL", "LC_CTYPE"].iter().chain(LOCALE_CATEGORIES) {
                let ours = env.get(OsStr::new(name)).and_then(|it| it.to_str()).unwrap_or_default();
                script += &self.family().if_not_utf8(name, &self.family().export(name, ours));
            }
        }
        let path = env.get(OsStr::new("PATH")).filter(|_| LOGIN && rc).and_then(|it| it.to_str());
        let front = &super::family::before_system(path.unwrap_or_default());
        if !front.is_empty() {
            script += &(self.assign(&[("front", front)]) + self.family().mend_path());
        }
        startup.files.push((HOOKS_FILE, script + &self.script(folder, hooks)));
        let hooks = folder.join(HOOKS_FILE);
        let start = Start { folder, env, hooks: &hooks.to_string_lossy(), rc, login: LOGIN && rc, front };
        self.family().start(&mut startup, &start);
        startup
    }

    /// The hooks, ready to be evaluated.
    pub fn script(self, folder: &Path, hooks: &Hooks) -> String {
        let family = self.family();
        let mut script = self.assign(&[
            ("key", &hooks.key()),
            ("folder", &folder.to_string_lossy()),
            ("private", flag(hooks.private)),
            ("nested", flag(hooks.nested)),
            ("direct", flag(hooks.direct)),
            ("tag", hooks.monitor.as_deref().unwrap_or_default()),
            (
                "monitor",
                &if hooks.monitor.is_some() && self != Self::PowerShell { monitor() } else { String::new() },
            ),
        ]);
        if hooks.private {
            script.extend(PAGERS.iter().map(|name| family.export(name, "cat")));
            script += &family.export("AWS_PAGER", "");
            script += family.wide_ps();
            // Also for a nested fish, which takes it from the environment.
            script += &family.export("fish_history", "");
            // Also in a nested shell, since a start-up file may have run `exec zsh`.
            script.extend(MULTIPLEXER_SIGNS.iter().map(|(name, value)| family.unset_if(name, value)));
        }
        script + &transfer::without_comments(family.hooks()) + "\n"
    }

    /// The line that makes a shell with no hooks read a [`Self::payload`] and evaluate it.
    pub fn bootstrap(self, hooks: &Hooks) -> String {
        self.family().bootstrap(&hooks.key())
    }

    /// The line that makes a hooked shell fetch a command and run it. With `erase`, it first
    /// erases what may have been typed ahead, which in line mode does not show on the screen.
    pub fn trigger(self, erase: bool) -> String {
        let family = self.family();
        [if erase { family.erase_line() } else { "" }, family.trigger()].concat()
    }

    /// The script that hands the hooks their next command, and the `$?` that it starts with.
    /// Given a `dir`, the shell skips the command if it is anywhere else.
    pub fn command(self, hooks: &mut Hooks, text: &str, status: i32, dir: Option<&str>) -> String {
        let is_blank = text.lines().all(|line| line.trim().is_empty() || line.trim_start().starts_with('#'));
        hooks.commands += 1;
        let next = self.assign(&[("next", &hooks.key())]);
        // The marks of a Unix shell on Windows give another path than its `$PWD`.
        let dir = dir.filter(|dir| dir.starts_with('/') || self == Self::PowerShell);
        let settings = self.assign(&[
            ("status", &if is_blank { 0 } else { status }.to_string()),
            ("strict", flag(STRICT.is_match(text))),
            ("piped", flag(pipeline::may_report_stages(text))),
            ("stty", flag(text.contains("stty"))),
            ("traps", flag(MAY_TRAP.is_match(text))),
            ("leaves", flag(LEAVES.is_match(text))),
            ("raw", flag(std::mem::take(&mut hooks.left_raw))),
            ("text", text),
        ]);
        // The key is last, so that a script which was cut short runs nothing.
        settings + &dir.map(|dir| self.family().if_in(dir, &next)).unwrap_or(next)
    }

    /// `script` as lines to type for a shell that has asked for one.
    ///
    /// If the link drops, another shell reads them at its prompt. So each is the command `:`, which
    /// does nothing, with harmless arguments. The first line is empty, to end whatever was typed before.
    pub fn payload(self, script: &str) -> String {
        let newline = self.family().newline();
        let lines = self.family().encode(script).into_iter().filter(|line| !line.is_empty());
        let lines: String = lines.map(|line| format!(" : {line}{newline}")).collect();
        format!("{newline}{lines} :{newline}")
    }

    /// A short script that takes `script` as a [`transfer`], if that is worth one more round trip.
    pub fn loader(self, script: &str) -> Option<String> {
        let load = || transfer::load(script.len());
        match self {
            _ if script.len() < LONG_SCRIPT_BYTES => None,
            Self::Bash | Self::Zsh | Self::Posix => Some(format!("\\eval \"$({})\"\n", load())),
            Self::Fish => Some(format!("{} | source\n", load())),
            Self::PowerShell => None,
        }
    }

    fn assign(self, variables: &[(&str, &str)]) -> String {
        variables.iter().map(|(name, value)| self.family().assign(&format!("__tmcp_{name}"), value)).collect()
    }
}

fn monitor() -> String {
    let code = transfer::without_comments(include_str!("hooks/monitor.sh"));
    format!("relays='{}'\n{code}", super::relay::names())
}

fn flag(value: bool) -> &'static str {
    if value { "1" } else { "0" }
}

/// Whether a program of this name is a shell, with hooks or without.
pub fn is_shell(name: &str) -> bool {
    let file = name.rsplit('/').next().unwrap_or(name).trim_start_matches('-');
    Dialect::of(name).is_some() || OTHER_SHELLS.contains(&file)
}
