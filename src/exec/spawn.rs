//! Starting a one-shot command.

use std::io::{PipeReader, Write};

use policy::secrets::Secrets;
use term::error::{Error, Result};

use super::{Capture, ExecSpec};
use crate::os::{Owner, Piped};
use crate::process;
use crate::process::{Folder, Shell};

/// The folder, if there is one, holds the command and must outlive it.
pub fn spawn(spec: &ExecSpec, owner: &Owner) -> Result<(Piped, Option<Folder>, Option<Secrets>)> {
    // With no terminal an editor would sit and wait, and ssh would put a window on someone's desktop.
    let unattended = [("EDITOR", "false"), ("SSH_ASKPASS_REQUIRE", "never")]
        .map(|(name, value)| (name.into(), Some(value.into())));
    let mut env = process::environment(&spec.cwd, &[&unattended[..], &spec.env].concat())?;
    env.retain(|name, _| name != "VISUAL" || spec.env.iter().any(|(given, _)| given == "VISUAL"));
    let given = spec.env.iter().flat_map(|(_, value)| value).chain(spec.args.iter().flatten());
    let secrets = spec.guards.prepare(&mut env, given.chain([&spec.command]).chain(&spec.stdin))?;
    let shell = Shell::find(spec.shell.as_deref(), &env, &spec.cwd)?;
    let command = process::without_nul(&spec.command)?;

    let folder = (shell.needs_file(command) && spec.args.is_none()).then(Folder::create).transpose()?;
    let mut launch = match (&folder, &spec.args) {
        (_, Some(args)) => process::launch_program(command, args, env, &spec.cwd)?,
        (None, _) => shell.launch_command(command, env, &spec.cwd),
        (Some(folder), _) => shell.launch_file(command, folder, env, &spec.cwd)?,
    };
    if let Some(sandbox) = &spec.sandbox {
        launch = sandbox.wrap(launch, folder.as_ref().map(|it| it.path().to_owned()).as_slice())?;
    }
    let stdin =
        spec.stdin.clone().map(stdin_pipe).transpose().map_err(|error| Error::io("pass stdin", error))?;
    Ok((
        Piped::spawn(launch, owner, stdin, !matches!(spec.capture, Capture::Interleaved(_)))?,
        folder,
        secrets,
    ))
}

/// A pipe that a thread fills, so that a program which prints before it reads cannot deadlock us.
fn stdin_pipe(text: String) -> std::io::Result<PipeReader> {
    let (reader, mut writer) = std::io::pipe()?;
    std::thread::Builder::new().name("stdin".into()).spawn(move || writer.write_all(text.as_bytes()))?;
    Ok(reader)
}
