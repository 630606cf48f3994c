//! All of a session that changes, under one lock. Nothing here blocks: it carries out the driver's
//! effects on the screen and the log, and leaves slow work to the pump.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::time::Instant;

use unicode_width::UnicodeWidthStr;

use super::driver::{Author, Effect, Phase, ShellDriver};
use super::masking::Masking;
use super::monitor::Monitor;
use super::observe::{Observation, SampleRequest};
use super::prompt_hooks::PromptHooks;
use super::pump::Task;
use super::report::Reports;
use super::stillness::Stillness;
use super::{jobs, look};
use crate::command_log::CommandLog;
use crate::guard::secrets::Secret;
use crate::os::{LineMode, Pty};
use crate::output::{Budget, Echo, Excerpt};
use crate::screen::{Screen, Size};
use crate::shell::{Piece, Scanner};
use crate::stream::Event;
use crate::terminal::{
    Behavior, Kind, Notice, Outcome, ReadCursor, ScreenFacts, SessionSpec, Shown, State, Status, Who,
    hides_input,
};

/// A program that asks without reading the answers gets no more once this many bytes wait.
const MAX_UNREAD_ANSWERS: usize = 64 << 10;
/// Cancels an escape sequence that a program left open.
const CANCEL: &[u8] = b"\x18";
const CLEAR_SCREEN: &[u8] = b"\x1b[m\x1b[H\x1b[J";
/// How much of the screen an error quotes.
const QUOTE_BUDGET: Budget = Budget::Bytes(1500);
/// How much of the screen is kept of a nested shell that has ended.
const LAST_OUTPUT_LINES: usize = 6;
/// How far above the cursor the prompt of a typed command is looked for.
const MAX_TYPED_LINES: usize = 8;
/// A screen with more highlighted spans than this has no selection to speak of.
const MAX_HIGHLIGHTS: usize = 100;

pub struct Core {
    pub screen: Screen,
    pub log: CommandLog,
    /// Change it only through [`Self::drive`].
    pub driver: ShellDriver,
    pub monitor: Monitor,
    /// The last input, which is where a wait starts to search.
    pub echo: Echo,
    /// The length of the line that the kernel is collecting.
    pub open_line: usize,
    /// The pump has yet to look at the shell's process and directory since the last mark.
    pub checks_due: bool,
    pub dir_deleted: bool,
    /// None if the session has no need to know its secrets.
    pub masking: Option<Masking>,
    /// The processes of the shells that were hooked, oldest first.
    pub shell_pids: Vec<u32>,
    pub prompt_hooks: PromptHooks,
    pub reports: Reports,
    pub stillness: Stillness,
    report_scanner: Scanner,
    process: Process,
    behavior: Behavior,
    start_dir: PathBuf,
    shell_name: String,
    activity: Activity,
    /// The latest observation, with the revision that it describes, and how many there have been.
    observation: (Observation, u64),
    observations: u64,
    notices: Vec<Notice>,
    /// For the pump to do with no lock held.
    tasks: Vec<Task>,
    bare_prompt: String,
    /// The column at which typing starts in that row.
    prompt_end: u16,
    /// The cursor was already hidden when the latest command began.
    cursor_was_hidden: bool,
    /// The same for the alternate screen.
    was_alternate: bool,
    /// The end of the screen when a nested shell last ended.
    last_output_of_shell: Option<String>,
}

enum Process {
    Alive(Arc<Pty>),
    Exited(i32),
}

struct Activity {
    last_output: Instant,
    last_input: Instant,
    /// Counts reads and writes, so that a sample can tell that nothing happened while it was taken.
    revision: u64,
}

impl Core {
    pub fn new(spec: &SessionSpec, shell_name: String, driver: ShellDriver, pty: Arc<Pty>) -> Self {
        let now = Instant::now();
        Self {
            screen: Screen::new(spec.size, spec.scrollback),
            log: CommandLog::new(spec.size.cols),
            driver,
            monitor: Monitor::default(),
            echo: Echo::default(),
            open_line: 0,
            checks_due: false,
            dir_deleted: false,
            masking: None,
            shell_pids: Vec::new(),
            prompt_hooks: PromptHooks::default(),
            reports: Reports::None,
            stillness: Stillness::default(),
            report_scanner: Scanner::of_reports(),
            process: Process::Alive(pty),
            behavior: spec.behavior,
            start_dir: spec.cwd.clone(),
            shell_name,
            activity: Activity { last_output: now, last_input: now, revision: 0 },
            observation: Default::default(),
            observations: 0,
            notices: Vec::new(),
            tasks: Vec::new(),
            bare_prompt: String::new(),
            prompt_end: 0,
            cursor_was_hidden: false,
            was_alternate: false,
            last_output_of_shell: None,
        }
    }

    pub fn pty(&self) -> Option<&Arc<Pty>> {
        if let Process::Alive(pty) = &self.process { Some(pty) } else { None }
    }

    pub fn exit_code(&self) -> Option<i32> {
        if let Process::Exited(code) = self.process { Some(code) } else { None }
    }

    pub fn revision(&self) -> u64 {
        self.activity.revision
    }

    pub fn last_output(&self) -> Instant {
        self.activity.last_output
    }

    pub fn last_input(&self) -> Instant {
        self.activity.last_input
    }

    /// The part of the cursor's row that is left of it.
    pub fn before_cursor(&self) -> String {
        look::before_cursor(&self.screen.cursor_line(), self.screen.cursor().x).to_owned()
    }

    /// The time since anything was typed or printed.
    pub fn quiet(&self, now: Instant) -> Duration {
        now.saturating_duration_since(self.activity.last_output.max(self.activity.last_input))
    }

    /// Whether something was printed after the last input.
    pub fn has_answered(&self) -> bool {
        self.activity.last_output >= self.activity.last_input
    }

    /// The cursor's row as it was when the prompt had just been drawn.
    pub fn bare_prompt(&self) -> &str {
        &self.bare_prompt
    }

    /// That row in two: up to where typing starts, and the rest.
    pub fn split_prompt(&self) -> (&str, &str) {
        self.bare_prompt.split_at(look::before_cursor(&self.bare_prompt, self.prompt_end).trim_end().len())
    }

    /// The screen, short enough for an error.
    pub fn quote_screen(&self) -> String {
        quote(&self.screen.text())
    }

    pub fn repaint_history(&self) -> String {
        let mut history = self.screen.repaint_history();
        // A secret may have been learnt since it was printed.
        if let Some(masking) = self.masking.as_ref().filter(|masking| masking.is_on()) {
            masking.secrets().mask_in_place(&mut history);
        }
        history
    }

    pub fn last_output_of_shell(&self) -> Option<String> {
        self.last_output_of_shell.clone()
    }

    pub fn command_hid_cursor(&self) -> bool {
        self.screen.modes().cursor_hidden && !self.cursor_was_hidden
    }

    /// False for an alternate screen that an earlier command left on.
    pub fn is_on_alternate_screen(&self) -> bool {
        self.screen.modes().alternate_screen && (!self.was_alternate || self.log.transcript.is_alternate())
    }

    /// Whether the screen, and not the transcript, shows what the program is saying.
    pub fn is_full_screen(&self) -> bool {
        let drawn = self.is_on_alternate_screen()
            || self.screen.in_frame()
            || self.log.transcript.is_painted(self.screen.size().rows);
        drawn && self.exit_code().is_none() && !self.driver.is_at_prompt()
    }

    /// The status at a prompt, or after the end.
    pub fn resting_status(&self) -> Status {
        let is_alive = self.exit_code().is_none();
        let ended = self.log.latest().filter(|record| record.end.is_some());
        let mut status = Status {
            pipe_status: ended.map(|record| record.pipe_status.clone()).unwrap_or_default(),
            ends: self.log.ends(),
            state: if is_alive { State::Idle } else { State::Ended },
            exit_code: self.exit_code().or_else(|| self.driver.top()?.exit_code),
            cwd: Some(self.driver.dir().unwrap_or(&self.start_dir).to_owned()),
            foreground: is_alive.then(|| self.shell_name.clone()),
            shell: self.driver.current_shell(),
            shell_is_guess: self.driver.shell_is_guess(),
            login: self.driver.login().filter(|_| is_alive).map(str::to_owned),
            command_id: self.log.latest().map(|record| record.id),
            inputs: self.driver.inputs(),
            ..Status::default()
        };
        if status.failed_stages().next().is_none() {
            status.pipe_status.clear();
        }
        status
    }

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

    /// Learns secrets, and masks any that is already on the screen.
    pub fn learn(&mut self, secrets: Vec<Secret>) {
        let Some(masking) = self.masking.as_mut().filter(|_| !secrets.is_empty()) else { return };
        if !masking.learn(secrets) || !masking.is_on() {
            return;
        }
        self.screen.catch_up();
        let drawing = String::from_utf8_lossy(&self.screen.repaint()).into_owned();
        if let Cow::Owned(masked) = masking.secrets().mask(&drawing) {
            let bytes = [CLEAR_SCREEN, masked.as_bytes()].concat();
            self.apply(Effect::Show { bytes, transcript_from: None });
        }
    }

    /// Learns a password from keystrokes that are about to be written.
    pub fn note_keys(&mut self, keys: &[u8], mode: LineMode) {
        if let Some(masking) = &mut self.masking {
            masking.typed(keys, !self.driver.is_at_prompt() && hides_input(mode, &self.screen.cursor_line()));
        }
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

    /// What a command leaves on the alternate screen is its last word. One that failed did not mean to
    /// leave that screen on.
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

    /// The text after the prompt. zsh wraps a long line itself, so the screen has it as several.
    fn typed_line(&self) -> String {
        let text = self.screen.last_lines(MAX_TYPED_LINES);
        let lines = Vec::from_iter(text.lines());
        let first = lines.iter().rposition(|line| line.starts_with(&self.bare_prompt));
        let cols = usize::from(self.screen.size().cols);
        let ending = |line: &str| match cols.saturating_sub(line.width()) {
            0 => "",
            1 => " ",
            _ => "\n",
        };
        let typed: String = lines[first.unwrap_or(lines.len().saturating_sub(1))..]
            .iter()
            .flat_map(|line| [*line, ending(line)])
            .collect();
        typed.strip_prefix(&self.bare_prompt).unwrap_or(&typed).trim().to_owned()
    }

    /// Takes the program's output. Returns true if it held a mark.
    pub fn feed(&mut self, bytes: &[u8], now: Instant) -> bool {
        if !self.driver.has_monitored() {
            return self.feed_output(bytes, now);
        }
        let mut marked = false;
        let mut scanner = std::mem::take(&mut self.report_scanner);
        scanner.scan(bytes, |piece| match piece {
            Piece::Text(text) => marked |= self.feed_output(text, now),
            Piece::Mark { key, raw, .. } => self.feed_report(key, raw, now),
        });
        self.report_scanner = scanner;
        marked
    }

    fn feed_report(&mut self, tag: &str, raw: &[u8], now: Instant) {
        let shell = self.driver.top().filter(|shell| shell.hooks.monitor.as_deref() == Some(tag));
        let raw = String::from_utf8_lossy(raw);
        if shell.is_some_and(|shell| shell.is_running() || shell.phase() == Phase::Triggered)
            && let Some(body) = raw.trim_end_matches('\x07').rsplit(';').next()
        {
            self.reports.add(body, self.activity.revision, now);
            self.monitor.output(now);
        }
    }

    fn feed_output(&mut self, bytes: &[u8], now: Instant) -> bool {
        self.activity.revision += 1;
        self.activity.last_output = now;
        self.monitor.output(now);
        let marked = self.drive(|driver| driver.output(bytes));

        let answers = self.screen.take_answers();
        // busybox can take the keys after an answer for a part of it, and does well without one.
        let is_risky = self.driver.is_in_sh() && self.driver.is_at_prompt();
        let has_room = || self.pty().is_some_and(|pty| pty.queued() < MAX_UNREAD_ANSWERS);
        if !answers.is_empty() && !is_risky && self.behavior.answer_queries && has_room() {
            self.write(&answers);
            // Unlike a key, an answer may cause no output, so none is waited for.
            self.activity.last_output = self.activity.last_input;
        }
        marked
    }

    /// Writes input that is not a keystroke. Keystrokes go through the driver.
    pub fn write(&mut self, bytes: &[u8]) {
        self.activity.revision += 1;
        self.activity.last_input = Instant::now();
        if let Some(pty) = self.pty() {
            pty.write(bytes);
        }
    }

    /// A signal is input too: the program's reaction is still to come.
    pub fn signalled(&mut self) {
        self.write(b"");
        self.drive(ShellDriver::signalled);
    }

    pub fn resize(&mut self, size: Size) {
        self.screen.resize(size);
        self.log.transcript.resize(size.cols);
        self.signalled();
        self.add_task(Task::Publish(Event::Resize(size)));
    }

    pub fn finish(&mut self, code: i32) {
        self.process = Process::Exited(code);
        self.drive(ShellDriver::exit);
        self.screen.end_frame();
        self.log.end(0, Some(code), Instant::now());
        self.checks_due = false;
    }

    pub fn add_task(&mut self, task: Task) {
        self.tasks.push(task);
        self.wake_pump();
    }

    pub fn take_tasks(&mut self) -> Vec<Task> {
        std::mem::take(&mut self.tasks)
    }

    pub fn wake_pump(&self) {
        if let Some(pty) = self.pty() {
            pty.wake();
        }
    }

    /// Returns a request if a sample is due.
    pub fn begin_sample(&mut self, now: Instant) -> Option<SampleRequest> {
        if !self.monitor.begin_sample(now) {
            return None;
        }
        let running = self.driver.top().filter(|shell| shell.is_running());
        let pid = running.and_then(|shell| shell.process?.pid);
        let running_shell = pid.zip(self.driver.dir().map(PathBuf::from));
        Some(SampleRequest {
            time: now,
            revision: self.revision(),
            at_prompt: self.driver.is_at_prompt(),
            running_shell,
        })
    }

    pub fn publish(&mut self, mut observation: Observation) {
        let phase = self.driver.phase();
        self.drive(|driver| driver.observe(&observation));
        observation.status.shell = self.driver.current_shell();
        observation.status.shell_is_guess = self.driver.shell_is_guess();
        // The login of a shell that has no hooks yet is not known.
        observation.status.login.take_if(|_| observation.candidate.is_some());
        let (before, after) = (&self.observation.0.status, &observation.status);
        if before.state != after.state {
            tracing::debug!(
                "state: {:?} -> {:?}, in {phase:?}, foreground {:?}, candidate {:?}",
                before.state,
                after.state,
                after.foreground,
                observation.candidate
            );
        }
        self.observation = (observation, self.revision());
        self.observations += 1;
    }

    pub fn observations(&self) -> u64 {
        self.observations
    }

    pub fn latest_observation(&self) -> Observation {
        let (observation, revision) = self.observation.clone();
        if revision == self.revision() { observation } else { observation.outdated() }
    }

    /// Adds a notice that each client gets once.
    pub fn notify(&mut self, notice: Notice) {
        self.notices.push(notice);
    }

    /// What there is to see now: a full-screen program's screen, or else the output from `start`.
    pub fn latest_output(&mut self, state: State, start: u64, budget: Budget) -> Outcome {
        let mut outcome = if self.is_full_screen() {
            let shown = Shown { output: Some((start, self.log.transcript.position())), notices: 0 };
            let snapshot = self.screen.snapshot();
            let mut highlighted = snapshot.highlighted();
            highlighted.truncate(MAX_HIGHLIGHTS);
            let transcript = &mut self.log.transcript;
            // After a plain `clear` the transcript has the same text, with no line cut where it wrapped.
            let text = match transcript.cleared_at().filter(|_| !self.screen.modes().alternate_screen) {
                Some(at) if !self.screen.modes().application_cursor => {
                    transcript.text_in(at..u64::MAX).trim_end().to_owned()
                }
                _ => snapshot.text(),
            };
            Outcome {
                output: Excerpt::clip(&text, budget),
                screen: Some(ScreenFacts {
                    cursor: snapshot.cursor(),
                    size: snapshot.size(),
                    highlighted,
                    is_changes: false,
                }),
                shown,
                ..Outcome::default()
            }
        } else {
            let transcript = &mut self.log.transcript;
            let mut holes = self.echo.whole_lines(transcript, start);
            // The newline that closes a line which was already shown would read as a blank line.
            if transcript.closes_line_at(start) && holes.first().is_none_or(|it| it.start > start) {
                holes.insert(0, start..start + 1);
            }
            self.log.outcome_from(start, &holes, budget)
        };
        if state.is_waiting() {
            outcome.output.trim_end();
        }
        // What a half-drawn frame has printed, or the alternate screen covers, stays unread.
        if self.screen.in_frame() || self.log.transcript.is_alternate() {
            outcome.shown.output = None;
        }
        outcome
    }

    /// Adds what the session has to tell this client.
    pub fn add_notices(&self, outcome: &mut Outcome, cursor: &ReadCursor) {
        outcome.notices.extend(self.notices.iter().skip(cursor.notices).cloned());
        outcome.shown.notices = self.notices.len();
        outcome.notices.extend(super::news::untold_failure(self, cursor));
        let is_gone = |told: &Status| !told.shell_is_guess && !self.driver.is_alive(told.shell);
        if outcome.status.state != State::Ended && cursor.told.as_ref().is_some_and(is_gone) {
            let is_suspended = outcome.status.stopped.is_some() && jobs::was_suspended(&outcome.status);
            outcome.notices.push(if is_suspended {
                Notice::NestedShellSuspended
            } else {
                Notice::NestedShellEnded
            });
        }
        outcome.notices.extend(outcome.status.stopped.clone().map(Notice::Stopped));
        outcome.notices.extend(outcome.status.gone_quiet.then_some(Notice::GoneQuiet));
        outcome.notices.extend(outcome.status.output_piped.then_some(Notice::QuestionMayBeHidden));
        if self.dir_deleted && outcome.status.state == State::Idle {
            outcome.notices.push(Notice::DirDeleted);
        }
    }
}

fn quote(text: &str) -> String {
    Excerpt::clip(text, QUOTE_BUDGET).render(|_| "…".into())
}
