//! The errors for a command or for keys that were not delivered.

use engine::protocol::{ClientView, Status};
use term::error::{Code, Delivered, Error, Hint};

use super::core::Core;
use super::driver::{Phase, Refusal};

pub fn busy(status: &Status) -> Error {
    let program = status.foreground.as_deref().unwrap_or("A program");
    let (what, hint) = match status.state.is_waiting() {
        true => ("holds the session and is waiting for input", Hint::AnswerOrQuit),
        false => ("is still running in the session", Hint::WaitOrInterrupt),
    };
    Error::new(Code::Busy, format!("{program} {what}.")).with_delivered(Delivered::NotRun).with_hint(hint)
}

pub fn refusal_error(core: &Core, cursor: &ClientView, refusal: Refusal, delivered: Delivered) -> Error {
    let screen = || core.quote_screen();
    let cause = match refusal {
        Refusal::SessionEnded if core.driver.phase() == Some(Phase::Starting) => {
            let message = "The shell exited while reading its start-up files.";
            return Error::new(Code::Ended, message)
                .with_delivered(delivered)
                .with_hint(Hint::SkipRcFiles)
                .with_screen(screen());
        }
        Refusal::SessionEnded => return super::ended(core.exit_code()).with_delivered(delivered),
        Refusal::HalfTypedLine => {
            let message = "The person has a half-typed line at the prompt.";
            return Error::new(Code::Busy, message)
                .with_delivered(delivered)
                .with_advice("Wait until they finish it, or use another session.");
        }
        Refusal::ShellEnded => {
            let next = if core.exit_code().is_some() {
                "a fresh shell on this machine"
            } else {
                "the shell outside it"
            };
            let what = match cursor.last_status.as_ref().is_some_and(|told| told.shell_is_guess) {
                true => "The remote program or shell",
                false => "The nested shell",
            };
            return Error::new(Code::Busy, format!("{what} that you last used has ended."))
                .with_delivered(delivered)
                .with_advice(format_args!("If you send it again, it goes to {next}."))
                .with_screen(core.last_output_of_shell().unwrap_or_else(screen));
        }
        Refusal::Unconfirmed => {
            let message = "The command was sent but the shell did not report starting it.";
            return Error::new(Code::Timeout, message).with_delivered(Delivered::Maybe).with_screen(screen());
        }
        Refusal::ShellChanged => {
            "Someone else has started another shell in this session; if you send it again, it goes to that one"
        }
        Refusal::Busy => "A program holds the session",
        Refusal::StartupQuestion => "A start-up file of the shell asks a question, to be answered first",
        Refusal::NoPrompt => "The shell has not reached its prompt yet; try again",
        Refusal::NotAShell => "What is at the prompt did not answer as a shell that we know",
        Refusal::NoResponse => {
            "The shell did not respond in time: it may be stopped, in a slow hook, or behind a stalled link"
        }
        Refusal::NotTaken => "The shell did not take the command",
    };
    Error::new(Code::Busy, format!("{cause}.")).with_delivered(delivered).with_screen(screen())
}
