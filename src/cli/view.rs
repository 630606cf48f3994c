//! `terminal-mcp view`.

use std::process::{Command, Stdio};

use super::flags::Flags;
use super::{Context, say, tell};
use crate::error::Result;
use crate::viewer::Viewer;

pub async fn run(flags: Flags, open: bool, context: Context) -> Result<i32> {
    let viewer = Viewer::bind(flags.port.unwrap_or(0), flags.other_processes()?, flags.is_readonly()).await?;
    say(&viewer.url);
    tell("The address opens once, in one tab. Ctrl+C closes the page.");
    if open {
        let url = viewer.url.clone();
        // An opener may not return until the browser closes.
        std::thread::spawn(move || browse(&url));
    }
    viewer.serve(context.stop).await.map(|()| 0)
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
