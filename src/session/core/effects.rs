//! Carrying out the driver's effects on the screen and the log, with secrets masked on the way.

use std::borrow::Cow;
use std::time::Instant;

use engine::kernel::LineMode;
use engine::protocol::{Kind, State, Who, hides_input};
use engine::stream::Event;
use policy::secrets::Secret;
use term::output::Echo;
use term::screen::fills_row;

use super::Core;
use super::outcome::quote;
use crate::session::driver::{Author, Effect, ShellDriver};
use crate::session::masking::Masking;
use crate::session::pump::Task;
use crate::session::report::Reports;

/// Cancels an escape sequence that a program left open.
const CANCEL: &[u8] = b"\x18";
const CLEAR_SCREEN: &[u8] = b"\x1b[m\x1b[H\x1b[J";
/// How much of the screen is kept of a nested shell that has ended.
const LAST_OUTPUT_LINES: usize = 6;
/// How far above the cursor the prompt of a typed command is looked for.
const MAX_TYPED_LINES: usize = 8;

impl Core {
    /// Gives the driver an event, and carries out the effects.
    pub fn drive<T>(&mut self, event: impl FnOnce(&mut ShellDriver) -> T) -> T {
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
                self.tasks.push(Task::Publish(Event::Unmasked(bytes.clone())));
            }
            masking.filter(effect).into_iter().for_each(|effect| self.apply(effect));
        }
        result
    }

    /// Returns true if any of them was new.
    pub fn learn(&mut self, secrets: Vec<Secret>) -> bool {
        !secrets.is_empty() && self.masking.as_mut().is_some_and(|masking| masking.learn(secrets))
    }

    /// Masks what was on the screen before it was known for a secret.
    pub fn mask_screen(&mut self) {
        let Some(masking) = self.masking.as_ref().filter(|masking| masking.is_on()) else { return };
        self.screen.catch_up();
        let drawing = String::from_utf8_lossy(&self.screen.repaint()).into_owned();
        if let Cow::Owned(masked) = masking.secrets().mask(&drawing) {
            let bytes = [CLEAR_SCREEN, masked.as_bytes()].concat();
            self.apply(Effect::Show { bytes, transcript_from: None });
        }
    }

    /// Learns a password from keystrokes that are about to be written.
    pub fn note_keys(&mut self, keys: &[u8], mode: LineMode) {
        let (latest, revision) = &self.observation;
        let is_asked = latest.status.state == State::NeedsPassword && *revision == self.revision();
        if let Some(masking) = &mut self.masking {
            let is_hidden = is_asked || hides_input(mode, &self.screen.cursor_line());
            masking.typed(keys, is_hidden && !self.driver.is_at_prompt());
        }
    }

    /// Writes a person's keystrokes.
    pub fn press(&mut self, keys: &[u8], mode: LineMode) {
        self.note_keys(keys, mode);
        self.drive(|driver| driver.keys(keys, Author::Person, mode.canonical));
    }

    /// When to show what is held back as the possible start of a secret.
    pub fn release_due(&self) -> Option<Instant> {
        Some(self.activity.last_output + self.masking.as_ref()?.hold_time()?)
    }

    /// Shows what is held back. With `is_last`, no output will follow.
    pub fn release(&mut self, is_last: bool) {
        let release = if is_last { Masking::flush } else { Masking::release };
        if let Some(effect) = self.masking.as_mut().and_then(release) {
            self.activity.revision += 1;
            self.apply(effect);
        }
    }

    fn apply(&mut self, effect: Effect) {
        if !matches!(effect, Effect::Show { .. }) {
            self.screen.catch_up();
        }
        match effect {
            Effect::Write(bytes) => self.write(&bytes),
            Effect::Show { bytes, transcript_from } => {
                self.screen.feed_lazily(&bytes);
                if let Some(from) = transcript_from {
                    self.log.transcript.feed(&bytes[from..]);
                }
                self.tasks.extend((!bytes.is_empty()).then_some(Task::Publish(Event::Output(bytes))));
            }
            Effect::Transcribe(bytes) => self.log.transcript.feed(&bytes),
            Effect::Seal => self.log.transcript.seal(),
            Effect::DropLine => self.log.transcript.drop_unfinished_line(),
            Effect::Began { id, text, author, wrapped } => {
                let text = text.unwrap_or_else(|| self.typed_line());
                let who = if author == Author::Person { Who::Person } else { Who::Agent };
                self.log.begin(id, &text, who, Instant::now());
                self.cursor_was_hidden = self.screen.modes().cursor_hidden;
                self.was_alternate = self.screen.modes().alternate_screen;
                // A client's own input may hold several commands, and a wait covers them all.
                if wrapped || author == Author::Person {
                    self.echo = Echo::at(self.log.transcript.position());
                }
                self.tasks.extend((!text.is_empty()).then_some(Task::Publish(Event::Command(text))));
            }
            Effect::Discard => self.log.discard_latest(),
            Effect::PipeStatus { id, codes } => self.log.set_pipe_status(id, codes),
            Effect::Ended { id, exit_code } => {
                self.screen.feed(CANCEL);
                self.screen.end_frame();
                self.keep_last_screen(exit_code);
                self.log.end(id, exit_code, Instant::now());
                self.reports = Reports::None;
                let dir = self.driver.dir().unwrap_or(&self.start_dir);
                self.prompt_hooks.begin(self.log.transcript.end(), dir);
                self.checks_due = true;
                self.tasks.extend(exit_code.map(|code| Task::Publish(Event::Finished(code))));
            }
            Effect::PromptDrawn => {
                self.bare_prompt = self.screen.cursor_line();
                self.prompt_end = self.screen.cursor().x;
                self.prompt_hooks.end(&mut self.log.transcript);
            }
            Effect::Hooked => {
                let dir = self.driver.dir().unwrap_or(&self.start_dir);
                // zsh has run the first prompt's hooks by now.
                self.prompt_hooks.begin(self.log.origin().offset, dir);
                self.checks_due = true;
                self.reports = Reports::None;
            }
            Effect::ShellEnded => {
                self.last_output_of_shell = Some(quote(&self.screen.last_lines(LAST_OUTPUT_LINES)))
            }
        }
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
        let first = lines.iter().rposition(|line| line.starts_with(&self.bare_prompt));
        let cols = usize::from(self.screen.size().cols);
        let ending = |line| if fills_row(line, cols) { "" } else { "\n" };
        let typed: String = lines[first.unwrap_or(lines.len().saturating_sub(1))..]
            .iter()
            .flat_map(|line| [*line, ending(line)])
            .collect();
        typed.strip_prefix(&self.bare_prompt).unwrap_or(&typed).trim().to_owned()
    }
}
