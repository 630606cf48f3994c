//! From ids to sessions: finding one on any host, and starting one here.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use engine::protocol::{Notice, Op};
use futures_util::future::join_all;
use term::error::{Code, Error, Hint, Result};
use tokio::sync::OnceCell;

use super::{Settings, StartOptions, user_path};
use crate::host::daemon::DaemonClient;
use crate::host::{Entry, Existing, Host, Listed, LocalHost, nearest_dir};
use crate::process;
use crate::process::{SessionSpec, Shell};
use crate::queue::Turn;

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
    pub kept: Option<Arc<DaemonClient>>,
    /// `local` first.
    pub hosts: Vec<Arc<dyn Host>>,
    unnamed: AtomicU64,
    user_path: OnceCell<Option<String>>,
}

impl Sessions {
    pub fn new(settings: Settings, mut hosts: Vec<Arc<dyn Host>>) -> Self {
        let local = Arc::new(LocalHost::new(settings.max_sessions, settings.defaults.project.clone()));
        let kept = settings
            .keep
            .as_ref()
            .map(|keep| DaemonClient::new(keep, &settings.defaults, settings.max_sessions));
        hosts.splice(..0, kept.clone().map(|kept| Arc::new(kept) as Arc<dyn Host>));
        hosts.insert(0, local.clone());
        Self { settings, local, kept, hosts, unnamed: AtomicU64::new(1), user_path: OnceCell::new() }
    }

    /// Whether the id has a session of this process, or a kept one. No host is asked.
    pub fn is_taken(&self, id: &str) -> bool {
        self.local.claims(id) || self.kept.as_ref().is_some_and(|kept| kept.has_record(id))
    }

    /// Whether the id is that of a shared terminal, a pane or a tab.
    pub fn is_others(&self, id: &str) -> bool {
        self.hosts[1..].iter().any(|host| host.claims(id))
    }

    /// None if the id is free for a new session.
    pub async fn find(&self, id: &str) -> Result<Option<Entry>> {
        match self.find_own(id).await? {
            Some(existing) => Ok(Some(existing.entry)),
            None => self.find_others(id).await,
        }
    }

    /// Whether the id has a session of this process, or a kept one.
    pub async fn is_own(&self, id: &str) -> bool {
        matches!(self.find_own(id).await, Ok(Some(_)))
    }

    /// A session of this process, or a kept one.
    async fn find_own(&self, id: &str) -> Result<Option<Existing>> {
        if let Some((entry, session)) = self.local.get(id) {
            let has_ended = session.exit_code().is_some();
            return Ok(Some(Existing {
                entry,
                has_ended,
                shell_name: session.shell_name(),
                dir: session.local_dir(),
            }));
        }
        match &self.kept {
            Some(kept) if !self.is_others(id) => kept.get(id).await,
            _ => Ok(None),
        }
    }

    async fn find_others(&self, id: &str) -> Result<Option<Entry>> {
        let Some(host) = self.hosts.iter().find(|host| host.claims(id)) else { return Ok(None) };
        match host.find(id).await? {
            None => Err(self.unknown(id).await),
            found => Ok(found),
        }
    }

    /// `on_missing` is given the session that has the id, if that is one of ours.
    pub async fn find_or_start(
        &self,
        id: &str,
        on_missing: impl FnOnce(Option<&Entry>) -> OnMissing,
        options: &mut StartOptions<'_>,
    ) -> Result<(Entry, Vec<Notice>)> {
        let own = self.find_own(id).await?;
        let on_missing = on_missing(own.as_ref().map(|existing| &existing.entry));
        if let Some(existing) = own {
            if existing.has_ended && on_missing == OnMissing::Restart {
                return self.restart(id, options).await;
            }
            let notices = self.ignored_options(&existing, options);
            return Ok((existing.entry, notices));
        }
        if let Some(found) = self.find_others(id).await? {
            return Ok((found, Vec::from_iter(options.cwd.is_some().then_some(Notice::CwdIgnored))));
        }
        if on_missing == OnMissing::Refuse {
            return Err(self.unknown(id).await);
        }
        let (session, mut notices, is_new) = self.start(id, options).await?;
        if on_missing == OnMissing::StartAndWait {
            session.terminal.call(Op::WaitForStart, &Default::default(), Turn::default()).await?;
        }
        // A mistyped id would otherwise pass for the session that was meant.
        // So would a kept `default` that has expired, or that is of another folder.
        notices.extend(
            (is_new && (id != DEFAULT || session.terminal.joined().is_some())).then_some(Notice::NewSession),
        );
        Ok((session, notices))
    }

    /// What the call asked of a new session, and the existing one does not have.
    fn ignored_options(&self, existing: &Existing, options: &StartOptions<'_>) -> Vec<Notice> {
        let Existing { entry, shell_name, dir, .. } = existing;
        let is_other_shell = |shell: &String| Path::new(shell).file_stem() != Some(shell_name.as_ref());
        let is_elsewhere =
            |cwd: &String| process::expand(Path::new(cwd), &self.settings.defaults.cwd) != *dir;
        let notices = [
            options
                .shell
                .as_ref()
                .is_some_and(is_other_shell)
                .then(|| Notice::ShellIgnored(shell_name.clone())),
            options.cwd.as_ref().is_some_and(is_elsewhere).then_some(Notice::CwdIgnored),
            (options.keep == Some(true) && entry.terminal.joined().is_none()).then_some(Notice::NotKept),
        ];
        notices.into_iter().flatten().collect()
    }

    /// Starts a session under an id that is free or whose session has ended.
    pub async fn create(&self, id: &str, options: &mut StartOptions<'_>) -> Result<(Entry, Vec<Notice>)> {
        let taken = || {
            let message = format!("There is already a session {id:?}. Use it, close it, or give another id.");
            Error::new(Code::Busy, message)
        };
        match self.find_own(id).await {
            Ok(Some(existing)) if !existing.has_ended => return Err(taken()),
            // Close it first: a local and a kept session must not share an id.
            Ok(Some(Existing { entry, .. }))
                if entry.terminal.joined().is_some() != self.daemon_for(options).is_some() =>
            {
                entry.terminal.call(Op::Close, &Default::default(), Turn::default()).await?;
                self.local.remove(&entry);
            }
            Ok(None) if self.find_others(id).await?.is_some() => return Err(taken()),
            Err(error) if error.code != Code::Ended => return Err(error),
            _ => {}
        }
        let (session, notices, is_new) = self.start(id, options).await?;
        if is_new { Ok((session, notices)) } else { Err(taken()) }
    }

    /// Where a new session is to be kept, if it is.
    fn daemon_for(&self, options: &StartOptions<'_>) -> Option<&Arc<DaemonClient>> {
        let by_default = self.settings.keep.as_ref().is_some_and(|keep| keep.by_default);
        self.kept.as_ref().filter(|_| options.keep.unwrap_or(by_default))
    }

    /// Also returns false if another server has just started a kept session under this id.
    async fn start(&self, id: &str, options: &mut StartOptions<'_>) -> Result<(Entry, Vec<Notice>, bool)> {
        let (mut spec, notice) = self.settings_with(options).await?;
        match Shell::users_own().filter(|_| id == DEFAULT && spec.shell.is_none()) {
            Some(own) => spec.shell = Some(own),
            None => self.add_user_path(&mut spec).await,
        }
        let has_other = self.is_out_of_reach(id).await;
        let (session, is_new) = match self.daemon_for(options) {
            Some(kept) => kept.open(id, &spec).await?,
            None => (self.local.open(id, spec).await?, true),
        };
        let other = (has_other && is_new).then_some(Notice::OtherOutOfReach);
        Ok((session, notice.into_iter().chain(other).collect(), is_new))
    }

    async fn is_out_of_reach(&self, id: &str) -> bool {
        match &self.kept {
            Some(kept) => kept.is_out_of_reach(id).await,
            None => false,
        }
    }

    async fn restart(&self, id: &str, options: &mut StartOptions<'_>) -> Result<(Entry, Vec<Notice>)> {
        let cwd = if options.cwd.is_some() { Some(self.spec_for(options).await?.0.cwd) } else { None };
        match (self.local.get(id), &self.kept) {
            (Some((_, ended)), _) => self.local.restart(id, &ended, options.shell.clone(), cwd).await,
            (None, Some(kept)) => kept.restart(id, options.shell.clone(), cwd).await,
            (None, None) => Err(self.unknown(id).await),
        }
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
        options.root = Some(Box::pin(std::future::ready(root.clone())));
        let (base, moved) = nearest_dir(root.as_ref().unwrap_or(&defaults.cwd));
        let (cwd, moved) = match &options.cwd {
            Some(cwd) => (process::existing_dir(cwd, &base)?, None),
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
        std::iter::repeat_with(next).find(|id| !self.is_taken(id)).unwrap_or_default()
    }

    /// The error for an id that does not exist.
    pub async fn unknown(&self, id: &str) -> Error {
        if self.is_out_of_reach(id).await {
            let message = format!(
                "The kept session {id:?} lacks this server's guards, such as masking or a sandbox, so it cannot be \
                 used here. Use it through the server or command that started it."
            );
            return Error::new(Code::NotFound, message);
        }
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

pub fn check_id(id: &str) -> Result<&str> {
    if (1..=MAX_ID_CHARS).contains(&id.chars().count()) && !id.contains(char::is_control) {
        return Ok(id);
    }
    Err(Error::invalid(format!("session_id must be 1 to {MAX_ID_CHARS} printable characters.")))
}
