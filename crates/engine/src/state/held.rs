//! Lines that wait for a program to read them.
//!
//! What a program leaves unread in the terminal goes to the shell after it. So its lines are kept here, and
//! each is typed when the program waits for it. If it ends first, the rest are dropped and counted.

use std::time::Duration;

use super::SessionState;
use crate::detect::Observation;
use crate::driver::Author;
use crate::input::{END_OF_INPUT, has_altered, quote_tabs};
use crate::kernel::LineMode;
use crate::prompt::{PromptKind, prompt_kind};
use crate::protocol::{ClientId, Notice, ShellId, State, Status};

/// A program that has asked for single keys, and read all so far, gets more after this long.
const RAW_PATIENCE: Duration = Duration::from_secs(1);
/// Most programs want their next line at once, so for this long the kernel is asked with no pause.
const EAGER: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(super) struct HeldLines {
    /// With a carriage return for each Enter. `text[next..]` is still to be typed.
    text: String,
    next: usize,
    /// How many lines have been typed.
    sent: usize,
    /// The line that was typed last and the prompt before it, while its Enter is still to come.
    open_line: Option<(String, String)>,
    client: ClientId,
    /// They are for this shell, or for the command that it runs.
    shell: ShellId,
    is_for_shell: bool,
    command: Option<u64>,
}

impl SessionState {
    /// Keeps `keys` for the reader that `status` shows, after any that are kept already.
    pub(crate) fn hold(&mut self, keys: &str, client: ClientId, status: &Status) {
        if self.held.as_ref().is_some_and(|held| held.client != client) {
            self.drop_held();
        }
        if self.held.is_none() {
            self.schedule.add_waiter();
        }
        let (shell, is_for_shell, command) = (status.shell, !status.is_in_program(), status.command_id);
        let new = || HeldLines { client, shell, is_for_shell, command, ..HeldLines::default() };
        self.held.get_or_insert_with(new).text += keys;
        self.revision += 1;
        self.request_sample(Duration::ZERO);
    }

    /// How many bytes are held. It is not 0 while any key is.
    pub(crate) fn held_bytes(&self) -> usize {
        self.held.as_ref().map_or(0, |held| held.text.len() - held.next + 1)
    }

    pub(super) fn drop_held(&mut self) {
        let Some(HeldLines { text, next, sent, .. }) = self.held.take() else { return };
        self.schedule.remove_waiter();
        let left = text[next..].trim_end_matches(char::from(END_OF_INPUT)).split_terminator('\r').count();
        self.notices.extend((left > 0).then_some(Notice::LinesNotSent { sent, total: sent + left }));
    }

    /// Drops the lines if marks show that their reader has ended.
    pub(super) fn check_held(&mut self) {
        let has_ended = |held: &HeldLines| {
            let end = held.command.and_then(|id| self.log.get(id)?.end);
            !self.driver.is_alive(held.shell) || (end.is_some() && !held.is_for_shell)
        };
        if self.held.as_ref().is_some_and(has_ended) {
            self.drop_held();
        }
    }

    /// Types the next line if `seen` shows that its reader waits for it. The session is not at rest until
    /// the last has had its effect.
    pub(super) fn release_held(&mut self, seen: &mut Observation) {
        // While a relay is in front, the mode may be that of the terminal behind it.
        let own_mode = if seen.relay || seen.hidden { LineMode::RAW } else { seen.mode };
        // A busy relay's child, such as a proxy, may seem to be in front, but does not take the terminal.
        let is_taken = own_mode != LineMode::RAW || seen.status.state.is_waiting();
        let is_gone = |relay| is_taken && seen.pid.is_some_and(|front| front != relay);
        self.drive(|driver| driver.check_relay(own_mode, is_gone));
        self.check_held();
        let Some(held) = &self.held else { return };
        let Observation { status, mode, .. } = &*seen;
        if !status.is_in_program() && status.shell == held.shell && !held.is_for_shell {
            return self.drop_held();
        }
        // Where the kernel shows nothing, a pause in the output is all that there is to go by.
        let may_read = seen.listens || status.guessed || (!mode.canonical && seen.since_io >= RAW_PATIENCE);
        if seen.settled && (status.state != State::Running || may_read || held.open_line.is_some()) {
            self.type_held(seen);
        }
        if self.clock.now < self.clock.last_input + EAGER {
            self.schedule.request(self.clock.now, Duration::ZERO);
        }
        (seen.settled, seen.takes_a_line, seen.status.state) = (false, false, State::Running);
    }

    fn type_held(&mut self, seen: &Observation) {
        let Some(mut held) = self.held.take() else { return };
        let mut is_altered = false;
        let keys = match held.open_line.take() {
            Some((line, prompt)) => {
                let is_shown = !self.is_full_screen() && seen.status.state != State::NeedsPassword;
                is_altered = is_shown && has_altered(&line, &prompt, &self.screen.last_lines(1));
                (if is_altered { "\x15" } else { "\r" }).into()
            }
            None => {
                let piece = held.text[held.next..]
                    .split_inclusive(['\r', END_OF_INPUT.into()])
                    .next()
                    .unwrap_or_default();
                held.next += piece.len();
                held.sent += 1;
                let is_editor = matches!(prompt_kind(&seen.line), PromptKind::Repl | PromptKind::Shell);
                // A relay is raw whatever is behind it, and what shows no prompt there only takes lines in.
                let takes_keys = !(seen.mode.canonical || (seen.relay && seen.line.is_empty()));
                // A program that reads keys may take an Enter that comes with them for part of a paste.
                match piece.strip_suffix('\r') {
                    Some(line) if !line.is_empty() && takes_keys && (!is_editor || line.contains('\t')) => {
                        held.open_line = Some((line.into(), self.screen.last_lines(1)));
                        quote_tabs(line, &seen.line, seen.mode.signals)
                    }
                    _ => piece.to_owned(),
                }
            }
        };
        self.press(keys.as_bytes(), Author::Client(held.client), seen.mode);
        if is_altered {
            self.notices.push(Notice::TabNotTaken);
            (held.sent, held.next) = (held.sent - 1, held.next - 1);
        }
        let is_done = is_altered || (held.next == held.text.len() && held.open_line.is_none());
        self.held = Some(held);
        if is_done {
            self.drop_held();
        }
    }
}
