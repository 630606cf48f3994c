//! Following several sessions at once: news of those that a client has left, and a wait for the first.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use engine::protocol::{Notice, Op, Outcome, Reply, State, Status, Wait};
use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use term::error::{Code, Error, Result};

use super::client::{Cause, Told, Visit};
use super::{Call, Client, Handle, Workspace, check_id, tracks_commands};
use crate::host::{Entry, Listed};
use crate::queue::Turn;

/// Stands for every session that is running a command.
const ALL_RUNNING: &str = "*";
/// A session that is slow to answer has its news in a later reply.
const NEWS_TIMEOUT: Duration = Duration::from_millis(250);
/// How long a stuck process may hold up a client's calls while we find out what the client left there.
const RESUME_TIMEOUT: Duration = Duration::from_secs(2);
/// For how many silent programs one reply asks the kernel whether they wait for input.
const MAX_SILENT_ASKED: usize = 3;
/// How many other sessions a wait that timed out names.
const MAX_NAMED: usize = 5;

pub struct News {
    pub session_id: String,
    pub status: Status,
}

impl News {
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!({"session_id": self.session_id, "state": self.status.state, "exit_code": self.status.exit_code})
    }
}

/// Why a wait on one session returned, in order of priority. `Old` is what the client already knows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    Event,
    OldMatch,
    TimedOut,
    OldQuestion,
    OldEnd,
}

impl Workspace {
    /// What has ended or begun to ask where `client` left a command, but for the session `except`.
    /// Each is given once. It stops at the first that no longer `fits` in the reply.
    pub async fn news(
        &self,
        client: &Client,
        told: &Told,
        except: &str,
        mut fits: impl FnMut(&News) -> bool,
    ) -> Vec<News> {
        let mut followed = client.followed();
        followed.retain(|session| session.id != except);
        // Asking the kernel is costly, so silent programs take turns.
        let (round, turns) = (client.next_round(), followed.len().div_ceil(MAX_SILENT_ASKED));
        let ask = |(index, session): (usize, Entry)| async move {
            let mut visit = Visit { told: told.clone(), ..client.visit(&session, Instant::now()) };
            visit.cursor.skips_silent = index % turns != round % turns;
            let asked = session.terminal.call(Op::News, &visit.cursor, Turn::default());
            let status = match tokio::time::timeout(NEWS_TIMEOUT, asked).await.ok()? {
                Ok(Reply::Outcome(outcome)) => outcome.status,
                Err(Error { code: Code::Ended, .. }) => Status { state: State::Ended, ..Status::default() },
                _ => return None,
            };
            Some((News { session_id: session.id.clone(), status }, session, visit))
        };
        let found = join_all(followed.into_iter().enumerate().map(ask)).await;
        let fitting = found.into_iter().flatten().take_while(|(news, ..)| fits(news));
        let heard = Vec::from_iter(
            fitting.filter(|(news, session, visit)| client.hear(session, visit, &news.status)),
        );
        join_all(heard.iter().map(|(_, session, _)| remember(client, session))).await;
        heard.into_iter().map(|(news, ..)| news).collect()
    }

    /// Comes before each call. The first time, the client takes over the commands that an earlier process
    /// left in kept sessions, so that it hears their news.
    pub async fn resume_following(&self, client: &Client) {
        let mut has_resumed = client.has_resumed.lock().await;
        if let (false, Some(kept)) = (std::mem::replace(&mut *has_resumed, true), self.kept()) {
            let sessions = tokio::time::timeout(RESUME_TIMEOUT, kept.entries()).await.unwrap_or_default();
            let is_left =
                |it: &&Entry| it.terminal.joined().is_some_and(|joined| joined.awaits_end(client.id()));
            // A session of this process hides a kept one of its id.
            let is_own = |it: &Entry| self.sessions.local.get(&it.id).is_some();
            sessions
                .iter()
                .filter(is_left)
                .filter(|it| !is_own(it))
                .for_each(|session| client.follow(session));
        }
    }

    /// For a call whose reply the client did not get: what that `told` is unseen again, and the end of a
    /// command that it began in the session `id` will be news.
    pub async fn take_back(&self, client: &Client, told: &Told, id: Option<&str>) {
        let _others_wait = client.has_resumed.lock().await;
        let follow = |id: String| async move {
            let session = self.sessions.find(&id).await.ok()??;
            let outcome: Outcome = session.query(Op::Status).await.ok()?;
            client.abandon(&session, &outcome.status);
            remember(client, &session).await;
            Some(())
        };
        let ids =
            HashSet::<String>::from_iter(client.take_back(told).into_iter().chain(id.map(str::to_owned)));
        let _ = tokio::time::timeout(RESUME_TIMEOUT, join_all(ids.into_iter().map(follow))).await;
    }

    /// Waits for the first of the sessions `ids` to end, ask or match, and sets it as the call's.
    /// Only its output counts as read. None if `*` finds no session.
    pub async fn wait_for_any(
        &self,
        call: &mut Call<'_>,
        ids: &[String],
        request: Wait,
    ) -> Result<Option<Outcome>> {
        let (sessions, mut errors) = self.find_all(call.client, ids).await?;
        let turns = Vec::from_iter(sessions.iter().map(|session| self.join_queue(&session.id)));
        call.release_ticket();
        let (client, arrived, told) = (call.client, call.arrived, &call.told.clone());
        let request = &Wait { or_question: true, ..request };
        let wait = |(index, (session, turn)): (usize, (Entry, Turn))| async move {
            turn.wait().await;
            let visit = Visit { told: told.clone(), ..client.visit(&session, arrived) };
            let reply = session.terminal.call(Op::Wait(request.clone()), &visit.cursor, turn).await;
            if reply.as_ref().is_err_and(|error| error.code == Code::Ended) {
                client.hear(&session, &visit, &Status { state: State::Ended, ..Status::default() });
            }
            let outcome = Outcome::try_from(self.mask_foreign(&session, None, reply).await?)?;
            Ok::<_, Error>(((reason(&outcome, &visit), index), session, visit, outcome))
        };
        let mut waits: FuturesUnordered<_> = sessions.into_iter().zip(turns).enumerate().map(wait).collect();
        let mut returned = Vec::new();
        while let Some(result) = waits.next().await {
            match result {
                Ok(one) => returned.push(one),
                // A session that is gone is an event. One that does not answer must not hide the others.
                Err(error) if error.code == Code::Timeout => errors.push(error),
                Err(error) => return Err(error),
            }
            if returned.last().is_some_and(|((reason, _), ..)| *reason == Reason::Event) {
                break;
            }
        }
        returned.sort_by_key(|(order, ..)| *order);
        if returned.first().is_none_or(|((reason, _), ..)| *reason > Reason::TimedOut) && !errors.is_empty() {
            return Err(errors.remove(0));
        }
        let mut returned = returned.into_iter();
        let Some(((reason, _), session, visit, mut outcome)) = returned.next() else { return Ok(None) };
        let others = returned.filter(|((other, _), ..)| *other == Reason::TimedOut).map(|it| it.1.id);
        let others = Vec::from_iter(others.take(MAX_NAMED));
        outcome.notices.extend(
            (reason == Reason::TimedOut && !others.is_empty()).then_some(Notice::AlsoRunning(others)),
        );
        client.advance(&session, &visit, &mut outcome, Cause::Reading, call.as_changes);
        client.set_last_used(&session);
        remember(client, &session).await;
        call.session = Some(Handle(session));
        Ok(Some(outcome))
    }

    /// Also returns the errors of kept sessions that `*` could not reach.
    async fn find_all(&self, client: &Client, ids: &[String]) -> Result<(Vec<Entry>, Vec<Error>)> {
        let (mut sessions, mut errors) = (Vec::new(), Vec::new());
        for id in ids.iter().filter(|id| *id != ALL_RUNNING) {
            match self.sessions.find(check_id(id)?).await? {
                Some(session) => sessions.push(session),
                None => return Err(self.sessions.unknown(id).await),
            }
        }
        if ids.iter().any(|id| id == ALL_RUNNING) {
            // One that has ended since the client last heard of it is still running as far as it knows.
            sessions.extend(client.followed());
            let (listed, unlisted) = self.sessions.list().await;
            errors.extend(
                unlisted.into_iter().filter(|error| matches!(error.code, Code::Ended | Code::Timeout)),
            );
            let is_running =
                |it: &Listed<Entry>| tracks_commands(it.info.kind) && !it.info.status.is_finished();
            sessions.extend(listed.into_iter().filter(is_running).map(|listed| listed.session));
            let one_shots = self.sessions.local.one_shots.running().into_iter();
            sessions.extend(one_shots.map(|(id, one_shot)| Entry::of_one_shot(id, one_shot)));
        }
        let mut known = HashSet::new();
        sessions.retain(|session| known.insert(session.id.clone()));
        Ok((sessions, errors))
    }
}

async fn remember(client: &Client, session: &Entry) {
    session.terminal.remember(client.visit(session, Instant::now()).cursor).await;
}

/// What the client already knows must not wake it, while another session may yet have something to say.
fn reason(outcome: &Outcome, visit: &Visit) -> Reason {
    let status = &outcome.status;
    let has_new_text = outcome.screen.is_none() && outcome.output.total_lines > 0;
    let was_running = visit.cursor.last_status.as_ref().is_some_and(|told| told.state == State::Running);
    let has_stopped = was_running && status.state.is_waiting();
    let is_event = match status.is_finished() {
        true => visit.cursor.is_news(status),
        false => !outcome.timed_out && (visit.cursor.is_news(status) || has_new_text || has_stopped),
    };
    match outcome.matched {
        Some(true) if outcome.notices.contains(&Notice::MatchAlreadySeen) && !is_event => Reason::OldMatch,
        Some(true) => Reason::Event,
        _ if is_event => Reason::Event,
        _ if outcome.timed_out => Reason::TimedOut,
        _ if status.is_finished() => Reason::OldEnd,
        _ => Reason::OldQuestion,
    }
}
