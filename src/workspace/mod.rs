//! The one way in for every face: MCP, the library, the command line and the page.
//!
//! A [`Workspace`] finds the session that a [`Call`] is for on one of its hosts, starts it if need
//! be, keeps the calls to each session in order, and moves the [`Client`]'s read cursor.

mod call;
mod checks;
mod client;
mod gate;
mod lifecycle;
mod mask;
mod recordings;
mod routing;
mod runs;
mod session_rules;
mod sessions;
mod several;
mod user_path;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use call::{Call, Handle, StartOptions, Target};
pub use checks::{Checks, Deferred};
pub use client::{Client, Told};
use engine::protocol::Kind;
use parking_lot::Mutex;
use policy::secrets::Secrets;
pub use sessions::DEFAULT;
pub use several::News;
use term::error::{Error, Result};

use self::recordings::Recordings;
use self::sessions::{Sessions, check_id};
use crate::guard::ask::{Asker, Questions};
use crate::guard::audit::Audit;
use crate::host::daemon::{DaemonClient, KeepSettings};
use crate::host::{Entry, Host, Listed, Publication};
use crate::process::SessionSpec;
use crate::queue::Queue;
use crate::recording::{StopReason, Summary};
use crate::{host, process};

#[derive(Debug, Clone)]
pub struct Settings {
    /// What a new session has where the call does not say.
    pub defaults: SessionSpec,
    /// A shared terminal never becomes active by itself.
    pub headless: bool,
    pub max_sessions: usize,
    pub idle_timeout: Option<Duration>,
    /// None if kept sessions are out of reach.
    pub keep: Option<KeepSettings>,
    /// Adds the guards that the project in a client's own folder asks for.
    pub tighten: fn(&mut SessionSpec, &Path) -> Result<()>,
    /// Who is asked about a command if its client cannot be.
    pub asker: Option<Arc<dyn Asker>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            defaults: SessionSpec::new(process::current_dir()),
            headless: false,
            max_sessions: usize::MAX,
            idle_timeout: None,
            keep: None,
            tighten: |_, _| Ok(()),
            asker: None,
        }
    }
}

pub struct Workspace {
    sessions: Sessions,
    /// The calls to each id, in the order they came.
    queues: Mutex<HashMap<String, Queue>>,
    recordings: Recordings,
    session_rules: Mutex<session_rules::Known>,
    /// This server's name among others, once it is published.
    label: OnceLock<String>,
    /// What an open page is to answer.
    questions: Arc<Questions>,
    /// Those of the server's own environment, if it masks.
    secrets: Option<Secrets>,
}

impl Workspace {
    /// `hosts` are the places to look beside this process. An idle timeout needs the runtime.
    pub fn new(settings: Settings, hosts: Vec<Arc<dyn Host>>) -> Arc<Self> {
        let idle_timeout = settings.idle_timeout;
        let SessionSpec { guards, secrets, .. } = &settings.defaults;
        if guards.masks() {
            secrets.clone().learn_environment(&process::inherited(), &guards.secret_names);
        }
        let workspace = Arc::new(Self {
            secrets: guards.masks().then(|| secrets.clone()),
            questions: Arc::default(),
            sessions: Sessions::new(settings, hosts),
            queues: Mutex::default(),
            session_rules: Mutex::default(),
            recordings: Recordings::default(),
            label: OnceLock::new(),
        });
        if let Some(limit) = idle_timeout {
            tokio::spawn(lifecycle::close_when_idle(Arc::downgrade(&workspace), limit));
        }
        workspace
    }

    pub fn settings(&self) -> &Settings {
        &self.sessions.settings
    }

    pub fn kept(&self) -> Option<&Arc<DaemonClient>> {
        self.sessions.kept.as_ref()
    }

    /// The settings with `options` on top.
    pub async fn spec_for(&self, options: &mut StartOptions<'_>) -> Result<SessionSpec> {
        self.sessions.spec_for(options).await
    }

    pub async fn stop_recording(&self, id: &str) -> Result<Summary> {
        self.recordings.stop(id, StopReason::Explicit).await
    }

    /// Every session, and an error for each place that could not be asked.
    pub async fn list(&self) -> (Vec<Listed<Handle>>, Vec<Error>) {
        let (listed, errors) = self.sessions.list().await;
        let wrap = |Listed { session, info, address, frontmost, readonly }| Listed {
            session: Handle(session),
            info: self.mask_info(info),
            address,
            frontmost,
            readonly,
        };
        (listed.into_iter().map(wrap).collect(), errors)
    }

    /// The ids that can be listed without the system asking the person for permission.
    pub async fn known_ids(&self) -> Vec<String> {
        self.sessions.known_ids().await
    }

    /// The client's active session, which is chosen at first use.
    pub async fn active(&self, client: &Client) -> String {
        let id = self.peek_active(client).await;
        client.set_active(&id);
        id
    }

    /// The same, but if none is chosen yet, that stays so.
    pub async fn peek_active(&self, client: &Client) -> String {
        if let Some(id) = client.active() { id } else { self.sessions.first_active().await }
    }

    /// Waits for a fresh shell to take over the id of one that has ended. None if the id is closed.
    pub async fn successor(&self, ended: &Handle) -> Option<Handle> {
        let mut changed = self.sessions.local.changed();
        loop {
            let (entry, _) = self.sessions.local.get(ended.id())?;
            if entry.generation != ended.0.generation {
                return Some(Handle(entry));
            }
            changed.changed().await.ok()?;
        }
    }

    /// Lets `ls`, `attach` and `view` reach this process's sessions.
    pub fn publish(&self, readonly: bool, audit: Option<Audit>) -> Result<Publication> {
        let (publication, label) =
            Publication::of_server(self.sessions.local.clone(), self.questions.clone(), readonly, audit)?;
        let _ = self.label.set(label);
        Ok(publication)
    }

    /// What `attach` calls a session of this process, or a kept one.
    pub fn address_of(&self, session: &Handle) -> String {
        let Entry { id, terminal, generation } = &session.0;
        let label = if terminal.joined().is_some() {
            Some(generation.to_string())
        } else {
            self.label.get().cloned()
        };
        label.map_or(id.clone(), |label| host::address(id, &label))
    }
}

/// Whether output passes through a terminal-mcp process, unlike that of a tmux pane or a Mac app's tab.
fn tracks_commands(kind: Kind) -> bool {
    matches!(kind, Kind::Pty | Kind::Shared)
}
