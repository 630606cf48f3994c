//! The window in which a person ran `share`.
//!
//! It gets the shell's bytes as they are, so all that their terminal can do still works, and it is
//! their terminal that answers the programs' queries.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::feed::{Feed, Pace, Update};
use crate::console::ModeRestorer;
use crate::console::reports::{self, Piece};
use crate::error::Result;
use crate::os::Stdout;
use crate::os::console::{self, RawMode};
use crate::recording::{Recording, StopReason};
use crate::screen::{Modes, MouseEncoding, MouseTracking, Size};
use crate::session::{Options, Session};
use crate::task::{blocking, on_own_thread};
use crate::terminal::Terminal;

/// How long a shell that was hung up on gets to save its history.
const FAREWELL: Duration = Duration::from_secs(2);
/// Ample for a few bytes to a window that takes any.
const LAST_WRITE: Duration = Duration::from_millis(500);
/// What a shell that ends on SIGHUP reports.
const HUNG_UP: i32 = 128 + 1;

/// The size of the person's window, or `fallback` if it does not say.
pub fn window_size(fallback: Size) -> Size {
    let size = console::size().map(|(cols, rows)| [cols, rows].map(|side| side.min(Size::MAX).into()));
    size.and_then(|[cols, rows]| Size::new(cols, rows).ok()).unwrap_or(fallback)
}

pub struct Window {
    pub session: Arc<Session>,
    recording: Option<Recording>,
    feed: Feed,
    input: mpsc::Receiver<Vec<u8>>,
    raw: RawMode,
}

impl Window {
    /// Takes over the terminal, and starts the shell.
    pub async fn open(options: Options, recording: Option<Recording>) -> Result<Self> {
        // In this order, or the answers to the shell's first queries would be echoed.
        let (raw, input, feed) = (RawMode::enter()?, console::input()?, Feed::new(Pace::OWNER));
        let observers = recording.iter().map(Recording::observer).chain([feed.observer()]).collect();
        let session = Session::open_followed(options, observers).await?;
        Ok(Self { session, recording, feed, input, raw })
    }

    /// Is the session's terminal until its shell ends, and gives the exit code.
    pub async fn show(self, stop: &CancellationToken, mut resized: watch::Receiver<()>) -> Result<i32> {
        let Self { session, recording, feed, mut input, raw: _until_the_end } = self;
        let leftovers = Arc::new(Mutex::new(ModeRestorer::default()));
        let (runtime, shown, noted) = (Handle::current(), session.clone(), leftovers.clone());
        // A thread, and no task: the runtime's may all be waiting for the lock that the pump holds
        // while it waits for this.
        let mut drawn = std::pin::pin!(on_own_thread("window", move |done| {
            let _ = done.send(runtime.block_on(draw(feed, &shown, &noted)));
        }));
        loop {
            tokio::select! {
                code = &mut drawn => return code,
                () = stop.cancelled() => break,
                Ok(()) = resized.changed() => drop(session.resize(window_size(session.options().size)).await),
                input = input.recv() => match input {
                    Some(input) => pass_on(&input, &session),
                    None => break,
                },
            }
        }
        session.stop_recordings(StopReason::ServerShutdown);
        if let Some(recording) = recording {
            recording.stop(StopReason::ServerShutdown);
        }
        if let (None, Some(shell)) = (session.exit_code(), session.info().await?.pid) {
            console::hang_up(shell);
        }
        if let Ok(code) = timeout(FAREWELL, drawn).await {
            return code;
        }
        // The shell will not go. Or the window has stalled, and then this write never returns.
        let reset = undo(&session, &leftovers);
        let _ = timeout(LAST_WRITE, blocking(move || Stdout.write_all(&reset))).await;
        Ok(HUNG_UP)
    }
}

fn pass_on(input: &[u8], session: &Session) {
    for piece in reports::split(input) {
        match piece {
            // It fails when the shell has ended or reads nothing, where a terminal would drop keys too.
            Piece::Typed(keys) => drop(session.keyboard(keys)),
            Piece::Report(report) => session.terminal_report(report),
        }
    }
}

/// Copies the session to the window, and at its end undoes what programs left switched on.
async fn draw(mut feed: Feed, session: &Session, leftovers: &Mutex<ModeRestorer>) -> Result<i32> {
    // A window that is gone is noticed by its input's end.
    let write = |bytes: &[u8]| drop(Stdout.write_all(bytes));
    loop {
        match feed.next(session).await? {
            Update::Reset(_) => write(&after_a_gap()),
            Update::Output(bytes) => {
                leftovers.lock().note(&bytes);
                write(&bytes);
            }
            Update::Resize(_) => {}
            Update::Exit(code) => {
                write(&undo(session, leftovers));
                return Ok(code);
            }
        }
    }
}

fn undo(session: &Session, leftovers: &Mutex<ModeRestorer>) -> Vec<u8> {
    // First, so that the session's lock is not waited for with the other in hand.
    let modes = session.modes();
    leftovers.lock().undo(modes)
}

/// Ends a sequence that was cut, and leaves every mode: it is not known which the window is in.
fn after_a_gap() -> Vec<u8> {
    let all = Modes {
        alternate_screen: true,
        bracketed_paste: true,
        cursor_hidden: true,
        application_cursor: true,
        application_keypad: true,
        focus_events: true,
        mouse_tracking: MouseTracking::Motion,
        mouse_encoding: MouseEncoding::Sgr,
        insert: true,
        origin: true,
        wrap_off: true,
        ..Modes::default()
    };
    [b"\x18".to_vec(), all.reset_sequence()].concat()
}
