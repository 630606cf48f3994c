//! What the workspace remembers about one client.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use parking_lot::Mutex;

use crate::host::Entry;
use crate::terminal::{ClientId, Outcome, ReadCursor, Status};

/// Past this many ids, the cursor that was used longest ago is forgotten.
const MAX_CURSORS: usize = 1024;

#[derive(Debug)]
pub struct Client {
    id: ClientId,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    active: Option<String>,
    last_used: Option<String>,
    cursors: HashMap<String, Stored>,
    uses: u64,
    /// The directory that it was last told a one-shot command ran in.
    exec_dir: Option<PathBuf>,
}

#[derive(Debug)]
struct Stored {
    cursor: ReadCursor,
    /// When the client was told that its shell or question had gone, and what it believed until then.
    corrected: Option<(Instant, Status)>,
    generation: u64,
    last_use: u64,
}

impl Default for Client {
    fn default() -> Self {
        Self { id: ClientId(getrandom::u64().unwrap_or_default()), state: Mutex::default() }
    }
}

impl Client {
    pub fn active(&self) -> Option<String> {
        self.state.lock().active.clone()
    }

    pub fn set_active(&self, id: &str) {
        self.state.lock().active = Some(id.to_owned());
    }

    pub fn last_used(&self) -> Option<String> {
        self.state.lock().last_used.clone()
    }

    pub(super) fn set_last_used(&self, id: &str) {
        self.state.lock().last_used = Some(id.to_owned());
    }

    /// For a session that is gone. If it was active, the next call chooses afresh.
    pub(super) fn forget(&self, id: &str) {
        let mut state = self.state.lock();
        state.cursors.remove(id);
        state.active.take_if(|active| active == id);
        state.last_used.take_if(|last| last == id);
    }

    /// Records `cwd`; returns true if it changed.
    pub(super) fn set_exec_dir(&self, cwd: &Path) -> bool {
        self.state.lock().exec_dir.replace(cwd.to_owned()).is_none_or(|old| old != cwd)
    }

    /// The cursor for a call that came at `arrived`. Calls that were sent together were all meant
    /// for the same shell or question, whatever the reply to the first of them said.
    pub(super) fn cursor(&self, session: &Entry, arrived: Instant) -> ReadCursor {
        self.with_stored(session, |stored| {
            let mut cursor = stored.cursor.clone();
            if let Some((_, believed)) = stored.corrected.as_ref().filter(|(at, _)| arrived <= *at) {
                cursor.told = Some(believed.clone());
            }
            cursor
        })
    }

    /// Records that the client gets `outcome`. `typed`: it is the effect of the client's own text.
    pub(super) fn advance(&self, session: &Entry, outcome: &mut Outcome, typed: bool) {
        self.with_stored(session, |stored| {
            let is_outdated = |told: &Status| !typed && !told.has_same_reader(&outcome.status);
            if let Some(believed) = stored.cursor.told.clone().filter(is_outdated) {
                stored.corrected = Some((Instant::now(), believed));
            }
            stored.cursor.advance(outcome);
        });
    }

    fn with_stored<T>(&self, session: &Entry, then: impl FnOnce(&mut Stored) -> T) -> T {
        let State { cursors, uses, .. } = &mut *self.state.lock();
        if cursors.len() > MAX_CURSORS {
            let oldest = cursors.values().map(|stored| stored.last_use).min();
            cursors.retain(|_, stored| Some(stored.last_use) != oldest);
        }
        let new = || Stored {
            cursor: ReadCursor::new(self.id),
            corrected: None,
            generation: session.generation,
            last_use: 0,
        };
        let stored = cursors.entry(session.id.clone()).or_insert_with(new);
        if stored.generation != session.generation {
            stored.generation = session.generation;
            stored.cursor.restart();
        }
        *uses += 1;
        stored.last_use = *uses;
        then(stored)
    }
}
