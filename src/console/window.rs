//! The window in which a person ran `share`.
//!
//! It gets the shell's bytes as they are, so all that their terminal can do still works, and it is
//! their terminal that answers the programs' queries.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use engine::protocol::Update;
use engine::stream::{Interest, Observer};
use parking_lot::Mutex;
use term::error::Result;
use term::screen::{Modes, MouseEncoding, MouseTracking, Size};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::reports::Piece;
use super::{ModeRestorer, reports};
use crate::os::console::RawMode;
use crate::os::{Owner, Stdout, console};
use crate::process::SessionSpec;
use crate::recording::{Recording, StopReason};
use crate::session;
use crate::session::{Feed, Pace, Session};
use crate::task::{blocking, on_own_thread};

/// How long a shell that was hung up on gets to save its history.
const HANGUP_TIMEOUT: Duration = Duration::from_secs(2);
/// Ample for a few bytes to a window that takes any.
const RESET_TIMEOUT: Duration = Duration::from_millis(500);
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
    pub async fn open(spec: SessionSpec, recording: Option<Recording>) -> Result<Self> {
        // In this order, or the answers to the shell's first queries would be echoed.
        let raw = RawMode::enter()?;
        let input = console::input()?;
        let feed = Feed::new(Pace::WINDOW);
        // A failure is reported in the recording's summary, at the end.
        let record = |recording: Recording| -> Observer {
            Box::new(move |event| recording.observe(event).unwrap_or(Interest::Done))
        };
        let observers = recording.clone().map(record).into_iter().chain([feed.observer()]).collect();
        let session = session::open(spec, Owner::independent(), observers).await?;
        Ok(Self { session, recording, feed, input, raw })
    }

    /// Acts as the session's terminal until its shell ends, and returns the exit code.
    pub async fn show(self, stop: &CancellationToken, mut resized: watch::Receiver<()>) -> Result<i32> {
        let Self { session, recording, feed, mut input, raw: _until_the_end } = self;
        let restorer = Arc::new(Mutex::new(ModeRestorer::default()));
        let (runtime, shown, noted) = (Handle::current(), session.clone(), restorer.clone());
        // On a thread of its own, since writing to the window can block.
        let mut drawn = std::pin::pin!(on_own_thread("window", move |done| {
            let _ = done.send(runtime.block_on(draw(feed, &shown, &noted)));
        }));
        loop {
            tokio::select! {
                code = &mut drawn => return code,
                () = stop.cancelled() => break,
                Ok(()) = resized.changed() => drop(session.resize(window_size(session.spec().size))),
                input = input.recv() => match input {
                    Some(input) => pass_on(&input, &session),
                    None => break,
                },
            }
        }
        session.stop_recordings(StopReason::ServerShutdown).await;
        if let Some(recording) = recording {
            recording.stop(StopReason::ServerShutdown);
        }
        if session.exit_code().is_none() {
            console::hang_up(session.pid());
        }
        if let Ok(code) = timeout(HANGUP_TIMEOUT, drawn).await {
            return code;
        }
        // The shell will not go. Or the window has stalled, and then this write never returns.
        let reset = undo(&session, &restorer);
        let _ = timeout(RESET_TIMEOUT, blocking(move || Stdout.write_all(&reset))).await;
        Ok(HUNG_UP)
    }
}

fn pass_on(input: &[u8], session: &Session) {
    for piece in reports::split(input) {
        match piece {
            // It fails when the shell has ended or reads nothing, where a terminal would drop keys too.
            Piece::Typed(keys) => drop(session.pass_keys(keys)),
            Piece::Report(report) => session.pass_report(report),
        }
    }
}

/// Copies the session to the window, and at its end undoes what programs left switched on.
async fn draw(feed: Feed, session: &Arc<Session>, restorer: &Mutex<ModeRestorer>) -> Result<i32> {
    // A window that is gone is noticed by its input's end.
    let write = |bytes: &[u8]| drop(Stdout.write_all(bytes));
    loop {
        match feed.next(&Arc::downgrade(session)).await.unwrap_or(Update::Exit(HUNG_UP)) {
            Update::Reset(_) => write(&reset_all_modes()),
            Update::Output(bytes) => {
                restorer.lock().note(&bytes);
                write(&bytes);
            }
            Update::History(_) | Update::Resize(_) => {}
            Update::Exit(code) => {
                write(&undo(session, restorer));
                return Ok(code);
            }
        }
    }
}

fn undo(session: &Session, restorer: &Mutex<ModeRestorer>) -> Vec<u8> {
    // First, so that the session's lock is not waited for with the other in hand.
    let modes = session.modes();
    restorer.lock().undo(modes)
}

/// Ends a sequence that was cut, and leaves every mode: it is not known which the window is in.
fn reset_all_modes() -> Vec<u8> {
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
