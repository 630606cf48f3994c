//! A session's output for one reader, through a queue of bounded size.
//!
//! A reader that falls too far behind loses its queue, and starts again from the screen as it then is.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use engine::protocol::Update;
use engine::stream::{Event, Interest, Observer};
use parking_lot::{Condvar, Mutex};
use tokio::sync::Notify;

use super::Session;

/// What an update costs beside its bytes, so that a run of resizes is bounded too.
const UPDATE_OVERHEAD: usize = 64;
/// The longest scrollback is more than one message may hold.
const HISTORY_PART_BYTES: usize = 256 << 10;

/// What is done about a reader that is slower than the program.
#[derive(Debug, Clone, Copy)]
pub struct Pace {
    max_backlog: usize,
    /// How long the program is held back before the reader loses its backlog.
    max_stall: Duration,
    /// Each start has the scrollback too.
    pub history: bool,
    /// It is the person's own window, where nothing is masked.
    sees_secrets: bool,
}

impl Pace {
    /// For `attach` and the page.
    pub const WATCHER: Self =
        Self { max_backlog: 1 << 20, history: false, max_stall: Duration::ZERO, sees_secrets: false };
    pub const WITH_HISTORY: Self = Self { history: true, ..Self::WATCHER };
    /// For the library's `data` event: some tenths of a second of the fastest flood.
    pub const LISTENER: Self = Self { max_backlog: 8 << 20, ..Self::WATCHER };
    /// A person's own window must get every line for its scrollback, so the program waits for it as
    /// it would without us. Little is queued, so that Ctrl+C shows its effect at once.
    pub const WINDOW: Self =
        Self { max_backlog: 32 << 10, history: false, max_stall: Duration::from_secs(5), sees_secrets: true };
}

pub struct Feed {
    pace: Pace,
    channel: Arc<Channel>,
}

#[derive(Default)]
struct Channel {
    queue: Mutex<Backlog>,
    filled: Notify,
    drained: Condvar,
    /// It has had [`Event::Unmasked`], which then stands for all output.
    is_unmasked: AtomicBool,
}

#[derive(Default)]
struct Backlog {
    updates: VecDeque<Update>,
    cost: usize,
    overrun: bool,
}

impl Feed {
    /// It is empty until it [follows](Self::follow) a session, or one gets its observer.
    pub fn new(pace: Pace) -> Self {
        Self { pace, channel: Arc::default() }
    }

    pub fn observer(&self) -> Observer {
        let (channel, pace) = (Arc::downgrade(&self.channel), self.pace);
        Box::new(move |event| channel.upgrade().map_or(Interest::Done, |channel| channel.push(event, pace)))
    }

    /// Starts from the screen as it is now.
    pub fn follow(&self, session: &Session) {
        let observer = self.observer();
        session.follow(|opening, state| {
            let history = if self.pace.history { state.repaint_history() } else { String::new() };
            // These cost nothing: the largest screen takes more to draw than a backlog holds.
            let updates = std::iter::once(Update::Reset(opening.size))
                .chain(parts(&history).map(|part| Update::History(part.to_owned())))
                .chain([Update::Output(opening.repaint)])
                .collect();
            *self.channel.queue.lock() = Backlog { updates, ..Backlog::default() };
            || Some(observer)
        });
    }

    /// None if the reader fell behind and the session is gone. Nothing is lost if the future is dropped.
    pub async fn next(&self, session: &Weak<Session>) -> Option<Update> {
        loop {
            let overrun = {
                let mut queue = self.channel.queue.lock();
                if let Some(update) = queue.updates.pop_front() {
                    queue.cost = queue.cost.saturating_sub(cost(&update));
                    self.channel.drained.notify_one();
                    return Some(update);
                }
                queue.overrun
            };
            if overrun { self.follow(&*session.upgrade()?) } else { self.channel.filled.notified().await }
        }
    }
}

impl Channel {
    fn push(&self, event: &Event, pace: Pace) -> Interest {
        let update = match event {
            Event::Unmasked(bytes) if pace.sees_secrets => {
                self.is_unmasked.store(true, Ordering::Relaxed);
                Update::Output(bytes.clone())
            }
            Event::Output(bytes) if !self.is_unmasked.load(Ordering::Relaxed) => {
                Update::Output(bytes.clone())
            }
            Event::Resize(size) => Update::Resize(*size),
            Event::Exit(code) => Update::Exit(*code),
            Event::Output(_) | Event::Unmasked(_) | Event::Command(_) | Event::Finished(_) => {
                return Interest::More;
            }
        };
        let is_full = |queue: &mut Backlog| queue.cost > pace.max_backlog;
        let mut queue = self.queue.lock();
        if !pace.max_stall.is_zero() {
            self.drained.wait_while_for(&mut queue, is_full, pace.max_stall);
        }
        self.filled.notify_one();
        if is_full(&mut queue) {
            *queue = Backlog { overrun: true, ..Backlog::default() };
            return Interest::Done;
        }
        // The opening screen stays an update of its own, which a reader can tell from a flood.
        let is_opening = queue.cost == 0;
        match (queue.updates.back_mut().filter(|_| !is_opening), update) {
            (Some(Update::Output(last)), Update::Output(bytes)) => {
                last.extend(&bytes);
                queue.cost += bytes.len();
            }
            (_, update) => {
                queue.cost += cost(&update);
                queue.updates.push_back(update);
            }
        }
        Interest::More
    }
}

fn parts(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (part, rest) = text.split_at(text.floor_char_boundary(HISTORY_PART_BYTES));
        text = rest;
        Some(part).filter(|part| !part.is_empty())
    })
}

fn cost(update: &Update) -> usize {
    UPDATE_OVERHEAD + if let Update::Output(bytes) = update { bytes.len() } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_watcher_that_does_not_read_loses_its_backlog() {
        let feed = Feed::new(Pace::WATCHER);
        let mut observer = feed.observer();
        let event = Event::Output(vec![b'x'; 4096]);
        assert_eq!((0..).take_while(|_| observer(&event) == Interest::More).count(), 256);
        let queue = feed.channel.queue.lock();
        assert!(queue.overrun && queue.updates.is_empty());
    }
}
