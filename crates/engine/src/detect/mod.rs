//! Works out what a session's program is doing, from [`Facts`] about the kernel, the screen and the shell.

mod candidate;
mod classify;
mod facts;
mod observation;
#[cfg(test)]
mod replay;
mod report;
mod scene;
mod signs;
mod stillness;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

pub use candidate::{Candidate, is_relay};
pub use facts::{Facts, ScreenMode, ShellFacts, Times};
pub use observation::Observation;
pub use report::Reports;
pub use scene::{Scene, before_cursor};
pub use signs::{MAX_STEP, MIN_STEPS, Signs};

use self::candidate::UnnamedRelay;
use self::classify::{Evidence, Source, Verdict};
use self::stillness::Stillness;
use crate::kernel::{Activity, LineMode, Probe, Program};
use crate::prompt::{PromptKind, prompt_kind};
use crate::protocol::{State, Status, Stopped};
use crate::shell::Phase;

/// How long a prompt that has lost its marks must stand still before we type at it.
const UNMARKED_PROMPT_QUIET: Duration = Duration::from_millis(100);
/// The same for a marked one, when something that the shell started beside itself is at work, as
/// fish's indexing of manual pages is on its first run.
const CROWDED_PROMPT_QUIET: Duration = Duration::from_millis(300);

/// It remembers only how long the screen and the CPU have been still, and which program is a relay.
#[derive(Debug, Default)]
pub struct Detector {
    text: Stillness,
    /// The same with colours and the title, which may be all that an animation changes.
    look: Stillness,
    /// See [`Evidence::since_pause`].
    paused_at: Option<Duration>,
    relay: UnnamedRelay,
}

impl Detector {
    pub fn observe(&mut self, facts: &Facts) -> Observation {
        let relayed = self.relay.is_in_front(facts).then(|| {
            let mut facts = facts.clone();
            facts.kernel.probe.relays = true;
            facts.kernel.probe.note_relay();
            facts
        });
        let facts = relayed.as_ref().unwrap_or(facts);
        let Facts { kernel, scene, times, .. } = facts;
        let (probe, source) = combine_sources(facts);
        let is_still = !kernel.unread_input && !kernel.unread_output && !facts.in_flux;
        let picture = picture(facts, probe.activity);
        if probe.activity == Activity::Working {
            self.text.saw_work(times.now);
        } else if is_still {
            self.text.saw(picture, times.last_output, times.now);
            self.look.saw(picture ^ facts.signs.look, times.last_output, times.now);
        }
        if let Activity::Muted { cpu } = probe.activity {
            self.text.saw_cpu(cpu, times.now);
        }
        let (since_change, since_cpu) = self.text.read(times.last_input, times.now);
        let activity = if is_still { probe.activity } else { Activity::Working };
        let paused_at = self.paused_at.filter(|&at| at >= times.last_io());
        self.paused_at = (!activity.is_busy()).then(|| paused_at.unwrap_or(times.now));
        let evidence = Evidence {
            activity,
            source,
            mode: probe.mode,
            output_piped: probe.output_piped,
            scene,
            since_io: times.since_io(),
            since_change,
            since_cpu,
            since_pause: self.paused_at.map(|at| times.now.saturating_sub(at)),
            answered: times.last_output >= times.last_input,
        };
        let (since_move, _) = self.look.read(times.last_input, times.now);
        let verdict = facts.signs.correct(&evidence, since_move);
        let may_stir =
            facts.signs.may_stir(&evidence, since_move, times.now.saturating_sub(times.last_input));
        let draws_screen = facts.signs.draws_screen(&evidence);
        let seen = Findings { facts, probe: &probe, verdict, evidence, is_still, picture }.observation();
        let in_program = seen.status.is_in_program();
        Observation { may_stir: may_stir && in_program, draws_screen: draws_screen && in_program, ..seen }
    }
}

/// A hash of what there is to see.
fn picture(Facts { scene, screen, .. }: &Facts, activity: Activity) -> u64 {
    // A picker spins for as long as its input is open.
    let is_steady = |it: &char| activity != Activity::Piped || !scene::is_spinner(*it);
    let text = String::from_iter(scene.text.chars().filter(is_steady));
    let printed = (!scene.full_screen).then_some(screen.printed);
    BuildHasherDefault::<DefaultHasher>::new().hash_one((text, &scene.line, scene.x, scene.y, printed))
}

/// The kernel's probe, with a far monitor's report in place of what the kernel cannot show.
fn combine_sources(Facts { kernel, report, screen, shell, .. }: &Facts) -> (Probe, Source) {
    let mut probe = kernel.probe.clone();
    let is_hooked = probe.front.as_ref().is_some_and(|it| shell.images.contains(&it.image));
    if probe.inner.is_some() {
        // An editor with a terminal in one of its windows takes keys whatever runs there.
        if is_hooked || !screen.alternate || !probe.mode.canonical {
            return (probe, Source::KernelPastRelay);
        }
        probe = Probe { activity: Activity::Relaying, mode: LineMode::RAW, inner: None, ..probe };
    }
    match report.clone() {
        // A painted screen is that other process's, as it is a pinentry's while gpg waits for its agent.
        Some((report, is_awaited))
            if probe.activity.is_blind() && !(report.may_await_other && screen.painted) =>
        {
            let probe = Probe {
                activity: report.activity,
                mode: report.mode,
                output_piped: report.output_piped,
                stopped: if report.activity == Activity::Stalled { report.program.clone() } else { None },
                inner: report.program,
                ..probe
            };
            (probe, if is_awaited { Source::AwaitedReport } else { Source::Report })
        }
        _ => (probe, Source::Kernel),
    }
}

/// One sample's verdict, and what that means for shells and their prompts.
struct Findings<'a> {
    facts: &'a Facts,
    probe: &'a Probe,
    evidence: Evidence<'a>,
    verdict: Verdict,
    is_still: bool,
    picture: u64,
}

impl Findings<'_> {
    fn observation(&self) -> Observation {
        let Self { facts, probe, evidence, .. } = self;
        let prompt = self.prompt_takes_a_line();
        let in_program = prompt.is_none();
        let candidate = if in_program { self.candidate() } else { None };
        let may_be_far_shell = in_program && self.may_be_far_shell();
        Observation {
            status: if in_program { self.status(candidate, may_be_far_shell) } else { facts.resting.clone() },
            time: None,
            caught_up: !facts.kernel.unread_output,
            settled: prompt.unwrap_or_else(|| evidence.has_settled()),
            is_early: in_program && evidence.awaits_handover(),
            has_answered: evidence.answered,
            is_busy: evidence.activity.is_busy(),
            takes_a_line: prompt == Some(true),
            no_jobs: facts.kernel.no_jobs,
            jobs_stopped: facts.kernel.jobs_stopped,
            listens: in_program && evidence.listens(),
            candidate,
            may_be_far_shell,
            image: probe.front.as_ref().map(|program| program.image),
            pid: probe.front.as_ref().map(|program| program.pid),
            relay: probe.relays,
            mode: probe.mode,
            hidden: facts.kernel.probe.activity.is_blind(),
            line: facts.scene.line.clone(),
            bare_prompt: facts.screen.bare_prompt.clone(),
            since_io: evidence.since_io,
            ..Observation::default()
        }
    }

    /// The status while something other than a hooked shell's prompt has the terminal.
    fn status(&self, candidate: Option<Candidate>, may_be_far_shell: bool) -> Status {
        let Self { facts, probe, evidence, verdict, .. } = self;
        let has_no_hooks = matches!(candidate, Some(Candidate::Foreign | Candidate::OwnShell));
        let stopped = match (probe.stopped.clone(), evidence.source) {
            (Some(_), _) if !verdict.dormant => None,
            (Some(Program { name, pid, .. }), Source::Kernel | Source::KernelPastRelay) => {
                Some(Stopped::Awaited { name, pid })
            }
            (far, _) => far.map(|Program { name, pid, .. }| Stopped::AwaitedFar { name, pid }),
        };
        let is_behind_relay = (candidate.is_some() || may_be_far_shell) && probe.relays;
        let cwd = match &facts.kernel {
            // Where a far shell is, only its hooks can say.
            _ if is_behind_relay && evidence.source != Source::KernelPastRelay => None,
            kernel if is_behind_relay || !facts.shell.knows_dir => {
                kernel.moved_dir.as_ref().or(kernel.program_dir.as_ref()).or(facts.resting.cwd.as_ref())
            }
            kernel => kernel.moved_dir.as_ref().or(facts.resting.cwd.as_ref()),
        };
        let is_hidden = !facts.scene.shows_a_question();
        // The files of another user's process cannot be seen, so the command's text has to tell.
        let may_ask_unseen = facts.shell.command.as_deref().is_some_and(redirects_output)
            && match verdict.state {
                State::NeedsInput => evidence.source == Source::Kernel,
                State::Running => probe.activity.is_blind() && evidence.since_cpu >= classify::QUIET,
                _ => false,
            };
        Status {
            state: if has_no_hooks { State::Idle } else { verdict.state },
            // While a relay is busy the kernel shows only the relay, so this is a guess.
            guessed: verdict.guessed
                || (probe.relays && evidence.source == Source::Kernel && !evidence.has_settled()),
            picture: self.picture,
            nested_shell: candidate.is_some() && !has_no_hooks,
            exit_code: None,
            foreground: probe.inner.as_ref().or(probe.front.as_ref()).map(|program| program.name.clone()),
            gone_quiet: verdict.dormant && stopped.is_none(),
            stopped,
            output_piped: (may_ask_unseen || probe.output_piped && verdict.state.is_waiting())
                && candidate.is_none()
                && is_hidden,
            cwd: cwd.cloned(),
            // The login of a shell that has no hooks yet is not known.
            login: if candidate.is_some() { None } else { facts.resting.login.clone() },
            ..facts.resting.clone()
        }
    }

    /// Whether the program in front is a relay, or cannot be seen into.
    fn is_indirect(&self) -> bool {
        self.probe.relays || self.facts.kernel.probe.activity.is_blind()
    }

    /// Whether the program in front is neither a hooked shell nor the relay that one is behind.
    fn is_unhooked(&self) -> bool {
        self.probe.front.as_ref().is_some_and(|it| !self.facts.shell.images.contains(&it.image))
    }

    fn may_be_far_shell(&self) -> bool {
        // A multiplexer's screen hides its shell. Inside a hooked far shell, a screen is some editor's.
        let fits = match self.facts.screen.painted {
            true => self.is_unhooked(),
            false => match prompt_kind(&self.facts.scene.line) {
                PromptKind::Shell | PromptKind::Sign => true,
                // A far shell's own prompt may be as bare as a REPL's.
                PromptKind::Repl => self.facts.scene.line.ends_with(['>', '#']),
                PromptKind::Question | PromptKind::Label | PromptKind::Text => false,
            },
        };
        fits && self.probe.relays && self.verdict.state == State::NeedsInput
    }

    /// The shell that the program may be, other than one whose hooks work.
    fn candidate(&self) -> Option<Candidate> {
        let Self { facts, probe, evidence, .. } = self;
        let seen = if evidence.source == Source::KernelPastRelay { probe.inner.as_ref() } else { None };
        let is_far_program = |it: &Program| seen.is_none() && !crate::shell::is_shell(&it.name);
        let may_be_one = self.may_be_new_shell() && !probe.inner.as_ref().is_some_and(is_far_program);
        if may_be_one { candidate::identify(facts, probe, seen) } else { None }
    }

    /// Whether the program in front could be a shell whose prompt has no marks.
    fn may_be_new_shell(&self) -> bool {
        let Facts { shell, screen, .. } = self.facts;
        let may_prompt = || shell.command.as_deref().is_none_or(candidate::may_prompt);
        match shell.phase {
            _ if self.verdict.state != State::NeedsInput || screen.alternate => false,
            None | Some(Phase::Starting | Phase::Installing | Phase::Triggered) => true,
            Some(Phase::Entered) => false,
            _ if self.is_unhooked() => true,
            // A hooked shell, or the relay that it is behind, is still in front.
            Some(Phase::Running { .. }) if self.is_indirect() => may_prompt(),
            // After a command of ours the hooks put themselves back.
            Some(Phase::Running { wrapped }) => !wrapped && may_prompt(),
            Some(Phase::Prompt { .. }) => false,
        }
    }

    /// Whether the prompt is ready for a line. None if the shell is not at its prompt, whatever the marks say.
    fn prompt_takes_a_line(&self) -> Option<bool> {
        let Self { facts: Facts { kernel, shell, scene, .. }, evidence, .. } = self;
        let Some(Phase::Prompt { drawn }) = shell.phase else { return None };
        let is_crowded = self.is_still
            && drawn
            && evidence.since_io >= CROWDED_PROMPT_QUIET
            && kernel.leader_image.is_some_and(|image| shell.images.contains(&image));
        if shell.at_clean_prompt || is_crowded {
            return Some(true);
        }
        let waits = self.verdict.state != State::Running;
        let settled = evidence.has_settled();
        let displaced = if drawn {
            // A line typed ahead can start a program with no mark to say so.
            settled && !self.is_indirect() && self.is_unhooked()
        } else {
            // A prompt hook asks something, as an update check does.
            waits && evidence.mode.echo && !scene.line.is_empty()
        };
        let unmarked = (waits || self.is_indirect()) && evidence.since_io >= UNMARKED_PROMPT_QUIET;
        (!displaced).then_some(settled && (drawn || unmarked))
    }
}

/// Whether a command has a relay in it, such as sudo, and sends its standard output to a file.
fn redirects_output(command: &str) -> bool {
    let is_to_file =
        |(at, _)| !command[..at].ends_with(['2', '>', '-', '=']) && !command[at..].starts_with(">&");
    command.match_indices('>').any(is_to_file) && command.split_whitespace().any(crate::shell::is_relay)
}
