//! Replays a recording on stdout.

use std::fs::File;
use std::io;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use term::error::{Error, Result};
use tokio::runtime::Handle;
use tokio::sync::mpsc::Receiver;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::drawing::Drawing;
use super::frames::{Frames, at_speed, check_speed, unreadable};
use super::line::Change;
use crate::os::console;

/// Ctrl+C and `q`.
const QUIT_KEYS: [u8; 2] = [0x03, b'q'];

/// Plays `path` at `speed` times its own pace, and returns when it ends or the viewer quits. It blocks.
pub fn play(path: &Path, speed: f64, stop: &CancellationToken) -> Result<()> {
    check_speed(speed)?;
    let file = File::open(path).map_err(|cause| unreadable(path, cause))?;
    let mut frames = Frames::new(path, file);
    // Raw mode keeps a recorded line feed from gaining a carriage return. All keys are read, or the shell
    // would take them for a command.
    let raw = console::is_present().then(console::RawMode::enter).transpose()?;
    let mut keys = raw.is_some().then(console::input).transpose()?;
    let mut drawing = Drawing::default();
    let began = Instant::now();
    let played = (|| {
        while let Some((at, change)) = frames.next_frame()? {
            let Change::Output(output) = change else { continue };
            // Counted from the start, so that the time spent drawing does not add up.
            let pause = at_speed(at, speed).saturating_sub(began.elapsed());
            let quit = stop.run_until_cancelled(quit_key(&mut keys));
            // Even a timeout of zero waits for the timer's next tick.
            let has_quit = match pause {
                Duration::ZERO => quit.now_or_never().is_some(),
                _ => Handle::current().block_on(timeout(pause, quit)).is_ok(),
            };
            if has_quit || !show(&drawing.filter(&output))? {
                break;
            }
        }
        Ok(())
    })();
    played.and(show(&drawing.restore()).map(drop))
}

/// Resolves at a key that quits, or when the terminal is gone.
async fn quit_key(keys: &mut Option<Receiver<Vec<u8>>>) {
    let Some(keys) = keys else { return std::future::pending().await };
    while keys.recv().await.is_some_and(|typed| !typed.iter().any(|key| QUIT_KEYS.contains(key))) {}
}

/// Writes to stdout. Returns false if the pipe is closed.
fn show(text: &str) -> Result<bool> {
    let mut stdout = crate::os::Stdout;
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Ok(()) => Ok(true),
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(cause) => Err(Error::io("write to stdout", cause)),
    }
}
