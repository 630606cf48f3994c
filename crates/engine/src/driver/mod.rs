//! The state machine that drives a session's shells. It does no I/O and reads no clock.
//!
//! Output, keys and observations go in, and [`Effect`]s come out for the session to carry out.
//! Hooked shells nest, so they form a stack. Only the top one is active: those below are running
//! the command that started it, and a mark from one of them means that all above it are gone.
//! A [`Delivery`] takes one command through the driver. ARCHITECTURE.md has the diagrams.

mod amiss;
mod delivery;
mod echo;
mod effect;
mod marks;
mod nesting;
mod offer;
mod place;
mod shell;
mod stack;
#[cfg(test)]
mod tests;
mod text;
mod transfer;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use delivery::{Delivery, Refusal, START_TIMEOUT, Step};
pub use effect::Effect;
pub use place::Aim;
pub use shell::{HookedShell, Process};

use self::echo::{EchoSuppressor, ShellMessage};
use self::nesting::{Nesting, Sighting};
use self::offer::Offer;
use self::transfer::Transfer;
use crate::command_log::MAX_TEXT_BYTES;
use crate::detect::{Candidate, Observation};
use crate::input::{Change, END_OF_INPUT, INTERRUPT_KEYS, plain_controls};
use crate::kernel::LineMode;
use crate::protocol::{ClientId, ShellId};
use crate::shell::{Dialect, Hooks, Phase, Piece, Scanner};
use crate::statements;

/// How long a shell may stay silent after we typed to it, before we show what it has printed.
const SUPPRESS_TIMEOUT: Duration = Duration::from_secs(5);
/// How much of the end of a typed line is looked at.
const MAX_NOTED_BYTES: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Client(ClientId),
    Person,
}

pub struct Config {
    /// Where hooks look for the command file.
    pub folder: PathBuf,
    /// See [`Hooks::private`].
    pub private: bool,
    /// See [`crate::protocol::Behavior::discard_typed_line`].
    pub discard_typed_line: bool,
    /// Gives the secret for a nested shell's marks.
    pub new_secret: fn() -> String,
    /// The server's `user@host` and `$SSH_CONNECTION`.
    pub own_login: Box<dyn Fn() -> (String, String) + Send>,
    /// What the session runs in place of a shell.
    pub command: Option<String>,
}

pub struct ShellDriver {
    config: Config,
    /// The session's own command, if that opens a shell on another machine or in a container.
    connection: Option<String>,
    shells: Vec<HookedShell>,
    nesting: Nesting,
    offer: Option<Offer>,
    transfer: Transfer,
    /// The last shell that we gave up on before it answered. What we typed may still make it, or
    /// another shell, ask for a script, and that must not wait for ever.
    abandoned: Option<(Hooks, Dialect)>,
    /// Set while the echo of our own typing is hidden.
    suppressor: Option<EchoSuppressor>,
    /// The end of the line that we typed has been echoed, so the link is alive.
    echoed: bool,
    /// The prompt is drawn, and no text has followed it.
    after_prompt: bool,
    message: ShellMessage,
    /// How many more lines of the latest input the kernel has already echoed.
    echoed_lines: usize,
    last_typist: Option<Author>,
    /// The last keys did not end their line.
    is_line_open: bool,
    /// The last input was our answer to a command's query. If that went unread, it is on the shell's line.
    may_have_stray_answer: bool,
    /// What a person has typed, if they have pressed any key since the last line ended.
    person_line: Option<String>,
    /// How many inputs there had been when the last typist took over from someone else.
    typist_since: u64,
    commands: u64,
    inputs: u64,
    exited: bool,
    /// A shell was asked to start a monitor, so the output may hold reports from now on.
    has_monitored: bool,
    scanner: Scanner,
    effects: Vec<Effect>,
}

impl ShellDriver {
    /// `root` is the session's own shell, if that was started with hooks.
    pub fn new(config: Config, root: Option<(Hooks, Dialect)>) -> Self {
        let root = root.map(|(hooks, dialect)| HookedShell::new(hooks, Some(dialect), Phase::Starting));
        let mut nesting = Nesting::default();
        nesting.command = config.command.clone().unwrap_or_default();
        Self {
            connection: config.command.clone().filter(|command| statements::connects(command)),
            config,
            shells: Vec::from_iter(root),
            nesting,
            person_line: None,
            offer: None,
            transfer: Transfer::default(),
            abandoned: None,
            suppressor: None,
            echoed: false,
            after_prompt: false,
            message: ShellMessage::default(),
            echoed_lines: 0,
            last_typist: None,
            is_line_open: false,
            may_have_stray_answer: false,
            typist_since: 0,
            commands: 0,
            inputs: 0,
            exited: false,
            has_monitored: false,
            scanner: Scanner::default(),
            effects: Vec::new(),
        }
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    /// The innermost hooked shell.
    pub fn top(&self) -> Option<&HookedShell> {
        self.shells.last()
    }

    pub fn phase(&self) -> Option<Phase> {
        self.top().map(HookedShell::phase)
    }

    pub fn is_at_prompt(&self) -> bool {
        self.top().is_some_and(HookedShell::is_at_prompt)
    }

    /// Whether the shell is on its way to a prompt.
    pub fn is_before_prompt(&self) -> bool {
        matches!(self.phase(), Some(Phase::Starting | Phase::Prompt { drawn: false }))
    }

    /// Whether the prompt is drawn and nothing can have been typed at it.
    pub fn is_at_clean_prompt(&self) -> bool {
        self.top().is_some_and(|shell| shell.phase() == Phase::Prompt { drawn: true } && !shell.touched)
    }

    pub fn is_suppressing(&self) -> bool {
        self.suppressor.is_some()
    }

    /// Whether the screen is yet to show the shell's response to what we typed.
    pub fn awaits_response(&self) -> bool {
        self.is_suppressing() || (self.top().is_some_and(HookedShell::owes_answer) && !self.echoed)
    }

    /// Whether the shell has been silent about what we typed for so long that we show its output.
    pub fn is_stalled(&self) -> bool {
        !self.is_suppressing() && self.top().is_some_and(HookedShell::owes_answer)
    }

    pub fn is_in_sh(&self) -> bool {
        self.top().is_some_and(|shell| shell.dialect == Some(Dialect::Posix))
    }

    pub fn current_shell(&self) -> ShellId {
        self.nesting.current()
    }

    pub fn shell_is_guess(&self) -> bool {
        self.nesting.current_is_guess()
    }

    pub fn has_monitored(&self) -> bool {
        self.has_monitored
    }

    /// Whether the innermost shell has answered the probe with the name of one that we have no hooks for.
    pub fn is_in_foreign_shell(&self) -> bool {
        self.nesting.current_is_foreign(self.shells.len())
    }

    /// The terminal is in raw mode, though its shell is back at the prompt.
    pub fn found_raw(&mut self) {
        if let Some(shell) = self.shells.last_mut().filter(|shell| shell.hooks.direct) {
            shell.hooks.left_raw = true;
        }
    }

    pub fn inputs(&self) -> u64 {
        self.inputs
    }

    /// Whether anyone but `author` has typed since the count of inputs was `inputs`.
    pub fn others_typed_since(&self, inputs: u64, author: Author) -> bool {
        inputs < if self.last_typist == Some(author) { self.typist_since } else { self.inputs }
    }

    /// Whether a shell is due to read a script from the terminal, and would discard what is typed.
    pub fn would_discard_keys(&self) -> bool {
        self.top().is_some_and(|shell| shell.owes_answer() && !shell.near)
    }

    pub fn is_alive(&self, shell: ShellId) -> bool {
        self.nesting.contains(shell)
    }

    /// Refuses input that `client` meant for `shell`, if another shell would get it.
    pub fn check_shell(&self, shell: ShellId, client: ClientId) -> Result<(), Change> {
        if !self.nesting.contains(shell) {
            Err(Change::ShellEnded)
        } else if !self.nesting.all_inside_started_by(shell, Author::Client(client)) {
            Err(Change::ShellStarted)
        } else {
            Ok(())
        }
    }

    pub fn dir(&self) -> Option<&Path> {
        self.shells.iter().rev().find_map(|shell| shell.cwd.as_deref())
    }

    pub fn local_dir(&self) -> Option<&Path> {
        self.shells.iter().rev().filter(|shell| shell.near).find_map(|shell| shell.cwd.as_deref())
    }

    pub fn login(&self) -> Option<&str> {
        self.top()?.login.as_deref()
    }

    /// Of the hooked shells, or of the relays that they are behind.
    pub fn images(&self) -> Vec<u64> {
        self.shells.iter().filter_map(HookedShell::image).collect()
    }

    /// Takes the terminal's output. Returns true if it held a mark.
    pub fn output(&mut self, bytes: &[u8]) -> bool {
        let mut marked = false;
        let mut scanner = std::mem::take(&mut self.scanner);
        scanner.scan(bytes, |piece| match piece {
            Piece::Text(text) => self.text(text),
            Piece::Mark { key, mark, raw } => match self.shells.iter().position(|it| it.hooks.owns(key)) {
                Some(index) => marked |= mark.is_some_and(|mark| self.mark(index, key, mark)),
                None => self.unknown_mark(key, mark, raw),
            },
        });
        self.scanner = scanner;
        marked
    }

    /// Takes keystrokes, and writes them. `canonical`: the kernel echoes them at once.
    pub fn keys(&mut self, bytes: &[u8], author: Author, canonical: bool) {
        let lines = bytes.iter().filter(|byte| b"\r\n".contains(byte)).count();
        let has_interrupt = bytes.iter().any(|byte| INTERRUPT_KEYS.contains(byte));
        if self.is_transferring() {
            return self.keys_in_transfer(has_interrupt);
        }
        self.is_line_open = !matches!(bytes.last(), Some(b'\r' | b'\n' | 0x03));
        if std::mem::take(&mut self.may_have_stray_answer)
            && author != Author::Person
            && self.top().is_some_and(|it| it.is_at_prompt() && it.dialect != Some(Dialect::PowerShell))
        {
            // With nothing to erase, Ctrl+U would ring the bell.
            self.effects.push(Effect::Write(b" \x15".into()));
        }
        if let Some((shell, outer)) = self.shells.split_last_mut() {
            shell.typed(lines > 0, has_interrupt);
            // What it leaves unread goes to one of them.
            outer.iter_mut().for_each(|shell| shell.touched = true);
        }
        if let Some(offer) = &mut self.offer {
            offer.interrupted |= has_interrupt;
        }
        self.nesting.typed();
        self.note_line(bytes, author);
        if self.last_typist.replace(author) != Some(author) {
            self.typist_since = self.inputs;
        }
        self.inputs += 1;
        self.echoed_lines = if canonical { lines.saturating_sub(1) } else { 0 };
        self.message = ShellMessage::about(bytes);
        self.effects.push(Effect::Write(bytes.to_vec()));
    }

    /// The terminal has answered a command's query.
    pub fn answered(&mut self) {
        self.may_have_stray_answer = !self.is_line_open;
    }

    /// Follows the line that is being typed, for whose it is and whether it asks a shell to end.
    fn note_line(&mut self, bytes: &[u8], author: Author) {
        let last = &bytes[bytes.len().saturating_sub(MAX_NOTED_BYTES)..];
        let text = plain_controls(&String::from_utf8_lossy(last));
        // What ends a program that we cannot name is not known, so any input to it may.
        let asks = text.as_bytes() == [END_OF_INPUT]
            || text.ends_with("~.")
            || text.ends_with("~\x1a")
            || self.shell_is_guess();
        if asks || statements::leaves_shell(&text.replace('\r', "\n")) {
            self.nesting.leaving = Some(author);
        } else if !matches!(bytes, b"\r" | b".") {
            self.nesting.leaving = None;
        }
        if author == Author::Person {
            self.person_line.get_or_insert_default();
        }
        for key in text.chars() {
            match (key, &mut self.person_line) {
                ('\r' | '\n' | '\x03' | '\x15', _) => self.person_line = None,
                ('\x7f' | '\x08', Some(line)) => drop(line.pop()),
                (_, line) if author == Author::Person && !text.starts_with('\x1b') => {
                    let line = line.get_or_insert_default();
                    line.drain(..line.ceil_char_boundary(line.len().saturating_sub(MAX_NOTED_BYTES)));
                    line.push(key);
                }
                _ => {}
            }
        }
    }

    pub fn person_line(&self) -> Option<&str> {
        self.person_line.as_deref()
    }

    /// `client` has signalled the program in front, which may be a relay.
    pub fn asked_to_end(&mut self, client: ClientId) {
        self.nesting.leaving = Some(Author::Client(client));
    }

    /// Takes the text of command `id` as the log has it. That of a typed one is known only to the screen.
    pub fn name_command(&mut self, id: u64, text: &str, author: Author) {
        if self.top().is_some_and(|shell| shell.command == Some(id)) && statements::leaves_shell(text) {
            self.nesting.leaving = Some(author);
        }
        text[..text.floor_char_boundary(MAX_TEXT_BYTES)].clone_into(&mut self.nesting.command);
    }

    pub fn has_more_outside(&self) -> bool {
        self.nesting.has_more_outside()
    }

    /// A signal or a resize may make the shell do something, as a key may.
    pub fn signalled(&mut self) {
        if let Some(shell) = self.shells.last_mut() {
            shell.touched = true;
        }
    }

    pub fn identify(&mut self, process: Process) {
        if let Some(shell) = self.shells.last_mut() {
            shell.process.get_or_insert(process);
        }
    }

    /// Takes what the kernel and the screen show, for what marks cannot tell.
    pub fn observe(&mut self, observation: &Observation) {
        if observation.caught_up && observation.since_io > SUPPRESS_TIMEOUT {
            self.abandon_transfer();
            self.reveal();
        }
        let Some(image) = observation.image else { return };
        let Observation { relay, hidden, mode, line, status, .. } = observation;
        let leads_away =
            *relay && *hidden && status.foreground.as_deref().is_some_and(statements::leads_away);
        let raw_relay = observation.pid.filter(|_| *relay && *hidden && *mode == LineMode::RAW);
        let sighting = Sighting { image, relay: *relay, leads_away, raw_relay, prompt: line };
        let Some(candidate) = observation.candidate else {
            if observation.may_be_far_shell && self.top().is_none_or(HookedShell::is_running) {
                let started_by = self.top().and_then(|shell| shell.command_author);
                self.nesting.guess(sighting, self.shells.len(), started_by);
            }
            return;
        };
        let before = self.current_shell();
        if candidate == Candidate::OwnShell {
            self.nesting.end_inside(0);
        } else {
            self.sight(sighting);
        }
        self.report_nesting(before);
    }

    /// Starts a command that is about to be typed into a shell with no hooks.
    pub fn begin_typed(&mut self, text: &str, author: Author) {
        self.commands += 1;
        self.effects.push(Effect::DropLine);
        self.effects.push(Effect::Began {
            id: self.commands,
            text: Some(text.into()),
            author,
            wrapped: false,
        });
    }

    /// The session's process has ended, and all its output has been taken.
    pub fn exit(&mut self) {
        let before = self.current_shell();
        self.reveal();
        self.nesting.end_inside(0);
        self.report_nesting(before);
        self.pass_over_offer();
        self.exited = true;
    }

    /// Discards the line at the prompt. `canonical`: the shell has no line editor.
    fn clear_line(&mut self, canonical: bool) {
        if let Some(shell) = self.shells.last_mut() {
            shell.return_to_prompt();
            shell.editing = true;
            self.person_line = None;
            // zsh then shows no new prompt until the line ends.
            let needs_enter = canonical && shell.dialect == Some(Dialect::Zsh);
            self.effects.push(Effect::Write(if needs_enter { "\x03\r" } else { "\x03" }.into()));
        }
    }
}
