//! The one way in for every face: MCP, the library, the command line and the page.
//!
//! A [`Workspace`] finds the session that a [`Call`] is for on one of its hosts, starts it if need
//! be, keeps the calls to each session in order, and moves the [`Client`]'s read cursor.

mod call;
mod checks;
mod client;
mod guarded;
mod recordings;
mod runs;
mod sessions;
mod several;
mod typed_lines;
mod user_path;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;

pub use call::{Call, Handle, StartOptions, Target};
pub use checks::{Checks, Deferred};
pub use client::Client;
pub use sessions::{DEFAULT, check_id};
pub use several::News;

use self::checks::Start;
use self::client::Cause;
use self::recordings::Recordings;
use self::runs::Runs;
use self::sessions::{OnMissing, Sessions};
use crate::error::{Code, Error, Hint, Result};
use crate::exec::{self, Capture, ExecSpec};
use crate::guard::ask::{Asker, Questions};
use crate::guard::rules::Rules;
use crate::guard::secrets::Secrets;
use crate::host::kept::{KeepSettings, KeptHost};
use crate::host::{self, Entry, Host, Listed, Publication};
use crate::queue::{Queue, Turn};
use crate::recording::{StopReason, Summary};
use crate::shell;
use crate::terminal::{Action, Format, Info, Input, Notice, Op, Outcome, Reply, SessionSpec, ShellId};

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
    pub rules: Option<Arc<Rules>>,
    /// Who is asked about a command if its client cannot be.
    pub asker: Option<Arc<dyn Asker>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            defaults: SessionSpec::new(shell::current_dir()),
            headless: false,
            max_sessions: usize::MAX,
            idle_timeout: None,
            keep: None,
            rules: None,
            asker: None,
        }
    }
}

pub struct Workspace {
    sessions: Sessions,
    /// The calls to each id, in the order they came.
    queues: Mutex<HashMap<String, Queue>>,
    runs: Runs,
    recordings: Recordings,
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
        let SessionSpec { guards, cwd, .. } = &settings.defaults;
        let env = guards.masks().then(|| shell::environment(cwd, &[]).unwrap_or_default());
        let workspace = Arc::new(Self {
            secrets: env.map(|env| Secrets::in_environment(&env, &guards.secret_names)),
            questions: Arc::default(),
            sessions: Sessions::new(settings, hosts),
            queues: Mutex::default(),
            runs: Runs::default(),
            recordings: Recordings::default(),
            label: OnceLock::new(),
        });
        if let Some(limit) = idle_timeout {
            let workspace = Arc::downgrade(&workspace);
            tokio::spawn(async move {
                let mut pause = limit;
                loop {
                    tokio::time::sleep(pause).await;
                    let Some(workspace) = workspace.upgrade() else { return };
                    pause = workspace.close_idle(limit).await;
                }
            });
        }
        workspace
    }

    pub fn settings(&self) -> &Settings {
        &self.sessions.settings
    }

    /// Carries out `op`. `T` is what its [`Reply`] holds, or the reply itself.
    pub async fn call<T>(&self, call: &mut Call<'_>, mut op: Op) -> Result<T>
    where
        T: TryFrom<Reply>,
        Error: From<T::Error>,
    {
        let id = self.id_of(call).await?;
        if let Some(run) = self.runs.get(&id).filter(|_| !self.sessions.is_local(&id))
            && matches!(op, Op::Read(_) | Op::Wait(_))
        {
            call.release_ticket();
            let outcome = match op {
                Op::Read(request) => run?.read(request).await?,
                Op::Wait(wait) if !wait.has_condition() => {
                    run?.wait_and_read(wait.timeout, wait.budget).await?
                }
                _ => {
                    return Err(Error::new(
                        Code::Unsupported,
                        "A one-shot command can only be waited for with no condition.",
                    ));
                }
            };
            return Ok(Reply::from(outcome).try_into()?);
        }
        let turn = if op.is_ordered() { self.take_turn(call, &id).await } else { Turn::default() };
        if let Op::Run(run) = &mut op {
            run.waited = call.arrived.elapsed();
        }
        let (session, mut notices) = self.find(call, &id, &op).await?;
        // A shell that ends while the command waits behind another has not run it.
        let may_retry = matches!((&op, &call.target), (Op::Run(_), Target::Active | Target::Id(_)))
            && !notices.iter().any(|it| matches!(it, Notice::Restarted { .. }));
        let retry = may_retry.then(|| op.clone());
        let reports_state = matches!(op, Op::Run(_) | Op::Input(_));
        let mut result = self.forward_checked(call, &session, op, turn).await;
        if let (Err(Error { code: Code::Ended, hint: None, .. }), Some(op)) = (&result, retry) {
            let turn = self.take_turn(call, &id).await;
            // If it was closed, it stays closed.
            if self.sessions.is_own(&id).await {
                let (session, restarted) = self.find(call, &id, &op).await?;
                notices = restarted;
                result = self.forward_checked(call, &session, op, turn).await;
            }
        }
        match &mut result {
            Ok(Reply::Outcome(outcome)) => drop(outcome.notices.splice(..0, notices)),
            // The session's process may be one that does not answer.
            Err(Error { hint: Some(Hint::MayHaveRun), .. }) => {}
            // A denial changes nothing, but the client must still hear of a session that is new.
            Err(Error { code: Code::Denied, message, .. }) => {
                notices.iter().for_each(|notice| *message += &format!(" Note: {notice}."))
            }
            Err(Error { code: Code::Busy | Code::Ended | Code::Timeout, .. }) if reports_state => {
                let session = call.session.clone().map_or(session, |handle| handle.0);
                let status = self.forward(call, &session, Op::Status, Turn::default()).await;
                call.refused_in = status.and_then(Outcome::try_from).ok();
                if let Some(outcome) = &mut call.refused_in {
                    outcome.notices.splice(..0, notices);
                }
            }
            _ => {}
        }
        Ok(result?.try_into()?)
    }

    /// Starts a session under the call's id, or a new one, and waits for its first prompt or output.
    pub async fn create(&self, call: &mut Call<'_>) -> Result<(Info, Vec<Notice>)> {
        let id = match &call.target {
            Target::Id(id) => check_id(id)?.to_owned(),
            _ => self.sessions.unused_id().await,
        };
        if let Some(command) = call.start.command.clone().filter(|_| self.has_checks(&call.checks)) {
            let (spec, _) = self.spec_for(&mut call.start).await?;
            // The client's root is asked for only once.
            call.start.cwd = spec.cwd.to_str().map(str::to_owned);
            let shell = spec.shell.clone().or_else(|| shell::Shell::users_own().filter(|_| id == DEFAULT));
            let start =
                Start { session_id: Some(&id), shell: shell.as_deref(), ..Start::of(&command, &spec) };
            let ticket = std::mem::take(&mut call.ticket);
            call.ticket = self.check_start(&mut call.checks, start, ticket).await?;
        }
        let turn = self.take_turn(call, &id).await;
        let (session, notices) = self.sessions.create(&id, &mut call.start).await?;
        if let Some(trail) = call.checks.trail.clone().filter(|_| call.start.command.is_some()) {
            guarded::log_exit(trail, session.clone());
        }
        drop(turn);
        call.client.set_last_used(&id);
        call.client.follow(&session);
        call.target = Target::Session(Handle(session));
        Ok((self.call(call, Op::WaitForStart).await?, notices))
    }

    /// Starts a session that is in no listing, and that only its handle reaches.
    pub async fn open(&self, spec: SessionSpec, checks: &mut Checks) -> Result<Handle> {
        if let Some(command) = &spec.command {
            self.check_start(checks, Start::of(command, &spec), Turn::default()).await?;
        }
        self.sessions.local.open_unlisted(spec).await.map(Handle)
    }

    /// Rejoins the kept session `id` of the project that `spec` starts in, or starts it.
    pub async fn open_kept(
        &self,
        id: &str,
        spec: SessionSpec,
        keep_for: Duration,
        checks: &mut Checks,
    ) -> Result<Handle> {
        let settings = KeepSettings { project: spec.cwd.clone(), by_default: true, keep_for };
        let kept = KeptHost::new(&settings, &spec, usize::MAX);
        match kept.get(check_id(id)?).await {
            Ok(Some(existing)) => Ok(Handle(existing.entry)),
            Err(error) => Err(error),
            Ok(None) => {
                if let Some(command) = &spec.command {
                    self.check_start(checks, Start::of(command, &spec), Turn::default()).await?;
                }
                Ok(Handle(kept.open(id, &spec).await?.0))
            }
        }
    }

    pub fn kept(&self) -> Option<&Arc<KeptHost>> {
        self.sessions.kept.as_ref()
    }

    /// Ends all that the session started, and frees its id. Returns the id.
    pub async fn close(&self, call: &mut Call<'_>) -> Result<String> {
        let id = self.id_of(call).await?;
        let session = match &call.target {
            Target::Session(handle) => Some((handle.0.clone(), Turn::default())),
            _ => {
                let turn = self.take_turn(call, &id).await;
                self.sessions.find(&id).await?.map(|session| (session, turn))
            }
        };
        match session {
            Some((session, _turn)) => self.close_session(&session).await?,
            None if id == DEFAULT => {}
            None => return Err(self.sessions.unknown(&id).await),
        }
        call.client.forget(&id);
        Ok(id)
    }

    /// Runs a one-shot command. If its reply has a budget, its output can be read under the returned id.
    pub async fn execute(
        &self,
        client: &Client,
        spec: ExecSpec,
        checks: &mut Checks,
    ) -> Result<(String, Outcome)> {
        let checked = self.check_start(checks, Start::of_exec(&spec), Turn::default());
        let aborted = || Error::new(Code::Aborted, "The call was aborted.");
        spec.cancel.run_until_cancelled(checked).await.ok_or_else(aborted)??;
        let (capture, cwd) = (spec.capture, spec.cwd.clone());
        let (execution, mut outcome) =
            exec::execute(spec, self.sessions.local.new_owner(), Some(&self.sessions.local.one_shots))
                .await?;
        let id = std::iter::repeat_with(|| self.runs.next_id())
            .find(|id| !self.sessions.is_local(id))
            .unwrap_or_default();
        if matches!(capture, Capture::Interleaved(_) | Capture::Sections(_)) {
            let has_more =
                outcome.output.gap.is_some() || outcome.stderr.gap.is_some() || !outcome.status.is_finished();
            if let Some(trail) = checks.trail.clone().filter(|_| !outcome.status.is_finished()) {
                guarded::log_run_end(
                    trail,
                    id.clone(),
                    execution.clone(),
                    outcome.elapsed.unwrap_or_default(),
                );
            }
            self.runs.keep(&id, execution, has_more);
        }
        outcome.new_cwd = client.set_exec_dir(&cwd);
        Ok((id, outcome))
    }

    /// The settings with `options` on top, and a notice if the directory is not the one that was set.
    pub async fn spec_for(&self, options: &mut StartOptions<'_>) -> Result<(SessionSpec, Option<Notice>)> {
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
        match client.active() {
            Some(id) => id,
            None => self.sessions.first_active().await,
        }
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
    pub fn publish(&self, readonly: bool) -> Result<Publication> {
        let (publication, label) =
            Publication::of_server(&self.sessions.local, self.questions.clone(), readonly)?;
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

    /// Finishes every recording and ends every process.
    pub async fn shut_down(&self) {
        tokio::join!(
            self.recordings.stop_where(StopReason::ServerShutdown, |_| true),
            self.sessions.local.shut_down()
        );
    }

    /// The id that the call is for.
    pub async fn id_of(&self, call: &mut Call<'_>) -> Result<String> {
        match &call.target {
            Target::Active => Ok(self.active(call.client).await),
            Target::Id(id) => check_id(id).map(str::to_owned),
            Target::Session(handle) => Ok(handle.id().to_owned()),
        }
    }

    fn join_queue(&self, id: &str) -> Turn {
        let mut queues = self.queues.lock();
        queues.retain(|_, queue| !queue.is_empty());
        queues.entry(id.to_owned()).or_default().join()
    }

    /// Waits for the earlier calls to `id`, which need not exist yet, to have delivered their input.
    async fn take_turn(&self, call: &mut Call<'_>, id: &str) -> Turn {
        let turn = self.join_queue(id);
        call.release_ticket();
        turn.wait().await;
        turn
    }

    /// The call's session, and what was done to get it.
    async fn find(&self, call: &mut Call<'_>, id: &str, op: &Op) -> Result<(Entry, Vec<Notice>)> {
        if let Target::Session(handle) = &call.target {
            call.session = Some(handle.clone());
            return Ok((handle.0.clone(), Vec::new()));
        }
        let types = matches!(op, Op::Input(Input { action, .. }) if !matches!(action, Action::Signal(_) | Action::Resize { .. }));
        let on_missing = match op {
            Op::Run(_) => OnMissing::Restart,
            _ if id != DEFAULT => OnMissing::Refuse,
            _ if types => OnMissing::Restart,
            _ => OnMissing::StartAndWait,
        };
        // Input that was meant for a nested shell goes to the ended session, which refuses it.
        let (client, arrived) = (call.client, call.arrived);
        let was_nested = |entry: &Entry| {
            client.visit(entry, arrived).cursor.told.is_some_and(|told| told.shell != ShellId::ROOT)
        };
        let on_missing = |entry: Option<&Entry>| {
            if entry.is_some_and(was_nested) { OnMissing::Refuse } else { on_missing }
        };
        let found = self.sessions.find_or_start(id, on_missing, &mut call.start).await;
        match &found {
            Ok((session, _)) => {
                call.client.set_last_used(id);
                call.session = Some(Handle(session.clone()));
            }
            // A session that has gone, such as a person's closed window, must not stay active.
            Err(error) if error.code == Code::NotFound => call.client.forget(id),
            Err(error) if error.code == Code::Ended => call.client.forget_cursor(id),
            Err(_) => {}
        }
        found
    }

    /// Passes `op` to the session, and records what the client is about to be told.
    async fn forward(&self, call: &mut Call<'_>, session: &Entry, op: Op, turn: Turn) -> Result<Reply> {
        let visit = call.client.visit(session, call.arrived);
        let cause = match &op {
            Op::Run(_) | Op::Input(Input { action: Action::Send { .. } | Action::Type(_), .. }) => {
                Cause::Text
            }
            Op::Input(_) => Cause::Keys,
            _ => Cause::Reading,
        };
        let format = if let Op::Screenshot(format) = op { Some(format) } else { None };
        let is_text_shot = format == Some(Format::Text);
        let result = session.terminal.call(op, &visit.cursor, turn).await;
        let mut reply = self.mask_foreign(session, format, result).await?;
        match &mut reply {
            Reply::Outcome(outcome) if (call.is_delivered)(outcome) => {
                call.client.advance(session, &visit, outcome, cause, call.as_changes)
            }
            Reply::Screenshot(shot) => call.client.saw_screenshot(session, shot, is_text_shot),
            Reply::RecordingStarted(started) => self.recordings.add(&started.recording_id, session),
            _ => {}
        }
        Ok(reply)
    }

    async fn close_session(&self, session: &Entry) -> Result<()> {
        session.terminal.call(Op::Close, &Default::default(), Turn::default()).await?;
        self.sessions.local.remove(session);
        let is_its_own = |other: &Entry| Arc::ptr_eq(&other.terminal, &session.terminal);
        self.recordings.stop_where(StopReason::SessionExit, is_its_own).await;
        Ok(())
    }

    /// Closes sessions that have sat at their prompt for `limit`. Returns when the next may be due.
    async fn close_idle(&self, limit: Duration) -> Duration {
        let mut next = limit;
        for (entry, session) in self.sessions.local.sessions() {
            let turn = self.join_queue(&entry.id);
            match limit.checked_sub(session.quiet_for()) {
                Some(left) => next = next.min(left),
                None if turn.is_first() && session.is_unused().await => {
                    drop(self.close_session(&entry).await)
                }
                None => {}
            }
        }
        next
    }
}
