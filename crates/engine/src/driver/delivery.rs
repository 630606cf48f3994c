//! Takes one command to a shell, at most once.
//!
//! The command is offered to one shell, and a trigger makes that shell fetch it. A trigger cannot be
//! taken back, but the offer can, until the shell has fetched it. So "not run" is said only of a
//! command that was never offered, or whose offer was withdrawn in time.

use std::time::{Duration, Instant};

use super::offer::Progress;
use super::{Aim, Author, Phase, ShellDriver};
use crate::detect::{Candidate, Observation};
use crate::input::Change;
use crate::protocol::{ShellId, State};
use crate::shell::Dialect;

/// Time for a shell's start-up files, however short the call's timeout.
pub const START_TIMEOUT: Duration = Duration::from_secs(10);
/// Time for a shell to respond to one thing that we typed, however short the call's timeout.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(2);
/// A program that was just interrupted gets this long to end before the command is refused.
const BUSY_TIMEOUT: Duration = Duration::from_millis(400);

/// Why a command did not begin. With all but [`Self::Unconfirmed`], it never will.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    /// A program holds the terminal.
    Busy,
    StartupQuestion,
    /// The time ran out before there was a prompt.
    NoPrompt,
    /// What showed a prompt did not take our hooks.
    NotAShell,
    /// The shell did not fetch the command in time.
    NoResponse,
    /// The shell came back to its prompt without the command.
    NotTaken,
    /// The shell's directory is no longer at its path.
    DirGone,
    /// It would not reach the target that it was meant for.
    Changed(Change),
    SessionEnded,
    /// The shell fetched the command, and did not report its start. It may have run, or still run.
    Unconfirmed,
}

/// What the caller must do before it asks for the next step.
#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    /// Wait for a mark or an observation, until this time at most.
    Wait(Instant),
    /// Put this in the command file. The empty script withdraws the command.
    Post(String),
    Began(u64),
    /// The shell has no hooks or there is no command, so type.
    Type,
    Refused(Refusal),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// On the way to an empty prompt.
    Preparing,
    /// The offer is made, and the trigger is next.
    Posted,
    Triggered,
    /// The command file is being emptied. `then` is the refusal, or None to try again.
    Withdrawing {
        then: Option<Refusal>,
    },
    /// The file was empty by `since`. A shell that fetched before then has printed its mark, so
    /// once all output is read we know.
    Confirming {
        then: Option<Refusal>,
        since: Instant,
    },
}

pub struct Delivery<'a> {
    /// None only gives the shell its hooks.
    command: Option<&'a str>,
    /// For a copy, the script that is run in its place.
    pub transfer: Option<&'a str>,
    aim: Aim,
    /// The shell that it is on its way to.
    pub shell: Option<ShellId>,
    stage: Stage,
    began: Instant,
    deadline: Instant,
    /// When we last typed something, or the shell last moved on.
    last_step: Instant,
    last_phase: Option<Phase>,
    uses_file: bool,
    /// The shell is not in the directory that the client named, so it is offered a `cd` instead.
    pub changes_dir: bool,
    /// Each of these is tried once.
    cleared_line: bool,
    adopted: bool,
    retried: bool,
    /// A command may have removed our hooks, so they are typed in again before the retry.
    must_reinstall: bool,
}

impl<'a> Delivery<'a> {
    pub fn new(command: Option<&'a str>, aim: Aim, began: Instant, deadline: Instant) -> Self {
        Self {
            command,
            transfer: None,
            aim,
            shell: None,
            changes_dir: false,
            stage: Stage::Preparing,
            began,
            deadline,
            last_step: began,
            last_phase: None,
            uses_file: false,
            cleared_line: false,
            adopted: false,
            retried: false,
            must_reinstall: false,
        }
    }

    /// Whether the command file may hold the command.
    pub fn is_posted(&self) -> bool {
        self.uses_file && matches!(self.stage, Stage::Posted | Stage::Triggered | Stage::Withdrawing { .. })
    }

    /// `observation` is one that this delivery has not had yet.
    pub fn step(
        &mut self,
        driver: &mut ShellDriver,
        observation: Option<&Observation>,
        now: Instant,
    ) -> Step {
        let before = self.stage;
        let step = match self.stage {
            Stage::Preparing => self.prepare(driver, observation, now).unwrap_or_else(Step::Refused),
            Stage::Posted => self.trigger(driver, now),
            Stage::Triggered => self.await_fetch(driver, observation, now),
            Stage::Withdrawing { then } => {
                self.stage = Stage::Confirming { then, since: now };
                self.confirm(driver, then, false, now + RESPONSE_TIMEOUT, now)
            }
            Stage::Confirming { then, since } => {
                let is_read =
                    observation.is_some_and(|it| it.caught_up && it.time.is_some_and(|at| at >= since));
                self.confirm(driver, then, is_read, since + RESPONSE_TIMEOUT, now)
            }
        };
        if self.stage != before {
            tracing::debug!("delivery: {before:?} -> {:?}", self.stage);
        }
        if let Step::Refused(refusal) = step {
            tracing::debug!("delivery: refused, {refusal:?}");
            driver.withdraw();
        }
        step
    }

    /// The call's deadline, or later while the shell is starting or has had no time to respond.
    fn give_up_at(&mut self, driver: &ShellDriver, now: Instant) -> Instant {
        let before = std::mem::replace(&mut self.last_phase, driver.phase());
        if before.is_some() && before != driver.phase() {
            self.last_step = now;
        }
        let grace = match driver.phase() {
            Some(Phase::Starting) => self.began + START_TIMEOUT,
            _ => self.last_step.min(self.began + START_TIMEOUT) + RESPONSE_TIMEOUT,
        };
        self.deadline.max(grace)
    }

    fn prepare(
        &mut self,
        driver: &mut ShellDriver,
        observation: Option<&Observation>,
        now: Instant,
    ) -> Result<Step, Refusal> {
        self.check_shell(driver)?;
        if driver.is_transferring() {
            let give_up_at = self.give_up_at(driver, now);
            return if now < give_up_at {
                Ok(Step::Wait(give_up_at))
            } else {
                Err(Refusal::Changed(Change::Transferring))
            };
        }
        let mut is_ready = driver.is_at_clean_prompt();
        if let Some(observation) = observation.filter(|_| !is_ready) {
            let is_unfinished = driver.phase() == Some(Phase::Entered) && observation.is_at_rest();
            match observation.candidate {
                _ if observation.takes_a_line || (is_unfinished && !self.cleared_line) => {
                    is_ready = self.ensure_empty_line(driver, observation, is_unfinished)?;
                }
                Some(Candidate::Foreign | Candidate::OwnShell) => return Ok(Step::Type),
                Some(_) if self.adopted => return Err(Refusal::NotAShell),
                Some(candidate) => {
                    self.adopted = true;
                    self.must_reinstall = false;
                    self.shell = Some(driver.current_shell());
                    driver.adopt(candidate.dialect(), observation.relay, observation.hidden);
                }
                None => self.check_busy(driver, observation, now)?,
            }
        }
        if is_ready && driver.top().is_some_and(|shell| shell.process.is_some()) {
            self.shell = Some(driver.current_shell());
            if !std::mem::take(&mut self.must_reinstall) {
                return self.offer(driver, now);
            }
            driver.install();
        }
        let give_up_at = self.give_up_at(driver, now);
        if now < give_up_at { Ok(Step::Wait(give_up_at)) } else { Err(Refusal::NoPrompt) }
    }

    fn check_shell(&self, driver: &ShellDriver) -> Result<(), Refusal> {
        driver.check_place(&self.aim).map_err(Refusal::Changed)?;
        self.shell
            .map_or(Ok(()), |shell| driver.check_shell(shell, self.aim.client))
            .map_err(Refusal::Changed)?;
        if driver.exited { Err(Refusal::SessionEnded) } else { Ok(()) }
    }

    /// Returns true if the line at the prompt is empty, and false if it is being discarded.
    fn ensure_empty_line(
        &mut self,
        driver: &mut ShellDriver,
        observation: &Observation,
        is_unfinished: bool,
    ) -> Result<bool, Refusal> {
        let is_first_try = !std::mem::replace(&mut self.cleared_line, true);
        let is_unsure = is_first_try || driver.person_line.is_some();
        let Some(shell) = driver.top().filter(|shell| shell.touched && is_unsure) else { return Ok(true) };
        let has_text = is_unfinished || observation.line != observation.bare_prompt;
        let is_certain = shell.editing || is_unfinished || !observation.bare_prompt.is_empty();
        if has_text && is_certain && (driver.person_line.is_some() || !driver.config.discard_typed_line) {
            return Err(Refusal::Changed(Change::HalfTypedLine));
        }
        // Keys that left no text may still have left a mode, such as vi's or a search.
        if !has_text && !shell.editing {
            return Ok(true);
        }
        driver.clear_line(observation.mode.canonical);
        Ok(false)
    }

    /// Fails once there is no point in waiting for a prompt.
    fn check_busy(
        &self,
        driver: &ShellDriver,
        observation: &Observation,
        now: Instant,
    ) -> Result<(), Refusal> {
        let state = observation.status.state;
        match driver.phase() {
            // With nothing on its line, the shell may only be waiting for the terminal to answer a query.
            Some(Phase::Starting)
                if state.is_waiting()
                    && (!observation.line.is_empty() || observation.since_io > RESPONSE_TIMEOUT) =>
            {
                Err(Refusal::StartupQuestion)
            }
            Some(Phase::Starting | Phase::Installing) => Ok(()),
            None if !state.is_waiting() && driver.is_connecting() && now - self.began < START_TIMEOUT => {
                Ok(())
            }
            Some(Phase::Triggered) if !state.is_waiting() => Ok(()),
            // A far shell that has just got a late trigger reads the terminal too, for a moment.
            Some(Phase::Triggered) if driver.would_discard_keys() && now - self.began < RESPONSE_TIMEOUT => {
                Ok(())
            }
            // No command has begun, so it is the shell itself that is at work on its line.
            Some(Phase::Entered) if !observation.is_at_rest() && now - self.began < START_TIMEOUT => Ok(()),
            // The observation may be from before the prompt came.
            Some(Phase::Prompt { .. }) if !observation.settled => Ok(()),
            _ if state == State::Idle => Ok(()),
            _ if observation.is_at_rest() || observation.since_io.max(now - self.began) > BUSY_TIMEOUT => {
                Err(Refusal::Busy)
            }
            _ => Ok(()),
        }
    }

    fn offer(&mut self, driver: &mut ShellDriver, now: Instant) -> Result<Step, Refusal> {
        let dialect = driver.top().and_then(|shell| shell.dialect);
        let needs_bytes = self.transfer.is_some() || self.aim.stdin.is_some();
        let (Some(command), false) = (self.command, needs_bytes && dialect == Some(Dialect::PowerShell))
        else {
            return Ok(Step::Type);
        };
        let dir = driver.top().and_then(|shell| shell.cwd.as_deref());
        let cd = driver.change_dir(dir, &self.aim).map_err(Refusal::Changed)?;
        self.changes_dir = cd.is_some();
        let text = cd.as_deref().unwrap_or(command);
        let stdin = self.aim.stdin.as_deref().filter(|_| cd.is_none());
        let fed = stdin.and_then(|data| crate::shell::with_stdin(dialect?, text, data));
        let code = self.transfer.or(fed.as_deref()).unwrap_or(text);
        let script = driver.offer(text, code, self.transfer.is_some(), Author::Client(self.aim.client));
        self.uses_file = script.is_some();
        self.stage = Stage::Posted;
        Ok(script.map_or_else(|| self.trigger(driver, now), Step::Post))
    }

    fn trigger(&mut self, driver: &mut ShellDriver, now: Instant) -> Step {
        driver.trigger();
        self.stage = Stage::Triggered;
        // The time for a response starts now if the shell first had to get to its prompt.
        if std::mem::replace(&mut self.last_phase, driver.phase()).is_some() || self.adopted || self.retried {
            self.last_step = now;
        }
        self.await_fetch(driver, None, now)
    }

    fn await_fetch(
        &mut self,
        driver: &mut ShellDriver,
        observation: Option<&Observation>,
        now: Instant,
    ) -> Step {
        let give_up_at = self.give_up_at(driver, now);
        let Some(offer) = &driver.offer else { return Step::Refused(Refusal::NotTaken) };
        let then = match offer.progress() {
            Progress::Began(id) => return Step::Began(id),
            Progress::Taken if offer.passed_over || now >= give_up_at => Some(Refusal::Unconfirmed),
            Progress::Taken => return Step::Wait(give_up_at),
            Progress::DirGone => Some(Refusal::DirGone),
            _ if offer.passed_over => (self.retried || offer.interrupted).then_some(Refusal::NotTaken),
            _ if now >= give_up_at => Some(Refusal::NoResponse),
            // A hook of the user's asks a question before each command.
            _ if observation.is_some_and(|it| it.is_at_rest() && it.status.is_asking()) => {
                Some(Refusal::Busy)
            }
            _ => return Step::Wait(give_up_at),
        };
        driver.withdraw();
        if !self.uses_file {
            return self.confirm(driver, then, true, now, now);
        }
        self.stage = Stage::Withdrawing { then };
        Step::Post(String::new())
    }

    /// `is_read`: every mark that was printed before the withdrawal has been read.
    fn confirm(
        &mut self,
        driver: &mut ShellDriver,
        then: Option<Refusal>,
        is_read: bool,
        limit: Instant,
        now: Instant,
    ) -> Step {
        let Some(offer) = &driver.offer else { return Step::Refused(Refusal::NotTaken) };
        match offer.progress() {
            Progress::Began(id) => return Step::Began(id),
            Progress::Taken if offer.passed_over || then == Some(Refusal::Unconfirmed) => {
                return Step::Refused(Refusal::Unconfirmed);
            }
            Progress::Open | Progress::Skipped | Progress::DirGone if is_read || driver.exited => {}
            _ if now < limit => return Step::Wait(limit),
            _ => return Step::Refused(Refusal::Unconfirmed),
        }
        match self.check_shell(driver).err().or(then) {
            Some(Refusal::Unconfirmed) => Step::Refused(Refusal::NotTaken),
            Some(refusal) => Step::Refused(refusal),
            None => {
                self.stage = Stage::Preparing;
                self.retried = true;
                self.must_reinstall = true;
                self.cleared_line = false;
                Step::Wait(now)
            }
        }
    }
}
