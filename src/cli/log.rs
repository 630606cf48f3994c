//! The log on stderr. Many clients never read it, so writing a line never blocks.

use std::collections::VecDeque;
use std::io;
use std::io::Write;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::os;

/// Lines that wait for a reader. Later ones are dropped, and counted.
const MAX_WAITING_LINES: usize = 1000;
const MAX_LINE_BYTES: usize = 4000;
/// How long an exit waits for them.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(100);

struct Backlog {
    lines: VecDeque<Vec<u8>>,
    dropped: usize,
    has_writer: bool,
}

static BACKLOG: Mutex<Backlog> =
    Mutex::new(Backlog { lines: VecDeque::new(), dropped: 0, has_writer: false });
static EMPTIED: Condvar = Condvar::new();

pub fn start(level: LevelFilter) {
    // rmcp logs whole messages at its lower levels, and those can hold a password.
    let only_ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level).with_target("engine", level);
    let to_stderr =
        tracing_subscriber::fmt::layer().with_writer(|| Log).with_target(false).log_internal_errors(false);
    let _ = tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(to_stderr).with(only_ours),
    );
}

pub fn flush() {
    EMPTIED.wait_while_for(&mut BACKLOG.lock(), |backlog| backlog.has_writer, FLUSH_TIMEOUT);
}

/// Each write is one line.
struct Log;

impl Write for Log {
    fn write(&mut self, given: &[u8]) -> io::Result<usize> {
        let line = match given.get(..MAX_LINE_BYTES) {
            Some(head) => [&head[..term::utf8::complete_len(head)], "…\n".as_bytes()].concat(),
            None => given.to_vec(),
        };
        let mut backlog = BACKLOG.lock();
        if !backlog.has_writer && os::console::stderr_has_room(line.len()) {
            io::stderr().write_all(&line)?;
        } else if backlog.lines.len() >= MAX_WAITING_LINES || backlog.dropped > 0 {
            backlog.dropped += 1;
        } else {
            if !backlog.has_writer {
                std::thread::Builder::new().name("stderr".into()).spawn(write_backlog)?;
                backlog.has_writer = true;
            }
            backlog.lines.push_back(line);
        }
        Ok(given.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_backlog() {
    loop {
        let mut backlog = BACKLOG.lock();
        let line = match backlog.lines.pop_front() {
            Some(line) => line,
            None if backlog.dropped > 0 => {
                let count = std::mem::take(&mut backlog.dropped);
                format!("{count} lines of this log were dropped, because stderr was not read.\n").into_bytes()
            }
            None => {
                backlog.has_writer = false;
                EMPTIED.notify_all();
                return;
            }
        };
        drop(backlog);
        let _ = io::stderr().write_all(&line);
    }
}
