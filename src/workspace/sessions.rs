//! From ids to sessions: finding one on any host, and starting one here.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use engine::protocol::{Directory, Notice, Op, Reply, quote};
use futures_util::future::{OptionFuture, join_all};
use term::error::{Code, Delivered, Error, Hint, Result};
use tokio::sync::OnceCell;

use super::gate::Permit;
use super::{Settings, StartOptions, user_path};
use crate::host::daemon::DaemonClient;
use crate::host::{Capabilities, Entry, Existing, Host, Listed, LocalHost, Opened};
use crate::process::{self, SessionSpec, Shell};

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
        let Settings { keep, defaults, max_sessions, .. } = &settings;
        let local = Arc::new(LocalHost::new(*max_sessions, defaults.project.clone()));
        let kept = keep.as_ref().map(|keep| DaemonClient::new(keep.keep_for, defaults, *max_sessions));
        hosts.splice(..0, kept.clone().map(|kept| Arc::new(kept) as Arc<dyn Host>));
        hosts.insert(0, local.clone());
        hosts.push(local.one_shots.clone());
        Self { settings, local, kept, hosts, unnamed: AtomicU64::new(1), user_path: OnceCell::new() }
    }

    /// Whether a host that opens sessions has one of this id. No other process is asked.
    pub fn is_taken(&self, id: &str) -> bool {
        self.openers().any(|host| host.claims(id))
    }

    /// The host of a shared terminal, a pane, a tab or a one-shot command, whose id no new session can have.
    pub fn reserving(&self, id: &str) -> Option<&Arc<dyn Host>> {
        self.hosts.iter().find(|host| !host.capabilities().opens && host.claims(id))
    }

    fn openers(&self) -> impl Iterator<Item = &Arc<dyn Host>> {
        self.hosts.iter().filter(|host| host.capabilities().opens)
    }

    /// None if the id is free for a new session.
    pub async fn find(&self, id: &str) -> Result<Option<Entry>> {
        Ok(self.locate(id).await?.map(|(_, existing)| existing.entry))
    }

    /// Whether the id has a session that can be restarted.
    pub async fn is_own(&self, id: &str) -> bool {
        let is_own = self.reserving(id).is_none() && matches!(self.locate(id).await, Ok(Some(_)));
        // If it was lost, the command that asks this is the one that is refused for it.
        if !is_own {
            self.free_lost(id);
        }
        is_own
    }

    /// Returns true if the id had a kept session that was lost.
    pub fn free_lost(&self, id: &str) -> bool {
        self.kept.as_ref().is_some_and(|kept| kept.free(id))
    }

    async fn locate(&self, id: &str) -> Result<Option<(&Arc<dyn Host>, Existing)>> {
        if let Some(host) = self.reserving(id) {
            let Some(existing) = host.find(id).await? else { return Err(self.unknown(id).await) };
            return Ok(Some((host, existing)));
        }
        for host in self.openers() {
            if let Some(existing) = host.find(id).await? {
                return Ok(Some((host, existing)));
            }
        }
        Ok(None)
    }

    /// `may_restart` is asked about an ended session that has the id.
    pub async fn find_or_start<F: Future<Output = bool>>(
        &self,
        id: &str,
        on_missing: OnMissing,
        may_restart: impl FnOnce(Entry) -> F,
        options: &mut StartOptions<'_>,
    ) -> Result<(Entry, Vec<Notice>)> {
        if let Some((host, existing)) = self.locate(id).await? {
            if existing.has_ended
                && on_missing == OnMissing::Restart
                && may_restart(existing.entry.clone()).await
            {
                let cwd = if options.cwd.is_some() { Some(self.spec_for(options).await?.cwd) } else { None };
                cwd.as_ref().or(existing.dir.as_ref()).map_or(Ok(()), |dir| check_still_there(dir))?;
                return host.restart(id, options.shell.clone(), cwd).await;
            }
            let notices = self.ignored_options(&**host, &existing, options);
            return Ok((existing.entry, notices));
        }
        if on_missing == OnMissing::Refuse {
            return Err(self.unknown(id).await);
        }
        let (host, spec) = (self.host_for(options.keep), self.spec_of_session(id, options).await?);
        let (Opened { entry, is_new }, mut notices) = self.start(host, id, Permit::of_shell(spec)).await?;
        if on_missing == OnMissing::StartAndWait {
            entry.query::<Reply>(Op::WaitForStart).await?;
        }
        // A mistyped id would otherwise pass for the session that was meant.
        // So would a kept `default` that has expired, or that is of another folder.
        notices
            .extend((is_new && (id != DEFAULT || host.capabilities().keeps)).then_some(Notice::NewSession));
        Ok((entry, notices))
    }

    /// What the call asked of a new session, and the existing one does not have.
    fn ignored_options(
        &self,
        host: &dyn Host,
        existing: &Existing,
        options: &StartOptions<'_>,
    ) -> Vec<Notice> {
        let Capabilities { opens, keeps, .. } = host.capabilities();
        let mut notices = Vec::new();
        if let (Some(asked), Some(name)) = (&options.shell, &existing.shell_name)
            && Path::new(asked).file_stem() != Some(name.as_ref())
        {
            notices.push(Notice::ShellIgnored(name.clone()));
        }
        notices.extend((options.keep == Some(true) && opens && !keeps).then_some(Notice::NotKept));
        notices
    }

    /// Starts a session under an id that is free or whose session has ended.
    pub async fn create(
        &self,
        id: &str,
        keep: Option<bool>,
        permit: Permit<SessionSpec>,
    ) -> Result<(Entry, Vec<Notice>)> {
        let taken = || {
            let message = format!("There is already a session {id:?}. Use it, close it, or give another id.");
            Error::new(Code::Busy, message)
        };
        let host = self.host_for(keep);
        match self.locate(id).await {
            Ok(Some((_, existing))) if !existing.has_ended => return Err(taken()),
            // Close it first: two hosts must not share an id.
            Ok(Some((other, ended))) if !Arc::ptr_eq(other, host) || host.capabilities().keeps => {
                self.close(&ended.entry).await?
            }
            Err(error) if error.code != Code::Ended || self.reserving(id).is_some() => return Err(error),
            _ => drop(self.free_lost(id)),
        }
        let (Opened { entry, is_new }, notices) = self.start(host, id, permit).await?;
        if is_new { Ok((entry, notices)) } else { Err(taken()) }
    }

    /// Ends all that the session started, and frees its id.
    pub async fn close(&self, session: &Entry) -> Result<()> {
        session.query::<Reply>(Op::Close).await?;
        self.local.remove(session);
        Ok(())
    }

    /// Where a new session is to live.
    fn host_for(&self, keep: Option<bool>) -> &Arc<dyn Host> {
        let keeps = keep.unwrap_or(self.settings.keep.as_ref().is_some_and(|keep| keep.by_default));
        self.openers().find(|host| host.capabilities().keeps == keeps).unwrap_or(&self.hosts[0])
    }

    pub async fn spec_of_session(&self, id: &str, options: &mut StartOptions<'_>) -> Result<SessionSpec> {
        let mut spec = self.settings_with(options).await?;
        check_still_there(&spec.cwd)?;
        let own = Shell::users_own().filter(|_| id == DEFAULT && spec.shell.is_none());
        if spec.command.is_some() || (own.is_none() && !user_path::is_read_by(&spec)) {
            self.add_user_path(&mut spec).await;
        }
        spec.shell = own.or(spec.shell);
        Ok(spec)
    }

    async fn start(
        &self,
        host: &Arc<dyn Host>,
        id: &str,
        permit: Permit<SessionSpec>,
    ) -> Result<(Opened, Vec<Notice>)> {
        let has_other = self.is_out_of_reach(id).await;
        let opened = host.open(id, permit.into_inner()).await?;
        let other = (has_other && opened.is_new).then_some(Notice::OtherOutOfReach);
        Ok((opened, Vec::from_iter(other)))
    }

    async fn is_out_of_reach(&self, id: &str) -> bool {
        join_all(self.hosts.iter().map(|host| host.is_out_of_reach(id))).await.contains(&true)
    }

    pub async fn spec_for(&self, options: &mut StartOptions<'_>) -> Result<SessionSpec> {
        let mut spec = self.settings_with(options).await?;
        self.add_user_path(&mut spec).await;
        Ok(spec)
    }

    /// It goes first, so that a PATH which the caller gave wins.
    async fn add_user_path(&self, spec: &mut SessionSpec) {
        if let Some(path) = self.user_path.get_or_init(|| user_path::ask(&self.settings.defaults)).await {
            spec.env.insert(0, ("PATH".into(), Some(path.clone())));
        }
    }

    /// The folder that a relative `cwd` starts from.
    async fn base(&self, options: &mut StartOptions<'_>) -> PathBuf {
        let root = OptionFuture::from(options.root.take()).await.flatten();
        options.root = Some(Box::pin(std::future::ready(root.clone())));
        root.unwrap_or_else(|| self.settings.defaults.cwd.clone())
    }

    /// Where the call's command is to run, if it says.
    pub async fn directory(&self, options: &mut StartOptions<'_>) -> Option<Directory> {
        let given = options.cwd.clone()?;
        Some(Directory { local: process::expand(Path::new(&given), &self.base(options).await), given })
    }

    async fn settings_with(&self, options: &mut StartOptions<'_>) -> Result<SessionSpec> {
        let (mut defaults, base) = (self.settings.defaults.clone(), self.base(options).await);
        if base != defaults.cwd {
            (self.settings.tighten)(&mut defaults, &base)?;
        }
        let cwd = match &options.cwd {
            Some(cwd) => process::existing_dir(cwd, &base)?,
            None => base,
        };
        Ok(SessionSpec {
            shell: options.shell.clone().or(defaults.shell.clone()),
            command: options.command.clone(),
            cwd,
            env: options.env.clone(),
            size: options.size.unwrap_or(defaults.size),
            ..defaults
        })
    }

    pub async fn list(&self) -> (Vec<Listed>, Vec<Error>) {
        let (mut sessions, mut errors) = (Vec::<Listed>::new(), Vec::new());
        for listed in join_all(self.hosts.iter().map(|host| host.list())).await.into_iter().flatten() {
            match listed {
                // Calls go to the first that has an id.
                Ok(listed) if sessions.iter().any(|it| it.address == listed.address) => {}
                Ok(listed) => sessions.push(listed),
                Err(error) => errors.push(error),
            }
        }
        (sessions, errors)
    }

    pub async fn known_ids(&self) -> Vec<String> {
        let listings =
            self.hosts.iter().filter(|host| !host.capabilities().may_ask_permission).map(|host| host.list());
        let mut ids =
            Vec::from_iter(join_all(listings).await.into_iter().flatten().flatten().map(|it| it.session.id));
        let mut known = HashSet::new();
        ids.retain(|id| known.insert(id.clone()));
        ids
    }

    /// The shared terminal if there is exactly one, and otherwise `default`.
    pub async fn first_active(&self) -> String {
        let mut shared = Vec::new();
        for host in self.hosts.iter().filter(|host| host.capabilities().is_shared && !self.settings.headless)
        {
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
                "The kept session {id:?} lacks this server's guards, such as a sandbox, so it cannot be \
                 used here. Use it through the server or command that started it."
            );
            return Error::new(Code::NotFound, message);
        }
        let all = self.known_ids().await;
        let mut ids: Vec<_> = all.iter().take(MAX_LISTED_IDS).map(String::as_str).collect();
        if let Some(kept) = self.kept.as_ref().filter(|kept| kept.is_command_line()) {
            let (project, ids) =
                (kept.project(), if ids.is_empty() { "none".into() } else { ids.join(", ") });
            let message = format!("There is no session {id:?}. Those of {} are: {ids}.", project.display());
            return Error::new(Code::NotFound, message).with_advice("Only `terminal-mcp run` starts one.");
        }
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

/// What was meant for a starting directory must not run in another.
pub fn check_still_there(dir: &Path) -> Result<()> {
    if dir.is_dir() {
        return Ok(());
    }
    let message = format!("The directory {} was deleted or moved.", quote::name(&dir.to_string_lossy()));
    Err(Error::new(Code::NotFound, message).with_delivered(Delivered::No).with_advice("Give a cwd."))
}

pub fn check_id(id: &str) -> Result<&str> {
    if (1..=MAX_ID_CHARS).contains(&id.chars().count()) && !id.contains(char::is_control) {
        return Ok(id);
    }
    Err(Error::invalid(format!("session_id must be 1 to {MAX_ID_CHARS} printable characters.")))
}
