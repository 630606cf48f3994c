//! What happens to a session, and what the session asks for in return.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use policy::secrets::Secret;
use term::screen::Size;

use crate::driver::Process;
use crate::kernel::{LineMode, Sample};
use crate::protocol::Notice;
use crate::stream;

pub enum Event<'a> {
    /// Read from the terminal.
    Output(&'a [u8]),
    /// The pump is awake. It sends this after each read, and by [`super::SessionState::next_deadline`].
    Tick,
    Sampled(SampleRequest, Box<Sample>),
    ShellChecked(ShellReport),
    /// A person's keystrokes.
    Keys(&'a [u8], LineMode),
    /// What a person's terminal says by itself, such as the answer to a query.
    Report(&'a [u8]),
    Resized(Size),
    Signalled,
    Learnt(Vec<Secret>),
    /// Each client is to be told this once.
    Notice(Notice),
    /// The session's process has ended, and no more output will come.
    OutputEnded,
    /// Observers have had all the output, so calls may learn of the end.
    Exited(i32),
}

/// They are carried out in order: the first four under the lock, and the rest by the pump with none held.
#[derive(Debug)]
pub enum Effect {
    Write(Vec<u8>),
    /// The answer to a program's query. It is dropped if the program has much input still unread.
    Answer(Vec<u8>),
    DiscardInput,
    /// The next deadline has come closer.
    WakePump,
    Publish(stream::Event),
    /// Answer with [`Event::ShellChecked`].
    CheckShell(ShellCheck),
    /// Answer with [`Event::Sampled`].
    Sample(SampleRequest),
}

/// What the session knew when a sample began.
#[derive(Debug)]
pub struct SampleRequest {
    pub(super) time: Instant,
    pub(super) revision: u64,
    pub at_prompt: bool,
    /// The process of the shell that is running a command, and the directory in its last mark.
    pub running_shell: Option<(u32, PathBuf)>,
}

/// A shell was hooked, or a command has ended.
#[derive(Debug)]
pub struct ShellCheck {
    /// Its process is not known yet.
    pub is_new: bool,
    /// Its directory, if that is one which the server can see.
    pub dir: Option<PathBuf>,
    /// How long the command took.
    pub duration: Option<Duration>,
    /// The shell may be waiting to hear whether a command that failed has changed the terminal's modes.
    pub asks_for_modes: bool,
}

#[derive(Debug, Default)]
pub struct ShellReport {
    pub process: Option<Process>,
    pub dir_deleted: bool,
    /// The terminal is in raw mode.
    pub is_raw: bool,
}

/// What calls wait on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counters {
    /// Marks, observations and the end.
    pub changes: u64,
    /// Any output, and the end.
    pub prints: u64,
}
