//! What a client means its input for, and who would get it now.

use super::SessionState;
use crate::detect::Observation;
use crate::driver::{Aim, Author, HookedShell};
use crate::input::{Change, Intent, Target, same_target};
use crate::kernel::LineMode;
use crate::protocol::{ClientView, Lost, State, Status};

impl SessionState {
    pub(crate) fn aim(&self, client: &ClientView, text: &str, local: Option<bool>) -> Aim {
        let mut aim =
            Aim { client: client.client, told: client.last_status.clone(), local, ..Aim::default() };
        // Only a lost connection makes the text matter.
        if self.lost(client).is_some() {
            text.clone_into(&mut aim.text);
            if let Some(masking) = self.masking.as_ref().filter(|masking| masking.is_on()) {
                masking.secrets().mask_in_place(&mut aim.text);
            }
        }
        aim
    }

    pub(crate) fn lost(&self, client: &ClientView) -> Option<Lost> {
        self.driver.lost(client.last_status.as_ref(), client.client)
    }

    /// Refuses typing that would not reach what `client` meant. The marks may be newer than `seen`.
    pub(crate) fn check_target(
        &self,
        client: &ClientView,
        aim: &Aim,
        intent: Intent,
        seen: &Observation,
        mode: LineMode,
    ) -> Result<(), Change> {
        if self.driver.is_transferring() && self.exit_code.is_none() {
            return Err(Change::Transferring);
        }
        let mut expected = client
            .last_status
            .clone()
            .unwrap_or_else(|| Status { shell: self.driver.current_shell(), ..Status::default() });
        let others_typed_since =
            |inputs| self.driver.others_typed_since(inputs, Author::Client(client.client));
        let others_typed = others_typed_since(expected.inputs);
        // It does not mean a program whose end it has heard of or brought about, or that had yet to begin.
        let end = expected.command_id.and_then(|id| self.log.get(id)?.end);
        let knows_end =
            end.is_some_and(|end| Some(end.number) <= client.reported_end.max(Some(expected.ends)));
        let was_interrupted = end.is_some_and(|end| end.exit_code == Some(130))
            && expected.inputs != self.driver.inputs()
            && !others_typed;
        if expected.state == State::Running && (knows_end || was_interrupted) {
            expected.state = State::Unknown;
            expected.foreground = None;
        }
        // What a client says to a program that it knows of is no command, as a password for a new connection is not.
        let is_answer = expected.state != State::Unknown
            && expected.is_in_program()
            && self.driver.is_alive(expected.shell)
            && aim.local != Some(true);
        let place = if intent == Intent::Keys || is_answer {
            self.driver.check_shell(expected.shell, client.client)
        } else {
            self.driver.check_place(aim)
        };
        // A prompt hook can ask a question too.
        let is_hook_asking = seen.status.state.is_waiting() && self.latest_observation().settled;
        let is_others = |shell: &HookedShell| {
            shell.command > expected.command_id && shell.command_author != Some(Author::Client(client.client))
        };
        let now = Target {
            others_started: client.last_status.is_some() && self.driver.top().is_some_and(is_others),
            status: Status { command_id: self.log.latest().map(|record| record.id), ..seen.status.clone() },
            shell_change: place.err(),
            others_typed,
            others_just_typed: others_typed_since(seen.status.inputs),
            at_prompt: self.driver.is_at_prompt() && !is_hook_asking,
            has_persons_line: self.has_persons_line(),
            echoes: mode.echo,
            listens: seen.listens,
            full_screen: self.is_full_screen(),
        };
        let intent = if self.exit_code.is_some() { Intent::Keys } else { intent };
        same_target(&expected, &now, intent)
    }

    /// Whether the screen shows the start of a line that a person has typed.
    fn has_persons_line(&self) -> bool {
        let Some(typed) = self.driver.person_line().map(str::trim) else { return false };
        let line = self.screen.cursor_line();
        match self.driver.top() {
            // Keys that the shell has yet to draw count too.
            Some(shell) if shell.is_at_prompt() => {
                (shell.editing && !typed.is_empty()) || line != self.bare_prompt()
            }
            _ => !self.is_full_screen() && !typed.is_empty() && line.ends_with(typed),
        }
    }
}
