//! What a live terminal tells its observers: recordings, watchers and listeners.

use term::screen::Size;

/// One thing that happened. Our own marks are already taken out, and keystrokes are never here.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Event {
    /// Bytes for a terminal. They may end in the middle of a character or an escape sequence.
    Output(Vec<u8>),
    /// Output before secrets were masked in it, for a person's own window alone. A session that sends
    /// this does so for all its output, each time before the `Output`.
    Unmasked(Vec<u8>),
    Resize(Size),
    /// The shell began this command.
    Command(String),
    /// The command ended with this exit code.
    Finished(i32),
    /// The session's own process ended with this exit code. Nothing follows.
    Exit(i32),
}

/// Whether an observer wants more events.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interest {
    More,
    Done,
}

/// It is called on the session's pump thread with no lock held. While it blocks, the program waits.
pub type Observer = Box<dyn FnMut(&Event) -> Interest + Send>;
