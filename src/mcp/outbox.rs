//! Lines on their way to stdout, which a client may be slow to read.

use std::io;
use std::io::Write;
use std::sync::{Arc, mpsc};

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::os::Stdout;

/// While this much is unread, no further call starts.
const MAX_UNREAD_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub struct Outbox {
    /// Bytes that the writing thread has still to write.
    unwritten: Arc<watch::Sender<usize>>,
    to_thread: mpsc::Sender<Vec<u8>>,
}

impl Outbox {
    /// `closed` is cancelled when stdout is.
    pub fn open(closed: CancellationToken) -> io::Result<Self> {
        let (to_thread, lines) = mpsc::channel::<Vec<u8>>();
        let unwritten = Arc::new(watch::Sender::new(0));
        let count = unwritten.clone();
        std::thread::Builder::new().name("stdout".into()).spawn(move || {
            for line in lines {
                if Stdout.write_all(&line).and_then(|()| Stdout.flush()).is_err() {
                    closed.cancel();
                }
                count.send_modify(|bytes| *bytes -= line.len());
            }
        })?;
        Ok(Self { unwritten, to_thread })
    }

    /// Never blocks. A short line is written immediately, which saves waking the thread.
    pub fn post(&self, mut line: Vec<u8>) {
        line.push(b'\n');
        self.unwritten.send_if_modified(|bytes| {
            if *bytes > 0 || !Stdout.write_now(&line) {
                *bytes += line.len();
                let _ = self.to_thread.send(line);
            }
            false
        });
    }

    pub async fn has_room(&self) {
        let _ = self.unwritten.subscribe().wait_for(|&bytes| bytes < MAX_UNREAD_BYTES).await;
    }

    pub async fn emptied(&self) {
        let _ = self.unwritten.subscribe().wait_for(|&bytes| bytes == 0).await;
    }
}
