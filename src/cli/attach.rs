//! `terminal-mcp attach`.

use std::io::Write;
use std::time::Duration;

use engine::protocol::{Op, Overview, Reply, Update};
use engine::shell::quote_word;
use futures_util::StreamExt;
use parking_lot::Mutex;
use term::error::{Code, Error, Result};
use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, sleep_until};

use super::{Context, ls, say, tell};
use crate::config::Config;
use crate::console::{Viewport, window_size};
use crate::host::{Listed, Updates};
use crate::ipc;
use crate::os::console::RawMode;
use crate::os::{Stdout, console};
use crate::session::Pace;
use crate::task::blocking;
use crate::workspace::{Handle, Workspace};

/// Ctrl+].
const LEAVE: u8 = 0x1d;
/// A flood is drawn this often. A lone change is drawn at once.
const DRAW_INTERVAL: Duration = Duration::from_millis(16);
/// How long a frame that the program has not finished is held back.
const FRAME_TIMEOUT: Duration = Duration::from_millis(200);
/// How long the keys typed just before leaving get to arrive.
const SEND_TIMEOUT: Duration = Duration::from_secs(1);

pub async fn run(config: Config, id: &str, watch: bool, mut context: Context) -> Result<i32> {
    let workspace = config.other_processes()?;
    let session = choose(ls::sessions(&workspace).await, id)?;
    console::require("attach")?;
    context.resized = console::resizes(context.resized);
    if console::name().is_some_and(|name| session.info.tty_device == Some(name)) {
        return Err(Error::invalid(format!("This terminal is {id}. Attach to it from another.")));
    }
    let watch = watch || config.readonly || session.readonly;
    let caption = format!("Ctrl+] leaves {}{}", session.address, if watch { "; watching only" } else { "" });
    let overview: Overview = workspace.call_once(&session.session, Op::Overview { ports: false }).await?;
    let viewport = Mutex::new(Viewport::new(window_size(session.info.size), caption, overview.scrollback));
    let watcher = session.session.watch(Pace::WITH_HISTORY)?;
    let scrolled = Notify::new();
    let unless_scrolling = |keys: &[u8]| {
        scrolled.notify_one();
        viewport.lock().scroll(keys, watch).to_vec()
    };

    let raw = RawMode::enter()?;
    let input = console::input()?;
    write(Viewport::ENTER.into()).await?;
    let (stop, target) = (context.stop.clone(), Some(&session.session).filter(|_| !watch));
    let ending = tokio::select! {
        code = show(watcher, &viewport, &scrolled, &session, &mut context) => code.map(Some),
        left = keyboard(input, unless_scrolling, &workspace, target) => left.map(|()| None),
        () = stop.cancelled() => Ok(None),
    };
    let mut viewport = viewport.into_inner();
    let _ = write(viewport.leave()).await;
    drop(raw);

    match ending? {
        Some(code) => {
            // Its last output went away with the alternate screen.
            say(viewport.text());
            tell(format_args!("terminal-mcp: {} has ended with exit code {code}.", session.address));
            Ok(code)
        }
        None => {
            tell(format_args!("terminal-mcp: left {}, which goes on.", session.address));
            Ok(0)
        }
    }
}

/// The session that `name` is the address of, or else the only one that has it as its id.
fn choose(mut sessions: Vec<Listed<Handle>>, name: &str) -> Result<Listed<Handle>> {
    if let Some(index) = sessions.iter().position(|listed| listed.address == name) {
        return Ok(sessions.swap_remove(index));
    }
    let (mut named, others): (Vec<_>, Vec<_>) = sessions.into_iter().partition(|it| it.session.id() == name);
    let list = |sessions: &[Listed<Handle>]| {
        Vec::from_iter(sessions.iter().map(|it| quote_word(&it.address))).join(", ")
    };
    let message = match (named.len(), others.len()) {
        (1, _) => return Ok(named.remove(0)),
        (0, 0) => format!("There is no session {name:?}, and no other."),
        (0, _) => format!("There is no session {name:?}. The sessions are: {}.", list(&others)),
        _ => format!("Several servers have a session {name:?}. Name one of: {}.", list(&named)),
    };
    Err(Error::new(Code::NotFound, message))
}

/// Draws the session until it ends, and returns its exit code.
async fn show(
    mut watcher: Updates,
    viewport: &Mutex<Viewport>,
    scrolled: &Notify,
    session: &Listed<Handle>,
    context: &mut Context,
) -> Result<i32> {
    let (mut drawn, mut changed) = (Instant::now(), None);
    loop {
        let held = if viewport.lock().in_frame() { FRAME_TIMEOUT } else { Duration::ZERO };
        let due = changed.map(|changed: Instant| (changed + held).max(drawn + DRAW_INTERVAL));
        if due.is_some_and(|due| due <= Instant::now()) {
            let drawing = viewport.lock().draw();
            write(drawing.into()).await?;
            (drawn, changed) = (Instant::now(), None);
            continue;
        }
        tokio::select! {
            () = sleep_until(due.unwrap_or(drawn)), if due.is_some() => {}
            () = scrolled.notified() => {}
            Ok(()) = context.resized.changed() => viewport.lock().resize(window_size(session.info.size)),
            update = watcher.next() => match update.ok_or_else(ipc::gone)?? {
                Update::Exit(code) => return Ok(code),
                update => viewport.lock().apply(&update),
            },
        }
        changed.get_or_insert_with(Instant::now);
    }
}

/// Passes the keys that `filter` leaves on to `session`, if there is one, until the person leaves.
async fn keyboard(
    mut input: mpsc::Receiver<Vec<u8>>,
    filter: impl Fn(&[u8]) -> Vec<u8>,
    workspace: &Workspace,
    session: Option<&Handle>,
) -> Result<()> {
    // Apart from the reading, so that Ctrl+] works when the session's process does not answer.
    let (sender, mut unsent) = mpsc::unbounded_channel();
    let reading = async move {
        while let Some(mut keys) = input.recv().await {
            let leave = memchr::memchr(LEAVE, &keys);
            keys.truncate(leave.unwrap_or(keys.len()));
            let keys = filter(&keys);
            if (!keys.is_empty() && sender.send(keys).is_err()) || leave.is_some() {
                break;
            }
        }
        drop(sender);
        tokio::time::sleep(SEND_TIMEOUT).await;
    };
    let sending = async {
        while let Some(keys) = unsent.recv().await {
            if let Some(session) = session {
                // An end is for the watcher to report, which knows the exit code.
                match workspace.call_once::<Reply>(session, Op::Keys(keys)).await {
                    Err(error) if error.code != Code::Ended => return Err(error),
                    _ => {}
                }
            }
        }
        Ok(())
    };
    tokio::select! {
        () = reading => Ok(()),
        sent = sending => sent,
    }
}

async fn write(bytes: Vec<u8>) -> Result<()> {
    blocking(move || Stdout.write_all(&bytes))
        .await?
        .map_err(|error| Error::io("write to the terminal", error))
}
