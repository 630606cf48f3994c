//! Starting a session.

use std::ffi::OsStr;
use std::io::Write;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use engine::call::Io;
use engine::detect::Facts;
use engine::protocol::Notice;
use engine::shell::{self, Dialect, Hooks, Phase, START_TRIES};
use engine::state::{DriverConfig, Event, Masking, SessionState, Setup, VariableReports};
use engine::stream::Observer;
use parking_lot::Mutex;
use term::error::Result;

use super::link::Link;
use super::pump::Pump;
use super::{Session, guarded};
use crate::guard::limiter::Limiter;
use crate::os::{KillOnDrop, Launch, Owner, Pty};
use crate::process::{Folder, Program, SessionSpec};
use crate::recording::{Opening, Recording};
use crate::task::on_own_thread;
use crate::{os, process};

/// Resolves once the program is started, which is before it has printed anything. `observers`
/// follow it from its first byte.
pub async fn open(spec: SessionSpec, owner: Owner, mut observers: Vec<Observer>) -> Result<Arc<Session>> {
    let opened = on_own_thread("pump", move |opened| {
        let (session, mut pty, root) = match spawn(spec, owner) {
            Ok(spawned) => spawned,
            Err(error) => return drop(opened.send(Err(error))),
        };
        observers.extend(record_from_start(&session));
        // If the caller has gone, the guard is dropped with the message.
        let _ = opened.send(Ok((session.clone(), KillOnDrop::new(&session.owner))));
        let mut pump = Pump { session: &session, observers };
        let mut code = pump.run(&pty);
        for attempt in 1..=START_TRIES.len() {
            // A higher code is a signal's.
            let Some(next) = (code < 128).then(|| start_again(&session, &root, attempt)).flatten() else {
                break;
            };
            pty = next;
            code = pump.run(&pty);
        }
        drop(pty);
        pump.finish(code);
    });
    let (session, guard) = opened.await?;
    guard.disarm();
    if session.limiter.is_some() {
        tokio::spawn(guarded::enforce_limits(session.clone()));
    }
    Ok(session)
}

/// The session's own shell, if it has hooks.
type Root = Option<(Hooks, Dialect)>;

/// An `attempt` past the last of [`START_TRIES`] goes without the start-up files.
fn start(
    spec: &SessionSpec,
    owner: &Owner,
    mut launch: Launch,
    folder: &Folder,
    root: &Root,
    attempt: usize,
) -> Result<Arc<Pty>> {
    if let Some((hooks, dialect)) = root {
        let more = START_TRIES.get(attempt).filter(|_| spec.rc);
        folder.install(dialect.startup(folder.path(), &launch.env, hooks, more.is_some()), &mut launch)?;
        launch.env.extend(more.into_iter().copied().flatten().map(|(name, it)| (name.into(), it.into())));
    }
    let start = |launch| Pty::spawn(launch, owner, spec.size.cols, spec.size.rows);
    process::spawn(spec, launch, Some(folder), start).map(Arc::new)
}

/// Replaces an agent's shell that has ended in its start-up files, as it does at `exec tmux`.
fn start_again(session: &Session, root: &Root, attempt: usize) -> Option<Arc<Pty>> {
    let Session { spec, owner, link, closing, .. } = session;
    let is_last = attempt == START_TRIES.len();
    let size = link.with_state(|state| {
        let is_due = state.driver().phase() == Some(Phase::Starting)
            && (!is_last || shell::names_a_sign(&state.screen().text()));
        (is_due && spec.rc && spec.behavior.private_shell && cfg!(unix)).then(|| state.screen().size())
    })?;
    let (spec, launch) = (SessionSpec { size, ..spec.clone() }, Program::prepare(spec, None).ok()?.launch);
    let pty = start(&spec, owner, launch, link.folder.lock().as_ref()?, root, attempt).ok()?;
    link.replace_pty(&pty);
    if let (Some(old), Some(new)) = (&session.limiter, Limiter::new(spec.guards.limits, owner, pty.pid())) {
        *old.lock() = new;
    }
    // A close that came in between may have missed it.
    if closing.get().is_some() {
        os::end_processes(owner);
    } else if is_last {
        link.handle(Event::Notice(Notice::RcSkipped));
    }
    Some(pty)
}

fn spawn(spec: SessionSpec, owner: Owner) -> Result<(Arc<Session>, Arc<Pty>, Root)> {
    let guards = &spec.guards;
    let Program { shell, secrets, mut launch, folder } = Program::prepare(&spec, None)?;
    let folder = folder.map_or_else(Folder::create, Ok)?;
    // On a terminal an empty one will not do: start-up files such as oh-my-zsh's put the person's in its place.
    if let Some(file) = launch.env.get_mut(OsStr::new(process::HISTORY_FILE))
        && file.is_empty()
        && spec.behavior.private_shell
    {
        *file = folder.path().join("history").into();
    }
    // Hooks look for this file. Without it they take commands from the terminal, which works too.
    let _ = folder.post_command("");
    let report_key = secrets.as_ref().map(|_| os::random_hex(8));
    if report_key.is_some() || !guards.drop_env.is_empty() {
        let key = report_key.as_deref().unwrap_or_default();
        for (name, content) in shell::variable_hooks(key, &guards.secret_names, &guards.drop_env) {
            folder.write(name, &content)?;
        }
    }
    let own_connection = spec.inherited.text("SSH_CONNECTION").unwrap_or_default().to_owned();
    let config = DriverConfig {
        folder: folder.path().to_owned(),
        private: spec.behavior.private_shell,
        discard_typed_line: spec.behavior.discard_typed_line,
        new_secret: || os::random_hex(8),
        own_login: Box::new(move || (LOCAL_LOGIN.clone(), own_connection.clone())),
        command: spec.command.clone(),
    };
    let dialect = shell.dialect.filter(|_| spec.command.is_none());
    let root = dialect.map(|dialect| (Hooks::new((config.new_secret)(), config.private), dialect));
    let pty = start(&spec, &owner, launch, &folder, &root, 0)?;
    LazyLock::force(&LOCAL_LOGIN);
    let setup = Setup {
        size: spec.size,
        scrollback: spec.scrollback,
        behavior: spec.behavior,
        start_dir: spec.cwd.clone(),
        shell_name: shell.name(),
        root: root.clone(),
        has_no_hooks: spec.command.is_none() && shell.dialect.is_none(),
        is_sandboxed: spec.sandbox.is_some(),
        driver: config,
        masking: secrets.map(|secrets| Masking::new(guards, secrets)),
        variable_reports: report_key.map(|key| VariableReports::new(key, guards)),
        open_spill: crate::spill::open,
        on_facts: record_facts,
    };
    let session = Session {
        limiter: Limiter::new(guards.limits, &owner, pty.pid()).map(Mutex::new),
        oom: Default::default(),
        spec,
        owner,
        shell,
        link: Link::new(SessionState::new(setup, Instant::now()), &pty, folder),
        recordings: Default::default(),
        meter: Default::default(),
        closing: Default::default(),
    };
    Ok((Arc::new(session), pty, root))
}

/// For the tests that replay real programs: appends to the file that TERMINAL_MCP_FACTS names.
fn record_facts(facts: &Facts) {
    static FILE: LazyLock<Option<std::fs::File>> = LazyLock::new(|| {
        std::fs::File::options().append(true).open(process::variable("TERMINAL_MCP_FACTS")?).ok()
    });
    if let Some(mut file) = FILE.as_ref() {
        let _ = file.write_all(format!("{}\n", serde_json::json!(facts)).as_bytes());
    }
}

/// A folder that cannot be written does not keep the session from starting.
fn record_from_start(session: &Arc<Session>) -> Option<Observer> {
    let shell = session.shell.path.to_string_lossy().into_owned();
    let opening = Opening { size: session.spec.size, title: String::new(), shell, repaint: Vec::new() };
    match Recording::of_session(session.spec.record.clone()?, opening) {
        Ok(recording) => Some(session.recordings.add(recording, Arc::downgrade(session))),
        Err(error) => {
            tracing::warn!("{error}");
            session.link.handle(Event::Notice(Notice::NotRecorded(error)));
            None
        }
    }
}

/// Our `user@host`. It is looked up at the start, since that may block.
static LOCAL_LOGIN: LazyLock<String> = LazyLock::new(os::user_at_host);
