//! What the kernel can tell about a terminal's foreground program.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// In line mode the kernel drops what is typed past 4,095 bytes of a line on Linux, and 1,024 on macOS. The
/// Windows console has no limit that we could work around.
pub const LINE_LIMIT: usize = if cfg!(windows) {
    usize::MAX
} else if cfg!(target_os = "macos") {
    1000
} else {
    4000
};
/// Whether [`Sample::unread_output`] can be believed. The Windows console holds output back unseen.
pub const SHOWS_UNREAD_OUTPUT: bool = cfg!(unix);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Activity {
    /// Something is on the CPU, or a stage of the pipeline still has work to do.
    Working,
    /// Asleep, and not on the terminal.
    Asleep,
    /// Blocked on the terminal and on nothing else.
    Reading,
    /// Watching the terminal among other things.
    Listening {
        /// How soon it may wake by itself.
        tick: Option<Duration>,
        /// It has a timer, a network socket or a child that it may really be waiting for.
        occupied: bool,
    },
    /// Checking the terminal, and nothing else, this often.
    Polling { tick: Duration },
    /// Watching the terminal, and files for changes.
    Watching { tick: Option<Duration> },
    /// Watching the terminal while a child of its own is at work.
    Supervising,
    /// Watching the terminal while another stage of its pipeline is at work.
    Piped,
    /// Waiting for a process that is stopped.
    Stalled,
    /// Passing keys on to a terminal of its own, as `script` and `sudo` do.
    Relaying,
    /// The same, for a sleeping program that we cannot see into, whose output goes into a pipe. In a pipeline
    /// sudo takes the keys only once its program has used the terminal. `cpu` changes whenever that runs.
    Muted { cpu: u64 },
    /// Asleep, and we cannot see on what: a setuid program, some on macOS, or any on Windows.
    Opaque,
}

impl Activity {
    /// Whether it pays no attention to the terminal for now.
    pub fn is_busy(self) -> bool {
        matches!(self, Self::Working | Self::Asleep)
    }

    /// Whether there is only the screen to go by.
    pub fn is_blind(self) -> bool {
        matches!(self, Self::Relaying | Self::Muted { .. } | Self::Opaque)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    pub pid: u32,
    pub name: String,
    /// With the program's own name first. Empty when unknown.
    pub args: Vec<String>,
    /// The same for a process and its forks until one calls exec: it tells `(read x)` from `bash`.
    pub image: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Foreground {
    pub activity: Activity,
    /// The one that reads the terminal, or else the innermost.
    pub program: Option<Program>,
}

/// All that can be found out about who reads a terminal, also through a relay on this machine.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Probe {
    /// The program in front on the terminal itself, and whether it is seen to be a relay.
    pub front: Option<Program>,
    pub relays: bool,
    /// The program in front on the innermost terminal, if we can see through the relay.
    pub inner: Option<Program>,
    /// Of the innermost terminal that we can see.
    pub activity: Activity,
    pub mode: LineMode,
    /// The reader's output, or its errors, do not go to the terminal.
    pub output_piped: bool,
    /// What it is [`Activity::Stalled`] on.
    pub stopped: Option<Program>,
}

impl Probe {
    /// With nothing looked into further. `is_relay` knows a relay by its name.
    pub fn of(
        Foreground { activity, program }: Foreground,
        mode: LineMode,
        is_relay: fn(&Program) -> bool,
    ) -> Self {
        let mut probe = Self {
            front: program,
            relays: false,
            inner: None,
            activity,
            mode,
            output_piped: false,
            stopped: None,
        };
        probe.relays = activity == Activity::Relaying || probe.front.as_ref().is_some_and(is_relay);
        if probe.relays {
            probe.note_relay();
        }
        probe
    }

    /// A relay reads the terminal all the time, which says nothing unless it asks for a password itself.
    pub fn note_relay(&mut self) {
        if self.activity != Activity::Working && !self.mode.hides_a_line() {
            self.activity = Activity::Relaying;
        }
    }
}

/// The processes under a shell that is at its prompt.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Jobs {
    pub on_cpu: bool,
    /// There are some, and none can go on by itself.
    pub all_stopped: bool,
    pub stopped: Option<Program>,
}

/// The terminal's line discipline.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineMode {
    /// The kernel collects a whole line before the program sees any of it.
    pub canonical: bool,
    pub echo: bool,
    /// Ctrl+C becomes a signal.
    pub signals: bool,
}

impl LineMode {
    /// What a line editor or a full-screen program sets, and what we assume where we cannot ask.
    pub const RAW: Self = Self { canonical: false, echo: false, signals: false };

    pub fn hides_a_line(self) -> bool {
        self.canonical && !self.echo
    }
}

/// What the kernel said at one moment.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sample {
    pub probe: Probe,
    pub unread_input: bool,
    pub unread_output: bool,
    /// The terminal passes output on as it is, with no carriage return added to a line feed.
    #[serde(default)]
    pub raw_output: bool,
    /// At a prompt: the shell has no jobs, or only stopped ones.
    pub no_jobs: bool,
    pub jobs_stopped: bool,
    /// At a prompt: the [`Program::image`] of the foreground group's leader.
    pub leader_image: Option<u64>,
    pub program_dir: Option<PathBuf>,
    /// Where the running command has taken its shell, if that is not where the last mark said.
    pub moved_dir: Option<PathBuf>,
}
