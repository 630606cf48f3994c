//! A first-come, first-served queue that is joined without waiting.
//!
//! An async mutex orders its waiters by when their tasks first ran, which is not the order in which
//! the calls came. Here the place is taken at once, and waited for later.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::Notify;

/// Each entry has its own notifier, so that leaving wakes only the next in line.
#[derive(Debug, Clone, Default)]
pub struct Queue(Arc<Mutex<VecDeque<Arc<Notify>>>>);

/// A place in a [`Queue`], given up by dropping it. The default one is in no queue and never waits.
#[derive(Debug, Default)]
pub struct Turn(Option<(Queue, Arc<Notify>, Instant)>);

impl Queue {
    pub fn join(&self) -> Turn {
        self.join_as_of(Instant::now())
    }

    /// For something that came at `time`.
    pub fn join_as_of(&self, time: Instant) -> Turn {
        let notify = Arc::new(Notify::new());
        self.0.lock().push_back(notify.clone());
        Turn(Some((self.clone(), notify, time)))
    }

    /// Two turns in a queue of their own. The second comes when the first is dropped, so its holder
    /// learns of that.
    pub fn pair() -> (Turn, Turn) {
        let queue = Self::default();
        (queue.join(), queue.join())
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }
}

impl Turn {
    pub fn joined(&self) -> Option<Instant> {
        self.0.as_ref().map(|(.., joined)| *joined)
    }

    pub fn is_first(&self) -> bool {
        self.0.as_ref().is_none_or(|(queue, notify, _)| {
            queue.0.lock().front().is_some_and(|first| Arc::ptr_eq(first, notify))
        })
    }

    /// Waits until everyone ahead has left.
    pub async fn wait(&self) {
        if let Some((_, notify, _)) = &self.0 {
            while !self.is_first() {
                notify.notified().await;
            }
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let Some((queue, notify, _)) = &self.0 else { return };
        let mut line = queue.0.lock();
        if let Some(index) = line.iter().position(|other| Arc::ptr_eq(other, notify)) {
            line.remove(index);
        }
        if let Some(first) = line.front() {
            first.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leaving_from_the_middle_lets_nobody_overtake() {
        let queue = Queue::default();
        let (first, second, third) = (queue.join(), queue.join(), queue.join());
        drop(second);
        assert!(first.is_first() && !third.is_first());
        drop(first);
        assert!(third.is_first());
        drop(third);
        assert!(queue.is_empty());
    }
}
