//! Following the ends and questions of a project's kept sessions, on every host.

use std::collections::HashSet;
use std::future::ready;
use std::path::PathBuf;
use std::time::Duration;

use engine::protocol::{State, Status};
use futures_util::stream::{BoxStream, SelectAll};
use futures_util::{StreamExt, stream};

use super::{DaemonClient, sockets};
use crate::host::wire::{DaemonRequest, DaemonResponse, Request, Response};
use crate::host::{records, remote};
use crate::ipc::Message;
use crate::{ipc, os};

/// There is no event for a host's start.
const HOST_INTERVAL: Duration = Duration::from_millis(250);

type Events = BoxStream<'static, (String, Status)>;

impl DaemonClient {
    /// Calls `each` with a session's id and status whenever a command ends or asks, or a session is lost, until it returns false.
    pub async fn follow_events(&self, only_unseen: bool, mut each: impl FnMut(String, Status) -> bool) {
        let mut followed: Vec<PathBuf> = Vec::new();
        let mut events: SelectAll<Events> = SelectAll::new();
        events.push(stream::pending().boxed());
        let mut from_start = false;
        let mut told_lost = HashSet::new();
        loop {
            for record in records::of_project(&self.project()).filter(|record| record.is_lost(false)) {
                let is_news = told_lost.insert(record.name()) && (from_start || only_unseen);
                if is_news && !each(record.id, Status { state: State::Ended, ..Status::default() }) {
                    return;
                }
            }
            let running = sockets();
            for socket in running.iter().filter(|socket| !followed.contains(socket)) {
                let ask = DaemonRequest::Events { find: self.find_request(), from_start, only_unseen };
                events.push(subscribe(socket.clone(), ask));
            }
            // A host whose socket was deleted still has our connection.
            followed
                .retain(|socket| !running.contains(socket) && ipc::pid_of(socket).is_some_and(os::is_alive));
            followed.extend(running);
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
fn subscribe(socket: PathBuf, ask: DaemonRequest) -> Events {
    let responses = remote::follow(socket, Request::Kept(ask.into()), Message::into_json);
    let event = |response| match response {
        Ok(Response::Kept(DaemonResponse::Event { id, status })) => ready(Some((id, *status))),
        _ => ready(None),
    };
    responses.filter_map(event).boxed()
}
