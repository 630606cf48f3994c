//! The page's list: every session and each server's one-shot commands, also after they are gone.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use serde_json::{Value, json};
use term::error::{Code, Error, Result};
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use super::followed::{Followed, Link};
use super::subject::Subject;
use crate::host::RemoteHost;
use crate::workspace::Workspace;

/// The kernel has no event for a program that starts to wait, so the list is made this often.
const INTERVAL: Duration = Duration::from_millis(500);
/// It is this much longer while no page is open.
const IDLE_INTERVAL: Duration = Duration::from_millis(1500);
/// A page waits no longer for a fresh list, which a process that is stuck can hold up.
const FRESH_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_CLOSED: usize = 20;

pub struct Board {
    workspace: Arc<Workspace>,
    pub servers: RemoteHost,
    pub readonly: bool,
    /// In the order that they were found.
    followed: Mutex<Vec<Arc<Followed>>>,
    /// Of the latest list. None before the first.
    warnings: watch::Sender<Option<Vec<String>>>,
    wanted: Notify,
    sessions_changed: Arc<Notify>,
}

impl Board {
    pub fn new(workspace: Arc<Workspace>, servers: RemoteHost, readonly: bool) -> Self {
        let (followed, warnings, wanted, sessions_changed) = Default::default();
        Self { workspace, servers, readonly, followed, warnings, wanted, sessions_changed }
    }

    /// It never returns.
    pub async fn keep_fresh(&self) {
        loop {
            self.refresh().await;
            let pause = async {
                sleep(INTERVAL).await;
                let _ = timeout(IDLE_INTERVAL, self.wanted.notified()).await;
            };
            tokio::select! {
                () = pause => {}
                () = self.sessions_changed.notified() => {}
            }
        }
    }

    /// Waits for the next list. `sessions` has those that `ls` would show, and `others` the rest.
    pub async fn next_list(&self) -> Value {
        let mut warnings = self.warnings.subscribe();
        self.wanted.notify_one();
        let _ = timeout(FRESH_TIMEOUT, warnings.changed()).await;
        let warnings = warnings.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        let (mut sessions, mut others) = (Vec::new(), Vec::new());
        for followed in self.followed.lock().iter().filter(|it| !it.is_empty()) {
            let is_listed = followed.link() == Link::Open && followed.subject.is_session();
            if is_listed { &mut sessions } else { &mut others }.push(followed.row());
        }
        json!({"sessions": sessions, "others": others, "warnings": warnings})
    }

    /// The pid must match too, so that keys never reach a new shell that has taken over the address.
    pub fn find(&self, address: &str, pid: u32) -> Result<Arc<Followed>> {
        let found = self.followed.lock().iter().find(|it| it.subject.is(address, pid)).cloned();
        found.ok_or_else(|| Error::new(Code::NotFound, "The session is gone."))
    }

    pub fn dismiss(&self, closed: &Arc<Followed>) {
        self.followed.lock().retain(|it| !Arc::ptr_eq(it, closed) || it.link() != Link::Closed);
    }

    async fn refresh(&self) {
        let (sessions, errors) = self.workspace.list().await;
        let sessions = sessions.into_iter().map(|it| Subject::of_session(&self.workspace, it, self.readonly));
        let listed = sessions
            .chain(self.servers.one_shots().into_iter().map(|it| Subject::of_one_shots(it, self.readonly)));
        let found = join_all(listed.map(|(subject, row)| self.update(subject, row))).await;

        let mut all = self.followed.lock();
        for followed in found.iter().flatten() {
            if !all.iter().any(|known| Arc::ptr_eq(known, followed)) {
                all.push(followed.clone());
            }
        }
        for absent in all.iter().filter(|known| !found.iter().flatten().any(|it| Arc::ptr_eq(known, it))) {
            absent.mark_missing(errors.is_empty());
        }
        all.retain(|it| !it.is_empty() || it.link() != Link::Closed);
        let mut closed = Vec::from_iter(all.iter().filter_map(|it| Some((it.closed()?, it.clone()))));
        closed.sort_by_key(|(time, _)| *time);
        for (_, longest_closed) in closed.iter().rev().skip(MAX_CLOSED) {
            all.retain(|it| !Arc::ptr_eq(it, longest_closed));
        }
        self.warnings.send_replace(Some(errors.iter().map(Error::to_string).collect()));
    }

    async fn update(&self, subject: Subject, row: Value) -> Option<Arc<Followed>> {
        match self.find(&subject.address, subject.pid) {
            Ok(followed) => {
                followed.update(row).await;
                Some(followed)
            }
            Err(_) => Followed::start(subject, row, self.sessions_changed.clone()).await,
        }
    }
}
