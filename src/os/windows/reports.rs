//! Anonymous pipes cannot be polled, so a thread reads each and the pump reads a channel.

use std::io;
use std::io::Read;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::Duration;

use crate::os::Report;

/// No larger than any pump's buffer.
const CHUNK_BYTES: usize = 16 << 10;
/// A few chunks in flight; after that the program waits.
const MAX_QUEUED_CHUNKS: usize = 4;
/// Output can trail the exit. The pipes then close, unless a background job holds them.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(250);
/// More than this after the exit comes from a job left behind.
const MAX_BYTES_AFTER_EXIT: usize = 256 << 10;

pub(super) enum Message {
    Bytes(fn(usize) -> Report, Vec<u8>),
    /// One pipe has no more.
    Closed,
    Exited(i32),
    Wake,
}

pub(super) struct Reports {
    receiver: Receiver<Message>,
    /// An exit code that is held back until the output is drained, and how many more bytes to accept.
    exit: Option<(i32, usize)>,
    open_pipes: usize,
}

pub(super) fn channel(open_pipes: usize) -> (SyncSender<Message>, Reports) {
    let (sender, receiver) = sync_channel(MAX_QUEUED_CHUNKS);
    (sender, Reports { receiver, exit: None, open_pipes })
}

pub(super) fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().name("pipe".into()).spawn(work).map(drop)
}

/// Sends on what `filter` makes of the pipe's bytes, which must be no longer.
pub(super) fn forward(
    mut pipe: impl Read + Send + 'static,
    kind: fn(usize) -> Report,
    to: SyncSender<Message>,
    filter: fn(&[u8]) -> Vec<u8>,
) -> io::Result<()> {
    spawn(move || {
        let mut buffer = vec![0; CHUNK_BYTES];
        while let Ok(count @ 1..) = pipe.read(&mut buffer) {
            // Keep reading when nobody listens: closing a ConPTY blocks until its output is taken.
            let _ = to.send(Message::Bytes(kind, filter(&buffer[..count])));
        }
        let _ = to.send(Message::Closed);
    })
}

impl Reports {
    pub fn next(&mut self, buffer: &mut [u8], timeout: Option<Duration>) -> Report {
        loop {
            let received = match self.exit {
                Some((_, left)) if left == 0 || self.open_pipes == 0 => Err(RecvTimeoutError::Timeout),
                Some(_) => self.receiver.recv_timeout(DRAIN_TIMEOUT),
                None => self.receiver.recv_timeout(timeout.unwrap_or(Duration::MAX)),
            };
            match received {
                Ok(Message::Bytes(kind, bytes)) => {
                    self.exit = self.exit.map(|(code, left)| (code, left.saturating_sub(bytes.len())));
                    buffer[..bytes.len()].copy_from_slice(&bytes);
                    return kind(bytes.len());
                }
                Ok(Message::Closed) => self.open_pipes -= 1,
                Ok(Message::Exited(code)) => self.exit = Some((code, MAX_BYTES_AFTER_EXIT)),
                Ok(Message::Wake) if self.exit.is_some() => {}
                Ok(Message::Wake) => return Report::Timeout,
                Err(error) => {
                    let is_closed = error == RecvTimeoutError::Disconnected;
                    let otherwise = if is_closed { Report::Closed } else { Report::Timeout };
                    return self.exit.take().map_or(otherwise, |(code, _)| Report::Exited(code));
                }
            }
        }
    }
}
