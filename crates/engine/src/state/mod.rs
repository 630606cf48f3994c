//! All of a session that changes. [`Event`]s go in, and [`Effect`]s come out for the caller to carry out.

mod effects;
mod event;
mod held;
mod keys;
mod masking;
mod observe;
mod outcome;
mod output;
mod password;
mod prompt_hooks;
mod schedule;
mod signs;
mod target;

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use event::{Counters, Effect, Event, SampleRequest, ShellCheck, ShellReport};
pub use masking::{Masking, VariableReports};
use policy::secrets::Secrets;
pub(crate) use schedule::MIN_PAUSE;
use term::output::{Echo, OpenSpill};
use term::screen::{Screen, Size};

use self::held::HeldLines;
use self::password::PasswordLine;
use self::prompt_hooks::PromptHooks;
use self::schedule::Schedule;
use self::signs::Drawing;
use crate::command_log::CommandLog;
use crate::detect::{self, Detector, Facts, Observation, Reports};
use crate::driver::ShellDriver;
pub use crate::driver::{Config as DriverConfig, Process};
use crate::protocol::{Behavior, Notice};
use crate::shell::{Dialect, Hooks, Scanner};
use crate::stream;

/// What a session starts with.
pub struct Setup {
    pub size: Size,
    pub scrollback: usize,
    pub behavior: Behavior,
    pub start_dir: PathBuf,
    pub shell_name: String,
    /// The session's own shell, if that was started with hooks.
    pub root: Option<(Hooks, Dialect)>,
    /// It is a shell that we have no hooks for.
    pub has_no_hooks: bool,
    /// The shell may see folders that the server does not.
    pub is_sandboxed: bool,
    pub driver: DriverConfig,
    /// None if the session has no need to know its secrets.
    pub masking: Option<Masking>,
    pub variable_reports: Option<VariableReports>,
    pub open_spill: OpenSpill,
    /// Is shown the facts of each sample.
    pub on_facts: fn(&Facts),
}

pub struct SessionState {
    /// It may lag behind a flood until [`Self::catch_up`].
    pub(crate) screen: Screen,
    pub(crate) log: CommandLog,
    /// The last input, which is where a wait starts to search.
    pub(crate) echo: Echo,
    /// The calls that have a command to run, in order.
    pub(crate) runs: VecDeque<u64>,
    /// Those that have let later calls pass, and have yet to begin.
    pub(crate) runs_waiting: BTreeSet<u64>,
    /// See [`crate::protocol::Overview::copied`].
    pub(crate) copied: Option<(u64, u64)>,
    driver: ShellDriver,
    detector: Detector,
    drawing: Drawing,
    schedule: Schedule,
    held: Option<HeldLines>,
    masking: Option<Masking>,
    variable_reports: Option<VariableReports>,
    password: PasswordLine,
    prompt_hooks: PromptHooks,
    reports: Reports,
    report_scanner: Scanner,

    pub(crate) behavior: Behavior,
    start_dir: PathBuf,
    pub(crate) shell_name: String,
    pub(crate) has_no_hooks: bool,
    is_sandboxed: bool,
    on_facts: fn(&Facts),

    clock: Clock,
    /// Counts reads and writes, so that a sample can tell that nothing happened while it was taken.
    revision: u64,
    counters: Counters,
    effects: Vec<Effect>,
    exit_code: Option<i32>,
    /// The latest observation, with the revision that it describes, and how many there have been.
    observation: (Observation, u64),
    observations: u64,
    notices: Vec<Notice>,
    /// The shell's process and directory have not been looked at since the last mark.
    checks_due: bool,
    dir_deleted: bool,
    /// The processes of the shells that were hooked, oldest first.
    shell_pids: Vec<u32>,
    /// The length of the line that the kernel is collecting.
    open_line: usize,
    before_command: BeforeCommand,
    /// The end of the screen when a nested shell last ended.
    pub(crate) last_output_of_shell: Option<String>,
}

struct Clock {
    started: Instant,
    now: Instant,
    last_output: Instant,
    last_input: Instant,
    /// When a person's terminal was first sent a query that it has not answered.
    queried: Option<Instant>,
    /// The open frame, and when we stop waiting for its end.
    frame: Option<(u64, Instant)>,
}

/// The screen before the latest command.
#[derive(Default)]
struct BeforeCommand {
    /// The cursor's row when the prompt had just been drawn, and the column at which typing starts in it.
    bare_prompt: String,
    prompt_end: u16,
    cursor_hidden: bool,
    alternate: bool,
}

impl SessionState {
    /// The process and directory of a shell that is at an empty prompt, if we can see them.
    pub fn resting_shell(&self) -> Option<(u32, std::path::PathBuf)> {
        let shell = self.driver.top().filter(|shell| shell.near && !self.is_sandboxed)?;
        let is_free = self.runs.is_empty() && self.driver.is_at_clean_prompt();
        shell.process?.pid.zip(shell.cwd.clone()).filter(|_| is_free)
    }

    pub fn new(setup: Setup, now: Instant) -> Self {
        let mut log = CommandLog::new(setup.size.cols, setup.open_spill);
        log.transcript.resize(setup.size);
        Self {
            screen: Screen::new(setup.size, setup.scrollback),
            log,
            echo: Echo::default(),
            runs: VecDeque::new(),
            runs_waiting: BTreeSet::new(),
            copied: None,
            driver: ShellDriver::new(setup.driver, setup.root),
            detector: Detector::default(),
            drawing: Drawing::default(),
            schedule: Schedule::default(),
            held: None,
            masking: setup.masking,
            variable_reports: setup.variable_reports,
            password: PasswordLine::default(),
            prompt_hooks: PromptHooks::default(),
            reports: Reports::None,
            report_scanner: Scanner::of_reports(),
            behavior: setup.behavior,
            start_dir: setup.start_dir,
            shell_name: setup.shell_name,
            has_no_hooks: setup.has_no_hooks,
            is_sandboxed: setup.is_sandboxed,
            on_facts: setup.on_facts,
            clock: Clock { started: now, now, last_output: now, last_input: now, queried: None, frame: None },
            revision: 0,
            counters: Counters::default(),
            effects: Vec::new(),
            exit_code: None,
            observation: Default::default(),
            observations: 0,
            notices: Vec::new(),
            checks_due: false,
            dir_deleted: false,
            shell_pids: Vec::new(),
            open_line: 0,
            before_command: BeforeCommand::default(),
            last_output_of_shell: None,
        }
    }

    pub fn handle(&mut self, event: Event<'_>, now: Instant) {
        self.clock.now = now;
        // Lines of a flood that scroll out of history before anyone looks are never emulated.
        if !matches!(event, Event::Output(_) | Event::Tick) {
            self.screen.catch_up();
        }
        match event {
            Event::Output(bytes) => self.feed(bytes),
            Event::Tick => self.tick(),
            Event::Sampled(request, sample) => self.observe(&request, *sample),
            Event::ShellChecked(report) => self.shell_checked(report),
            Event::Keys(keys, mode) => self.press_for_person(keys, mode),
            Event::Report(bytes) => {
                self.clock.queried = None;
                self.write(Effect::Write(bytes.into()));
            }
            Event::Resized(size) => {
                self.screen.resize(size);
                self.log.transcript.resize(size);
                self.signalled();
                self.effects.extend([Effect::Publish(stream::Event::Resize(size)), Effect::WakePump]);
            }
            Event::Signalled => self.signalled(),
            Event::Learnt(secrets) => {
                if self.learn(secrets) {
                    self.mask_screen();
                }
            }
            Event::Notice(notice) => self.notices.push(notice),
            Event::OutputEnded => {
                self.drive(ShellDriver::withdraw);
                self.release(Masking::flush);
            }
            Event::Exited(code) => {
                self.exit_code = Some(code);
                self.drive(ShellDriver::exit);
                self.screen.end_frame();
                self.keep_scrolled_rows();
                self.screen.announced_mut().end_command();
                self.log.end(0, Some(code), now);
                self.drop_held();
                self.checks_due = false;
                self.counters.changes += 1;
                self.counters.prints += 1;
            }
        }
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    /// When the next [`Event::Tick`] is due. None while the session is idle.
    pub fn next_deadline(&self) -> Option<Instant> {
        let frame_limit = self.clock.frame.map(|(_, limit)| limit);
        [self.schedule.due(), frame_limit, self.release_due(), self.repeat_stop_due()]
            .into_iter()
            .flatten()
            .min()
    }

    pub fn counters(&self) -> Counters {
        self.counters
    }

    pub fn exit_code(&self) -> Option<i32> {
        self.exit_code
    }

    pub fn screen(&mut self) -> &Screen {
        self.screen.catch_up();
        &self.screen
    }

    pub fn log(&mut self) -> &mut CommandLog {
        &mut self.log
    }

    /// The last directory that the session was known to be in on this machine.
    pub fn local_dir(&self) -> &Path {
        self.driver.local_dir().unwrap_or(&self.start_dir)
    }

    pub fn shell_pids(&self) -> &[u32] {
        &self.shell_pids
    }

    pub fn secrets(&self) -> Option<&Secrets> {
        self.masking.as_ref().map(Masking::secrets)
    }

    pub fn is_at_prompt(&self) -> bool {
        self.driver.is_at_prompt()
    }

    pub fn is_at_clean_prompt(&self) -> bool {
        self.driver.is_at_clean_prompt()
    }

    pub fn last_output(&self) -> Instant {
        self.clock.last_output
    }

    /// The time since anything was typed or printed.
    pub fn since_io(&self, now: Instant) -> Duration {
        now.saturating_duration_since(self.last_io())
    }

    fn last_io(&self) -> Instant {
        self.clock.last_output.max(self.clock.last_input)
    }

    pub fn repaint_history(&mut self) -> String {
        let mut history = self.screen().repaint_history();
        // A secret may have been learnt since it was printed.
        if let Some(masking) = self.masking.as_ref().filter(|masking| masking.is_on()) {
            masking.secrets().mask_in_place(&mut history);
        }
        history
    }
}

/// For calls.
impl SessionState {
    pub(crate) fn catch_up(&mut self, now: Instant) {
        self.clock.now = now;
        self.screen.catch_up();
    }

    pub(crate) fn now(&self) -> Instant {
        self.clock.now
    }

    /// Change it only through [`Self::drive`].
    pub fn driver(&self) -> &ShellDriver {
        &self.driver
    }

    pub(crate) fn revision(&self) -> u64 {
        self.revision
    }

    pub(crate) fn ask_for(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    /// Wakes the calls that wait.
    pub(crate) fn mark_changed(&mut self) {
        self.counters.changes += 1;
    }

    /// The cursor's row as it was when the prompt had just been drawn.
    pub(crate) fn bare_prompt(&self) -> &str {
        &self.before_command.bare_prompt
    }

    /// That row in two: up to where typing starts, and the rest.
    pub(crate) fn split_prompt(&self) -> (&str, &str) {
        let BeforeCommand { bare_prompt, prompt_end, .. } = &self.before_command;
        bare_prompt.split_at(detect::before_cursor(bare_prompt, *prompt_end).trim_end().len())
    }

    /// The text that is held back as the possible start of a secret.
    pub(crate) fn held_text(&self) -> String {
        self.masking.as_ref().map(Masking::held_text).unwrap_or_default()
    }

    /// The part of the cursor's row that is left of it.
    pub(crate) fn before_cursor(&self) -> String {
        detect::before_cursor(&self.screen.cursor_line(), self.screen.cursor().x).to_owned()
    }

    /// False for an alternate screen that an earlier command left on.
    pub(crate) fn is_on_alternate_screen(&self) -> bool {
        self.screen.modes().alternate_screen
            && (!self.before_command.alternate || self.log.transcript.is_alternate())
    }

    /// Whether the screen, and not the transcript, shows what the program is saying.
    pub(crate) fn is_full_screen(&self) -> bool {
        let drawn = self.is_on_alternate_screen()
            || self.screen.in_frame()
            || self.log.transcript.is_painted(self.screen.size().rows);
        drawn && self.exit_code().is_none() && !self.driver.is_at_prompt()
    }
}
