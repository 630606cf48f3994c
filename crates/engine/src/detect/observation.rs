//! A status, with the details that calls and the driver wait on.

use std::time::{Duration, Instant};

use super::candidate::Candidate;
use crate::kernel::LineMode;
use crate::protocol::{State, Status};

/// What one sample shows.
#[derive(Debug, Clone, Default)]
pub struct Observation {
    pub status: Status,
    /// When its sample began. None if it needed no sample.
    pub time: Option<Instant>,
    /// All that was printed before `time` has been read.
    pub caught_up: bool,
    /// All input has been read, and the immediate response to it has been printed.
    pub settled: bool,
    /// It came a moment too soon to tell that, and the next sample or so will.
    pub is_early: bool,
    /// Something was printed after the last input.
    pub has_answered: bool,
    /// What is in front is not reading the terminal. A shell's line editor may then hold keys that it
    /// has not drawn, as it does while it works out a completion.
    pub is_busy: bool,
    /// A hooked shell will take the next line as a command.
    pub takes_a_line: bool,
    /// At a prompt: the shell has no jobs that could print.
    pub no_jobs: bool,
    /// At a prompt: the shell has jobs, but they are all stopped.
    pub jobs_stopped: bool,
    /// The program is watching the terminal, whatever else it is doing.
    pub listens: bool,
    /// The program lays out its own screen and reads single keys, unlike a REPL.
    pub draws_screen: bool,
    /// It has been still too briefly to tell whether it is waiting, or about to show its work.
    pub may_stir: bool,
    /// The shell that the program may be, other than one whose hooks work.
    pub candidate: Option<Candidate>,
    /// It is behind a relay, and could be a shell with a prompt that we do not know.
    pub may_be_far_shell: bool,
    /// Of the foreground program: see [`crate::kernel::Program::image`].
    pub image: Option<u64>,
    pub pid: Option<u32>,
    pub relay: bool,
    /// Of the terminal that the innermost program reads, as far as that is known.
    pub mode: LineMode,
    /// The kernel does not show us what the innermost program waits on.
    pub hidden: bool,
    /// The cursor's row, now and when the prompt had just been drawn.
    pub line: String,
    pub bare_prompt: String,
    /// The time since anything was typed or printed.
    pub since_io: Duration,
}

impl Observation {
    /// Whether there is nothing more to wait for.
    pub fn is_at_rest(&self) -> bool {
        let status = &self.status;
        self.settled && (status.state != State::Running || status.gone_quiet || status.stopped.is_some())
    }

    /// The same, for a caller who has handed the program work and can spare a moment to be sure.
    pub fn has_ended_turn(&self) -> bool {
        self.is_at_rest() && !self.may_stir
    }

    /// What still holds of it after more input or output.
    pub fn outdated(self) -> Self {
        Self { settled: false, takes_a_line: false, candidate: None, since_io: Duration::ZERO, ..self }
    }
}
