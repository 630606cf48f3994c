//! The text of `data` events.
//!
//! The pump cannot wait for JavaScript: it holds the session's lock, which JavaScript may be
//! waiting for in `screen()`. Nor may it queue without end. So it fills one bounded buffer, and
//! JavaScript takes that whenever it is ready. A listener that lets it overflow skips to a repaint
//! of the screen.

use std::sync::{Arc, Weak};

use napi::Env;
use napi::bindgen_prelude::Object;
use napi_derive::napi;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::promise::{Abort, promise};
use crate::error::Result;
use crate::session::Session;
use crate::stream::{Event, Interest};
use crate::utf8;

/// How far a listener may fall behind: some tenths of a second of the fastest flood.
const MOST_BEHIND: usize = 8 << 20;
/// Cancels an escape sequence that was cut short, then resets the terminal for the repaint.
const START_OVER: &[u8] = b"\x18\x1bc";

#[derive(Default)]
struct Backlog {
    bytes: Vec<u8>,
    overflowed: bool,
    ended: bool,
}

#[napi]
#[derive(Clone)]
pub struct Feed {
    session: Weak<Session>,
    backlog: Arc<Mutex<Backlog>>,
    filled: Arc<Notify>,
    stop: Abort,
}

#[napi]
impl Feed {
    /// Resolves with the next text, or with null after the last.
    #[napi(catch_unwind)]
    pub fn next<'env>(&self, env: &'env Env) -> napi::Result<Object<'env>> {
        let feed = self.clone();
        promise(env, async move { feed.take().await })
    }
}

impl Feed {
    /// Begins with what draws the screen as it stands.
    pub fn start(session: &Arc<Session>, stop: Abort) -> Result<Self> {
        let (backlog, filled) = Default::default();
        let feed = Self { session: Arc::downgrade(session), backlog, filled, stop };
        feed.follow(session, b"").map(|()| feed)
    }

    fn follow(&self, session: &Session, prefix: &[u8]) -> Result<()> {
        let feed = self.clone();
        session.follow(|opening| {
            *feed.backlog.lock() =
                Backlog { bytes: [prefix, &opening.repaint].concat(), ..Backlog::default() };
            Ok(Box::new(move |event: Event<'_>| feed.observe(event)))
        })
    }

    fn observe(&self, event: Event<'_>) -> Interest {
        let mut backlog = self.backlog.lock();
        match event {
            Event::Output(bytes) if backlog.bytes.len() + bytes.len() <= MOST_BEHIND => {
                backlog.bytes.extend_from_slice(bytes);
            }
            Event::Output(_) => *backlog = Backlog { overflowed: true, ..Backlog::default() },
            Event::Exit(_) => backlog.ended = true,
            _ => return Interest::More,
        }
        self.filled.notify_one();
        if backlog.overflowed || self.stop.is_aborted() { Interest::Done } else { Interest::More }
    }

    async fn take(&self) -> Result<Option<String>> {
        loop {
            // The backlog is let go first: the pump takes the two locks in the other order.
            let overflowed = self.backlog.lock().overflowed;
            if overflowed {
                let Some(session) = self.session.upgrade() else { return Ok(None) };
                self.follow(&session, START_OVER)?;
            }
            let (bytes, ended) = {
                let Backlog { bytes, ended, .. } = &mut *self.backlog.lock();
                let rest = bytes.split_off(if *ended { bytes.len() } else { utf8::complete_len(bytes) });
                (std::mem::replace(bytes, rest), *ended)
            };
            if !bytes.is_empty() {
                return Ok(Some(String::from_utf8_lossy(&bytes).into_owned()));
            }
            if ended || self.stop.is_aborted() {
                return Ok(None);
            }
            tokio::select! {
                () = self.filled.notified() => {}
                _ = self.stop.aborted() => {}
            }
        }
    }
}
