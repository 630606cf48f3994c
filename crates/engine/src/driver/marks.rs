//! What each mark does to the shells and to the command log.

use super::offer::Offer;
use super::shell::Change;
use super::{Author, Effect, Phase, ShellDriver};
use crate::shell::{Dialect, Mark};

impl ShellDriver {
    /// Returns true if a waiting call may have something to do now.
    pub(super) fn mark(&mut self, index: usize, key: &str, mark: Mark) -> bool {
        let is_offered = |offer: &Offer| offer.key == key && !offer.has_begun();
        let begins_offer = mark == Mark::Begin && self.offer.as_ref().is_some_and(is_offered);
        let is_below = index + 1 < self.shells.len();
        // A shell that has lost only its prompt's marks still announces the line that hooks it anew.
        if !(begins_offer || self.shells[index].accept_key(key)) || (is_below && mark == Mark::Typed) {
            return false;
        }
        self.keep_shell_message(&mark);
        self.truncate(index + 1);
        match mark {
            Mark::Name(name) => self.named(&name),
            Mark::Send => self.fetched(true),
            Mark::Fetch => {
                self.fetched(false);
                return is_below;
            }
            Mark::Skip => self.skipped(),
            // zsh marks the end of a typed command before its hooks run.
            Mark::Pipes(codes) => self
                .effects
                .push(Effect::PipeStatus { id: self.shells[index].command.unwrap_or(self.commands), codes }),
            Mark::Begin if begins_offer => self.begin_offer(),
            Mark::Login { name, connection } => {
                // It comes from another machine, and goes into every reply.
                let is_plain = |it: &char| it.is_alphanumeric() || "@._-\\$".contains(*it);
                let name: String = name.chars().filter(is_plain).take(100).collect();
                self.shells[index].login = (!(self.config.is_local)(&name, &connection)).then_some(name);
            }
            Mark::Hello { announces, near } => self.hooked(announces, near),
            Mark::More if self.continues_unechoed() => {}
            mark => self.apply(mark),
        }
        true
    }

    pub(super) fn unknown_mark(&mut self, key: &str, mark: Option<Mark>, raw: &[u8]) {
        match &self.abandoned {
            Some((hooks, dialect)) if hooks.owns(key) => {
                if mark == Some(Mark::Send) {
                    self.effects.push(Effect::Write(dialect.payload("").into()));
                    self.abandoned = None;
                }
            }
            _ => self.text(raw),
        }
    }

    pub(super) fn apply(&mut self, mark: Mark) {
        let Some(shell) = self.shells.last_mut() else { return };
        let Some(change) = shell.apply(mark) else { return };
        let editing = shell.editing;
        self.after_prompt = matches!(change, Change::PromptDrawn { .. });
        match change {
            Change::Began => drop(self.begin(None, self.last_typist.unwrap_or(Author::Person), false)),
            Change::Ended(code) => {
                let id = shell.command.take().unwrap_or(self.commands + 1);
                let before = self.current_shell();
                self.nesting.end_inside(self.shells.len());
                self.report_nesting(before);
                self.effects.push(Effect::Ended { id, exit_code: Some(code) });
            }
            Change::TriggerSpent => {
                self.reveal();
                self.pass_over_offer();
            }
            Change::PromptBegins => self.effects.push(Effect::Seal),
            Change::PromptDrawn { redrawn } => {
                self.effects.extend(redrawn.then_some(Effect::DropLine));
                self.effects.extend((!editing).then_some(Effect::PromptDrawn));
            }
        }
    }

    pub(super) fn begin(&mut self, text: Option<String>, author: Author, wrapped: bool) -> u64 {
        self.commands += 1;
        if let Some(shell) = self.shells.last_mut() {
            shell.command = Some(self.commands);
        }
        self.command_author = Some(author);
        self.after_prompt = false;
        self.effects.push(Effect::Began { id: self.commands, text, author, wrapped });
        self.commands
    }

    /// A line that the shell refused was never announced, but the shell's message is that line's output.
    fn keep_shell_message(&mut self, mark: &Mark) {
        if let Some(message) = self.message.take()
            && matches!(mark, Mark::End { .. } | Mark::Prompt { .. })
            && let Some(shell) = self.shells.last_mut()
            && matches!(shell.dialect, Some(Dialect::Bash | Dialect::Zsh))
            && shell.apply(Mark::Typed).is_some()
        {
            self.begin(Some(String::new()), self.last_typist.unwrap_or(Author::Person), false);
            self.effects.push(Effect::Transcribe(message));
        }
    }

    /// At a continuation prompt: returns true if the kernel has already echoed the next line, as it
    /// does for a shell with no line editor. Waiting for that echo would lose a line of output.
    fn continues_unechoed(&mut self) -> bool {
        if self.phase() != Some(Phase::Running { wrapped: false }) {
            return false;
        }
        self.effects.push(Effect::DropLine);
        let has_more = self.echoed_lines > 0;
        self.echoed_lines = self.echoed_lines.saturating_sub(1);
        has_more
    }
}
