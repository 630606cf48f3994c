//! Finding nested shells, typing hooks into them, and dropping those that have ended.

use super::nesting::Sighting;
use super::{Author, Effect, HookedShell, Phase, ShellDriver};
use crate::kernel::LineMode;
use crate::protocol::ShellId;
use crate::shell::{Dialect, Hooks};

impl ShellDriver {
    /// Handles a shell's prompt that has no marks.
    pub(super) fn sight(&mut self, sighting: Sighting) {
        let depth = self.shells.len();
        let mut started_by = self.last_typist;
        if let Some(shell) = self.shells.last_mut() {
            let is_same = !sighting.relay && shell.image() == Some(sighting.image);
            match shell.phase() {
                Phase::Starting => started_by = None,
                Phase::Running { .. } => started_by = shell.command_author,
                Phase::Installing => return self.truncate(depth - 1),
                // It took no command, and yet there is another prompt: it has ended, and the shell
                // outside it has no hooks to say so.
                _ if !is_same && shell.hooks.nested => {
                    self.truncate(depth - 1);
                    return self.nesting.end_inside(depth - 1);
                }
                _ => {
                    shell.set_phase(Phase::Running { wrapped: false });
                    started_by = Some(Author::Person);
                    self.pass_over_offer();
                }
            }
            if is_same {
                return;
            }
        }
        let left = self.nesting.sight(sighting, depth, started_by);
        self.end_unmarked(left);
    }

    /// Ends the shells behind a relay that has gone, just before typing. The shell outside may print its
    /// mark long after, and until then something on this machine would get what is typed.
    /// `mode` is that of our own terminal, which a relay takes out of raw mode shortly before its process ends.
    pub fn check_relay(&mut self, mode: LineMode, is_gone: impl FnOnce(u32) -> bool) {
        // ssh's own `~C` reads a line too, but only after keys were pressed.
        let is_unedited =
            |shell: &HookedShell| shell.phase() == Phase::Prompt { drawn: true } && !shell.editing;
        let is_untouched = self.top().is_some_and(is_unedited) || self.nesting.is_untouched();
        if let Some((pid, depth)) = self.nesting.raw_relay()
            && ((mode != LineMode::RAW && is_untouched) || is_gone(pid))
        {
            let before = self.current_shell();
            self.end_unmarked(depth);
            self.nesting.end_inside(depth);
            self.report_nesting(before);
        }
    }

    /// Ends all but the outer `depth` hooked shells, and their commands, though no mark has said so.
    fn end_unmarked(&mut self, depth: usize) {
        if let Some(id) = self.shells[depth..].iter().find_map(|shell| shell.command) {
            self.effects.push(Effect::Ended { id, exit_code: None });
        }
        self.truncate(depth);
    }

    /// Starts to hook the shell whose prompt was sighted. If its dialect is not known, it is asked.
    /// `hidden`: we cannot see its processes.
    pub(super) fn adopt(&mut self, dialect: Option<Dialect>, relay: bool, hidden: bool) {
        let mut hooks = Hooks::new((self.config.new_secret)(), self.config.private);
        hooks.nested = true;
        hooks.direct = !relay;
        hooks.monitor = hidden.then(self.config.new_secret);
        self.has_monitored |= hidden;
        let probe = hooks.probe();
        tracing::debug!("hooking a nested shell: {dialect:?}, relay {relay}");
        self.shells.push(HookedShell::new(hooks, dialect, Phase::Installing));
        if dialect.is_some() { self.install() } else { self.type_hidden(probe) }
    }

    /// The top shell has answered the probe.
    pub(super) fn named(&mut self, name: &str) {
        let Some(shell) = self.shells.last_mut().filter(|shell| shell.dialect.is_none()) else { return };
        shell.dialect = Dialect::of_answer(name);
        match shell.dialect {
            Some(Dialect::Fish | Dialect::PowerShell) => self.install(),
            Some(_) => {}
            None if name.split(';').next().is_some_and(crate::shell::is_shell) => {
                self.abandoned = self.shells.pop().map(|shell| (shell.hooks, Dialect::Posix));
                self.nesting.set_foreign();
                self.erase_prompt();
            }
            None => self.truncate(self.shells.len() - 1),
        }
    }

    /// Types the line that makes the top shell ask for its hooks.
    pub(super) fn install(&mut self) {
        let Some(shell) = self.shells.last_mut() else { return };
        let Some(dialect) = shell.dialect else { return };
        shell.set_phase(Phase::Installing);
        let line = dialect.bootstrap(&shell.hooks);
        self.type_hidden(line);
    }

    pub(super) fn hooked(&mut self, announces: bool, near: bool) {
        let Some(shell) = self.shells.last_mut() else { return };
        let was_typed = shell.phase() == Phase::Installing;
        shell.announces = announces;
        shell.near = near;
        shell.return_to_prompt();
        if was_typed {
            self.erase_prompt();
        }
        self.after_prompt = false;
        self.effects.extend([Effect::Seal, Effect::Hooked]);
    }

    /// Keeps only the outer `depth` hooked shells.
    pub(super) fn truncate(&mut self, depth: usize) {
        if depth >= self.shells.len() {
            return;
        }
        tracing::debug!("hooked shells: {} -> {depth}", self.shells.len());
        let Some(top) = self.shells.drain(depth..).next_back() else { return };
        self.pass_over_offer();
        if top.owes_answer() {
            self.reveal();
            // What we typed may be waiting for the outer shell.
            self.signalled();
            self.abandoned = Some((top.hooks, top.dialect.unwrap_or(Dialect::Posix)));
        }
    }

    pub(super) fn report_nesting(&mut self, before: ShellId) {
        let now = self.current_shell();
        if now != before {
            tracing::debug!("innermost shell: {before:?} -> {now:?}");
        }
        self.effects.extend((!self.nesting.contains(before)).then_some(Effect::ShellEnded));
    }
}
