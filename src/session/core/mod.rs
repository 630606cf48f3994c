//! All of a session that changes, under one lock. It carries out the driver's effects on the screen
//! and the log, and leaves slow work to the pump. Only the spill file blocks here.

mod effects;
mod outcome;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use engine::command_log::CommandLog;
use engine::protocol::{Behavior, Notice};
use engine::shell::{Piece, Scanner};
use engine::stream::Event;
use term::output::Echo;
use term::screen::{Screen, Size};

use super::driver::{Phase, ShellDriver};
use super::look;
use super::masking::Masking;
use super::monitor::Monitor;
use super::observe::{Observation, SampleRequest};
use super::prompt_hooks::PromptHooks;
use super::pump::Task;
use super::report::Reports;
use super::stillness::Stillness;
use crate::os::Pty;
use crate::process::SessionSpec;

/// A program that asks without reading the answers gets no more once this many bytes wait.
const MAX_UNREAD_ANSWERS: usize = 64 << 10;
/// How long a person's terminal gets to answer a query.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(2);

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
    /// When a person's terminal was first sent a query that it has not answered.
    queried: Option<Instant>,
    /// The latest observation, with the revision that it describes.
    observation: (Observation, u64),
    /// How many have been published.
    observations: u64,
    notices: Vec<Notice>,
    /// For the pump to do with no lock held.
    tasks: Vec<Task>,
    /// The cursor's row when the prompt had just been drawn.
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
            log: crate::reading::new_log(spec.size.cols),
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
            queried: None,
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
        // Only the cursor position and the device attributes are answered by every terminal.
        if !self.behavior.answer_queries && matches!(answers.last(), Some(b'R' | b'c')) {
            self.queried.get_or_insert(now);
        }
        marked
    }

    /// Writes what a person's terminal says by itself, such as the answer to a query.
    pub fn pass_report(&mut self, bytes: &[u8]) {
        self.queried = None;
        self.write(bytes);
    }

    /// Whether a program that reads the terminal may be waiting for a query's answer, and not for keys.
    pub fn awaits_report(&self, now: Instant) -> bool {
        self.queried.is_some_and(|at| now < at + ANSWER_TIMEOUT)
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
}
