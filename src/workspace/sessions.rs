//! From ids to sessions: finding one on any host, and starting one here.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::future::join_all;
use tokio::sync::OnceCell;

use super::{Settings, StartOptions, user_path};
use crate::error::{Code, Error, Hint, Result};
use crate::host::{Entry, Host, Listed, LocalHost};
use crate::queue::Turn;
use crate::session::Session;
use crate::shell::{self, Shell};
use crate::terminal::{Notice, Op, SessionSpec};

/// The session that any call creates at first use.
pub const DEFAULT: &str = "default";
const MAX_ID_CHARS: usize = 128;
/// How many ids an error lists.
const MAX_LISTED_IDS: usize = 30;

/// What a call does about an id that has no live session.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnMissing {
    /// An ended session is used as it is, and a free id is an error.
    Refuse,
    /// A free id gets a session, and the call waits for its prompt.
    StartAndWait,
    /// A free id gets a session, and an ended one a fresh shell.
    Restart,
}

pub struct Sessions {
    pub settings: Settings,
    pub local: Arc<LocalHost>,
    /// `local` first.
    hosts: Vec<Arc<dyn Host>>,
    unnamed: AtomicU64,
    user_path: OnceCell<Option<String>>,
}

impl Sessions {
    pub fn new(settings: Settings, mut hosts: Vec<Arc<dyn Host>>) -> Self {
        let local = Arc::new(LocalHost::new(settings.max_sessions));
        hosts.insert(0, local.clone());
        Self { settings, local, hosts, unnamed: AtomicU64::new(1), user_path: OnceCell::new() }
    }

    pub fn is_local(&self, id: &str) -> bool {
        self.local.claims(id)
    }

    /// None if the id is free for a new session.
    pub async fn find(&self, id: &str) -> Result<Option<Entry>> {
        let Some(host) = self.hosts.iter().find(|host| host.claims(id)) else { return Ok(None) };
        match host.find(id).await? {
            None => Err(self.unknown(id).await),
            found => Ok(found),
        }
    }

    pub async fn find_or_start(
        &self,
        id: &str,
        on_missing: OnMissing,
        options: &mut StartOptions<'_>,
    ) -> Result<(Entry, Vec<Notice>)> {
        let local = self.local.get(id).map(|(_, session)| session);
        if let Some(ended) =
            local.as_ref().filter(|it| it.exit_code().is_some() && on_missing == OnMissing::Restart)
        {
            return self.restart(id, ended, options).await;
        }
        if let Some(found) = self.find(id).await? {
            let running = local.as_ref().map(|session| session.shell_name());
            let is_other = |running: &String| {
                options.shell.as_ref().is_some_and(|it| Path::new(it).file_stem() != Some(running.as_ref()))
            };
            let is_elsewhere = |cwd: &String| {
                let wanted = shell::expand(Path::new(cwd), &self.settings.defaults.cwd);
                local.as_ref().is_none_or(|session| session.local_dir() != wanted)
            };
            let ignored_cwd = options.cwd.clone().filter(is_elsewhere).map(|_| Notice::CwdIgnored);
            return Ok((
                found,
                running.filter(is_other).map(Notice::ShellIgnored).into_iter().chain(ignored_cwd).collect(),
            ));
        }
        if on_missing == OnMissing::Refuse {
            return Err(self.unknown(id).await);
        }
        let (session, mut notices) = self.start(id, options).await?;
        if on_missing == OnMissing::StartAndWait {
            session.terminal.call(Op::WaitForStart, &Default::default(), Turn::default()).await?;
        }
        // A mistyped id would otherwise pass for the session that was meant.
        notices.extend((id != DEFAULT).then_some(Notice::NewSession));
        Ok((session, notices))
    }

    /// Starts a session under an id that is free or whose session has ended.
    pub async fn create(&self, id: &str, options: &mut StartOptions<'_>) -> Result<(Entry, Vec<Notice>)> {
        let has_ended = self.local.get(id).is_some_and(|(_, session)| session.exit_code().is_some());
        if !has_ended && self.find(id).await?.is_some() {
            let message = format!("There is already a session {id:?}. Use it, close it, or give another id.");
            return Err(Error::new(Code::Busy, message));
        }
        self.start(id, options).await
    }

    async fn start(&self, id: &str, options: &mut StartOptions<'_>) -> Result<(Entry, Vec<Notice>)> {
        let (mut spec, notice) = self.settings_with(options).await?;
        match Shell::users_own().filter(|_| id == DEFAULT && spec.shell.is_none()) {
            Some(own) => spec.shell = Some(own),
            None => self.add_user_path(&mut spec).await,
        }
        Ok((self.local.open(id, spec).await?, Vec::from_iter(notice)))
    }

    /// Puts a fresh shell, in the same directory, in the place of a session that has ended.
    async fn restart(
        &self,
        id: &str,
        ended: &Session,
        options: &mut StartOptions<'_>,
    ) -> Result<(Entry, Vec<Notice>)> {
        let (cwd, moved) = match options.cwd {
            Some(_) => (self.spec_for(options).await?.0.cwd, None),
            None => nearest_dir(&ended.local_dir()),
        };
        let old = ended.spec().clone();
        let size = ended.snapshot().size();
        let spec = SessionSpec {
            shell: options.shell.clone().or(old.shell.clone()),
            command: None,
            args: None,
            cwd,
            size,
            ..old
        };
        let restarted = Notice::Restarted { exit_code: ended.exit_code().unwrap_or_default() };
        Ok((self.local.open(id, spec).await?, [restarted].into_iter().chain(moved).collect()))
    }

    pub async fn spec_for(&self, options: &mut StartOptions<'_>) -> Result<(SessionSpec, Option<Notice>)> {
        let (mut spec, notice) = self.settings_with(options).await?;
        self.add_user_path(&mut spec).await;
        Ok((spec, notice))
    }

    /// It goes first, so that a PATH which the caller gave wins.
    async fn add_user_path(&self, spec: &mut SessionSpec) {
        if let Some(path) = self.user_path.get_or_init(|| user_path::ask(&self.settings.defaults)).await {
            spec.env.insert(0, ("PATH".into(), Some(path.clone())));
        }
    }

    async fn settings_with(&self, options: &mut StartOptions<'_>) -> Result<(SessionSpec, Option<Notice>)> {
        let defaults = self.settings.defaults.clone();
        let root = match options.root.take() {
            Some(root) => root.await,
            None => None,
        };
        let (base, moved) = nearest_dir(root.as_ref().unwrap_or(&defaults.cwd));
        let (cwd, moved) = match &options.cwd {
            Some(cwd) => (shell::existing_dir(cwd, &base)?, None),
            None => (base, moved),
        };
        let spec = SessionSpec {
            shell: options.shell.clone().or(defaults.shell.clone()),
            command: options.command.clone(),
            cwd,
            env: options.env.clone(),
            size: options.size.unwrap_or(defaults.size),
            ..defaults
        };
        Ok((spec, moved))
    }

    pub async fn list(&self) -> (Vec<Listed>, Vec<Error>) {
        let (mut sessions, mut errors) = (Vec::new(), Vec::new());
        for listed in join_all(self.hosts.iter().map(|host| host.list())).await.into_iter().flatten() {
            match listed {
                Ok(listed) => sessions.push(listed),
                Err(error) => errors.push(error),
            }
        }
        (sessions, errors)
    }

    pub async fn known_ids(&self) -> Vec<String> {
        let listings = self.hosts.iter().filter(|host| !host.may_ask_permission()).map(|host| host.list());
        join_all(listings).await.into_iter().flatten().flatten().map(|listed| listed.session.id).collect()
    }

    /// The shared terminal if there is exactly one, and otherwise `default`.
    pub async fn first_active(&self) -> String {
        let mut shared = Vec::new();
        for host in self.hosts.iter().filter(|host| host.is_shared() && !self.settings.headless) {
            shared.extend(host.list().await.into_iter().flatten());
        }
        if let [only] = &shared[..] { &only.session.id } else { DEFAULT }.to_owned()
    }

    pub fn unused_id(&self) -> String {
        let next = || format!("session-{}", self.unnamed.fetch_add(1, Ordering::Relaxed));
        std::iter::repeat_with(next).find(|id| !self.is_local(id)).unwrap_or_default()
    }

    /// The error for an id that does not exist.
    pub async fn unknown(&self, id: &str) -> Error {
        let all = self.known_ids().await;
        let mut ids: Vec<_> = all.iter().take(MAX_LISTED_IDS).map(String::as_str).collect();
        if !ids.contains(&DEFAULT) {
            ids.insert(0, DEFAULT);
        }
        let message = format!("There is no session {id:?}. The sessions are: {}", ids.join(", "));
        match all.len() > MAX_LISTED_IDS {
            true => Error::new(Code::NotFound, message + ", and more.").with_hint(Hint::ListSessions),
            false => Error::new(Code::NotFound, message + "."),
        }
    }
}

/// `dir` or, if it was deleted, its nearest parent and a notice that says so.
fn nearest_dir(dir: &Path) -> (PathBuf, Option<Notice>) {
    let parent = dir.ancestors().find(|it| it.is_dir()).unwrap_or(Path::new("/")).to_owned();
    let notice =
        (parent != dir).then(|| Notice::StartedInParent { deleted: dir.to_owned(), parent: parent.clone() });
    (parent, notice)
}

pub fn check_id(id: &str) -> Result<&str> {
    if (1..=MAX_ID_CHARS).contains(&id.chars().count()) && !id.contains(char::is_control) {
        return Ok(id);
    }
    Err(Error::invalid(format!("session_id must be 1 to {MAX_ID_CHARS} printable characters.")))
}
