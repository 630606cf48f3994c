//! Carrying out the driver's effects on the screen and the log, with secrets masked on the way.

use term::output::Echo;
use term::screen::fills_row;

use super::Effect::Publish;
use super::SessionState;
use super::outcome::quote;
use crate::detect::Reports;
use crate::driver::{Author, Effect, ShellDriver};
use crate::protocol::{Kind, Who};
use crate::stream::Event;

/// Cancels an escape sequence that a program left open.
const CANCEL: &[u8] = b"\x18";
/// How much of the screen is kept of a nested shell that has ended.
const LAST_OUTPUT_LINES: usize = 6;
/// How far above the cursor the prompt of a typed command is looked for.
const MAX_TYPED_LINES: usize = 8;

impl SessionState {
    /// Gives the driver an event, and carries out the effects.
    pub(crate) fn drive<T>(&mut self, event: impl FnOnce(&mut ShellDriver) -> T) -> T {
        let result = event(&mut self.driver);
        for effect in self.driver.take_effects() {
            let Some(masking) = &mut self.masking else {
                self.apply(effect);
                continue;
            };
            if let Effect::Show { bytes, .. } = &effect
                && masking.is_on()
                && self.behavior.kind == Kind::Shared
            {
                self.effects.push(Publish(Event::Unmasked(bytes.clone())));
            }
            masking.filter(effect).into_iter().for_each(|effect| self.apply(effect));
        }
        result
    }

    pub(super) fn apply(&mut self, effect: Effect) {
        if !matches!(effect, Effect::Show { .. }) {
            self.screen.catch_up();
        }
        match effect {
            Effect::Write(bytes) => self.write(super::Effect::Write(bytes)),
            // A transfer that is being stopped has a deadline.
            Effect::DiscardInput => {
                self.effects.extend([super::Effect::DiscardInput, super::Effect::WakePump])
            }
            Effect::Show { bytes, transcript_from } => {
                self.screen.feed_lazily(&bytes);
                // Scrolled rows come before what follows the alternate screen, and after what precedes it.
                if self.log.transcript.is_alternate() {
                    self.keep_scrolled_rows();
                }
                if let Some(from) = transcript_from {
                    self.log.transcript.feed(&bytes[from..]);
                }
                self.keep_scrolled_rows();
                if !bytes.is_empty() {
                    self.effects.push(Publish(Event::Output(bytes)));
                }
            }
            Effect::Transcribe(bytes) => self.log.transcript.feed(&bytes),
            Effect::Seal => self.log.transcript.seal(),
            Effect::DropLine => self.log.transcript.drop_unfinished_line(),
            Effect::Began { id, text, author, wrapped } => {
                let text = text.unwrap_or_else(|| self.typed_line());
                let who = if author == Author::Person { Who::Person } else { Who::Agent };
                self.log.begin(id, &text, who, self.driver.host(), self.clock.now);
                if wrapped {
                    self.drop_held();
                }
                self.driver.name_command(id, &text, author);
                self.begin_drawing();
                self.before_command.cursor_hidden = self.screen.modes().cursor_hidden;
                self.before_command.alternate = self.screen.modes().alternate_screen;
                // A client's own input may hold several commands, and a wait covers them all.
                if wrapped || author == Author::Person {
                    self.echo = Echo::at(self.log.transcript.position());
                }
                self.effects.extend((!text.is_empty()).then_some(Publish(Event::Command(text))));
            }
            Effect::Discard => self.log.discard_latest(),
            Effect::PipeStatus { id, codes } => self.log.set_pipe_status(id, codes),
            Effect::Ended { id, exit_code } => {
                self.screen.feed(CANCEL);
                self.screen.end_frame();
                self.keep_scrolled_rows();
                self.keep_last_screen(exit_code);
                self.end_drawing();
                self.log.end(id, exit_code, self.clock.now);
                self.check_held();
                self.await_prompt(self.log.transcript.end());
                self.effects.extend(exit_code.map(|code| Publish(Event::Finished(code))));
            }
            Effect::PromptDrawn => {
                self.before_command.bare_prompt = self.screen.cursor_line();
                self.before_command.prompt_end = self.screen.cursor().x;
                self.prompt_hooks.end(&mut self.log.transcript, self.clock.now);
            }
            Effect::Hooked => {
                // The titles that a shell's prompt sets are no news.
                self.screen.announced_mut().begin_command();
                self.screen.announced_mut().end_command();
                // zsh has run the first prompt's hooks by now.
                self.await_prompt(self.log.origin().offset);
            }
            Effect::ShellEnded => {
                self.last_output_of_shell = Some(quote(&self.screen.last_lines(LAST_OUTPUT_LINES)))
            }
        }
    }

    /// The shell is on its way to a prompt, and what its hooks print begins at the offset `from`.
    fn await_prompt(&mut self, from: u64) {
        self.prompt_hooks.begin(from, self.driver.dir().unwrap_or(&self.start_dir), self.clock.now);
        self.checks_due = true;
        self.reports = Reports::None;
    }

    /// Adds what a command leaves on the alternate screen to its output. If the command failed, that
    /// screen was left on by accident, and is turned off.
    fn keep_last_screen(&mut self, exit_code: Option<i32>) {
        if !self.log.transcript.is_alternate() || !self.screen.modes().alternate_screen {
            return;
        }
        self.log.transcript.seal();
        let text = self.screen.text();
        self.log.transcript.feed(text.trim_start_matches('\n').as_bytes());
        if exit_code != Some(0) {
            self.apply(Effect::Show { bytes: self.screen.modes().reset_sequence(), transcript_from: None });
        }
    }

    /// The text after the prompt.
    fn typed_line(&self) -> String {
        let text = self.screen.last_typed_lines(MAX_TYPED_LINES);
        let lines = Vec::from_iter(text.lines());
        let first = lines.iter().rposition(|line| line.starts_with(&self.before_command.bare_prompt));
        let cols = usize::from(self.screen.size().cols);
        let ending = |line| if fills_row(line, cols) { "" } else { "\n" };
        let typed: String = lines[first.unwrap_or(lines.len().saturating_sub(1))..]
            .iter()
            .flat_map(|line| [*line, ending(line)])
            .collect();
        typed.strip_prefix(&self.before_command.bare_prompt).unwrap_or(&typed).trim().to_owned()
    }
}
