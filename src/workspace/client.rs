//! What the workspace remembers about one client.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use engine::input::is_meant_for_other;
use engine::protocol::{
    Action, ClientId, ClientView, Kind, Notice, Outcome, Screenshot, SentScreen, State as SessionState,
    Status,
};
use parking_lot::Mutex;
use term::error::{Code, Delivered, Error, Result};

use crate::host::Entry;

/// Past this many ids, the cursor that was used longest ago is forgotten, those of ended one-shot commands first.
const MAX_CURSORS: usize = 1024;

/// A client writes calls that it sends together one by one. A loss is told this much later, so that the
/// reply to the first does not come between them.
const LOSS_DELAY: Duration = Duration::from_millis(50);

pub struct Client {
    id: ClientId,
    state: Mutex<State>,
    /// Whether it has taken over what earlier processes left running. It is locked while the list of
    /// what the client follows is being put right.
    pub(super) has_resumed: tokio::sync::Mutex<bool>,
}

#[derive(Default)]
struct State {
    active: Option<String>,
    last_used: Option<String>,
    cursors: HashMap<String, Stored>,
    /// When and how it was told that a session is lost, until it sends another call to that id.
    losses: HashMap<String, (Instant, Error)>,
    uses: u64,
    /// How many times its news has been gathered.
    rounds: usize,
    /// The directory that it was last told a one-shot command ran in.
    exec_dir: Option<PathBuf>,
}

#[derive(Default)]
struct Stored {
    cursor: ClientView,
    /// When the client was told that its shell or question had gone, and what it believed until then.
    corrected: Option<(Instant, Status)>,
    /// Set while the client has a command there whose end it has not heard of.
    followed: Option<Entry>,
    /// It has yet to be told that the session is one that another process left.
    is_rejoined: bool,
    /// How many replies it has had.
    replies: u64,
    generation: u64,
    is_one_shot: bool,
    last_use: u64,
}

/// What a reply is the effect of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// The client's own command or text.
    Text,
    Keys,
    Reading,
}

/// A session as one call of a client found it.
pub(super) struct Visit {
    pub cursor: ClientView,
    pub replies: u64,
    pub told: Told,
}

/// What one call's reply tells its client, kept so that it can be taken back if the reply does not arrive.
#[derive(Clone, Default)]
pub struct Told(Arc<Mutex<HashMap<String, Before>>>);

/// A session as the client knew it before a reply.
struct Before {
    stored: Stored,
    /// How many replies it has had after that one, and no other.
    replies: u64,
}

impl Told {
    /// Counts one more reply about `session`.
    fn count(&self, session: &Entry, stored: &mut Stored) {
        let Stored { replies, is_rejoined, generation, .. } = *stored;
        let before = || {
            let (cursor, corrected) = (stored.cursor.clone(), stored.corrected.clone());
            Before {
                stored: Stored { cursor, corrected, is_rejoined, generation, ..Stored::default() },
                replies,
            }
        };
        self.0.lock().entry(session.id.clone()).or_insert_with(before).replies += 1;
        stored.replies += 1;
    }
}

impl Default for Client {
    fn default() -> Self {
        let (state, has_resumed) = Default::default();
        Self { id: ClientId(getrandom::u64().unwrap_or_default()), state, has_resumed }
    }
}

impl Client {
    /// The one client that all runs of the command line are.
    pub fn of_command_line() -> Self {
        Self { id: ClientId::COMMAND_LINE, ..Self::default() }
    }

    pub(super) fn id(&self) -> ClientId {
        self.id
    }

    pub fn active(&self) -> Option<String> {
        self.state.lock().active.clone()
    }

    pub fn set_active(&self, id: &str) {
        self.state.lock().active = Some(id.to_owned());
    }

    pub fn last_used(&self) -> Option<String> {
        self.state.lock().last_used.clone()
    }

    /// A one-shot command does not count, having no screen.
    pub(super) fn set_last_used(&self, session: &Entry) {
        if session.terminal.kind() != Kind::OneShot {
            self.state.lock().last_used = Some(session.id.clone());
        }
    }

    /// For a session that is gone. If it was active, the next call chooses afresh.
    pub(super) fn forget(&self, id: &str) {
        let mut state = self.state.lock();
        state.cursors.remove(id);
        state.active.take_if(|active| active == id);
        state.last_used.take_if(|last| last == id);
    }

    /// For a session that the client is told is lost, once this returns. Its id stays the one that calls go to.
    pub(super) async fn note_loss(&self, id: &str, error: &Error) {
        let told = Instant::now() + LOSS_DELAY;
        {
            let mut state = self.state.lock();
            state.cursors.remove(id);
            state.losses.insert(id.to_owned(), (told, error.clone()));
        }
        tokio::time::sleep_until(told.into()).await;
    }

    /// Refuses a call that came before the client was told of the loss, since it too was meant for that session.
    pub(super) fn check_loss(&self, id: &str, arrived: Instant) -> Result<()> {
        let losses = &mut self.state.lock().losses;
        if let Some((_, error)) = losses.get(id).filter(|(told, _)| arrived <= *told) {
            return Err(error.clone());
        }
        losses.remove(id);
        Ok(())
    }

    /// Refuses input that was meant for an earlier pane of this id, as before tmux restarted.
    pub(super) fn check_same_pane(&self, session: &Entry) -> Result<()> {
        let known = self.state.lock().cursors.get(&session.id).map(|it| it.generation);
        if session.terminal.kind() != Kind::Tmux || known.is_none_or(|it| it == session.generation) {
            return Ok(());
        }
        Err(Error::new(Code::Ended, "The pane that you last used has ended, and another has its id.")
            .with_delivered(Delivered::NotTyped)
            .with_advice("Look at it with get_screen, and send this again if it still applies."))
    }

    /// Refuses input with no session named, if it would go to the shell of the `active` session while the
    /// program that the client last dealt with is in another.
    pub(super) fn check_session_meant(&self, active: &str, action: &Action) -> Result<()> {
        let state = self.state.lock();
        let told = |id: &str| state.cursors.get(id)?.cursor.last_status.as_ref();
        let Some(other) = state.last_used.as_deref().filter(|id| *id != active) else { return Ok(()) };
        if !told(other).is_some_and(|other| is_meant_for_other(action, told(active), other)) {
            return Ok(());
        }
        let message = format!(
            "Without a session_id this goes to the shell of {active:?}, but the program that you last saw is in {other:?}."
        );
        Err(Error::invalid(message).with_delivered(Delivered::NotTyped).with_advice("Give session_id."))
    }

    /// Records `cwd`; returns true if it changed.
    pub(super) fn set_exec_dir(&self, cwd: &Path) -> bool {
        self.state.lock().exec_dir.replace(cwd.to_owned()).is_none_or(|old| old != cwd)
    }

    /// For when the client may not have got a reply, so that its next screens are whole.
    pub fn doubt_screens(&self) {
        self.state.lock().cursors.values_mut().for_each(|stored| stored.cursor.doubt_screen());
    }

    /// For a call that came at `arrived`. Calls that were sent together were all meant for the same
    /// shell or question, whatever the reply to the first of them said.
    pub(super) fn visit(&self, session: &Entry, arrived: Instant) -> Visit {
        self.with_stored(session, |stored| {
            let mut cursor = stored.cursor.clone();
            if let Some((_, believed)) = stored.corrected.as_ref().filter(|(at, _)| arrived <= *at) {
                cursor.last_status = Some(believed.clone());
            }
            Visit { cursor, replies: stored.replies, told: Told::default() }
        })
    }

    /// Records that the client gets `outcome`, at the end of `visit`.
    pub(super) fn advance(
        &self,
        session: &Entry,
        visit: &Visit,
        outcome: &mut Outcome,
        cause: Cause,
        as_changes: bool,
    ) {
        self.with_stored(session, |stored| {
            // The client may take the replies to overlapping calls in either order.
            let is_alone = stored.replies == visit.replies;
            visit.told.count(session, stored);
            let is_outdated = |told: &Status| cause != Cause::Text && !told.has_same_target(&outcome.status);
            if let Some(believed) = stored.cursor.last_status.clone().filter(is_outdated) {
                stored.corrected = Some((Instant::now(), believed));
            }
            if outcome.status.is_finished() || outcome.status.state == SessionState::Unknown {
                stored.followed = None;
            } else if cause != Cause::Reading {
                stored.followed = Some(session.clone());
            }
            outcome.notices.splice(..0, std::mem::take(&mut stored.is_rejoined).then_some(Notice::Rejoined));
            stored.cursor.advance(outcome, as_changes && is_alone);
            if !is_alone {
                stored.cursor.doubt_screen();
            }
        });
    }

    /// Records that the client gets `shot`. `is_text`: it has the rows as a reply would.
    pub(super) fn saw_screenshot(&self, session: &Entry, shot: &Screenshot, is_text: bool) {
        self.with_stored(session, |stored| match &mut stored.cursor.screen {
            screen if is_text => {
                let highlighted = shot.highlighted.clone();
                *screen = Some(SentScreen {
                    text: shot.content.clone(),
                    size: shot.size,
                    highlighted,
                    is_base: false,
                });
            }
            Some(last) => last.is_base = false,
            None => {}
        });
    }

    pub(super) fn follow(&self, session: &Entry) {
        self.with_stored(session, |stored| stored.followed = Some(session.clone()));
    }

    /// Forgets what a reply told, where no other has told more since. Returns the ids that it was about.
    pub(super) fn take_back(&self, told: &Told) -> Vec<String> {
        let told = std::mem::take(&mut *told.0.lock());
        let ids = Vec::from_iter(told.keys().cloned());
        let cursors = &mut self.state.lock().cursors;
        for (id, Before { stored: old, replies }) in told {
            if let Some(now) =
                cursors.get_mut(&id).filter(|it| (it.generation, it.replies) == (old.generation, replies))
            {
                (now.cursor, now.corrected, now.is_rejoined) = (old.cursor, old.corrected, old.is_rejoined);
                now.cursor.doubt_screen();
            }
        }
        ids
    }

    /// Follows the command that a call with no reply has left `session` running, or has seen end.
    pub(super) fn abandon(&self, session: &Entry, status: &Status) {
        self.with_stored(session, |stored| {
            stored.cursor.abandon(status);
            if stored.cursor.awaits_end() {
                stored.followed = Some(session.clone());
            }
        });
    }

    pub(super) fn next_round(&self) -> usize {
        let rounds = &mut self.state.lock().rounds;
        *rounds += 1;
        *rounds
    }

    /// The sessions where it has left a command.
    pub(super) fn followed(&self) -> Vec<Entry> {
        let mut sessions =
            Vec::from_iter(self.state.lock().cursors.values().filter_map(|it| it.followed.clone()));
        sessions.sort_by(|a, b| a.id.cmp(&b.id));
        sessions
    }

    /// Records that the client hears `news`. Returns false if a reply since `visit` has made it stale.
    pub(super) fn hear(&self, session: &Entry, visit: &Visit, news: &Status) -> bool {
        self.with_stored(session, |stored| {
            if stored.replies != visit.replies || stored.followed.is_none() {
                return false;
            }
            visit.told.count(session, stored);
            stored.followed.take_if(|_| news.is_finished());
            stored.cursor.hear(news);
            true
        })
    }

    fn with_stored<T>(&self, session: &Entry, then: impl FnOnce(&mut Stored) -> T) -> T {
        let State { cursors, uses, .. } = &mut *self.state.lock();
        if cursors.len() > MAX_CURSORS {
            let worth = |stored: &Stored| (!stored.is_one_shot || stored.followed.is_some(), stored.last_use);
            let least = cursors.values().map(worth).min();
            cursors.retain(|_, stored| Some(worth(stored)) != least);
        }
        let new = || {
            let (cursor, is_rejoined) = match session.terminal.joined() {
                Some(joined) => match joined.cursor_of(self.id) {
                    Some(own) => (own.clone(), false),
                    None => (joined.first_cursor(self.id), joined.is_rejoined),
                },
                None => (ClientView::new(self.id), false),
            };
            let is_one_shot = session.terminal.kind() == Kind::OneShot;
            Stored { cursor, is_rejoined, is_one_shot, generation: session.generation, ..Stored::default() }
        };
        let stored = cursors.entry(session.id.clone()).or_insert_with(new);
        if stored.generation != session.generation {
            stored.generation = session.generation;
            stored.followed = None;
            stored.cursor.restart();
        }
        *uses += 1;
        stored.last_use = *uses;
        then(stored)
    }
}
