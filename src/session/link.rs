//! A session's state behind its one lock, joined to the terminal and the runtime.

use std::net::SocketAddr;
use std::sync::{Arc, Weak};
use std::time::Instant;

use engine::call::{Io, Wake, ended};
use engine::kernel::LineMode;
use engine::state::{Counters, Effect, Event, SampleRequest, SessionState, ShellCheck};
use engine::stream::{self, Observer};
use parking_lot::Mutex;
use term::error::Result;
use term::screen::Size;
use tokio::sync::watch::Sender;

use crate::os::{self, Pty};
use crate::process::Folder;
use crate::task::blocking;

/// A program that asks without reading the answers gets no more once this many bytes wait.
const MAX_UNREAD_ANSWERS: usize = 64 << 10;

/// Work for the pump to do, in order, with no lock held.
pub enum Task {
    Publish(stream::Event),
    /// Makes an observer, which gets every later event.
    Attach(Box<dyn FnOnce() -> Option<Observer> + Send>),
    CheckShell(ShellCheck),
    Sample(SampleRequest),
}

pub struct Link {
    /// Nothing blocks under it but the spill file.
    locked: Mutex<(SessionState, Vec<Task>)>,
    /// The terminal, which the pump owns, and its program's id.
    pty: Mutex<(Weak<Pty>, u32)>,
    /// For the hooks and the command file. It is removed when the program ends.
    pub folder: Mutex<Option<Folder>>,
    /// The state's counters, as waiting calls see them. They are apart, so that a flood wakes only its readers.
    changes: Sender<u64>,
    prints: Sender<u64>,
}

impl Link {
    pub fn new(state: SessionState, pty: &Arc<Pty>, folder: Folder) -> Self {
        let (changes, prints) = Default::default();
        let (locked, folder) = (Mutex::new((state, Vec::new())), Mutex::new(Some(folder)));
        Self { locked, pty: Mutex::new((Arc::downgrade(pty), pty.pid())), folder, changes, prints }
    }

    pub fn replace_pty(&self, pty: &Arc<Pty>) {
        *self.pty.lock() = (Arc::downgrade(pty), pty.pid());
    }

    pub fn pid(&self) -> u32 {
        self.pty.lock().1
    }

    /// The only place where the lock is taken. Tasks that `then` adds come before those of its effects.
    pub fn lock<T>(&self, then: impl FnOnce(&mut SessionState, &mut Vec<Task>) -> T) -> T {
        let (state, tasks) = &mut *self.locked.lock();
        let result = then(state, tasks);
        for effect in state.take_effects() {
            match (effect, self.pty()) {
                (Effect::Publish(event), _) => tasks.push(Task::Publish(event)),
                (Effect::CheckShell(check), _) => tasks.push(Task::CheckShell(check)),
                (Effect::Sample(request), _) => tasks.push(Task::Sample(request)),
                (Effect::Answer(_), Some(pty)) if pty.queued() >= MAX_UNREAD_ANSWERS => {}
                (Effect::Write(bytes) | Effect::Answer(bytes), Some(pty)) => pty.write(&bytes),
                (Effect::DiscardInput, Some(pty)) => pty.discard_input(),
                (Effect::WakePump, Some(pty)) => pty.wake(),
                (Effect::Write(_) | Effect::Answer(_) | Effect::DiscardInput | Effect::WakePump, None) => {}
            }
        }
        result
    }

    pub fn handle(&self, event: Event<'_>) {
        self.with_state(|state| state.handle(event, Instant::now()));
    }

    /// Wakes the calls that wait for the counters to pass what they saw.
    pub fn announce(&self, Counters { changes, prints }: Counters) {
        for (sender, count) in [(&self.changes, changes), (&self.prints, prints)] {
            sender.send_if_modified(|announced| std::mem::replace(announced, count.max(*announced)) < count);
        }
    }

    pub fn pty(&self) -> Option<Arc<Pty>> {
        self.pty.lock().0.upgrade()
    }

    pub fn tell_modes(&self) {
        if let (Some(pty), Some(folder)) = (self.pty(), &*self.folder.lock()) {
            pty.tell_modes(&folder.path().join("modes"));
        }
    }

    pub fn remove_folder(&self) {
        self.folder.lock().take();
    }
}

async fn passes(counter: &Sender<u64>, seen: Option<u64>) {
    match seen {
        Some(seen) => drop(counter.subscribe().wait_for(|count| *count > seen).await),
        None => std::future::pending().await,
    }
}

/// None if `work` is not done by `limit`.
async fn before<T>(limit: Option<Instant>, work: impl Future<Output = T>) -> Option<T> {
    match limit {
        Some(limit) => tokio::time::timeout_at(limit.into(), work).await.ok(),
        None => Some(work.await),
    }
}

impl Io for Link {
    fn now(&self) -> Instant {
        Instant::now()
    }

    fn with_state<T>(&self, then: impl FnOnce(&mut SessionState) -> T) -> T {
        let (before, result, after) = self.lock(|state, _| (state.counters(), then(state), state.counters()));
        if before != after {
            self.announce(after);
        }
        result
    }

    async fn wait(&self, Wake { changes, prints, until }: Wake) -> Counters {
        let either = async {
            tokio::select! {
                () = passes(&self.changes, changes) => {}
                () = passes(&self.prints, prints) => {}
            }
        };
        before(until, either).await;
        Counters { changes: *self.changes.borrow(), prints: *self.prints.borrow() }
    }

    async fn compute<T: Send + 'static>(
        &self,
        limit: Option<Instant>,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<Option<T>> {
        before(limit, blocking(work)).await.transpose()
    }

    async fn listening(&self) -> Vec<SocketAddr> {
        let pid = self.pid();
        blocking(move || os::usage::listening(pid)).await.unwrap_or_default()
    }

    fn line_mode(&self) -> LineMode {
        self.pty().map_or(LineMode::RAW, |pty| pty.line_mode())
    }

    fn is_alive(&self, pid: u32) -> bool {
        os::is_alive(pid)
    }

    fn queued(&self) -> usize {
        self.pty().map_or(0, |pty| pty.queued())
    }

    fn has_input(&self) -> bool {
        self.pty().is_some_and(|pty| pty.has_input())
    }

    fn has_output(&self) -> bool {
        self.pty().is_some_and(|pty| pty.has_output())
    }

    fn post_command(&self, script: &str) -> Result<()> {
        self.folder.lock().as_ref().map_or(Ok(()), |folder| folder.post_command(script))
    }

    fn resize(&self, size: Size) -> Result<()> {
        self.pty().ok_or_else(|| ended(None))?.resize(size.cols, size.rows)
    }

    fn signal(&self, name: &str) -> Result<()> {
        self.pty().ok_or_else(|| ended(self.with_state(|state| state.exit_code())))?.signal(name)
    }

    fn interrupt_stopped(&self, pid: u32) {
        os::interrupt_stopped(pid);
    }
}
