//! The errors for a command or for keys that were not delivered.

use term::error::{Code, Delivered, Error, Hint};

use super::watcher::status;
use super::{Io, with};
use crate::driver::Refusal;
use crate::input::Change;
use crate::protocol::{ClientView, Status};
use crate::shell::Phase;
use crate::state::SessionState;

/// For a command that was refused.
pub async fn not_run(io: &impl Io, client: &ClientView, refusal: Refusal) -> Error {
    if refusal != Refusal::Busy {
        return with(io, |state| refusal_error(state, client, refusal, Delivered::NotRun));
    }
    let status = status(io).await;
    let program = status.foreground.as_deref().unwrap_or("A program");
    let (what, hint) = match status.state.is_waiting() {
        true => ("holds the session and is waiting for input", Hint::AnswerOrQuit),
        false => ("is still running in the session", Hint::WaitOrInterrupt),
    };
    Error::new(Code::Busy, format!("{program} {what}.")).with_delivered(Delivered::NotRun).with_hint(hint)
}

pub fn refusal_error(
    state: &SessionState,
    client: &ClientView,
    refusal: Refusal,
    delivered: Delivered,
) -> Error {
    let screen = || state.quote_screen();
    let cause = match refusal {
        Refusal::SessionEnded if state.driver().phase() == Some(Phase::Starting) => {
            let message = "The shell exited while reading its start-up files.";
            return Error::new(Code::Ended, message)
                .with_delivered(delivered)
                .with_hint(Hint::SkipRcFiles)
                .with_screen(screen());
        }
        Refusal::SessionEnded => return ended(state.exit_code()).with_delivered(delivered),
        Refusal::Changed(change) => {
            let expected = client.last_status.clone().unwrap_or_default();
            let has_ended = matches!(change, Change::ShellEnded | Change::ConnectionLost);
            let shown = if has_ended { state.last_output_of_shell.clone() } else { None };
            let now = Status { lost: state.lost(client), ..state.resting_status() };
            return change.refusal(&expected, &now, delivered).with_screen(shown.unwrap_or_else(screen));
        }
        Refusal::DirGone => {
            return Error::new(Code::NotFound, "The shell's directory has been deleted or moved.")
                .with_delivered(delivered)
                .with_advice(
                    "Give a cwd or cd to another, or send it again to run it where the shell is now.",
                );
        }
        Refusal::Unconfirmed => {
            let message = "The command was sent but the shell did not report starting it.";
            return Error::new(Code::Timeout, message).with_delivered(Delivered::Maybe).with_screen(screen());
        }
        Refusal::Busy => "A program holds the session",
        Refusal::StartupQuestion => "A start-up file of the shell asks a question, to be answered first",
        Refusal::NoPrompt if state.driver().phase() == Some(Phase::Installing) => {
            "The shell has not answered the line that sets it up. If its link is slow, try again. If its key \
             bindings have changed that line, press Ctrl+C, and then type commands as input"
        }
        Refusal::NoPrompt => "The shell has not reached its prompt yet; try again",
        Refusal::NotAShell => "What is at the prompt did not answer as a shell that we know",
        Refusal::NoResponse => {
            "The shell did not respond in time: it may be stopped, in a slow hook, or behind a stalled link"
        }
        Refusal::NotTaken => "The shell did not take the command",
    };
    Error::new(Code::Busy, format!("{cause}.")).with_delivered(delivered).with_screen(screen())
}

pub fn ended(code: Option<i32>) -> Error {
    let code = code.map(|code| format!(" with exit code {code}")).unwrap_or_default();
    let message =
        format!("The session has ended{code}. Its output can still be read; start another to go on.");
    Error::new(Code::Ended, message)
}
