//! The memory that all clients together may hold with large bodies and unread replies.
//!
//! Small requests with small replies never wait. A large one waits for room, and while there is none,
//! a client that holds some and makes no progress is cut off.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::body::{Body, Bytes};
use futures_util::TryStreamExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit, watch};

use crate::mcp::MAX_MESSAGE_BYTES;

/// Up to this size a body or a reply is not counted.
pub const SMALL_BYTES: usize = 64 << 10;
/// How long a client may stall while others need its room.
pub const STALL_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_BODY_BYTES: usize = 2 * MAX_MESSAGE_BYTES;
const MAX_UNREAD_BYTES: usize = 16 << 20;
/// A call that takes longer is waiting for its terminal, and the next one may start.
const REPLY_TIME: Duration = Duration::from_millis(250);

pub struct Load {
    bodies: Semaphore,
    waiting_bodies: AtomicUsize,
    unread: watch::Sender<usize>,
    /// Large replies are made one at a time, or all would start while there is still room.
    replying: Arc<Semaphore>,
}

impl Default for Load {
    fn default() -> Self {
        Self {
            bodies: Semaphore::new(MAX_BODY_BYTES),
            waiting_bodies: AtomicUsize::new(0),
            unread: watch::Sender::new(0),
            replying: Arc::new(Semaphore::new(1)),
        }
    }
}

/// The turn to make a large reply. It ends when it is dropped, or after [`REPLY_TIME`].
pub struct ReplyTurn {
    _timer: tokio_util::task::AbortOnDropHandle<()>,
}

impl Load {
    pub async fn room_for_body(&self, bytes: usize) -> Option<SemaphorePermit<'_>> {
        struct Waiting<'a>(&'a AtomicUsize);
        impl Drop for Waiting<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Ordering::Relaxed);
            }
        }
        self.waiting_bodies.fetch_add(1, Ordering::Relaxed);
        let _waiting = Waiting(&self.waiting_bodies);
        self.bodies.acquire_many(bytes.min(MAX_MESSAGE_BYTES) as u32).await.ok()
    }

    pub fn has_waiting_bodies(&self) -> bool {
        self.waiting_bodies.load(Ordering::Relaxed) > 0
    }

    pub async fn room_for_reply(&self) -> ReplyTurn {
        let permit: Option<OwnedSemaphorePermit> = self.replying.clone().acquire_owned().await.ok();
        let _ = self.unread.subscribe().wait_for(|&bytes| bytes < MAX_UNREAD_BYTES).await;
        let timer = tokio::spawn(async move {
            tokio::time::sleep(REPLY_TIME).await;
            drop(permit);
        });
        ReplyTurn { _timer: tokio_util::task::AbortOnDropHandle::new(timer) }
    }

    pub fn has_too_much_unread(&self) -> bool {
        *self.unread.borrow() >= MAX_UNREAD_BYTES
    }

    /// Counts the large parts of `body` until they are written. `turn` is held until its end.
    pub fn count_stream(self: Arc<Self>, body: Body, turn: Option<ReplyTurn>) -> Body {
        Body::from_stream(body.into_data_stream().map_ok(move |bytes| {
            let _turn = &turn;
            self.count(bytes)
        }))
    }

    pub fn count(self: &Arc<Self>, bytes: Bytes) -> Bytes {
        if bytes.len() <= SMALL_BYTES {
            return bytes;
        }
        self.unread.send_modify(|unread| *unread += bytes.len());
        Bytes::from_owner(Counted { bytes, load: self.clone() })
    }
}

struct Counted {
    bytes: Bytes,
    load: Arc<Load>,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.load.unread.send_modify(|unread| *unread -= self.bytes.len());
    }
}
