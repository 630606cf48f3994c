//! `terminal-mcp share`.

use engine::protocol::Behavior;
use term::error::Result;

use super::{Context, complain, tell};
use crate::config::Config;
use crate::console::{Window, window_size};
use crate::guard::audit::Audit;
use crate::host::Publication;
use crate::os::console;
use crate::process::{SessionSpec, Shell};
use crate::recording::{Opening, Recording, StopReason, Summary};
use crate::{host, os, process, recording};

pub async fn run(config: Config, context: Context) -> Result<i32> {
    console::require("share")?;
    let (location, id) = (config.socket_location(), host::shared_id());
    // The sandbox can hide only a socket that exists. One in the folder is hidden with it, and is made
    // later, so that servers do not wait on it while the person reads the sandbox's dialog.
    let named = config.socket.as_ref().map(|_| location.listen(&id)).transpose()?;
    let settings = config.sessions(true).await?;
    let mut spec = settings.defaults;
    let audit = config.audit_log.as_deref().map(|file| Audit::open(file, &spec)).transpose()?;
    let socket = named.map_or_else(|| location.listen(&id), Ok)?;

    // It is the person's terminal that draws, so programs should know it by its own name.
    let term = std::env::var("TERM").ok().filter(|term| !term.is_empty());
    spec.env = term
        .map(|term| ("TERM".into(), term))
        .into_iter()
        .chain([host::shell_variable()])
        .map(|(name, value)| (name, Some(value)))
        .collect();
    spec.shell = spec.shell.or_else(Shell::persons);
    spec.size = window_size(spec.size);
    spec.behavior = Behavior::PERSON;
    let may = if config.readonly { "read" } else { "read and type into" };
    let recording = spec.record.take().map(|it| record(it, &spec)).transpose()?.flatten();
    let recorded = recording.as_ref().map(|_| format!(" It is recorded in {}.", spec.record_dir.display()));
    tell(format_args!(
        "terminal-mcp: agents can {may} this shell, {id}, until you exit.{}",
        recorded.unwrap_or_default()
    ));

    let window = Window::open(spec, recording.clone()).await?;
    let publication = Publication::of_shared(socket, window.session.clone(), config.readonly, audit);
    let code = window.show(&context.stop, console::resizes(context.resized)).await;
    publication.finish().await;
    os::tidy_runtime_dir();
    // A signal must end us even when the window takes no more output.
    if !context.stop.is_cancelled() {
        tell(format_args!("terminal-mcp: {id} has ended."));
        if let Some(recording) = recording {
            tell(format_args!("terminal-mcp: {}", describe(recording.stop(StopReason::SessionExit))));
            if let files @ 2.. = recording.files() {
                tell(format_args!("The time limits split it into {files} files, of which that is the last."));
            }
        }
    }
    code
}

/// Starts the recording here, so that its summary can be shown at the end.
/// A folder that cannot be written does not keep the shell from starting.
fn record(record: recording::Options, spec: &SessionSpec) -> Result<Option<Recording>> {
    let env = process::environment(spec.inherited.all().clone(), &spec.cwd, &spec.env)?;
    let shell = Shell::find(spec.shell.as_deref(), &env, &spec.cwd)?.path.display().to_string();
    let opening = Opening { size: spec.size, title: String::new(), shell, repaint: Vec::new() };
    Ok(Recording::of_session(record, opening).inspect_err(complain).ok())
}

/// Where the recording is, and why if it stopped before the shell did.
fn describe(Summary { path, saved, stop_reason, error, .. }: Summary) -> String {
    let place = if saved { format!("the recording is {path}") } else { "the recording was not kept".into() };
    let flag = match (error, stop_reason) {
        (Some(error), _) => return format!("{place}\nIt stopped early. {error}"),
        (None, StopReason::MaxDuration) => "--max-duration",
        (None, StopReason::Inactivity) => "--inactivity-timeout",
        (None, _) => return place,
    };
    format!("{place}\nIt stopped early, at {flag}. Set that to 0 for no limit.")
}
