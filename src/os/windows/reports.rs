//! Anonymous pipes cannot be polled, so a thread reads each and the pump reads a channel.

use std::io::{self, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::Duration;

use crate::os::Report;

/// No larger than any pump's buffer.
const CHUNK_BYTES: usize = 16 << 10;
/// A few chunks in flight; after that the program waits.
const MAX_QUEUED_CHUNKS: usize = 4;
/// Output can trail the exit, and a pipe that a background job holds never closes.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(50);

pub(super) enum Message {
    Bytes(fn(usize) -> Report, Vec<u8>),
    Exited(i32),
    Wake,
}

pub(super) struct Reports {
    receiver: Receiver<Message>,
    /// An exit code that is held back until the output is drained, and how many more chunks to accept.
    exit: Option<(i32, usize)>,
}

pub(super) fn channel() -> (SyncSender<Message>, Reports) {
    let (sender, receiver) = sync_channel(MAX_QUEUED_CHUNKS);
    (sender, Reports { receiver, exit: None })
}

pub(super) fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().name("pipe".into()).spawn(work).map(drop)
}

pub(super) fn forward(
    mut pipe: impl Read + Send + 'static,
    kind: fn(usize) -> Report,
    to: SyncSender<Message>,
) -> io::Result<()> {
    spawn(move || {
        let mut buffer = vec![0; CHUNK_BYTES];
        while let Ok(count @ 1..) = pipe.read(&mut buffer) {
            // Keep reading when nobody listens: closing a ConPTY blocks until its output is taken.
            let _ = to.send(Message::Bytes(kind, buffer[..count].to_vec()));
        }
    })
}

impl Reports {
    pub fn next(&mut self, buffer: &mut [u8], timeout: Option<Duration>) -> Report {
        loop {
            let received = match self.exit {
                Some((_, 0)) => Err(RecvTimeoutError::Timeout),
                Some(_) => self.receiver.recv_timeout(DRAIN_TIMEOUT),
                None => self.receiver.recv_timeout(timeout.unwrap_or(Duration::MAX)),
            };
            match (received, self.exit.take()) {
                (Ok(Message::Bytes(kind, bytes)), exit) => {
                    self.exit = exit.map(|(code, left)| (code, left - 1));
                    buffer[..bytes.len()].copy_from_slice(&bytes);
                    return kind(bytes.len());
                }
                (Ok(Message::Exited(code)), _) => self.exit = Some((code, 4 * MAX_QUEUED_CHUNKS)),
                (Ok(Message::Wake), None) => return Report::Timeout,
                (Ok(Message::Wake), exit) => self.exit = exit,
                (Err(_), Some((code, _))) => return Report::Exited(code),
                (Err(RecvTimeoutError::Timeout), None) => return Report::Timeout,
                (Err(RecvTimeoutError::Disconnected), None) => return Report::Closed,
            }
        }
    }
}
