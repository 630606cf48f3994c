//! Asking for samples, and turning each into an observation.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::{Effect, SampleRequest, SessionState, ShellCheck, ShellReport};
use crate::detect::{Facts, Observation, Scene, ScreenMode, ShellFacts, Times, before_cursor};
use crate::driver::ShellDriver;
use crate::kernel::Sample;
use crate::prompt::question_in;
use crate::protocol::State;

/// How much of the end of the output is looked at.
const SCENE_BYTES: u64 = 2 << 10;
/// How long a person's terminal gets to answer a query.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(2);

impl SessionState {
    /// While there is a watcher, the kernel is sampled. Returns how many observations there have been.
    pub(crate) fn add_watcher(&mut self) -> u64 {
        self.schedule.add_waiter();
        self.observations
    }

    pub(crate) fn remove_watcher(&mut self) {
        self.schedule.remove_waiter();
    }

    pub(crate) fn request_sample(&mut self, delay: Duration) {
        self.schedule.request(self.clock.now, delay);
        self.effects.push(Effect::WakePump);
    }

    pub(crate) fn observations(&self) -> u64 {
        self.observations
    }

    pub fn latest_observation(&self) -> Observation {
        let (observation, revision) = self.observation.clone();
        if revision == self.revision { observation } else { observation.outdated() }
    }

    /// The observation that needs no sample: at a clean prompt, or after the end.
    pub(crate) fn known_observation(&self) -> Option<Observation> {
        let has_ended = self.exit_code.is_some();
        (has_ended || (self.driver.is_at_clean_prompt() && self.held.is_none())).then(|| Observation {
            status: self.resting_status(),
            settled: true,
            takes_a_line: !has_ended,
            since_io: self.since_io(self.clock.now),
            ..Observation::default()
        })
    }

    /// Whether the shell's process and directory are still to be looked at since the last mark.
    pub(crate) fn checks_due(&self) -> bool {
        self.checks_due
    }

    pub(super) fn ask_kernel(&mut self) {
        let shell = self.driver.top();
        if self.checks_due {
            let visible = shell.filter(|shell| shell.near && !self.is_sandboxed);
            self.effects.push(Effect::CheckShell(ShellCheck {
                is_new: shell.is_some_and(|shell| shell.process.is_none()),
                dir: visible.and_then(|shell| shell.cwd.clone()),
                duration: self.log.latest().and_then(|record| Some(record.end?.duration)),
                asks_for_modes: shell.is_some_and(|shell| shell.near && shell.exit_code != Some(0)),
            }));
        }
        if self.schedule.begin_sample(self.clock.now) {
            let pid = shell.filter(|shell| shell.is_running()).and_then(|shell| shell.process?.pid);
            self.effects.push(Effect::Sample(SampleRequest {
                time: self.clock.now,
                revision: self.revision,
                at_prompt: self.driver.is_at_prompt(),
                running_shell: pid.zip(self.driver.dir().map(PathBuf::from)),
            }));
        }
    }

    pub(super) fn shell_checked(&mut self, report: ShellReport) {
        if let Some(process) = report.process {
            self.shell_pids.extend(process.pid);
            self.drive(|driver| driver.identify(process));
        }
        if report.is_raw {
            self.drive(ShellDriver::found_raw);
        }
        self.dir_deleted = report.dir_deleted;
        self.checks_due = false;
        self.mark_changed();
    }

    pub(super) fn observe(&mut self, request: &SampleRequest, sample: Sample) {
        let facts = self.facts(request, sample);
        (self.on_facts)(&facts);
        let mut observation = Observation { time: Some(request.time), ..self.detector.observe(&facts) };
        if observation.settled {
            self.note_pause();
        }
        // The driver may find a new shell in it, or the end of one.
        self.drive(|driver| driver.observe(&observation));
        observation.status.shell = self.driver.current_shell();
        if observation.status.is_asking() && !facts.scene.full_screen {
            observation.status.question = match observation.status.state {
                State::NeedsPassword => question_in(&self.password_prompt(&observation.status).line),
                _ => question_in(before_cursor(&facts.scene.line, facts.scene.x)),
            };
        }
        // While a shell takes its next command, what runs is not the one that ended before it.
        if observation.status.state == State::Running {
            let has_exited = |id: &mut u64| self.log.get(*id).and_then(|it| it.end?.exit_code).is_some();
            observation.status.command_id.take_if(has_exited);
        }
        observation.status.host = self.driver.host();
        observation.status.shell_is_guess = self.driver.shell_is_guess();
        let (before, after) = (self.observation.0.status.state, &observation.status);
        if before != after.state {
            tracing::debug!(
                "state: {before:?} -> {:?}, in {:?}, foreground {:?}, candidate {:?}",
                after.state,
                facts.shell.phase,
                after.foreground,
                observation.candidate
            );
        }
        let revision = self.revision;
        if self.held.is_some() {
            // Typing a held line goes by the latest observation, to tell a password.
            self.observation = (observation.clone(), revision);
            self.release_held(&mut observation);
        }
        self.observation = (observation, revision);
        self.observations += 1;
        self.mark_changed();
    }

    fn facts(&mut self, request: &SampleRequest, kernel: Sample) -> Facts {
        let scene = self.scene();
        let (driver, clock) = (&self.driver, &self.clock);
        let since_start = |time: Instant| time.saturating_duration_since(clock.started);
        // A program that reads the terminal may be waiting for a query's answer, and not for keys.
        let awaits_answer = clock.queried.is_some_and(|at| clock.now < at + ANSWER_TIMEOUT);
        Facts {
            kernel,
            report: self.reports.current(self.revision, self.since_io(clock.now), clock.now),
            scene,
            signs: self.signs(),
            screen: ScreenMode {
                alternate: self.is_on_alternate_screen(),
                painted: self.is_full_screen(),
                printed: self.log.transcript.end(),
                bare_prompt: self.bare_prompt().to_owned(),
            },
            shell: ShellFacts {
                phase: driver.phase(),
                at_clean_prompt: driver.is_at_clean_prompt(),
                command: driver.top().and_then(|shell| Some(self.log.get(shell.command?)?.text.clone())),
                images: driver.images(),
                knows_dir: driver.dir().is_some(),
                is_foreign: driver.is_in_foreign_shell(),
                unhooked: if self.has_no_hooks { self.shell_name.clone() } else { String::new() },
            },
            times: Times {
                now: since_start(clock.now),
                last_input: since_start(clock.last_input),
                last_output: since_start(clock.last_output),
            },
            in_flux: self.revision != request.revision
                || self.screen.in_frame()
                || driver.awaits_response()
                || awaits_answer,
            resting: self.resting_status(),
        }
    }

    /// Whether a program draws on the screen. One that was only cleared goes on as lines, unless its program
    /// has taken over the keypad.
    pub(crate) fn is_drawn_on(&self) -> bool {
        let modes = self.screen.modes();
        let is_lines = !modes.alternate_screen
            && self.log.transcript.cleared_at().is_some()
            && !modes.application_cursor;
        self.is_full_screen() && !is_lines
    }

    fn scene(&mut self) -> Scene {
        let (modes, full_screen) = (self.screen.modes(), self.is_drawn_on());
        let origin = self.log.origin().offset;
        let transcript = &mut self.log.transcript;
        let end = transcript.end();
        let start = transcript.cleared_at().unwrap_or(origin).max(end.saturating_sub(SCENE_BYTES));
        Scene {
            text: if full_screen { self.screen.text() } else { transcript.text_in(start..end) },
            new_bytes: end.saturating_sub(self.echo.from.offset) as usize,
            line: self.screen.cursor_line(),
            x: self.screen.cursor().x,
            y: self.screen.cursor().y,
            cursor_hidden: modes.cursor_hidden && !self.before_command.cursor_hidden,
            editing: modes.bracketed_paste,
            full_screen,
        }
    }
}
