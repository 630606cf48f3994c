//! Starting a session.

use std::io::Write;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use engine::detect::Facts;
use engine::protocol::Notice;
use engine::shell::{self, Hooks};
use engine::state::{DriverConfig, Event, Masking, SessionState, Setup, VariableReports};
use engine::stream::Observer;
use parking_lot::Mutex;
use term::error::Result;

use super::link::Link;
use super::pump::Pump;
use super::{Session, guarded};
use crate::guard::limiter::Limiter;
use crate::os::{KillOnDrop, Owner, Pty};
use crate::process::{Folder, Program, SessionSpec};
use crate::recording::{Opening, Recording};
use crate::task::on_own_thread;
use crate::{os, process};

/// Resolves once the program is started, which is before it has printed anything. `observers`
/// follow it from its first byte.
pub async fn open(spec: SessionSpec, owner: Owner, mut observers: Vec<Observer>) -> Result<Arc<Session>> {
    let opened = on_own_thread("pump", move |opened| {
        let (session, pty) = match spawn(spec, owner) {
            Ok(spawned) => spawned,
            Err(error) => return drop(opened.send(Err(error))),
        };
        observers.extend(record_from_start(&session));
        // If the caller has gone, the guard is dropped with the message.
        let _ = opened.send(Ok((session.clone(), KillOnDrop::new(&session.owner))));
        let mut pump = Pump { session: &session, observers };
        let code = pump.run(&pty);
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

fn spawn(spec: SessionSpec, owner: Owner) -> Result<(Arc<Session>, Arc<Pty>)> {
    let guards = &spec.guards;
    let Program { shell, secrets, mut launch, folder } = Program::prepare(&spec, None)?;
    let folder = folder.map_or_else(Folder::create, Ok)?;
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
    if let Some((hooks, dialect)) = &root {
        folder.install(dialect.startup(folder.path(), &launch.env, hooks, spec.rc), &mut launch)?;
        launch.env.extend(process::term_for_start(&spec).map(|term| ("TERM".into(), term.into())));
    }
    let start = |launch| Pty::spawn(launch, &owner, spec.size.cols, spec.size.rows);
    let pty = Arc::new(process::spawn(&spec, launch, Some(&folder), start)?);
    LazyLock::force(&LOCAL_LOGIN);
    let setup = Setup {
        size: spec.size,
        scrollback: spec.scrollback,
        behavior: spec.behavior,
        start_dir: spec.cwd.clone(),
        shell_name: shell.name(),
        root,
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

        tty: pty.name().map(str::to_owned),
        link: Link::new(SessionState::new(setup, Instant::now()), &pty, folder),
        recordings: Default::default(),
        meter: Default::default(),
        closing: Default::default(),
    };
    Ok((Arc::new(session), pty))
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
