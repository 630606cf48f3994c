//! The memory that all clients together may hold in replies that they have not read.
//!
//! A reply's size is known only once it is made, so a semaphore cannot reserve room for it. Instead
//! large replies are counted until they are written, and a call that may make one waits while too
//! much is unread.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use futures_util::TryStreamExt;
use tokio::sync::{Mutex, watch};
use tokio_util::task::AbortOnDropHandle;

use super::SMALL_BYTES;

const MAX_UNREAD_BYTES: usize = 4 << 20;
/// A call that takes longer is waiting for its terminal, and the next one may start.
const REPLY_TIME: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Replies {
    unread: watch::Sender<usize>,
    /// Large replies are made one at a time, or all would start while there is still room.
    turn: Arc<Mutex<()>>,
}

/// The turn to make a large reply. It ends when it is dropped, or after [`REPLY_TIME`].
pub type Turn = AbortOnDropHandle<()>;

impl Replies {
    pub async fn wait_for_turn(&self) -> Turn {
        let turn = self.turn.clone().lock_owned().await;
        let _ = self.unread.subscribe().wait_for(|&bytes| bytes < MAX_UNREAD_BYTES).await;
        Turn::new(tokio::spawn(async move {
            tokio::time::sleep(REPLY_TIME).await;
            drop(turn);
        }))
    }

    pub fn is_full(&self) -> bool {
        *self.unread.borrow() >= MAX_UNREAD_BYTES
    }

    /// Counts the large parts of `body` until they are written. `turn` is held until its end.
    pub fn count_stream(self: Arc<Self>, body: Body, turn: Option<Turn>) -> Body {
        Body::from_stream(body.into_data_stream().map_ok(move |bytes| {
            let _turn = &turn;
            self.count(bytes)
        }))
    }

    pub fn count(&self, bytes: Bytes) -> Bytes {
        if bytes.len() <= SMALL_BYTES {
            return bytes;
        }
        self.unread.send_modify(|unread| *unread += bytes.len());
        Bytes::from_owner(Counted { bytes, unread: self.unread.clone() })
    }
}

struct Counted {
    bytes: Bytes,
    unread: watch::Sender<usize>,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.unread.send_modify(|unread| *unread -= self.bytes.len());
    }
}
