//! What a person on the page is told of a session, and the password that they send it.

use std::time::{Duration, Instant};

use engine::protocol::{Overview, Prompt, State, Status, Usage};
use term::error::{Code, Error, Result};

use super::observe::Observation;
use super::watcher::Watcher;
use super::{Session, usage};

/// With its Enter, it fits in the line that any kernel collects.
const MAX_PASSWORD_BYTES: usize = 1000;
/// How long a program that is busy for a moment gets to be waiting again.
const SETTLE_TIMEOUT: Duration = Duration::from_secs(1);
/// They stay on the main screen, and wait for keys with nothing to ask.
const PAGERS: [&str; 3] = ["less", "more", "most"];

pub async fn overview(session: &Session, wants_ports: bool) -> Overview {
    let mut ports = wants_ports.then(Vec::new);
    if wants_ports && session.exit_code().is_none() {
        ports = Some(Usage { listening: usage::listening(session).await, ..Usage::default() }.ports());
    }
    let before = session.core.lock().revision();
    let status = session.status().await;
    let core = session.lock();
    let line = core.screen.cursor_line();
    let is_password = status.state == State::NeedsPassword;
    let is_question = is_password || (!core.is_full_screen() && is_question(&status, &line));
    Overview {
        project: session.spec.project.clone(),
        scrollback: session.spec.scrollback,
        prompt: (is_question && core.revision() == before).then_some(Prompt {
            id: before,
            line,
            is_password,
        }),
        ports,
        revision: core.revision(),
        commands_revision: core.log.ends() + status.command_id.unwrap_or(0),
    }
}

/// A shell, a REPL or a pager waits for as long as it is open, and needs nobody.
fn is_question(status: &Status, line: &str) -> bool {
    let is_repl = ["(gdb)", "(Pdb)", "(lldb)", "..."].contains(&line)
        || (line.starts_with("In [") && line.ends_with("]:"))
        || (line.ends_with(['>', '#', '$']) && !line.contains(['?', ' ']))
        || (line.ends_with("]>") && !line.contains('?'));
    status.is_asking() && !is_repl && !status.foreground.as_deref().is_some_and(|it| PAGERS.contains(&it))
}

/// Types `password` and Enter, if `prompt` is still waiting.
pub async fn send_password(session: &Session, prompt: u64, password: &str) -> Result<()> {
    if password.len() > MAX_PASSWORD_BYTES || password.contains(char::is_control) {
        let message =
            format!("A password is one line of at most {MAX_PASSWORD_BYTES} bytes. Nothing was sent.");
        return Err(Error::invalid(message));
    }
    let mut watcher = Watcher::new(session);
    let asking = watcher.until(Instant::now() + SETTLE_TIMEOUT, Observation::is_at_rest).await.status;
    let (has_entered, mode) = {
        // Under one lock, so that nothing is read or typed between the check and the keys.
        let mut core = session.lock();
        let mode = core.pty().filter(|pty| !pty.has_output()).map(|pty| pty.line_mode());
        let is_waiting = asking.state == State::NeedsPassword && core.revision() == prompt;
        let Some(mode) = mode.filter(|mode| is_waiting && !mode.echo) else {
            return Err(Error::new(Code::Busy, "That prompt is no longer waiting. Nothing was sent."));
        };
        // A program that reads keys may take an Enter that comes with them for part of a paste.
        let has_entered = mode.canonical || password.is_empty();
        core.press(format!("{password}{}", if has_entered { "\r" } else { "" }).as_bytes(), mode);
        (has_entered, mode)
    };
    if has_entered {
        return Ok(());
    }
    let now = watcher.until(Instant::now() + SETTLE_TIMEOUT, |it| it.settled).await.status;
    let mut core = session.lock();
    if core.log.ends() != asking.ends || now.nested_shell || core.exit_code().is_some() {
        let message =
            "The prompt ended as the password was typed, so Enter was not pressed. Look at the screen.";
        return Err(Error::new(Code::Ended, message));
    }
    core.press(b"\r", mode);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repl_is_no_question() {
        let status = Status { state: State::NeedsInput, ..Status::default() };
        for line in [">>>", ">", "sqlite>", "shop=#", "(Pdb)", "In [3]:", "irb(main):001>", "MariaDB [shop]>"]
        {
            assert!(!is_question(&status, line), "{line}");
        }
        for line in ["Continue? [y/N]", "Name:", "", "Your choice >", "Overwrite (y/n)"] {
            assert!(is_question(&status, line), "{line}");
        }
    }
}
