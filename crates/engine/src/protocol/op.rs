//! What can be asked of a terminal.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use term::output::Budget;
use term::screen::{Modifier, MouseAction, Point};

use crate::protocol::recording::{self, StopReason};

/// The default timeout of calls that run or wait.
pub const RUN_TIMEOUT: Duration = Duration::from_secs(30);
/// The default time for which typing waits for its effect.
pub const INPUT_TIMEOUT: Duration = Duration::from_secs(2);
/// A program that was waiting, and is now at work, gets this long to be waiting again.
pub const REDRAW_TIMEOUT: Duration = Duration::from_millis(600);

/// One operation on a session. To cancel it, drop its future: the wait stops, the program goes on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Op {
    /// Runs a command in the session's shell.
    Run(Run),
    /// Types, signals or resizes, and then waits for the effect.
    Input(Input),
    /// A person's keystrokes. They are passed on at once, whatever an agent is doing.
    Keys(Vec<u8>),
    /// A person's password. It is typed only if the [`super::Prompt`] with this id is still waiting.
    Password {
        prompt: u64,
        text: String,
    },
    Wait(Wait),
    /// Waits for the screen to change, or to settle as the caller saw it.
    Frame(FrameWait),
    /// Reads what programs printed.
    Read(Read),
    /// Reads the screen and its history as text.
    View(View),
    Screenshot(Format),
    /// An outcome with no output.
    Status,
    /// An outcome with no output, if the command that the caller last heard of has ended or begun
    /// to ask since. It waits for nothing.
    News,
    History,
    Info,
    Overview {
        ports: bool,
    },
    /// Waits for the first prompt or question, or for a program's first output.
    WaitForStart,
    /// Waits until something is printed, or the session ends.
    WaitForChange,
    /// Waits for the session's own process to end.
    WaitForExit,
    /// Waits for a command to end, by default the latest, and gives it as a history. That is empty if
    /// there is no such command.
    WaitForEnd(Option<u64>),
    /// Which shell a `Run` would go to.
    #[serde(rename = "ReaderOfCommands")]
    CommandTarget,
    /// Who would read an Enter, and the line that it would enter, once what was typed has been drawn.
    #[serde(rename = "ReaderOfKeys")]
    KeyTarget,
    /// Hides the session's secrets in every string of this.
    Redact(serde_json::Value),
    StartRecording(recording::Options),
    /// Also answers for a recording that has already stopped.
    StopRecording(String, StopReason),
    /// Ends everything that the session started.
    Close,
}

impl Op {
    /// It lists what is allowed, so that a new operation is refused until someone decides.
    pub fn only_reads(&self) -> bool {
        use Op::*;
        matches!(
            self,
            Wait(_)
                | Frame(_)
                | Read(_)
                | View(_)
                | Screenshot(_)
                | Status
                | News
                | History
                | Info
                | Overview { .. }
                | WaitForStart
                | WaitForChange
                | WaitForExit
                | WaitForEnd(_)
                | CommandTarget
                | KeyTarget
        )
    }

    /// The command or text that it sends.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Run(run) => Some(&run.command),
            Self::Input(input) => input.action.text(),
            _ => None,
        }
    }

    /// See [`Run::local`].
    pub fn local(&self) -> Option<bool> {
        match self {
            Self::Run(Run { local, .. }) | Self::Input(Input { local, .. }) => *local,
            _ => None,
        }
    }

    /// Whether it waits for the session's earlier calls to have delivered their input.
    pub fn is_ordered(&self) -> bool {
        !matches!(
            self,
            Self::Keys(_)
                | Self::Password { .. }
                | Self::Overview { .. }
                | Self::News
                | Self::WaitForChange
                | Self::WaitForExit
        )
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Run {
    pub command: String,
    pub timeout: Duration,
    /// How much of the timeout went in waiting behind other calls.
    pub waited: Duration,
    /// Also return when the output matches this pattern.
    pub until: Option<String>,
    /// Also return when the session listens on a TCP port that it did not before.
    pub listening: bool,
    pub budget: Budget,
    /// The [`super::Status::inputs`] at which the rules judged it. If anyone has typed since, the session
    /// refuses it with [`term::error::Code::Busy`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judged_at: Option<u64>,
    /// The shell changes to it first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cwd: Option<Directory>,
    /// True: it is meant for this machine. False: for the other host that the shell was left on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub local: Option<bool>,
    /// It is made in place of the command, which only describes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy: Option<super::FileCopy>,
    /// What the command reads in place of the terminal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stdin: Option<Vec<u8>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Directory {
    /// As the client gave it. On another host it must be absolute.
    pub given: String,
    /// What that means on this machine.
    pub local: PathBuf,
}

impl Directory {
    /// Its path for a shell that is on another host, or on this machine.
    pub fn path(&self, is_far: bool) -> &Path {
        if is_far { Path::new(&self.given) } else { &self.local }
    }
}

impl Run {
    pub fn new(command: String, timeout: Duration, budget: Budget) -> Self {
        Self { command, timeout, budget, ..Self::default() }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Input {
    pub action: Action,
    /// How long to wait for the effect. Zero returns at once.
    pub timeout: Duration,
    pub budget: Budget,
    /// Text goes a line at a time, each once the program waits for it.
    #[serde(default)]
    pub each_line: bool,
    /// The [`super::Status::inputs`] at which the rules judged it. If anyone has typed since, the session
    /// refuses it with [`term::error::Code::Busy`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judged_at: Option<u64>,
    /// See [`Run::local`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub local: Option<bool>,
    /// With `each_line`: no more is sent after a line whose output matches this pattern.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stop_on: Option<String>,
    /// The pause between the characters of [`Action::Type`]. It does not count towards the timeout.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delay: Option<Duration>,
    /// It ends once a program that draws its own screen has responded, though a timer may draw more. With
    /// nothing to type, it ends at a pause in the output.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub brief: bool,
}

impl Input {
    pub fn new(action: Action, timeout: Duration, budget: Budget) -> Self {
        Self {
            action,
            timeout,
            budget,
            each_line: false,
            judged_at: None,
            local: None,
            stop_on: None,
            delay: None,
            brief: false,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Action {
    /// Text as a person would paste it, then Enter if `enter`.
    Send { text: String, enter: bool },
    /// Exactly these characters.
    Type(String),
    /// Key names separated by spaces, all pressed `repeat` times.
    Keys { names: String, repeat: u32 },
    /// `to` is where a drag ends.
    Mouse {
        action: MouseAction,
        at: MouseTarget,
        to: Option<Point>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        modifiers: Vec<Modifier>,
    },
    /// For the foreground program: a name such as `INT` or `SIGTERM`, or a number.
    Signal(String),
    /// A side that is left out stays as it is.
    Resize { cols: Option<u16>, rows: Option<u16> },
}

impl Action {
    pub fn text(&self) -> Option<&str> {
        if let Self::Send { text, .. } | Self::Type(text) = self { Some(text) } else { None }
    }
}

/// Where the mouse points.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum MouseTarget {
    Cell(Point),
    /// The one place where the screen shows this.
    Text(String),
    /// This cell, if that text still starts there.
    Shown(Point, String),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Wait {
    /// A regular expression, for [`term::output::pattern`]. Literal text arrives escaped.
    pub pattern: Option<String>,
    /// Wait for the pattern to leave the screen instead.
    pub gone: bool,
    /// Also stop when nothing was printed for this long.
    pub quiet: Option<Duration>,
    /// Match only what the caller has not been shown.
    pub only_new: bool,
    /// Also stop when the session listens on a TCP port.
    pub listening: bool,
    /// Also stop at a title that matches this regular expression.
    #[serde(default)]
    pub title: Option<String>,
    /// Also stop at a bell or a notification since the last input.
    #[serde(default)]
    pub bell: bool,
    /// With a condition: also stop at a question that the caller has not been told of.
    pub or_question: bool,
    /// Give only the matching line, and this many on each side.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<u64>,
    pub timeout: Duration,
    pub budget: Budget,
}

impl Wait {
    /// Until the command ends or asks.
    pub fn bare(timeout: Duration, budget: Budget) -> Self {
        Self { timeout, budget, ..Self::default() }
    }

    /// Whether it waits for something that only a terminal of our own has.
    pub fn has_cue(&self) -> bool {
        self.title.is_some() || self.bell
    }

    pub fn has_condition(&self) -> bool {
        self.pattern.is_some() || self.quiet.is_some() || self.listening || self.has_cue()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Read {
    pub select: Select,
    /// None is the latest command.
    pub command_id: Option<u64>,
    pub budget: Budget,
}

/// Which output to read. Lines are those of one command, from 1.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Select {
    /// What the caller has not been shown.
    Unseen,
    /// All of the command's output.
    Whole,
    /// A negative `from` counts from the end.
    Range { from: i64, lines: Option<u64> },
    /// The lines of that range that match, numbered, with `context` lines around each.
    Search { pattern: String, context: u64, from: i64, lines: Option<u64> },
    /// The same in every command, under a heading for each.
    SearchAll { pattern: String, context: u64 },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct View {
    pub part: Part,
    pub budget: Budget,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub enum Part {
    Screen,
    /// History, then the screen.
    All,
    /// This many lines from the end of `All`.
    Last(usize),
    /// This many screens of history, from just above the screen.
    Above(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Text,
    Ansi,
    Png,
    Svg,
}

/// One step in a wait whose condition the caller tests on its own copy of the screen.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FrameWait {
    /// The [`super::Frame::revision`] that came before that copy.
    pub seen: Option<u64>,
    /// For how long the condition has been true, if it is.
    pub held: Option<Duration>,
    /// A half-drawn screen could make it true, so the program must also have been silent for a moment.
    pub needs_pause: bool,
    pub timeout: Duration,
}
