//! Works out a session's status from a sample of the kernel, the screen and the driver.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::classify::{Cursor, Evidence};
use super::core::Core;
use super::driver::Phase;
use super::recognize::{self, Candidate, LineReader};
use crate::os::{self, Activity, LineMode, Program, Pty};
use crate::terminal::{State, Status};

/// How long a prompt that has lost its marks must stand still before we type at it.
const UNMARKED_PROMPT_QUIET: Duration = Duration::from_millis(100);
/// The same for a marked one, when something that the shell started beside itself is at work, as
/// fish's indexing of manual pages is on its first run.
const CROWDED_PROMPT_QUIET: Duration = Duration::from_millis(300);

/// What the monitor publishes.
#[derive(Debug, Clone, Default)]
pub struct Observation {
    pub status: Status,
    /// When its sample began. None if it needed no sample.
    pub time: Option<Instant>,
    /// All that was printed before `time` has been read.
    pub caught_up: bool,
    /// All input has been read, and the immediate response to it has been printed.
    pub settled: bool,
    /// A hooked shell will take the next line as a command.
    pub takes_a_line: bool,
    /// At a prompt: the shell has no jobs that could print.
    pub no_jobs: bool,
    /// The program is watching the terminal, whatever else it is doing.
    pub listens: bool,
    /// The shell that the program may be, other than one whose hooks work.
    pub candidate: Option<Candidate>,
    /// It is behind a relay, and could be a shell with a prompt that we do not know.
    pub may_be_far_shell: bool,
    /// Of the foreground program: see [`Program::image`].
    pub image: Option<u64>,
    pub relay: bool,
    /// The cursor's row, now and when the prompt had just been drawn.
    pub line: String,
    pub bare_prompt: String,
    /// The time since anything was typed or printed.
    pub quiet: Duration,
}

impl Observation {
    /// Whether there is nothing more to wait for.
    pub fn is_at_rest(&self) -> bool {
        self.settled && self.status.state != State::Running
    }

    /// What still holds of it after more input or output.
    pub fn outdated(self) -> Self {
        Self { settled: false, takes_a_line: false, candidate: None, quiet: Duration::ZERO, ..self }
    }
}

/// What the core knew when a sample began.
pub struct SampleRequest {
    pub time: Instant,
    pub revision: u64,
    pub at_prompt: bool,
    /// The process of the shell that is running a command, and the directory in its last mark.
    pub running_shell: Option<(u32, PathBuf)>,
}

/// What the kernel said, at one moment.
pub struct Sample {
    pub request: SampleRequest,
    activity: Activity,
    program: Option<Program>,
    mode: LineMode,
    unread_input: bool,
    unread_output: bool,
    no_jobs: bool,
    leader_image: Option<u64>,
    program_dir: Option<PathBuf>,
    /// Where the running command has taken its shell, if that is not where the last mark said.
    moved_dir: Option<PathBuf>,
}

impl Sample {
    /// Reads /proc, so it is for the pump, with no lock held.
    pub fn take(pty: &Pty, request: SampleRequest) -> Self {
        // In this order: if nothing is unread, and then the program is asleep, and then nothing is
        // left to print, it has done all that it will do. Any other order can miss a step.
        let unread_input = pty.has_input();
        let no_jobs = request.at_prompt && !pty.has_jobs();
        let os::Foreground { activity, program } = pty.foreground();
        let mode = pty.line_mode();
        let unread_output = pty.has_output();
        Self {
            activity,
            mode,
            unread_input,
            unread_output,
            no_jobs,
            leader_image: request.at_prompt.then(|| pty.leader()).flatten().map(|leader| leader.image),
            program_dir: program.as_ref().and_then(|program| os::cwd_of(program.pid)),
            moved_dir: request.running_shell.as_ref().and_then(|(pid, marked)| moved_dir(*pid, marked)),
            program,
            request,
        }
    }
}

fn moved_dir(shell: u32, marked: &Path) -> Option<PathBuf> {
    // The kernel resolves links, which the shell's own name for a directory keeps.
    let marked = marked.canonicalize().ok()?;
    os::cwd_of(shell).filter(|dir| *dir != marked)
}

/// The observation that needs no sample: at a clean prompt, or after the end.
pub fn without_sample(core: &Core, now: Instant) -> Option<Observation> {
    let has_ended = core.exit_code().is_some();
    (has_ended || core.driver.is_at_clean_prompt()).then(|| Observation {
        status: core.resting_status(),
        settled: true,
        takes_a_line: !has_ended,
        quiet: core.quiet(now),
        ..Observation::default()
    })
}

/// `own_shell` is the name of the session's shell, if that was started with no hooks.
pub fn from_sample(core: &Core, sample: Sample, own_shell: &str, now: Instant) -> Observation {
    let driver = &core.driver;
    let is_drained =
        !sample.unread_input && !sample.unread_output && core.revision() == sample.request.revision;
    let is_still = is_drained && !core.screen.in_frame() && !driver.awaits_response();
    let program = sample.program.as_ref();
    let line = core.screen.cursor_line();
    let evidence = Evidence {
        activity: if is_still { sample.activity } else { Activity::Working },
        relay: program.is_some_and(recognize::is_relay),
        mode: sample.mode,
        cursor: Cursor::read(&line, core.screen.cursor().x, core.command_hid_cursor(), core.is_full_screen()),
        line: &line,
        quiet: core.quiet(now),
        answered: core.has_answered(),
    };
    let is_crowded_prompt = is_still
        && driver.phase() == Some(Phase::Prompt { drawn: true })
        && evidence.quiet >= CROWDED_PROMPT_QUIET
        && sample.leader_image.is_some_and(|image| driver.has_image(image));
    let prompt = match driver.is_at_clean_prompt() || is_crowded_prompt {
        true => Some(true),
        false => prompt_takes_a_line(core, &evidence, program),
    };
    let mut observation = Observation {
        status: core.resting_status(),
        time: Some(sample.request.time),
        caught_up: !sample.unread_output,
        settled: prompt.unwrap_or_else(|| evidence.has_settled()),
        takes_a_line: prompt == Some(true),
        no_jobs: sample.no_jobs,
        image: program.map(|program| program.image),
        relay: evidence.relay || evidence.activity == Activity::Relaying,
        line: line.clone(),
        bare_prompt: core.bare_prompt().to_owned(),
        quiet: evidence.quiet,
        ..Observation::default()
    };
    if prompt.is_some() {
        return observation;
    }

    observation.listens = matches!(evidence.activity, Activity::Listening { .. }) && !evidence.is_indirect();
    observation.candidate =
        program.filter(|program| may_be_new_shell(core, &evidence, program)).and_then(|program| {
            let bracketed_paste = core.screen.modes().bracketed_paste;
            let canonical = evidence.mode.canonical;
            LineReader { program, relay: observation.relay, canonical, bracketed_paste, line: &line }
                .candidate(own_shell)
        });
    // A multiplexer's screen hides its shell. Inside a hooked far shell, a screen is some editor's.
    let is_far_screen = core.is_full_screen() && program.is_some_and(|it| !driver.has_image(it.image));
    observation.may_be_far_shell = observation.relay
        && evidence.state() == State::NeedsInput
        && (is_far_screen || (!core.is_full_screen() && recognize::ends_like_a_prompt(&line)));
    let status = &mut observation.status;
    let has_no_hooks = matches!(observation.candidate, Some(Candidate::Foreign | Candidate::OwnShell));
    status.state = if has_no_hooks { State::Idle } else { evidence.state() };
    status.nested_shell = observation.candidate.is_some() && !has_no_hooks;
    status.exit_code = None;
    status.foreground = program.map(|program| program.name.clone());
    let unhooked_dir = sample.program_dir.filter(|_| driver.dir().is_none());
    status.cwd = sample.moved_dir.or(unhooked_dir).or(status.cwd.take());
    observation
}

/// Whether `program` could be a shell whose prompt has no marks.
fn may_be_new_shell(core: &Core, evidence: &Evidence, program: &Program) -> bool {
    if evidence.state() != State::NeedsInput || core.screen.modes().alternate_screen {
        return false;
    }
    let Some(shell) = core.driver.top() else { return true };
    // With no record, the shell was found at a prompt without marks.
    let record = shell.command.and_then(|id| core.log.get(id));
    let may_prompt = || record.is_none_or(|record| recognize::may_prompt(&record.text));
    match shell.phase() {
        Phase::Starting | Phase::Installing | Phase::Triggered => true,
        Phase::Entered => false,
        _ if !core.driver.has_image(program.image) => true,
        // A hooked shell, or the relay that it is behind, is still in front.
        Phase::Running { .. } if evidence.is_indirect() => may_prompt(),
        // After a command of ours the hooks put themselves back.
        Phase::Running { wrapped } => !wrapped && may_prompt(),
        Phase::Prompt { .. } => false,
    }
}

/// Whether the prompt is ready for a line. None if the shell is not at its prompt, whatever the marks say.
fn prompt_takes_a_line(core: &Core, evidence: &Evidence, program: Option<&Program>) -> Option<bool> {
    let Some(Phase::Prompt { drawn }) = core.driver.phase() else { return None };
    let waits = evidence.state() != State::Running;
    let settled = evidence.has_settled();
    let displaced = if drawn {
        // A line typed ahead can start a program with no mark to say so.
        settled && !evidence.is_indirect() && program.is_some_and(|it| !core.driver.has_image(it.image))
    } else {
        // A prompt hook asks something, as an update check does.
        waits && evidence.mode.echo && !evidence.line.is_empty()
    };
    let unmarked = (waits || evidence.is_indirect()) && evidence.quiet >= UNMARKED_PROMPT_QUIET;
    (!displaced).then_some(settled && (drawn || unmarked))
}
