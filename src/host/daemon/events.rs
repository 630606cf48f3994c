//! A stream of the ends and questions of a project's kept sessions: the host's side, then the client's.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use engine::protocol::{State, Status};
use futures_util::stream::{BoxStream, SelectAll};
use futures_util::{FutureExt, StreamExt, stream};
use term::error::Result;

use super::server::{Daemon, DaemonSession};
use super::wire::{DaemonRequest, DaemonResponse, Find};
use super::{DaemonClient, receive, sockets};
use crate::host::protocol::{Request, Response};
use crate::host::remote;
use crate::ipc::Connection;

/// Time for a call that was waiting for an event to report it.
const REPLY_DELAY: Duration = Duration::from_millis(300);
/// There is no event for a host's start.
const HOST_INTERVAL: Duration = Duration::from_millis(250);

type Events = BoxStream<'static, (String, Status)>;

pub async fn send(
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
            let start = if from_start { Status::default() } else { held.session.status().await };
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
            if only_unseen {
                tokio::time::sleep(REPLY_DELAY).await;
            }
            let is_heard = held.kept.cursors.lock().iter().any(|cursor| !cursor.is_news(&last));
            if !only_unseen || !(is_heard || held.kept.closing.is_cancelled()) {
                return Some(((held.kept.id.clone(), last.clone()), (held, last)));
            }
        }
        None
    };
    stream::unfold((held, start), next).boxed()
}

impl DaemonClient {
    /// Calls `each` with a session's id and status whenever a command ends or asks, until it returns false.
    pub async fn follow_events(&self, only_unseen: bool, mut each: impl FnMut(String, Status) -> bool) {
        let mut followed: Vec<PathBuf> = Vec::new();
        let mut events: SelectAll<Events> = SelectAll::new();
        events.push(stream::pending().boxed());
        let mut from_start = false;
        loop {
            let running = sockets();
            for socket in running.iter().filter(|socket| !followed.contains(socket)) {
                let ask = DaemonRequest::Events { find: self.find_request(), from_start, only_unseen };
                events.push(subscribe(socket.clone(), ask).flatten_stream().boxed());
            }
            followed = running;
            from_start = true;
            if let Ok(Some((id, status))) = tokio::time::timeout(HOST_INTERVAL, events.next()).await
                && !each(id, status)
            {
                return;
            }
        }
    }
}

/// It ends with the host.
async fn subscribe(socket: PathBuf, ask: DaemonRequest) -> Events {
    let next = |connection: Result<Connection>| async {
        let mut connection = connection.ok()?;
        loop {
            if let DaemonResponse::Event { id, status } = receive(&mut connection).await.ok()? {
                return Some(((id, *status), Ok(connection)));
            }
        }
    };
    stream::unfold(remote::ask(&socket, &Request::Kept(ask.into())).await, next).boxed()
}
