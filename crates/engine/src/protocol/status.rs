//! A terminal's state at one moment.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Said;

const SIGPIPE_CODE: i32 = 128 + 13;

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

/// A connection to another host that ended unasked.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lost {
    /// The innermost shell that went with it.
    pub shell: ShellId,
    pub host: String,
    /// The commands that led there, in order.
    pub commands: Vec<String>,
}

impl Lost {
    /// Whether `text` is the command that connected.
    pub fn is_repeated_by(&self, text: &str) -> bool {
        self.commands.first().is_some_and(|first| first.trim() == text.trim())
    }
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
    /// The other machine or container that it is on: a `user@host`, or until that is known the command that connected.
    pub host: Option<String>,
    /// A connection that this client was using has ended, and the client has not yet said where to go on.
    pub lost: Option<Lost>,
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
    /// A hash of the words before the cursor, if a program asks with any, to tell one question from the next.
    pub question: Option<u64>,
    pub said: Said,
}

impl Status {
    /// Whether a program, and not a shell's prompt, waits for an answer.
    pub fn is_asking(&self) -> bool {
        self.state.is_waiting() && !self.nested_shell
    }

    /// Whether a program has the terminal, and not a shell's prompt.
    pub fn is_in_program(&self) -> bool {
        !self.is_finished() && !self.nested_shell
    }

    /// Whether the last command was stopped by a signal, on Linux or macOS.
    pub fn was_suspended(&self) -> bool {
        matches!(self.exit_code, Some(145..=150))
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.state, State::Idle | State::Ended)
    }

    /// The stages before the last that failed, from 1, with their codes. SIGPIPE is no failure: it
    /// is how `head` stops what feeds it.
    pub fn failed_stages(&self) -> impl Iterator<Item = (usize, i32)> {
        let earlier = self.pipe_status.split_last().map_or(&[][..], |(_, earlier)| earlier);
        (1..).zip(earlier.iter().copied()).filter(|(_, code)| !matches!(*code, 0 | SIGPIPE_CODE))
    }

    /// Whether another question has taken the place of this one, though nobody answered.
    pub fn is_replaced_in(&self, later: &Self) -> bool {
        self.inputs == later.inputs
            && self.question.zip(later.question).is_some_and(|(asked, now)| asked != now)
    }

    /// Whether input that was meant for this status would reach the same shell or question in `later`.
    pub fn has_same_target(&self, later: &Self) -> bool {
        let is_same_question =
            self.state == later.state && self.command_id == later.command_id && !self.is_replaced_in(later);
        let is_same_pane = self.secret_prompt == later.secret_prompt && self.foreground == later.foreground;
        self.shell == later.shell
            && (!self.is_asking() || is_same_question)
            && (self.state != State::Unknown || is_same_pane)
    }
}
