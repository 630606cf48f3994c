//! What a terminal answers.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{CommandInfo, Format, Notice, Overview, Reader, ScreenFacts, Shown};
use crate::error::{Code, Error, Result};
use crate::output::{Excerpt, Page};
use crate::recording::{Started, Summary};
use crate::screen::{Highlight, Point, Screen, Size, Snapshot};

const SIGPIPE_CODE: i32 = 128 + 13;

/// The answer to an [`super::Op`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "nearly every reply is an outcome")]
pub enum Reply {
    Outcome(Outcome),
    Screenshot(Screenshot),
    Info(Info),
    Overview(Overview),
    History(Vec<CommandInfo>),
    RecordingStarted(Started),
    RecordingStopped(Summary),
    Reader(Reader),
    Redacted(Value),
    Done,
}

/// Converts between [`Reply`] and what each variant holds.
macro_rules! reply_variants {
    ($($variant:ident($type:ty)),*) => {$(
        impl From<$type> for Reply {
            fn from(value: $type) -> Self {
                Self::$variant(value)
            }
        }

        impl TryFrom<Reply> for $type {
            type Error = Error;

            fn try_from(reply: Reply) -> Result<Self> {
                match reply {
                    Reply::$variant(value) => Ok(value),
                    _ => Err(Error::from_panic(&"a reply of the wrong kind")),
                }
            }
        }
    )*};
}

reply_variants!(
    Reader(Reader),
    Outcome(Outcome),
    Screenshot(Screenshot),
    Info(Info),
    Overview(Overview),
    History(Vec<CommandInfo>),
    RecordingStarted(Started),
    RecordingStopped(Summary)
);

/// What a watcher of a session is sent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Update {
    /// Start from a fresh terminal of this size. The next output draws the whole screen.
    Reset(Size),
    /// Comes between those two, for a watcher that asked: a part of what prints the scrollback.
    History(String),
    Output(Vec<u8>),
    Resize(Size),
    /// Nothing follows.
    Exit(i32),
}

impl Update {
    /// Keeps `screen` a copy of the session's. Catch it up before reading it.
    pub fn apply(&self, screen: &mut Screen, scrollback: usize) {
        match self {
            Self::Reset(size) => *screen = Screen::new(*size, scrollback),
            Self::History(rows) => screen.feed_lazily(rows.as_bytes()),
            Self::Output(bytes) => screen.feed_lazily(bytes),
            Self::Resize(size) => screen.resize(*size),
            Self::Exit(_) => {}
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Pty,
    Shared,
    Tmux,
    TerminalApp,
    Iterm2,
}

impl Kind {
    /// The refusal for something that this kind of session cannot do.
    pub fn cannot(self, what: &str) -> Error {
        Error::new(Code::Unsupported, format!("A {} session cannot {what}.", self.name()))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Pty => "pty",
            Self::Shared => "shared",
            Self::Tmux => "tmux",
            Self::TerminalApp => "terminal-app",
            Self::Iterm2 => "iterm2",
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// The shell is at its prompt.
    Idle,
    /// The foreground program is blocked reading the terminal.
    NeedsInput,
    /// The same, with what is typed kept secret.
    NeedsPassword,
    Running,
    /// The session's own process is gone.
    Ended,
    #[default]
    Unknown,
}

impl State {
    pub fn is_waiting(self) -> bool {
        matches!(self, Self::NeedsInput | Self::NeedsPassword)
    }
}

/// Names one shell of a session. No two nested shells ever share an id.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShellId(pub u64);

impl ShellId {
    /// The shell that the session was started with.
    pub const ROOT: Self = Self(0);
}

/// A terminal's state at one moment.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub state: State,
    /// The state was judged by the look of the screen.
    pub guessed: bool,
    /// Of the last command when idle, of the session's process when ended. Never made up.
    pub exit_code: Option<i32>,
    pub cwd: Option<PathBuf>,
    /// The name of the program in front.
    pub foreground: Option<String>,
    /// What waits for input looks like another shell's prompt, so commands can be run in it.
    pub nested_shell: bool,
    /// The innermost shell.
    pub shell: ShellId,
    /// It is something behind a relay that takes lines, and may be no shell.
    pub shell_is_guess: bool,
    /// That shell's `user@host`, if it is on another host or another user's.
    pub login: Option<String>,
    /// The latest command.
    pub command_id: Option<u64>,
    /// The exit code of each stage of that command's last pipeline, if it has ended and an earlier
    /// stage failed.
    pub pipe_status: Vec<i32>,
    /// How many times a command has ended.
    pub ends: u64,
    /// How many times anyone has typed.
    pub inputs: u64,
    /// An external terminal, whose state is unknown, shows a prompt for a secret.
    pub secret_prompt: bool,
    /// It is a watcher or a server with key shortcuts, and has nothing to do.
    pub gone_quiet: bool,
    pub stopped: Option<Stopped>,
    /// The program that waits for input prints into a pipe.
    pub output_piped: bool,
    /// A hash of what there is to see, to tell whether a guess is the same one again.
    pub picture: u64,
}

/// A process that a signal such as SIGTTIN has stopped.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stopped {
    /// Behind the shell's prompt.
    Job { name: String },
    /// The running command waits for it.
    Awaited { name: String, pid: u32 },
    /// The same, but we cannot signal it.
    AwaitedFar { name: String, pid: u32 },
}

impl Status {
    /// Whether a program, and not a shell's prompt, waits for an answer.
    pub fn is_asking(&self) -> bool {
        self.state.is_waiting() && !self.nested_shell
    }

    /// Whether it only repeats a guess, or the word that all is quiet, which a client was `told`.
    pub fn repeats(&self, told: Option<&Self>) -> bool {
        let is_same = |told: &Self| {
            (told.state, told.gone_quiet, told.picture, told.inputs, told.command_id)
                == (self.state, self.gone_quiet, self.picture, self.inputs, self.command_id)
        };
        (self.gone_quiet || (self.guessed && self.state.is_waiting())) && told.is_some_and(is_same)
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.state, State::Idle | State::Ended)
    }

    /// Whether this is a sure question that a client who was `told` that status does not know of.
    pub fn is_new_question(&self, told: Option<&Self>) -> bool {
        let is_known = |told: &Self| told.state == self.state && !told.guessed && told.inputs == self.inputs;
        self.state.is_waiting() && !self.guessed && !told.is_some_and(is_known)
    }

    /// The stages before the last that failed, from 1, with their codes. SIGPIPE is no failure: it
    /// is how `head` stops what feeds it.
    pub fn failed_stages(&self) -> impl Iterator<Item = (usize, i32)> {
        let earlier = self.pipe_status.split_last().map_or(&[][..], |(_, earlier)| earlier);
        (1..).zip(earlier.iter().copied()).filter(|(_, code)| !matches!(*code, 0 | SIGPIPE_CODE))
    }

    /// Whether input that was meant for this status would reach the same shell or question in `later`.
    pub fn has_same_reader(&self, later: &Self) -> bool {
        let is_same_question = self.state == later.state && self.command_id == later.command_id;
        let is_same_pane = self.secret_prompt == later.secret_prompt && self.foreground == later.foreground;
        self.shell == later.shell
            && (!self.is_asking() || is_same_question)
            && (self.state != State::Unknown || is_same_pane)
    }
}

/// A terminal's row in a listing.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Info {
    pub kind: Kind,
    /// The title, or what it runs.
    pub name: String,
    pub status: Status,
    pub pid: Option<u32>,
    pub shell: Option<PathBuf>,
    pub size: Size,
    pub tty_device: Option<String>,
    /// Unix seconds of the last output; 0 when not known.
    pub last_activity: f64,
    pub window_id: Option<String>,
    pub tab_id: Option<String>,
    pub kept: Option<KeptInfo>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct KeptInfo {
    pub project: PathBuf,
    /// Unix seconds at which it expires if it is not used. None is never.
    pub until: Option<u64>,
}

impl Info {
    /// The fields that `list_sessions`, `ls --json` and the page share.
    pub fn row(&self, id: &str) -> Value {
        let mut row = json!({
            "session_id": id,
            "kind": self.kind,
            "name": self.name,
            "state": self.status.state,
            "exit_code": self.status.exit_code,
            "cwd": self.status.cwd.as_deref().map(|dir| dir.to_string_lossy()),
            "foreground": self.status.foreground,
            "pid": self.pid,
            "cols": self.size.cols,
            "rows": self.size.rows,
            "tty_device": self.tty_device,
            "last_activity": self.last_activity,
        });
        if self.kind == Kind::Pty {
            row["kept"] = self.kept.is_some().into();
        }
        if let Some(kept) = &self.kept {
            row["project"] = kept.project.to_string_lossy().into();
            row["kept_until"] = kept.until.into();
        }
        row
    }
}

/// The text that a call gives, and the status when it returned.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub output: Excerpt,
    /// A one-shot command's stderr, if that was asked for apart.
    pub stderr: Excerpt,
    pub status: Status,
    pub timed_out: bool,
    /// Whether a wait's condition came true.
    pub matched: Option<bool>,
    /// How long the command that this call ran has been running.
    pub elapsed: Option<Duration>,
    /// Set if the output is a full-screen program's screen.
    pub screen: Option<ScreenFacts>,
    /// The command that was read, if it was named.
    pub command: Option<CommandInfo>,
    pub usage: Usage,
    /// The input went to a password prompt, so it must not be logged.
    pub secret: bool,
    pub notices: Vec<Notice>,
    /// What the caller will have read once it gets this.
    pub shown: Shown,
    /// The caller has not been told this directory, or this login, yet.
    pub new_cwd: bool,
    pub new_login: bool,
    /// Nor that the command has ended.
    pub new_end: bool,
}

/// What a program that is still running is doing, as far as that can be seen.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub listening: Vec<SocketAddr>,
    /// Of one CPU, just now.
    pub cpu_percent: Option<u32>,
    /// How long it has used no CPU, if it has used none lately.
    pub idle_for: Option<Duration>,
    /// How long it has printed nothing.
    pub silent_for: Duration,
}

impl Usage {
    pub fn ports(&self) -> Vec<u16> {
        let ports: std::collections::BTreeSet<_> = self.listening.iter().map(SocketAddr::port).collect();
        ports.into_iter().collect()
    }
}

impl Outcome {
    pub fn of(status: Status) -> Self {
        Self { status, ..Self::default() }
    }

    pub fn of_page(page: Page) -> Self {
        let notices = Vec::from_iter(page.lost.then_some(Notice::OutputLost));
        Self { output: page.excerpt, notices, ..Self::default() }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Screenshot {
    /// Text, text with colours, an SVG document, or a PNG in base64.
    pub content: String,
    pub cursor: Point,
    pub size: Size,
    pub title: String,
    pub highlighted: Vec<Highlight>,
    pub status: Status,
}

impl Screenshot {
    /// A run takes up to 200 bytes of SVG, or 50 of ANSI. A full screen of 400 by 125 has no more.
    const MAX_RUNS: usize = 50_000;

    /// Drawing a PNG is slow, so call it where it may block.
    pub fn render(snapshot: &Snapshot, format: Format, status: Status) -> Result<Self> {
        let is_too_large = match format {
            Format::Text => false,
            Format::Ansi => snapshot.count_runs(false) > 4 * Self::MAX_RUNS,
            Format::Svg | Format::Png => snapshot.count_runs(true) > Self::MAX_RUNS,
        };
        if is_too_large {
            let message =
                "The screen has too many colours and symbols for that format. Use text, or resize it.";
            return Err(crate::error::Error::new(crate::error::Code::Limit, message));
        }
        let content = match format {
            Format::Text => snapshot.text(),
            Format::Ansi => snapshot.ansi(),
            Format::Svg => snapshot.svg(),
            Format::Png => STANDARD.encode(snapshot.png()?),
        };
        Ok(Self {
            content,
            cursor: snapshot.cursor(),
            size: snapshot.size(),
            title: snapshot.title().to_owned(),
            highlighted: snapshot.highlighted(),
            status,
        })
    }
}
