//! What the kernel can tell about a terminal's foreground program.

use std::time::Duration;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
    /// Passing keys on to a terminal of its own, as `script` and `sudo` do.
    Relaying,
    /// Asleep, and we cannot see on what: a setuid program, or any on macOS and Windows.
    Opaque,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Program {
    pub pid: u32,
    pub name: String,
    /// With the program's own name first. Empty when unknown.
    pub args: Vec<String>,
    /// The same for a process and its forks until one calls exec: it tells `(read x)` from `bash`.
    pub image: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Foreground {
    pub activity: Activity,
    /// The one that reads the terminal, or else the innermost.
    pub program: Option<Program>,
}

/// The terminal's line discipline.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
