//! What a person on the page is told of a session, and the password that they send it.

use std::time::Duration;

use term::error::{Code, Error, Result};

use super::watcher::Watcher;
use super::{Io, with};
use crate::detect::Observation;
use crate::prompt::{PromptKind, prompt_kind};
use crate::protocol::{Overview, Prompt, State, Status, Usage};
use crate::state::Event;

/// With its Enter, it fits in the line that any kernel collects.
const MAX_PASSWORD_BYTES: usize = 1000;
/// How long a program that is busy for a moment gets to be waiting again.
const SETTLE_TIMEOUT: Duration = Duration::from_secs(1);
/// They stay on the main screen, and wait for keys with nothing to ask.
const PAGERS: [&str; 3] = ["less", "more", "most"];

/// The caller fills in what is fixed: the project and the scrollback.
pub async fn overview(io: &impl Io, wants_ports: bool) -> Overview {
    let mut ports = wants_ports.then(Vec::new);
    if wants_ports && with(io, |state| state.exit_code().is_none()) {
        ports = Some(Usage { listening: io.listening().await, ..Usage::default() }.ports());
    }
    let before = with(io, |state| state.revision());
    let status = Watcher::new(io).observe().await.status;
    with(io, |state| {
        let line = state.screen.cursor_line();
        let prompt = if state.revision() != before {
            None
        } else if status.state == State::NeedsPassword {
            Some(state.password_prompt(&status))
        } else {
            (!state.is_drawn_on() && is_question(&status, &line)).then_some(Prompt {
                id: before,
                line,
                is_password: false,
            })
        };
        Overview {
            prompt,
            ports,
            copied: state.copied,
            revision: state.revision(),
            commands_revision: state.log.ends() + status.command_id.unwrap_or(0),
            ..Overview::default()
        }
    })
}

/// A shell, a REPL or a pager waits for as long as it is open, and needs nobody.
fn is_question(status: &Status, line: &str) -> bool {
    let is_repl = matches!(prompt_kind(line), PromptKind::Shell | PromptKind::Repl);
    status.is_asking() && !is_repl && !status.foreground.as_deref().is_some_and(|it| PAGERS.contains(&it))
}

/// Types `password` and Enter, if `prompt` is still waiting.
pub async fn send_password(io: &impl Io, prompt: u64, password: &str) -> Result<()> {
    if password.len() > MAX_PASSWORD_BYTES || password.contains(char::is_control) {
        let message =
            format!("A password is one line of at most {MAX_PASSWORD_BYTES} bytes. Nothing was sent.");
        return Err(Error::invalid(message));
    }
    let mut watcher = Watcher::new(io);
    let asking = watcher.within(SETTLE_TIMEOUT, Observation::is_at_rest).await.status;
    // Under one lock, so that nothing is read or typed between the check and the keys.
    let has_entered = with(io, |state| {
        let mode = io.line_mode();
        let Observation { status, settled, .. } = state.latest_observation();
        let is_waiting = settled && status.state == State::NeedsPassword && !mode.echo && !io.has_output();
        if !is_waiting || state.password_prompt(&status).id != prompt {
            return Err(Error::new(Code::Busy, "That prompt is no longer waiting. Nothing was sent."));
        }
        if state.has_unsent_text() {
            let message = "Something is already typed at this prompt, so nothing was sent. Take the keyboard, and \
                finish it there or erase it with Ctrl+U.";
            return Err(Error::new(Code::Busy, message));
        }
        // A program that reads keys may take an Enter that comes with them for part of a paste.
        let has_entered = mode.canonical || password.is_empty();
        let keys = format!("{password}{}", if has_entered { "\r" } else { "" });
        state.handle(Event::Keys(keys.as_bytes(), mode), io.now());
        Ok(has_entered)
    })?;
    if has_entered {
        return Ok(());
    }
    let now = watcher.within(SETTLE_TIMEOUT, |it| it.settled).await.status;
    with(io, |state| {
        if state.log.ends() != asking.ends || now.nested_shell || state.exit_code().is_some() {
            let message =
                "The prompt ended as the password was typed, so Enter was not pressed. Look at the screen.";
            return Err(Error::new(Code::Ended, message));
        }
        state.handle(Event::Keys(b"\r", io.line_mode()), io.now());
        Ok(())
    })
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
