//! The state machine that drives a session's shells. It does no I/O and reads no clock.
//!
//! Output, keys and observations go in, and [`Effect`]s come out for the session to carry out.
//! Hooked shells nest, so they form a stack. Only the top one is active: those below are running
//! the command that started it, and a mark from one of them means that all above it are gone.
//! A [`Delivery`] takes one command through the driver. ARCHITECTURE.md has the diagrams.

mod delivery;
mod nesting;
mod offer;
mod shell;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use delivery::{Delivery, Refusal, START_TIMEOUT, Step};
pub use shell::{HookedShell, Phase, Process};

use self::nesting::{Nesting, Sighting};
use self::offer::{Offer, Progress};
use self::shell::Change;
use super::observe::Observation;
use super::recognize::Candidate;
use super::suppress::{self, EchoSuppressor, ShellMessage};
use crate::shell::{Dialect, Hooks, Mark, Piece, Scanner};
use crate::terminal::{ClientId, ShellId};

/// How long a shell may stay silent after we typed to it, before we show what it has printed.
const SUPPRESS_TIMEOUT: Duration = Duration::from_secs(5);
const END_OF_ZSH_PADDING: &[u8] = b"\r \r";
/// Ctrl+C, Ctrl+Z and Ctrl+\.
pub const INTERRUPT_KEYS: &[u8] = b"\x03\x1a\x1c";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Client(ClientId),
    Person,
}

/// Something for the session to do, in order.
#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    /// Write to the terminal.
    Write(Vec<u8>),
    /// Draw on the screen, and add `bytes[from..]` to the transcript.
    Show {
        bytes: Vec<u8>,
        transcript_from: Option<usize>,
    },
    /// Add to the transcript alone.
    Transcribe(Vec<u8>),
    /// End the transcript's line.
    Seal,
    /// Drop the transcript's unfinished line.
    DropLine,
    /// `text` is None for a typed command, whose line is on the screen.
    Began {
        id: u64,
        text: Option<String>,
        author: Author,
        wrapped: bool,
    },
    /// The command that has just begun was only a stray trigger.
    Discard,
    PipeStatus {
        id: u64,
        codes: Vec<i32>,
    },
    Ended {
        id: u64,
        exit_code: Option<i32>,
    },
    /// The cursor's row is now the prompt with nothing typed.
    PromptDrawn,
    /// A shell's hooks are in. Answer with [`ShellDriver::identify`].
    Hooked,
    /// A nested shell has ended, and the screen holds its last output.
    ShellEnded,
}

pub struct Config {
    /// Where hooks look for the command file.
    pub folder: PathBuf,
    /// See [`Hooks::private`].
    pub private: bool,
    /// See [`crate::terminal::Behavior::discard_typed_line`].
    pub discard_typed_line: bool,
    /// Gives the secret for a nested shell's marks.
    pub new_secret: fn() -> String,
    /// Whether a `user@host` with that `$SSH_CONNECTION` is the server's own.
    pub is_local: fn(&str, &str) -> bool,
}

pub struct ShellDriver {
    config: Config,
    shells: Vec<HookedShell>,
    nesting: Nesting,
    offer: Option<Offer>,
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
    /// Who started the latest command.
    command_author: Option<Author>,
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
        Self {
            config,
            shells: Vec::from_iter(root),
            nesting: Nesting::default(),
            offer: None,
            abandoned: None,
            suppressor: None,
            echoed: false,
            after_prompt: false,
            message: ShellMessage::default(),
            echoed_lines: 0,
            last_typist: None,
            command_author: None,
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

    /// Whether a shell is due to read a script from the terminal, and would discard what is typed.
    pub fn would_discard_keys(&self) -> bool {
        self.top().is_some_and(|shell| shell.owes_answer() && !shell.near)
    }

    pub fn is_alive(&self, shell: ShellId) -> bool {
        self.nesting.contains(shell)
    }

    /// Refuses input that `client` meant for `shell`, if another shell would get it.
    pub fn check_shell(&self, shell: ShellId, client: ClientId) -> Result<(), Refusal> {
        if !self.nesting.contains(shell) {
            Err(Refusal::ShellEnded)
        } else if !self.nesting.all_inside_started_by(shell, Author::Client(client)) {
            Err(Refusal::ShellChanged)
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

    pub fn has_image(&self, image: u64) -> bool {
        self.shells.iter().any(|shell| shell.image() == Some(image))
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
        if let Some(shell) = self.shells.last_mut() {
            shell.typed(lines > 0, has_interrupt);
        }
        if let Some(offer) = &mut self.offer {
            offer.interrupted |= has_interrupt;
        }
        self.nesting.typed();
        self.inputs += 1;
        self.last_typist = Some(author);
        self.echoed_lines = if canonical { lines.saturating_sub(1) } else { 0 };
        self.message = ShellMessage::about(bytes);
        self.effects.push(Effect::Write(bytes.to_vec()));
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
        if observation.caught_up && observation.quiet > SUPPRESS_TIMEOUT {
            self.reveal();
        }
        let Some(image) = observation.image else { return };
        let Some(candidate) = observation.candidate else {
            if observation.may_be_far_shell && self.top().is_none_or(HookedShell::is_running) {
                let started_by = self.top().and(self.command_author);
                self.nesting.guess(image, self.shells.len(), started_by);
            }
            return;
        };
        let before = self.current_shell();
        if candidate == Candidate::OwnShell {
            self.nesting.end_inside(0);
        } else {
            self.sight(Sighting { image, relay: observation.relay, prompt: &observation.line });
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

    fn text(&mut self, mut bytes: &[u8]) {
        self.echoed = self.echoed || bytes.contains(&b'\n');
        self.nesting.printed(bytes, self.shells.len());
        let is_in_sh = self.is_in_sh();
        if let Some(suppressor) = &mut self.suppressor {
            let kept = suppressor.filter(bytes, is_in_sh);
            return self.show(&kept);
        }
        // In a shell that does not announce typed commands, one begins after the echo of Enter.
        if self.top().is_some_and(|shell| shell.phase() == Phase::Entered && !shell.announces)
            && let Some(at) = memchr::memchr(b'\n', bytes)
        {
            self.show(&bytes[..=at]);
            bytes = &bytes[at + 1..];
            self.apply(Mark::Typed);
        }
        // zsh pads its sign for a missing newline, and then runs the prompt hooks, which print output.
        let is_before_prompt = |shell: &HookedShell| {
            shell.dialect == Some(Dialect::Zsh) && shell.phase() == Phase::Prompt { drawn: false }
        };
        if self.top().is_some_and(|shell| is_before_prompt(shell) && !shell.prints_output())
            && let Some(at) = memchr::memmem::find(bytes, END_OF_ZSH_PADDING)
        {
            let (padding, rest) = bytes.split_at(at + END_OF_ZSH_PADDING.len());
            self.show(padding);
            bytes = rest;
            self.shells.last_mut().into_iter().for_each(HookedShell::leave_prompt);
        }
        if self.phase() == Some(Phase::Entered) {
            self.message.hear(bytes);
        }
        let text = if self.after_prompt { suppress::after_moves(bytes) } else { bytes };
        self.after_prompt &= text.is_empty();
        let transcript_from =
            self.top().is_none_or(HookedShell::prints_output).then_some(bytes.len() - text.len());
        self.effects.push(Effect::Show { bytes: bytes.to_vec(), transcript_from });
    }

    fn show(&mut self, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.effects.push(Effect::Show { bytes: bytes.to_vec(), transcript_from: None });
        }
    }

    fn unknown_mark(&mut self, key: &str, mark: Option<Mark>, raw: &[u8]) {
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

    /// Returns true if a waiting call may have something to do now.
    fn mark(&mut self, index: usize, key: &str, mark: Mark) -> bool {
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

    fn apply(&mut self, mark: Mark) {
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

    fn begin(&mut self, text: Option<String>, author: Author, wrapped: bool) -> u64 {
        self.commands += 1;
        if let Some(shell) = self.shells.last_mut() {
            shell.command = Some(self.commands);
        }
        self.command_author = Some(author);
        self.after_prompt = false;
        self.effects.push(Effect::Began { id: self.commands, text, author, wrapped });
        self.commands
    }

    fn begin_offer(&mut self) {
        let (Some(mut offer), Some(shell)) = (self.offer.take(), self.shells.last_mut()) else { return };
        // If its trigger came late, that was announced as a typed command.
        self.effects.extend(shell.is_running().then_some(Effect::Discard));
        shell.begin_wrapped(&offer.key);
        self.suppressor = None;
        let typed = suppress::as_typed(&offer.text);
        let id = self.begin(Some(std::mem::take(&mut offer.text)), offer.author, true);
        self.show(typed.as_bytes());
        offer.advance(Progress::Began(id));
        self.offer = Some(offer);
    }

    /// The offer, if it is the top shell's and has not begun.
    fn open_offer(&mut self) -> Option<&mut Offer> {
        let shell = self.shells.last()?;
        self.offer.as_mut().filter(|offer| shell.hooks.owns(&offer.key) && !offer.has_begun())
    }

    fn pass_over_offer(&mut self) {
        if let Some(offer) = &mut self.offer {
            offer.passed_over = true;
            offer.payload = None;
        }
    }

    /// The top shell is fetching a script: from the terminal, or else from the file.
    fn fetched(&mut self, from_terminal: bool) {
        let Some((shell, dialect)) = self.top().and_then(|shell| Some((shell, shell.dialect?))) else {
            return;
        };
        let mut payload = None;
        if shell.phase() == Phase::Installing {
            payload = Some(dialect.payload(&dialect.script(&self.config.folder, &shell.hooks)));
        } else if let Some(offer) = self.open_offer() {
            payload = offer.payload.take();
            if payload.is_some() || !from_terminal {
                offer.advance(Progress::Taken);
            }
        }
        if from_terminal {
            self.effects.push(Effect::Write(payload.unwrap_or_else(|| dialect.payload("")).into()));
        }
    }

    fn skipped(&mut self) {
        if let Some(offer) = self.open_offer().filter(|offer| offer.progress() == Progress::Taken) {
            offer.advance(Progress::Skipped);
        }
        // A trigger that was left over from a shell that is gone was announced as a typed command.
        if let Some(shell) =
            self.shells.last_mut().filter(|it| it.phase() == Phase::Running { wrapped: false })
            && shell.command.take_if(|id| *id == self.commands).is_some()
        {
            shell.set_phase(Phase::Triggered);
            self.commands -= 1;
            self.effects.push(Effect::Discard);
        }
    }

    /// The top shell has answered the probe.
    fn named(&mut self, name: &str) {
        let Some(shell) = self.shells.last_mut().filter(|shell| shell.dialect.is_none()) else { return };
        shell.dialect = Dialect::of_answer(name);
        match shell.dialect {
            Some(_) => self.install(),
            None if name.split(';').next().is_some_and(crate::shell::is_shell) => {
                self.shells.pop();
                self.nesting.set_foreign();
                self.erase_prompt();
            }
            None => self.truncate(self.shells.len() - 1),
        }
    }

    fn hooked(&mut self, announces: bool, near: bool) {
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

    /// The shell is about to draw its prompt again, over the one that we typed at.
    fn erase_prompt(&mut self) {
        self.suppressor = None;
        self.show(b"\r\x1b[K");
        self.effects.push(Effect::DropLine);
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

    /// Handles a shell's prompt that has no marks.
    fn sight(&mut self, sighting: Sighting) {
        let depth = self.shells.len();
        let mut started_by = self.last_typist;
        if let Some(shell) = self.shells.last_mut() {
            let is_same = !sighting.relay && shell.image() == Some(sighting.image);
            match shell.phase() {
                Phase::Starting => started_by = None,
                Phase::Running { .. } => started_by = self.command_author,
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
        if let Some(id) = self.shells[left..].iter().find_map(|shell| shell.command) {
            self.effects.push(Effect::Ended { id, exit_code: None });
        }
        self.truncate(left);
    }

    /// Keeps only the outer `depth` hooked shells.
    fn truncate(&mut self, depth: usize) {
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
            self.abandoned = top.dialect.map(|dialect| (top.hooks, dialect));
        }
    }

    fn report_nesting(&mut self, before: ShellId) {
        let now = self.current_shell();
        if now != before {
            tracing::debug!("innermost shell: {before:?} -> {now:?}");
        }
        self.effects.extend((!self.nesting.contains(before)).then_some(Effect::ShellEnded));
    }

    /// Stops hiding output, and shows what was hidden, which is now the only clue to what happened.
    fn reveal(&mut self) {
        let Some(mut suppressor) = self.suppressor.take() else { return };
        let hidden = suppressor.take_hidden();
        let mut bytes = Vec::new();
        for line in hidden.split_inclusive(|&byte| byte == b'\n') {
            let is_ours = line.starts_with(b" :") || memchr::memmem::find(line, b"__tm").is_some();
            bytes.extend_from_slice(if is_ours { b"\r\n" } else { line });
        }
        let first_text = bytes.len() - bytes.trim_ascii_start().len();
        self.effects.push(Effect::Show { bytes, transcript_from: Some(first_text) });
    }

    /// Types a line of our own, and hides its echo.
    fn type_hidden(&mut self, line: String) {
        self.suppressor.get_or_insert_default();
        self.echoed = false;
        self.nesting.typed();
        self.effects.push(Effect::Write(line.into()));
    }

    /// Starts to hook the shell whose prompt was sighted. If its dialect is not known, it is asked.
    /// `hidden`: we cannot see its processes.
    fn adopt(&mut self, dialect: Option<Dialect>, relay: bool, hidden: bool) {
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

    /// Types the line that makes the top shell ask for its hooks.
    fn install(&mut self) {
        let Some(shell) = self.shells.last_mut() else { return };
        let Some(dialect) = shell.dialect else { return };
        shell.set_phase(Phase::Installing);
        let line = dialect.bootstrap(&shell.hooks);
        self.type_hidden(line);
    }

    /// Discards the line at the prompt.
    fn clear_line(&mut self) {
        if let Some(shell) = self.shells.last_mut() {
            shell.return_to_prompt();
            shell.editing = true;
            self.effects.push(Effect::Write(b"\x03".into()));
        }
    }

    /// Offers a command to the top shell. Returns its script if that must be put in the command file.
    fn offer(&mut self, text: &str, author: Author) -> Option<String> {
        let shell = self.shells.last_mut()?;
        let dialect = shell.dialect?;
        let script = dialect.command(&mut shell.hooks, text, shell.exit_code.unwrap_or(0));
        let payload = (!shell.near).then(|| dialect.payload(&script));
        self.offer = Some(Offer::new(shell.hooks.key(), text.into(), author, payload));
        shell.near.then_some(script)
    }

    /// Types the trigger, unless the shell has left its prompt since the offer.
    fn trigger(&mut self) {
        let is_current = self.open_offer().is_some_and(|offer| !offer.passed_over);
        let shell = self.shells.last_mut().filter(|shell| is_current && shell.is_at_prompt());
        let Some((dialect, shell)) = shell.and_then(|shell| Some((shell.dialect?, shell))) else {
            return self.pass_over_offer();
        };
        let line = dialect.trigger(std::mem::take(&mut shell.touched));
        shell.set_phase(Phase::Triggered);
        self.type_hidden(line);
    }

    /// Stops offering the command over the terminal. The caller empties the command file.
    pub fn withdraw(&mut self) {
        if let Some(offer) = &mut self.offer {
            offer.payload = None;
        }
        self.reveal();
    }
}
