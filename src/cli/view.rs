//! `terminal-mcp view`.

use std::process::{Command, Stdio};
use std::time::Duration;

use term::error::Result;

use super::{Context, say, tell};
use crate::config::{Config, Origin};
use crate::task::on_own_thread;
use crate::viewer;
use crate::viewer::{Scope, Viewer};

/// How long an opener gets to fail before a `view` that serves nothing exits.
const OPEN_TIMEOUT: Duration = Duration::from_secs(2);

pub async fn run(config: Config, open: bool, context: Context) -> Result<i32> {
    // The port in a settings file is the HTTP server's.
    let is_typed = config.origin_of("port").is_some_and(|(layer, _)| layer.origin == Origin::Flags);
    let (port, workspace) = (if is_typed { config.port.unwrap_or(0) } else { 0 }, config.other_processes()?);
    let scope = Scope { readonly: config.readonly, socket: config.socket.clone() };
    match Viewer::bind(port, scope.clone(), offer).await {
        Ok(viewer) => {
            let note = "The address opens once, in one tab. Ctrl+C closes the page.";
            tokio::spawn(show(viewer.new_url(), note, open));
            viewer.serve(workspace, context.stop).await?;
        }
        Err(error) => {
            let url = viewer::ask_for_address(port, &scope).await.unwrap_or(Err(error))?;
            show(url, "The view that is running on that port gave this new address.", open).await;
        }
    }
    Ok(0)
}

fn offer(url: &str) {
    tell("A tab was locked out, since each address opens once. Here is a new one:");
    say(url);
}

async fn show(url: String, note: &str, open: bool) {
    say(&url);
    tell(note);
    if open {
        // An opener may not return until the browser closes.
        let opened = on_own_thread("opener", move |done| {
            browse(&url);
            let _ = done.send(Ok(()));
        });
        let _ = tokio::time::timeout(OPEN_TIMEOUT, opened).await;
    }
}

fn browse(url: &str) {
    let (program, args): (_, &[_]) = match std::env::consts::OS {
        "macos" => ("open", &[]),
        "windows" => ("cmd", &["/c", "start"]),
        _ => ("xdg-open", &[]),
    };
    let mut command = Command::new(program);
    command.args(args).arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // Or the Ctrl+C that ends us would end a browser that we started.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    if !command.status().is_ok_and(|status| status.success()) {
        tell(format_args!("terminal-mcp: {program} could not start a browser. Open the address yourself."));
    }
}
