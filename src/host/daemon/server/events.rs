//! Sending a client the ends and questions of a project's kept sessions.

use std::collections::HashSet;
use std::sync::atomic::Ordering;
use std::time::Duration;

use engine::protocol::{State, Status};
use futures_util::stream::{BoxStream, SelectAll};
use futures_util::{StreamExt, stream};
use term::error::Result;

use super::{Daemon, DaemonSession};
use crate::host::wire::{DaemonResponse, Find, Response};
use crate::ipc::Connection;

/// Time for a call that was waiting for an event to report it.
const REPLY_DELAY: Duration = Duration::from_millis(300);

type Events = BoxStream<'static, (String, Status)>;

pub(super) async fn send(
    daemon: &Daemon,
    connection: &mut Connection,
    find: &Find,
    mut from_start: bool,
    only_unseen: bool,
) -> Result<()> {
    let mut changed = daemon.changed.subscribe();
    let mut followed = HashSet::new();
    let mut events: SelectAll<Events> = SelectAll::new();
    events.push(stream::pending().boxed());
    let mut accepted = Some(DaemonResponse::Accepted);
    loop {
        let sessions = daemon.reachable(find);
        followed.retain(|pid| sessions.iter().any(|held| held.session.pid() == *pid));
        for held in sessions.into_iter().filter(|held| followed.insert(held.session.pid())) {
            // What a client still waits to hear is unseen, though it came before we were asked.
            let waiting =
                held.kept.cursors.0.lock().last().filter(|it| only_unseen && it.awaits_end()).cloned();
            let start = match waiting.and_then(|cursor| cursor.last_status) {
                _ if from_start => Status::default(),
                Some(told) => told,
                None => held.session.status().await,
            };
            events.push(events_of(held, start, only_unseen));
        }
        // Any session that appears from now on is new.
        from_start = true;
        if let Some(accepted) = accepted.take() {
            connection.send(&Response::Kept(accepted)).await?;
        }
        let next = async {
            tokio::select! {
                biased;
                event = events.next() => Ok(event),
                () = daemon.closed.cancelled() => Err(crate::ipc::gone()),
                _ = changed.changed() => Ok(None),
            }
        };
        if let Some((id, status)) = connection.while_open(next).await?? {
            connection.send(&Response::Kept(DaemonResponse::Event { id, status: status.into() })).await?;
        }
    }
}

fn events_of(held: DaemonSession, start: Status, only_unseen: bool) -> Events {
    let next = move |(held, mut last): (DaemonSession, Status)| async move {
        while last.state != State::Ended {
            last = held.session.next_news(&last).await;
            // The client learns of it from the record.
            if held.kept.is_lost.load(Ordering::Relaxed) {
                break;
            }
            if only_unseen {
                tokio::time::sleep(REPLY_DELAY).await;
            }
            let is_heard = held.kept.cursors.0.lock().iter().any(|cursor| !cursor.is_news(&last));
            if !only_unseen || !(is_heard || held.kept.closing.is_cancelled()) {
                return Some(((held.kept.id.clone(), last.clone()), (held, last)));
            }
        }
        None
    };
    stream::unfold((held, start), next).boxed()
}
