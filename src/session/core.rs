//! All of a session that changes, under one lock, and the routing of each byte to its readers.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Options;
use super::recognize;
use super::suppress::{self, EchoSuppressor, ShellMessage};
use super::tracker::{Effect, Phase, Tracker};
use crate::os::Pty;
use crate::output::{self, Echo, Position, Transcript};
use crate::screen::{Screen, Size};
use crate::shell::{Dialect, Folder, Mark, Piece, Scanner};
use crate::stream::{Event, Interest, Observer};

/// How long a shell may stay silent after we typed to it, before we stop hiding what it prints.
const UNANSWERED: Duration = Duration::from_secs(5);
/// A program that asks without reading the answers gets no more once this many wait.
const UNREAD_ANSWERS: usize = 64 << 10;
/// Cancels an escape sequence that a program left open.
const CANCEL: &[u8] = b"\x18";

/// How far our latest command has come.
#[derive(Debug, Clone)]
pub enum Progress {
    /// Triggered. It holds the command, to be shown when it begins.
    Sent(String),
    Began(u64),
    Ended {
        output: Range<u64>,
        seen: Position,
        code: i32,
    },
    /// It never began.
    Lost,
}

pub struct Core {
    /// Both are let go when the program ends.
    pub pty: Option<Arc<Pty>>,
    pub folder: Option<Folder>,
    pub exit: Option<i32>,
    pub screen: Screen,
    pub transcript: Transcript,
    pub tracker: Tracker,
    pub observers: Vec<Box<dyn Observer>>,
    pub progress: Progress,
    /// The last input, which is where a wait starts to look.
    pub echo: Echo,
    /// The cursor's row as it was when the prompt had just been drawn.
    pub bare_prompt: String,
    /// For the next reply.
    pub notes: Vec<String>,
    /// Counts every read and write, so that a look can tell that nothing moved under it.
    pub revision: u64,
    pub commands_ended: u64,
    /// The length of the line that the kernel is collecting.
    pub open_line: usize,
    pub last_output: Instant,
    pub last_input: Instant,
    /// The cursor was hidden when the latest command began, so that says nothing about it.
    pub hidden_before: bool,
    /// How many lines of the latest input follow the one that the shell is reading.
    lines_ahead: usize,
    personal: bool,
    /// The prompt is drawn, and no text has followed it.
    parking: bool,
    scanner: Scanner,
    mute: EchoSuppressor,
    complaint: ShellMessage,
}

impl Core {
    pub fn new(options: &Options, tracker: Tracker, pty: Arc<Pty>, folder: Folder) -> Self {
        let now = Instant::now();
        Self {
            pty: Some(pty),
            folder: Some(folder),
            exit: None,
            screen: Screen::new(options.size, options.scrollback),
            transcript: Transcript::new(options.size.cols, output::spill_file),
            tracker,
            observers: Vec::new(),
            progress: Progress::Lost,
            echo: Echo::default(),
            bare_prompt: String::new(),
            notes: Vec::new(),
            revision: 0,
            commands_ended: 0,
            open_line: 0,
            last_output: now,
            last_input: now,
            personal: options.personal,
            parking: false,
            scanner: Scanner::default(),
            mute: EchoSuppressor::default(),
            complaint: ShellMessage::default(),
            hidden_before: false,
            lines_ahead: 0,
        }
    }

    pub fn quiet(&self) -> Duration {
        self.last_output.max(self.last_input).elapsed()
    }

    /// Whether the screen, and not the transcript, shows what the program is saying.
    pub fn is_full_screen(&self) -> bool {
        let drawn = self.screen.modes().alternate_screen
            || self.screen.in_frame()
            || self.transcript.is_painted(self.screen.size().rows);
        drawn && self.exit.is_none() && !self.tracker.is_at_prompt()
    }

    /// Takes the program's output, and says whether it held a mark.
    pub fn feed(&mut self, bytes: &[u8]) -> bool {
        (self.revision, self.last_output) = (self.revision + 1, Instant::now());
        let mut marked = false;
        let mut scanner = std::mem::take(&mut self.scanner);
        scanner.scan(bytes, |piece| match piece {
            Piece::Text(text) => self.text(text),
            Piece::Mark { key, mark, raw } => match (self.tracker.find(key), mark) {
                (None, _) => self.text(raw),
                (Some(level), Some(mark)) if !self.tracker.is_stale(level, key) => {
                    marked = true;
                    self.mark(level, mark);
                }
                _ => {}
            },
        });
        self.scanner = scanner;

        let answers = self.screen.take_answers();
        // busybox can take the keys after an answer for a part of it, and does well without one.
        let is_risky = self.is_in_sh() && self.tracker.is_at_prompt();
        if !answers.is_empty()
            && !is_risky
            && !self.personal
            && self.pty.as_ref().is_some_and(|pty| pty.queued() < UNREAD_ANSWERS)
        {
            self.write(&answers);
            // Unlike a key, an answer may cause nothing, so no reaction is to be waited for.
            self.last_output = self.last_input;
        }
        marked
    }

    fn is_in_sh(&self) -> bool {
        self.tracker.top().is_some_and(|level| level.dialect == Some(Dialect::Posix))
    }

    fn text(&mut self, mut bytes: &[u8]) {
        if self.tracker.is_muted() {
            let essential = self.mute.filter(bytes, self.is_in_sh());
            return self.show(&essential);
        }
        if self.tracker.awaits_line_feed()
            && let Some(at) = memchr::memchr(b'\n', bytes)
        {
            self.show(&bytes[..=at]);
            bytes = &bytes[at + 1..];
            if let Some(effect) = self.tracker.top_mut().and_then(|level| level.apply(Mark::Typed)) {
                self.act(effect);
            }
        }
        self.show(bytes);
        if self.tracker.phase() == Some(Phase::Entered) {
            self.complaint.hear(bytes);
        }
        if self.parking {
            bytes = suppress::after_moves(bytes);
            self.parking = bytes.is_empty();
        }
        if self.tracker.is_output() {
            self.transcript.feed(bytes);
        }
    }

    fn mark(&mut self, level: usize, mark: Mark) {
        let was_muted = self.tracker.is_muted();
        self.keep_complaint(&mark);
        if mark == Mark::More && self.goes_on_unechoed() {
            return;
        }
        match self.tracker.apply(level, mark) {
            Some(Effect::Installed) if was_muted => {
                // The shell is about to draw its prompt again, over the one that we typed at.
                self.mute = EchoSuppressor::default();
                self.show(b"\r\x1b[K");
                self.transcript.drop_unfinished_line();
                self.act(Effect::Installed);
            }
            Some(effect) => self.act(effect),
            None => {}
        }
    }

    /// A line that the shell refused was never announced, but what it said is that line's output.
    fn keep_complaint(&mut self, mark: &Mark) {
        if let Some(complaint) = self.complaint.take()
            && matches!(mark, Mark::End { .. } | Mark::Prompt { .. })
            && let Some(top) = self.tracker.top_mut()
            && matches!(top.dialect, Some(Dialect::Bash | Dialect::Zsh))
            && top.apply(Mark::Typed).is_some()
        {
            self.transcript.begin_command();
            self.transcript.feed(&complaint);
        }
    }

    /// At a continuation prompt: whether the kernel has echoed the next line already, as it does for
    /// a shell with no line editor. To wait for that echo would cost a line of output.
    fn goes_on_unechoed(&mut self) -> bool {
        if self.tracker.phase() != Some(Phase::Running { ours: false }) {
            return false;
        }
        self.transcript.drop_unfinished_line();
        let Some(left) = self.lines_ahead.checked_sub(1) else { return false };
        self.lines_ahead = left;
        self.pty.as_ref().is_some_and(|pty| pty.line_mode().canonical)
    }

    fn act(&mut self, effect: Effect) {
        self.screen.catch_up();
        self.parking = matches!(effect, Effect::PromptDrawn { .. });
        match effect {
            Effect::Named => self.install(),
            Effect::WantsScript => {
                let script = self.tracker.top_mut().and_then(|level| level.script.take());
                self.write(script.as_deref().unwrap_or("\n").as_bytes());
            }
            Effect::Installed => {
                self.transcript.seal();
                if let (Some(level), Some(pty)) = (self.tracker.top_mut(), &self.pty) {
                    let leader = pty.leader();
                    level.image = leader.as_ref().map(|it| it.image);
                    // PowerShell's `cd` does not move its process.
                    let is_shell = |name| Dialect::of(name).is_some_and(|it| it != Dialect::PowerShell);
                    level.pid = leader.as_ref().filter(|it| is_shell(&it.name)).map(|it| it.pid);
                }
            }
            Effect::Began { ours } => self.begin(ours),
            Effect::Ended(code) => self.end(code),
            Effect::Dropped => self.give_up(),
            Effect::PromptBegins => self.transcript.seal(),
            Effect::PromptDrawn { redrawn } => {
                if redrawn {
                    self.transcript.drop_unfinished_line();
                }
                if self.tracker.top().is_some_and(|level| !level.editing) {
                    self.bare_prompt = self.screen.cursor_line();
                }
            }
        }
    }

    /// Types the hooks into the top shell, or gives up if there are none for it.
    pub fn install(&mut self) {
        let (Some(level), Some(folder)) = (self.tracker.top_mut(), &self.folder) else { return };
        let Some(dialect) = level.dialect else { return self.give_up() };
        level.phase = Phase::Installing;
        level.script = Some(dialect.payload(&dialect.script(folder, &level.hooks)));
        let line = dialect.bootstrap(&level.hooks);
        self.write(line.as_bytes());
    }

    fn begin(&mut self, ours: bool) {
        self.transcript.begin_command();
        self.hidden_before = self.screen.modes().cursor_hidden;
        if ours || self.personal {
            self.echo = Echo::at(self.transcript.position());
        }
        let command = if ours && let Progress::Sent(command) = &mut self.progress {
            let command = std::mem::take(command);
            (self.progress, self.mute) = (Progress::Began(self.transcript.end()), EchoSuppressor::default());
            command
        } else {
            let line = self.screen.last_lines(1);
            line.strip_prefix(&self.bare_prompt).unwrap_or(&line).trim().to_owned()
        };
        if let Some(level) = self.tracker.top_mut() {
            level.may_prompt = recognize::may_prompt(&command);
        }
        self.tell(Event::Command(&command));
        if ours {
            self.show(suppress::as_typed(&command).as_bytes());
        }
    }

    fn end(&mut self, code: i32) {
        self.screen.feed(CANCEL);
        self.screen.end_frame();
        self.close_command(code);
        self.commands_ended += 1;
        self.tell(Event::Finished(code));
    }

    fn close_command(&mut self, code: i32) {
        self.transcript.seal();
        match self.progress {
            Progress::Began(start) => {
                let seen = self.transcript.position();
                self.progress = Progress::Ended { output: start..seen.offset, seen, code };
            }
            Progress::Sent(_) => self.give_up(),
            _ => {}
        }
    }

    /// Stops waiting for a shell that has gone silent on what we typed.
    pub fn expire(&mut self) {
        if self.tracker.is_muted() && self.quiet() > UNANSWERED {
            self.give_up();
        }
    }

    /// Shows what was hidden, since it is now the only clue to what happened.
    fn give_up(&mut self) {
        match self.tracker.top_mut() {
            Some(level) if level.phase == Phase::Triggered => {
                (level.phase, level.may_prompt) = (Phase::Running { ours: false }, true);
            }
            Some(level) if level.phase == Phase::Installing => self.tracker.pop(),
            _ => {}
        }
        self.progress = Progress::Lost;
        let hidden = self.mute.take_hidden();
        self.show(&hidden);
    }

    /// Writes what is ours and no keystroke: a trigger, a script, an answer.
    pub fn write(&mut self, bytes: &[u8]) {
        (self.revision, self.last_input) = (self.revision + 1, Instant::now());
        if let Some(pty) = &self.pty {
            pty.write(bytes);
        }
    }

    pub fn type_keys(&mut self, bytes: &[u8]) {
        self.tracker.typed(bytes);
        self.lines_ahead = bytes.iter().filter(|byte| b"\r\n".contains(byte)).count().saturating_sub(1);
        self.complaint = ShellMessage::about(bytes);
        self.write(bytes);
    }

    /// A signal is input too: the program's reaction is still to come.
    pub fn signalled(&mut self) {
        self.write(b"");
        if let Some(level) = self.tracker.top_mut() {
            level.touched = true;
        }
    }

    pub fn resize(&mut self, size: Size) {
        self.screen.resize(size);
        self.transcript.resize(size.cols);
        self.signalled();
        self.tell(Event::Resize(size));
    }

    pub fn finish(&mut self, code: i32) {
        (self.pty, self.folder, self.exit) = (None, None, Some(code));
        self.screen.end_frame();
        self.close_command(code);
        self.tell(Event::Exit(code));
        self.observers = Vec::new();
    }

    fn show(&mut self, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.screen.feed_lazily(bytes);
            self.tell(Event::Output(bytes));
        }
    }

    fn tell(&mut self, event: Event<'_>) {
        self.observers.retain_mut(|observer| observer.observe(event) == Interest::More);
    }
}
