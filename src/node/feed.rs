//! The text of `data` events.
//!
//! JavaScript takes output whenever it is ready. A listener that falls too far behind skips to a
//! repaint of the screen.

use std::sync::Arc;

use engine::protocol::Update;
use futures_util::StreamExt;
use napi::Env;
use napi::bindgen_prelude::Object;
use napi_derive::napi;
use term::error::Result;
use term::utf8;
use tokio::sync::Mutex;

use super::promise::{Abort, promise};
use crate::host::Updates;

/// Cancels an escape sequence that was cut short, then resets the terminal for the repaint.
const START_OVER: &[u8] = b"\x18\x1bc";

#[napi]
pub struct Feed(Arc<Mutex<Reader>>);

struct Reader {
    /// None after the last.
    updates: Option<Updates>,
    has_started: bool,
    /// The start of a character whose end has not come yet.
    unsent: Vec<u8>,
    stop: Abort,
}

#[napi]
impl Feed {
    /// Resolves with the next text, or with null after the last.
    #[napi(catch_unwind)]
    pub fn next<'env>(&self, env: &'env Env) -> napi::Result<Object<'env>> {
        let reader = self.0.clone();
        promise(env, async move { reader.lock().await.next().await })
    }
}

impl Feed {
    pub fn new(updates: Updates, stop: Abort) -> Self {
        Self(Arc::new(Mutex::new(Reader {
            updates: Some(updates),
            has_started: false,
            unsent: Vec::new(),
            stop,
        })))
    }
}

impl Reader {
    async fn next(&mut self) -> Result<Option<String>> {
        while let Some(updates) = &mut self.updates {
            // Output that has already come is still given after `stop`.
            let update = tokio::select! {
                biased;
                update = updates.next() => update.transpose()?,
                _ = self.stop.aborted() => None,
            };
            match update {
                Some(Update::Reset(_)) if std::mem::replace(&mut self.has_started, true) => {
                    self.unsent = START_OVER.into()
                }
                Some(Update::Output(bytes)) => self.unsent.extend(bytes),
                Some(Update::Reset(_) | Update::History(_) | Update::Resize(_)) => {}
                Some(Update::Exit(_)) | None => self.updates = None,
            }
            let length =
                if self.updates.is_some() { utf8::complete_len(&self.unsent) } else { self.unsent.len() };
            if length > 0 && self.unsent != START_OVER {
                let rest = self.unsent.split_off(length);
                return Ok(Some(
                    String::from_utf8_lossy(&std::mem::replace(&mut self.unsent, rest)).into_owned(),
                ));
            }
        }
        Ok(None)
    }
}
