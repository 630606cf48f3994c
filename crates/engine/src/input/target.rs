//! Input reaches the target that was meant, or nothing. This file decides which.

use term::error::{Code, Delivered, Error};

use crate::protocol::{Action, State, Status};
use crate::shell;

/// Who would get input at this moment.
#[derive(Debug, Clone, Default)]
pub struct Target {
    pub status: Status,
    /// Set if the innermost shell is not the expected one, or one that the client has started in it.
    pub shell_change: Option<Change>,
    /// Someone else has typed since the expected status.
    pub others_typed: bool,
    /// The shell's marks say that it is at its prompt.
    pub at_prompt: bool,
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
    OthersTyped,
}

impl Intent {
    pub fn of(action: &Action) -> Self {
        if matches!(action, Action::Send { .. } | Action::Type(_)) { Self::Text } else { Self::Keys }
    }
}

/// `expected` is the status that the client was last told.
pub fn same_target(expected: &Status, now: &Target, intent: Intent) -> Result<(), Change> {
    let was_relayed =
        expected.state == State::Unknown && expected.foreground.as_deref().is_some_and(shell::is_relay);
    match now.shell_change {
        Some(change) => Err(change),
        None if intent == Intent::Keys => Ok(()),
        None if expected.secret_prompt && !now.status.secret_prompt => Err(Change::QuestionGone),
        None if was_relayed && expected.foreground != now.status.foreground => Err(Change::RelayEnded),
        None if !expected.is_asking() => Ok(()),
        // A shell would run the answer, show it and log it.
        None if !now.still_asks(expected) => Err(Change::QuestionGone),
        None if now.others_typed => Err(Change::OthersTyped),
        None => Ok(()),
    }
}

impl Target {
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

/// Whether a program that `asked` has since gone on by itself. It `listens` if it still watches the terminal.
pub fn has_gone_on(asked: &Status, now: &Status, listens: bool) -> bool {
    match asked.state {
        State::NeedsPassword => now.state != State::NeedsPassword,
        _ => asked.is_asking() && asked.inputs == now.inputs && !now.state.is_waiting() && !listens,
    }
}

impl Change {
    /// The refusal of input that was meant for `expected`. `has_ended`: the whole session has.
    pub fn refusal(self, expected: &Status, has_ended: bool, delivered: Delivered) -> Error {
        const ANY_READER: &str = "whatever reads the terminal now";
        let (cause, next) = match self {
            Self::ShellEnded => {
                let what =
                    if expected.shell_is_guess { "The remote program or shell" } else { "The nested shell" };
                let next = if has_ended { "a fresh shell on this machine" } else { "the shell outside it" };
                (format!("{what} that you last used has ended."), next)
            }
            Self::ShellStarted => {
                ("Someone else has started another shell in this session.".into(), "that one")
            }
            Self::RelayEnded => {
                let relay = expected.foreground.as_deref().unwrap_or_default();
                let result = "so the shell behind it has ended or is suspended";
                (format!("{relay} is no longer in front, {result}."), ANY_READER)
            }
            Self::QuestionGone if expected.state == State::NeedsPassword || expected.secret_prompt => {
                ("The password prompt is no longer waiting.".into(), ANY_READER)
            }
            Self::QuestionGone => ("The program that asked is no longer waiting.".into(), ANY_READER),
            Self::OthersTyped => ("Someone else has typed in this session meanwhile.".into(), ANY_READER),
        };
        Error::new(Code::Busy, cause)
            .with_delivered(delivered)
            .with_advice(format_args!("If you send it again, it goes to {next}."))
    }
}
