//! What each mark does to the shells and to the command log.

use super::offer::Offer;
use super::shell::Change;
use super::{Author, Effect, Phase, ShellDriver};
use crate::shell::{Dialect, Mark};
use crate::statements::leaves_shell;

impl ShellDriver {
    /// Returns true if a waiting call may have something to do now.
    pub(super) fn mark(&mut self, index: usize, key: &str, mark: Mark) -> bool {
        if let Mark::Copy(report) = mark {
            self.report(key, report);
            return true;
        }
        let is_offered = |offer: &Offer| offer.key == key && !offer.has_begun();
        let begins_offer = mark == Mark::Begin && self.offer.as_ref().is_some_and(is_offered);
        let is_below = index + 1 < self.shells.len();
        // A shell that has lost only its prompt's marks still announces the line that hooks it anew.
        let is_own_line = mark == Mark::Typed && (is_below || self.is_draining());
        if !(begins_offer || self.shells[index].accept_key(key)) || is_own_line {
            return false;
        }
        let was_receiving = self.shells.last_mut().is_some_and(|top| std::mem::take(&mut top.is_receiving));
        self.transfer_outlived(was_receiving && is_below);
        self.keep_shell_message(&mark);
        self.truncate(index + 1);
        match mark {
            Mark::Name(name) => self.named(&name),
            Mark::Send => self.fetched(true),
            Mark::Fetch => {
                self.fetched(false);
                return is_below;
            }
            Mark::Skip | Mark::Lost => self.skipped(mark == Mark::Lost),
            Mark::Amiss { what, detail } => self.found_amiss(&what, &detail),
            // zsh marks the end of a typed command before its hooks run.
            Mark::Pipes(codes) => self
                .effects
                .push(Effect::PipeStatus { id: self.shells[index].command.unwrap_or(self.commands), codes }),
            Mark::Begin if begins_offer => self.begin_offer(),
            Mark::Login { name, connection } => self.logged_in(&name, connection),
            Mark::Hello { announces, near } => self.hooked(announces, near),
            Mark::More if self.continues_unechoed() => {}
            mark => self.apply(mark),
        }
        true
    }

    /// The top shell has said who and where it is.
    fn logged_in(&mut self, name: &str, connection: String) {
        // It comes from another machine, and goes into every reply.
        let is_plain = |it: &char| it.is_alphanumeric() || "@._-\\$".contains(*it);
        let name: String = name.chars().filter(is_plain).take(100).collect();
        let host_in = |login: &str| login.rsplit('@').next().unwrap_or_default().to_owned();
        let (own_name, own_connection) = (self.config.own_login)();
        // `su` and `sudo` may drop `$SSH_CONNECTION`, so only another value means another login.
        let is_over = |other: &str| connection.is_empty() || connection == other;
        let is_own = name == own_name && is_over(&own_connection);
        let Some((shell, outer)) = self.shells.split_last_mut() else { return };
        let outside =
            outer.last().and_then(|it| it.machine.clone()).unwrap_or((host_in(&own_name), own_connection));
        self.nesting
            .identify(&name, !shell.hooks.direct && (host_in(&name) != outside.0 || !is_over(&outside.1)));
        shell.machine = Some((host_in(&name), if connection.is_empty() { outside.1 } else { connection }));
        shell.login = (!is_own).then_some(name);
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
        let dir = shell.cwd.clone();
        let change = shell.apply(mark);
        if dir.is_some() && dir != shell.cwd {
            let author = if shell.command.is_some() { shell.command_author } else { self.last_typist };
            shell.moved_by = author.map(|author| (shell.command.unwrap_or(self.commands + 1), author));
        }
        let Some(change) = change else { return };
        let editing = shell.editing;
        self.after_prompt = matches!(change, Change::PromptDrawn { .. });
        match change {
            Change::Began => drop(self.begin(None, self.last_typist.unwrap_or(Author::Person), false)),
            Change::Ended(code) => {
                let id = shell.command.take().unwrap_or(self.commands + 1);
                let before = self.current_shell();
                self.nesting.end_inside(self.shells.len());
                self.nesting.leaving = None;
                self.report_nesting(before);
                // From 128 on, it was a signal's doing.
                if (1..128).contains(&code) {
                    self.command_failed();
                }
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
            (shell.command, shell.command_author) = (Some(self.commands), Some(author));
            shell.amiss.clear();
        }
        if let Some(text) = &text {
            self.nesting.leaving = leaves_shell(text).then_some(author);
        }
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
