//! Works out a session's status from a sample of the kernel, the screen and the driver.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use engine::kernel::{Activity, Probe, Program};
use engine::protocol::{State, Status, Stopped};

use super::classify::{Evidence, Source, Verdict, is_blind};
use super::core::Core;
use super::driver::Phase;
use super::look::{Look, Scene};
use super::recognize::{Candidate, LineReader};
use super::{look, recognize};
use crate::os;
use crate::os::Pty;

/// How long a prompt that has lost its marks must stand still before we type at it.
const UNMARKED_PROMPT_QUIET: Duration = Duration::from_millis(100);
/// The same for a marked one, when something that the shell started beside itself is at work, as
/// fish's indexing of manual pages is on its first run.
const CROWDED_PROMPT_QUIET: Duration = Duration::from_millis(300);
/// How much of the end of the output is looked at.
const SCENE_BYTES: u64 = 2 << 10;

/// What the pump publishes after a sample.
#[derive(Debug, Clone, Default)]
pub struct Observation {
    pub status: Status,
    /// When its sample began. None if it needed no sample.
    pub time: Option<Instant>,
    /// All that was printed before `time` has been read.
    pub caught_up: bool,
    /// All input has been read, and the immediate response to it has been printed.
    pub settled: bool,
    /// What is in front is not reading the terminal. A shell's line editor may then hold keys that it
    /// has not drawn, as it does while it works out a completion.
    pub is_occupied: bool,
    /// A hooked shell will take the next line as a command.
    pub takes_a_line: bool,
    /// At a prompt: the shell has no jobs that could print.
    pub no_jobs: bool,
    /// At a prompt: the shell has jobs, but they are all stopped.
    pub jobs_stopped: bool,
    /// The program is watching the terminal, whatever else it is doing.
    pub listens: bool,
    /// The shell that the program may be, other than one whose hooks work.
    pub candidate: Option<Candidate>,
    /// It is behind a relay, and could be a shell with a prompt that we do not know.
    pub may_be_far_shell: bool,
    /// Of the foreground program: see [`Program::image`].
    pub image: Option<u64>,
    pub relay: bool,
    /// The kernel does not show us what the innermost program waits on.
    pub hidden: bool,
    /// The cursor's row, now and when the prompt had just been drawn.
    pub line: String,
    pub bare_prompt: String,
    /// The time since anything was typed or printed.
    pub quiet: Duration,
}

impl Observation {
    /// Whether there is nothing more to wait for.
    pub fn is_at_rest(&self) -> bool {
        let status = &self.status;
        self.settled && (status.state != State::Running || status.gone_quiet || status.stopped.is_some())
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
    probe: Probe,
    unread_input: bool,
    unread_output: bool,
    no_jobs: bool,
    jobs_stopped: bool,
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
        let probe = os::probe(pty, recognize::is_relay);
        let unread_output = pty.has_output();
        let leader = request.at_prompt.then(|| pty.leader()).flatten();
        Self {
            jobs_stopped: !no_jobs && leader.as_ref().is_some_and(|shell| os::jobs(shell.pid).all_stopped),
            unread_input,
            unread_output,
            no_jobs,
            leader_image: leader.map(|leader| leader.image),
            program_dir: probe
                .inner
                .as_ref()
                .or(probe.front.as_ref())
                .and_then(|program| os::cwd_of(program.pid))
                .map(to_utf8),
            moved_dir: request.running_shell.as_ref().and_then(|(pid, marked)| moved_dir(*pid, marked)),
            probe,
            request,
        }
    }
}

fn moved_dir(shell: u32, marked: &Path) -> Option<PathBuf> {
    // The kernel resolves links, which the shell's own name for a directory keeps.
    let marked = marked.canonicalize().ok()?;
    os::cwd_of(shell).filter(|dir| *dir != marked).map(to_utf8)
}

/// A path that is not UTF-8 cannot be serialized, and a status is, to be masked or sent to another process.
fn to_utf8(dir: PathBuf) -> PathBuf {
    dir.to_string_lossy().into_owned().into()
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
pub fn from_sample(core: &mut Core, sample: Sample, own_shell: &str, now: Instant) -> Observation {
    let mut probe = sample.probe;
    let quiet = core.quiet(now);
    let hidden = is_blind(probe.activity);
    let is_indirect = probe.relays || hidden;
    let source = combine_sources(core, &mut probe, quiet, now);

    let is_drained =
        !sample.unread_input && !sample.unread_output && core.revision() == sample.request.revision;
    let is_still =
        is_drained && !core.screen.in_frame() && !core.driver.awaits_response() && !core.awaits_report(now);
    let scene = scene(core);
    // A picker spins for as long as its input is open.
    let is_steady = |it: &char| probe.activity != Activity::Piped || !look::is_spinner(*it);
    let text = String::from_iter(scene.text.chars().filter(is_steady));
    let picture = BuildHasherDefault::<DefaultHasher>::new().hash_one((
        (text, &scene.line, scene.x, scene.y),
        (!scene.full_screen).then(|| core.log.transcript.end()),
    ));
    if probe.activity == Activity::Working {
        core.stillness.saw_work(now);
    } else if is_still {
        core.stillness.saw(picture, core.last_output(), now);
    }
    let (still, calm) = core.stillness.read(core.last_input(), now);
    let evidence = Evidence {
        activity: if is_still { probe.activity } else { Activity::Working },
        source,
        mode: probe.mode,
        scene: &scene,
        quiet,
        still,
        calm,
        answered: core.has_answered(),
    };
    let verdict = evidence.verdict();
    let view = View { core, evidence: &evidence, verdict, is_indirect };
    let driver = &core.driver;
    let program = probe.front.as_ref();
    let is_crowded_prompt = is_still
        && driver.phase() == Some(Phase::Prompt { drawn: true })
        && quiet >= CROWDED_PROMPT_QUIET
        && sample.leader_image.is_some_and(|image| driver.has_image(image));
    let prompt = match driver.is_at_clean_prompt() || is_crowded_prompt {
        true => Some(true),
        false => view.prompt_takes_a_line(program),
    };
    let mut observation = Observation {
        status: core.resting_status(),
        time: Some(sample.request.time),
        caught_up: !sample.unread_output,
        settled: prompt.unwrap_or_else(|| evidence.has_settled()),
        is_occupied: matches!(evidence.activity, Activity::Working | Activity::Asleep),
        takes_a_line: prompt == Some(true),
        no_jobs: sample.no_jobs,
        jobs_stopped: sample.jobs_stopped,
        image: program.map(|program| program.image),
        relay: probe.relays,
        hidden,
        line: scene.line.clone(),
        bare_prompt: core.bare_prompt().to_owned(),
        quiet,
        ..Observation::default()
    };
    if prompt.is_some() {
        return observation;
    }

    observation.listens = evidence.listens();
    observation.candidate = view.candidate(&probe, own_shell);
    // A multiplexer's screen hides its shell. Inside a hooked far shell, a screen is some editor's.
    let is_far_screen = core.is_full_screen() && program.is_some_and(|it| !driver.has_image(it.image));
    observation.may_be_far_shell = probe.relays
        && verdict.state == State::NeedsInput
        && (is_far_screen || (!core.is_full_screen() && recognize::ends_like_a_prompt(&scene.line)));
    let status = &mut observation.status;
    let has_no_hooks = matches!(observation.candidate, Some(Candidate::Foreign | Candidate::OwnShell));
    status.state = if has_no_hooks { State::Idle } else { verdict.state };
    // A sample in the midst of a relay's work says no more than one between.
    status.guessed = verdict.guessed || (probe.relays && source == Source::Kernel && !evidence.has_settled());
    status.picture = picture;
    status.nested_shell = observation.candidate.is_some() && !has_no_hooks;
    status.exit_code = None;
    status.foreground = probe.inner.as_ref().or(program).map(|program| program.name.clone());
    status.stopped =
        probe.stopped.filter(|_| verdict.dormant).map(|Program { name, pid, .. }| match source {
            Source::Kernel | Source::KernelPastRelay => Stopped::Awaited { name, pid },
            Source::Report | Source::AwaitedReport => Stopped::AwaitedFar { name, pid },
        });
    status.gone_quiet = verdict.dormant && status.stopped.is_none();
    status.output_piped = probe.output_piped
        && status.is_asking()
        && !scene.full_screen
        && !matches!(scene.look(), Look::Asked | Look::Pointer);
    let is_new_shell = observation.candidate.is_some() || observation.may_be_far_shell;
    let is_far = probe.relays && source != Source::KernelPastRelay;
    let unhooked_dir =
        sample.program_dir.filter(|_| driver.dir().is_none() || (is_new_shell && probe.relays));
    // Where a far shell is, only its hooks can say.
    status.cwd =
        sample.moved_dir.or(unhooked_dir).or(status.cwd.take()).filter(|_| !(is_far && is_new_shell));
    observation
}

/// Puts a far monitor's report in place of what the kernel cannot show. Returns where `probe` is from.
fn combine_sources(core: &Core, probe: &mut Probe, quiet: Duration, now: Instant) -> Source {
    let is_hooked = probe.front.as_ref().is_some_and(|it| core.driver.has_image(it.image));
    if probe.inner.is_some() {
        // An editor with a terminal in one of its windows takes keys whatever runs there.
        if is_hooked || !core.is_on_alternate_screen() || !probe.mode.canonical {
            return Source::KernelPastRelay;
        }
        *probe = Probe {
            activity: Activity::Relaying,
            mode: engine::kernel::LineMode::RAW,
            inner: None,
            ..probe.clone()
        };
    }
    let Some((report, is_awaited)) =
        core.reports.current(core.revision(), quiet, now).filter(|_| is_blind(probe.activity))
    else {
        return Source::Kernel;
    };
    // The screen is then that other process's, as it is a pinentry's while gpg waits for its agent.
    if report.may_await_other && core.is_full_screen() {
        return Source::Kernel;
    }
    probe.activity = report.activity;
    probe.mode = report.mode;
    probe.output_piped = report.output_piped;
    probe.stopped = report.program.clone().filter(|_| report.activity == Activity::Stalled);
    probe.inner = report.program;
    if is_awaited { Source::AwaitedReport } else { Source::Report }
}

fn scene(core: &mut Core) -> Scene {
    let modes = core.screen.modes();
    // A screen that was only cleared goes on as lines, unless its program has taken over the keypad.
    let is_lines =
        !modes.alternate_screen && core.log.transcript.cleared_at().is_some() && !modes.application_cursor;
    let full_screen = core.is_full_screen() && !is_lines;
    let origin = core.log.origin().offset;
    let transcript = &mut core.log.transcript;
    let end = transcript.end();
    let start = transcript.cleared_at().unwrap_or(origin).max(end.saturating_sub(SCENE_BYTES));
    Scene {
        text: if full_screen { core.screen.text() } else { transcript.text_in(start..end) },
        new_bytes: end.saturating_sub(core.echo.from.offset) as usize,
        line: core.screen.cursor_line(),
        x: core.screen.cursor().x,
        y: core.screen.cursor().y,
        cursor_hidden: core.command_hid_cursor(),
        editing: modes.bracketed_paste,
        full_screen,
    }
}

/// One sample, as it bears on shells and their prompts.
struct View<'a> {
    core: &'a Core,
    evidence: &'a Evidence<'a>,
    verdict: Verdict,
    /// The program in front is a relay, or cannot be seen into.
    is_indirect: bool,
}

impl View<'_> {
    /// The shell that the program may be, other than one whose hooks work.
    fn candidate(&self, probe: &Probe, own_shell: &str) -> Option<Candidate> {
        let front = probe.front.as_ref().filter(|program| self.may_be_new_shell(program))?;
        let Evidence { source, scene, mode, .. } = self.evidence;
        let seen = probe.inner.as_ref().filter(|_| *source == Source::KernelPastRelay);
        let is_far_program = |it: &Program| seen.is_none() && !engine::shell::is_shell(&it.name);
        if probe.inner.as_ref().is_some_and(is_far_program) {
            return None;
        }
        let reader = LineReader {
            program: seen.unwrap_or(front),
            relay: probe.relays && seen.is_none(),
            canonical: mode.canonical,
            bracketed_paste: scene.editing,
            line: &scene.line,
        };
        if reader.relay && self.core.driver.is_in_foreign_shell() {
            return reader.is_foreign_prompt().then_some(Candidate::Foreign);
        }
        reader.candidate(if seen.is_some() { "" } else { own_shell })
    }

    /// Whether `program` could be a shell whose prompt has no marks.
    fn may_be_new_shell(&self, program: &Program) -> bool {
        let core = self.core;
        if self.verdict.state != State::NeedsInput || core.is_on_alternate_screen() {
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
            Phase::Running { .. } if self.is_indirect => may_prompt(),
            // After a command of ours the hooks put themselves back.
            Phase::Running { wrapped } => !wrapped && may_prompt(),
            Phase::Prompt { .. } => false,
        }
    }

    /// Whether the prompt is ready for a line. None if the shell is not at its prompt, whatever the marks say.
    fn prompt_takes_a_line(&self, program: Option<&Program>) -> Option<bool> {
        let Self { core, evidence, .. } = self;
        let Some(Phase::Prompt { drawn }) = core.driver.phase() else { return None };
        let waits = self.verdict.state != State::Running;
        let settled = evidence.has_settled();
        let displaced = if drawn {
            // A line typed ahead can start a program with no mark to say so.
            settled && !self.is_indirect && program.is_some_and(|it| !core.driver.has_image(it.image))
        } else {
            // A prompt hook asks something, as an update check does.
            waits && evidence.mode.echo && !evidence.scene.line.is_empty()
        };
        let unmarked = (waits || self.is_indirect) && evidence.quiet >= UNMARKED_PROMPT_QUIET;
        (!displaced).then_some(settled && (drawn || unmarked))
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_directory_that_is_not_utf8_can_be_serialized() {
        let parent = tempfile::tempdir().unwrap();
        let dir = parent.path().join(OsStr::from_bytes(b"caf\xe9"));
        std::fs::create_dir(&dir).unwrap();
        let mut child = Command::new("cat").current_dir(dir).stdin(Stdio::piped()).spawn().unwrap();
        let cwd = moved_dir(child.id(), parent.path());
        child.wait().unwrap();
        assert!(serde_json::to_string(&cwd).unwrap().ends_with("caf\u{FFFD}\""));
    }
}
