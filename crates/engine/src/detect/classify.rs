//! Classifies what the kernel and the screen show as a state.
//!
//! A program that is blocked on the terminal alone is waiting. The rest of this
//! file is for the two cases that the kernel cannot settle: a program that watches the terminal
//! among other things, and one that we cannot see into. There the look and the quiet decide, and
//! when in doubt the answer is `Running`: that costs the caller a wait, but never a wrong keystroke.

use std::time::Duration;

use super::scene::{Scene, ScreenHint};
use crate::kernel::{Activity, LineMode};
use crate::protocol::State;

const fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// A timer further off than this is a time limit or housekeeping, not an animation.
const LONG_TIMER: Duration = millis(1000);
/// How long input may take to come back from the far side of a relay.
const ROUND_TRIP: Duration = millis(1000);
/// A pause in a relay's output that is longer than the gaps between its packets.
const RELAY_PAUSE: Duration = millis(60);
/// The kernel hands bytes from one terminal to the next with a delay that no sample shows.
const HANDOVER: Duration = millis(10);
/// How long a job is stopped before that is more than a step in job control.
const STALL: Duration = millis(300);
/// How long a watcher has done nothing before it is quiet: right under its hints, and otherwise.
const QUIET_AT_HINTS: Duration = millis(500);
pub const QUIET: Duration = millis(1500);

/// Where the activity is known from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// The kernel, about our own terminal.
    Kernel,
    /// The kernel, about the terminal behind a relay.
    KernelPastRelay,
    /// A far shell's monitor.
    Report,
    /// The same, but something was typed or printed since its last report.
    AwaitedReport,
}

#[derive(Debug, Clone)]
pub struct Evidence<'a> {
    pub activity: Activity,
    pub source: Source,
    pub mode: LineMode,
    pub output_piped: bool,
    pub scene: &'a Scene,
    /// Since the last input or output.
    pub since_io: Duration,
    /// Since the last input, or output that changed what there is to see.
    pub since_change: Duration,
    /// Since then, or since something was last seen on the CPU.
    pub since_cpu: Duration,
    /// Since it was first seen not to be busy, after the last input and output.
    pub since_pause: Option<Duration>,
    /// Something was printed after the last input.
    pub answered: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Verdict {
    pub state: State,
    /// It rests on the look of the screen.
    pub guessed: bool,
    /// It is running, but will do no more until something happens to it.
    pub dormant: bool,
}

impl Evidence<'_> {
    /// Whether it takes keys while it may be doing other things.
    pub fn listens(&self) -> bool {
        use Activity::*;
        self.source != Source::AwaitedReport
            && matches!(self.activity, Listening { .. } | Polling { .. } | Watching { .. } | Supervising)
    }

    /// Whether the immediate response to the last input has been printed.
    pub fn has_settled(&self) -> bool {
        self.seems_settled() && !self.awaits_handover()
    }

    /// Whether it has only just begun to wait, so that what it printed last may not have reached its relay.
    pub fn awaits_handover(&self) -> bool {
        self.source == Source::KernelPastRelay
            && self.since_pause.is_some_and(|since| since < HANDOVER)
            && self.seems_settled()
    }

    fn seems_settled(&self) -> bool {
        let (after_output, after_input) = match self.source {
            _ if self.activity.is_blind() => (RELAY_PAUSE, ROUND_TRIP),
            Source::Kernel => (Duration::ZERO, Duration::ZERO),
            Source::KernelPastRelay => (HANDOVER, RELAY_PAUSE),
            Source::Report => (HANDOVER, ROUND_TRIP),
            Source::AwaitedReport => (RELAY_PAUSE, ROUND_TRIP),
        };
        self.activity != Activity::Working
            && self.since_io >= if self.answered { after_output } else { after_input }
    }

    pub fn verdict(&self) -> Verdict {
        let running = Verdict { state: State::Running, guessed: self.activity.is_blind(), dormant: false };
        if !self.has_settled() || self.source == Source::AwaitedReport || self.activity == Activity::Asleep {
            return running;
        }
        if self.activity == Activity::Stalled {
            return Verdict { dormant: self.since_cpu >= STALL, ..running };
        }
        let hint = self.scene.hint();
        if self.mode.hides_a_line() && (!self.activity.is_blind() || hint != ScreenHint::NoPrompt) {
            return Verdict { state: State::NeedsPassword, ..running };
        }
        if self.wait_needed(hint).is_none_or(|needed| self.since_change < needed) {
            if self.waits_unseen() {
                return Verdict { state: State::NeedsInput, guessed: true, dormant: false };
            }
            return Verdict {
                dormant: self.quiet_needed(hint).is_some_and(|needed| self.since_cpu >= needed),
                ..running
            };
        }
        // Stars are drawn by the program, so only its words tell.
        if !self.mode.echo && self.scene.asks_for_secret(self.activity.is_blind()) {
            return Verdict { state: State::NeedsPassword, guessed: true, dormant: false };
        }
        let is_certain = matches!(
            self.activity,
            Activity::Reading | Activity::Polling { .. } | Activity::Listening { occupied: false, .. }
        ) || (self.scene.editing && matches!(self.activity, Activity::Watching { .. }));
        Verdict { state: State::NeedsInput, guessed: !is_certain, dormant: false }
    }

    /// Whether it seems to wait, though the cursor is at no prompt.
    fn waits_unseen(&self) -> bool {
        match self.activity {
            Activity::Working | Activity::Piped => false,
            Activity::Muted { .. } if self.since_cpu >= QUIET => true,
            // An editor that draws into a pipe.
            Activity::Polling { .. } if self.output_piped => self.since_cpu >= QUIET_AT_HINTS,
            _ => self.since_change >= QUIET_AT_HINTS && self.scene.asks_for_a_code(),
        }
    }

    /// How long the screen must stand still for the program to count as waiting. None if it never does.
    fn wait_needed(&self, hint: ScreenHint) -> Option<Duration> {
        match self.activity {
            Activity::Working | Activity::Asleep | Activity::Stalled => None,
            Activity::Reading => Some(Duration::ZERO),
            Activity::Listening { tick, occupied: false } => Some(tick.unwrap_or_default().min(LONG_TIMER)),
            _ if matches!(hint, ScreenHint::NoPrompt | ScreenHint::Hints { .. }) => None,
            Activity::Watching { .. } | Activity::Supervising
                if matches!(hint, ScreenHint::Hidden | ScreenHint::Pointer) =>
            {
                None
            }
            Activity::Listening { tick, .. } | Activity::Watching { tick } => Some(between_ticks(tick, hint)),
            Activity::Polling { tick } => Some(between_ticks(Some(tick), hint)),
            Activity::Supervising => Some(between_ticks(Some(millis(100)), hint)),
            // The rest of the pipeline gets time to finish first.
            Activity::Piped => Some(millis(1000)),
            Activity::Relaying | Activity::Muted { .. } | Activity::Opaque => {
                // A relay's own mode says nothing of the program behind it.
                let takes_keys = !self.mode.canonical && self.mode != LineMode::RAW;
                match hint {
                    // A line editor has started, and its prompt may be in the next packet.
                    ScreenHint::Question if self.scene.line.is_empty() => Some(ROUND_TRIP),
                    ScreenHint::Question | ScreenHint::Label => Some(RELAY_PAUSE),
                    ScreenHint::FullScreen if !self.mode.canonical => Some(RELAY_PAUSE),
                    ScreenHint::Asked => Some(millis(400)),
                    ScreenHint::AfterText | ScreenHint::Hidden | ScreenHint::Pointer if takes_keys => {
                        Some(millis(400))
                    }
                    ScreenHint::AfterText | ScreenHint::Pointer => Some(millis(1200)),
                    _ => None,
                }
            }
        }
    }

    /// How long a program that offers keys must do nothing to have gone quiet. None if it is no such program.
    fn quiet_needed(&self, hint: ScreenHint) -> Option<Duration> {
        let is_idle_listener = self.listens() && self.activity != Activity::Supervising;
        match hint {
            ScreenHint::Hints { keys, last } if is_idle_listener || (keys && self.activity.is_blind()) => {
                Some(if last { QUIET_AT_HINTS } else { QUIET })
            }
            _ => matches!(self.activity, Activity::Watching { .. }).then_some(QUIET),
        }
    }
}

/// With a timer running, a program is waiting once that has fired without anything being drawn.
fn between_ticks(tick: Option<Duration>, hint: ScreenHint) -> Duration {
    match (hint, tick.filter(|&tick| tick <= LONG_TIMER)) {
        (_, None) => Duration::ZERO,
        (ScreenHint::Question | ScreenHint::Label, Some(_)) => millis(8),
        (ScreenHint::FullScreen, Some(tick)) => (tick + millis(10)).min(millis(120)),
        (_, Some(tick)) => (tick * 3 / 2).max(millis(300)),
    }
}

#[cfg(test)]
mod tests {
    use super::super::scene::tests::scene;
    use super::*;

    fn verdict(activity: Activity, text: &str, quiet: u64) -> Verdict {
        evidence(activity, &scene(text), quiet).verdict()
    }

    fn evidence(activity: Activity, scene: &Scene, quiet: u64) -> Evidence<'_> {
        let (source, mode, quiet) = (Source::Kernel, LineMode::RAW, millis(quiet));
        Evidence {
            activity,
            source,
            mode,
            output_piped: false,
            scene,
            since_io: quiet,
            since_change: quiet,
            since_cpu: quiet,
            since_pause: Some(quiet),
            answered: true,
        }
    }

    fn state(activity: Activity, text: &str, quiet: u64) -> State {
        verdict(activity, text, quiet).state
    }

    #[test]
    fn a_listener_with_other_work_needs_a_question_on_screen() {
        let server = Activity::Listening { tick: None, occupied: true };
        assert_eq!(state(server, "", 9000), State::Running);
        assert_eq!(state(server, "Building... ", 9000), State::Running);
        assert_eq!(state(server, "Exited with code 1\n", 9000), State::Running);
        for asking in ["Authorization code:\n", "Waiting for the code: ", "Or paste the 6-digit code\n"] {
            assert_eq!(state(server, asking, 600), State::NeedsInput, "{asking}");
        }
        assert_eq!(state(server, "Port in use. Try another? (Y/n) ", 0), State::NeedsInput);
    }

    #[test]
    fn a_watcher_goes_quiet_only_with_nothing_at_work() {
        let hints = "press q to quit\n";
        assert!(verdict(Activity::Watching { tick: None }, hints, 600).dormant);
        assert!(!verdict(Activity::Watching { tick: None }, hints, 100).dormant);
        assert!(!verdict(Activity::Supervising, hints, 9000).dormant);
        assert_eq!(state(Activity::Reading, hints, 0), State::NeedsInput);
    }

    #[test]
    fn a_question_after_a_silence_gets_time_to_pass_a_relay() {
        let blank = scene("");
        let state = |source, paused| {
            let since_pause = Some(millis(paused));
            Evidence { source, since_pause, ..evidence(Activity::Reading, &blank, 9000) }.verdict().state
        };
        assert_eq!(state(Source::KernelPastRelay, 0), State::Running);
        assert_eq!(state(Source::KernelPastRelay, 10), State::NeedsInput);
        assert_eq!(state(Source::Kernel, 0), State::NeedsInput);
    }

    #[test]
    fn a_far_line_editor_gets_time_to_draw_its_prompt() {
        let blank = Scene { editing: true, ..scene("") };
        assert_eq!(evidence(Activity::Relaying, &blank, 300).verdict().state, State::Running);
        assert_eq!(evidence(Activity::Relaying, &blank, 1000).verdict().state, State::NeedsInput);
    }

    #[test]
    fn what_cannot_be_seen_into_is_judged_by_its_last_line() {
        assert_eq!(state(Activity::Opaque, "", 9000), State::Running);
        assert_eq!(state(Activity::Opaque, "50%", 9000), State::Running);
        assert_eq!(state(Activity::Opaque, "Continue? ", 10), State::Running);
        assert_eq!(state(Activity::Opaque, "Continue? ", 100), State::NeedsInput);
        assert_eq!(state(Activity::Relaying, "[sudo] password for me: ", 100), State::NeedsPassword);
        assert_eq!(state(Activity::Relaying, "me@host:~/password$ ", 100), State::NeedsInput);
        assert!(verdict(Activity::Opaque, "Continue? ", 100).guessed);
        assert!(!verdict(Activity::Reading, "Continue? ", 100).guessed);
    }
}
