//! Input reaches the target that was meant, or nothing. This file decides which.

use term::error::{Code, Delivered, Error};

use crate::protocol::{Action, Lost, State, Status, quote};
use crate::shell;

/// Who would get input at this moment.
#[derive(Debug, Clone, Default)]
pub struct Target {
    pub status: Status,
    /// Set if the host, the shell or the directory is not the expected one.
    pub shell_change: Option<Change>,
    /// Someone else has typed since the expected status.
    pub others_typed: bool,
    /// Someone else has typed since `status` was seen. If that asks, it may have had its last answer.
    pub others_just_typed: bool,
    /// Someone else has since begun a command, which is still running.
    pub others_started: bool,
    /// The shell's marks say that it is at its prompt.
    pub at_prompt: bool,
    /// A person has typed the start of a line.
    pub has_persons_line: bool,
    pub echoes: bool,
    /// The program watches the terminal, whatever else it is doing.
    pub listens: bool,
    pub full_screen: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    /// Text is an answer to whatever the client was last shown.
    Text,
    Keys,
}

/// How a target differs from the one that was meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    ShellEnded,
    /// Someone else has started a shell inside the one that was meant.
    ShellStarted,
    /// A pane's relay is no longer in front.
    RelayEnded,
    QuestionGone,
    QuestionReplaced,
    /// The program that was running has ended.
    ProgramEnded,
    /// Someone else has started a program where the client meant the shell.
    ProgramStarted,
    OthersTyped,
    /// A person has begun a line.
    HalfTypedLine,
    ConnectionLost,
    /// The client meant this machine, and the shell is on another.
    NotLocal,
    /// It named a directory by a relative path, and the shell is on another host.
    RelativeDir,
    DirChanged,
    /// A file or a long command is passing through the terminal.
    Transferring,
}

impl Intent {
    pub fn of(action: &Action) -> Self {
        if action.text().is_some() { Self::Text } else { Self::Keys }
    }
}

/// `expected` is the status that the client was last told.
pub fn same_target(expected: &Status, now: &Target, intent: Intent) -> Result<(), Change> {
    let was_relayed =
        expected.state == State::Unknown && expected.foreground.as_deref().is_some_and(shell::is_relay);
    let was_asking = expected.is_asking();
    match now.shell_change {
        Some(change) => Err(change),
        // Keys are how a client clears or enters such a line on purpose, once it has seen it.
        None if now.has_persons_line && (intent != Intent::Keys || now.others_typed) => {
            Err(Change::HalfTypedLine)
        }
        None if intent == Intent::Keys => Ok(()),
        None if expected.secret_prompt && !now.status.secret_prompt => Err(Change::QuestionGone),
        None if was_relayed && expected.foreground != now.status.foreground => Err(Change::RelayEnded),
        None if expected.state == State::Running && !now.still_runs(expected) => Err(Change::ProgramEnded),
        None if !was_asking && now.others_started => Err(Change::ProgramStarted),
        // A shell would run the answer, show it and log it.
        None if was_asking && !now.still_asks(expected) => Err(Change::QuestionGone),
        None if was_asking && expected.is_replaced_in(&now.status) => Err(Change::QuestionReplaced),
        None if was_asking && now.others_typed => Err(Change::OthersTyped),
        None if now.status.is_asking() && now.others_just_typed => Err(Change::OthersTyped),
        None => Ok(()),
    }
}

impl Target {
    fn still_runs(&self, running: &Status) -> bool {
        let is_new_shell = self.status.shell != running.shell;
        let at_prompt =
            self.at_prompt || self.status.state == State::Idle || (self.status.nested_shell && !is_new_shell);
        running.command_id.is_none() || (!at_prompt && self.status.command_id == running.command_id)
    }

    fn still_asks(&self, asked: &Status) -> bool {
        let now = &self.status;
        let at_prompt = self.at_prompt || now.state == State::Idle || now.nested_shell;
        let is_waiting = match asked.state {
            State::NeedsPassword => now.state == State::NeedsPassword && !self.echoes,
            // A program that keeps its screen moving reads keys all the same.
            _ => !has_gone_on(asked, now, self.listens) || self.full_screen,
        };
        is_waiting && !at_prompt && now.command_id == asked.command_id
    }
}

/// Whether `action`, which names no session, is for the `other` one that the client last used rather than
/// for the `active` one. Each status is the last that the client was told.
pub fn is_meant_for_other(action: &Action, active: Option<&Status>, other: &Status) -> bool {
    let could_take_it = match action {
        Action::Resize { .. } => false,
        _ if Intent::of(action) == Intent::Text => other.state.is_waiting(),
        _ => !other.is_finished(),
    };
    could_take_it && !active.is_some_and(Status::is_in_program)
}

/// Whether a program that `asked` has since gone on by itself. It `listens` if it still watches the terminal.
pub fn has_gone_on(asked: &Status, now: &Status, listens: bool) -> bool {
    match asked.state {
        State::NeedsPassword => now.state != State::NeedsPassword,
        _ => asked.is_asking() && asked.inputs == now.inputs && !now.state.is_waiting() && !listens,
    }
}

impl Change {
    /// The refusal of input that was meant for `expected`.
    pub fn refusal(self, expected: &Status, now: &Status, delivered: Delivered) -> Error {
        let host = quote::name(now.host.as_deref().unwrap_or_default());
        let goes_to = |next: &str| format!("If you send it again, it goes to {next}.");
        let to_any = &goes_to("whatever reads the terminal now");
        let (cause, advice): (&str, &str) = match self {
            Self::ShellEnded => {
                let what =
                    if expected.shell_is_guess { "The remote program or shell" } else { "The nested shell" };
                let next = match now.state {
                    State::Ended => "a fresh shell on this machine",
                    _ => "the shell outside it",
                };
                (&format!("{what} that you last used has ended."), &goes_to(next))
            }
            Self::ShellStarted => {
                ("Someone else has started another shell in this session.", &goes_to("that one"))
            }
            Self::RelayEnded => {
                let relay = expected.foreground.as_deref().unwrap_or_default();
                let result = "so the shell behind it has ended or is suspended";
                (&format!("{relay} is no longer in front, {result}."), to_any)
            }
            Self::QuestionGone if expected.state == State::NeedsPassword || expected.secret_prompt => {
                ("The password prompt is no longer waiting.", to_any)
            }
            Self::QuestionGone => ("The program that asked is no longer waiting.", to_any),
            Self::QuestionReplaced => {
                ("The question that you saw is no longer waiting, and another is.", &goes_to("that one"))
            }
            Self::ProgramEnded => ("The program that was running has ended.", to_any),
            Self::ProgramStarted => {
                ("Someone else has started a program in this session.", &goes_to("that program"))
            }
            Self::OthersTyped => ("Someone else has typed in this session meanwhile.", to_any),
            Self::DirChanged => {
                let [before, dir] =
                    [expected, now].map(|it| quote::path(&it.cwd.clone().unwrap_or_default()));
                let advice = "Send it again to run it there, or give the cwd that you mean.";
                (&format!("Someone else has changed the shell's directory from {before} to {dir}."), advice)
            }
            Self::HalfTypedLine => (
                "The person has a half-typed line at the prompt.",
                "Wait until they finish it, or use another session.",
            ),
            Self::Transferring => ("Data is being copied through the terminal.", "Wait, or press Ctrl+C."),
            Self::NotLocal => (
                &format!("It is marked local, but the shell is on another host ({host})."),
                "Leave out local, run `exit` first, or use another session.",
            ),
            Self::RelativeDir => {
                (&format!("The shell is on another host ({host})."), "Give an absolute cwd there.")
            }
            Self::ConnectionLost => {
                let Lost { host: far, commands, .. } = now.lost.clone().unwrap_or_default();
                let commands = Vec::from_iter(commands.iter().map(|it| format!("`{}`", it.trim())));
                let (first, all) = (commands.first().map_or("", String::as_str), commands.join(", then "));
                // Until a far shell has said where it is, its host is known only by the command.
                let is_named = !far.is_empty() && !far.contains(' ');
                let far = if is_named { &quote::name(&far) } else { "the other host" };
                let instead = match now.host {
                    Some(_) => &format!("local: false to run on {host}, where the session is now"),
                    None => "local: true (--local) to run on this machine",
                };
                (
                    &format!(
                        "The shell on {far} has ended, and its connection is lost. It was reached by {all}."
                    ),
                    &format!("Run {first} to connect again, or add {instead}."),
                )
            }
        };
        Error::new(Code::Busy, cause).with_delivered(delivered).with_advice(advice)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_refused_at_a_question_that_someone_else_may_just_have_answered() {
        let verdict = |state, others_just_typed, intent| {
            let status = Status { state, ..Status::default() };
            same_target(
                &Status::default(),
                &Target { status, others_just_typed, ..Target::default() },
                intent,
            )
        };
        assert_eq!(verdict(State::NeedsInput, true, Intent::Text), Err(Change::OthersTyped));
        assert_eq!(verdict(State::NeedsInput, false, Intent::Text), Ok(()));
        assert_eq!(verdict(State::NeedsInput, true, Intent::Keys), Ok(()));
        assert_eq!(verdict(State::Idle, true, Intent::Text), Ok(()));
    }
}
