//! Programs that read keys while they work, as coding agents do. The kernel sees them waiting either
//! way, so what they say of themselves, and whether they animate, corrects its verdict.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use term::screen::{Attention, Doing};

use super::classify::{Evidence, Verdict};
use super::scene::{ScreenHint, is_spinner};
use crate::kernel::Activity;
use crate::prompt::{PromptKind, prompt_kind};
use crate::protocol::State;

/// An animation's steps are closer together than this. A refresh, as top's is, takes longer.
pub const MAX_STEP: Duration = Duration::from_millis(300);
/// How many steps make an animation, in a program that draws its own screen and in one that prints lines.
pub const MIN_STEPS: u32 = 3;
const MIN_STEPS_IN_LINES: u32 = 8;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Signs {
    /// By its status report, and whether something was typed since that.
    pub doing: Option<Doing>,
    pub is_outdated: bool,
    pub is_progressing: bool,
    pub title: String,
    /// It has drawn synchronized frames, or asked for kitty's keys.
    pub draws_frames: bool,
    /// How many times in a row it has printed by itself.
    pub steps: u32,
    /// A hash of the screen with its colours, if there are enough steps to need one.
    pub look: u64,
}

impl Signs {
    /// `since_move` is the time since the last input, or change of text, colour or title.
    pub fn correct(&self, evidence: &Evidence, since_move: Duration) -> Verdict {
        let verdict = evidence.verdict();
        let sure = |state| Verdict { state, guessed: false, dormant: false };
        let (is_waiting, is_reading) = (verdict.state.is_waiting(), evidence.activity == Activity::Reading);
        // A program may ask, or die and leave a shell, without taking back what it said.
        let is_at_prompt =
            is_reading && (evidence.mode.canonical || prompt_kind(&evidence.scene.line) == PromptKind::Shell);
        let takes_keys = evidence.listens() && !evidence.mode.canonical;
        match self.doing {
            _ if verdict.state == State::NeedsPassword || is_at_prompt => verdict,
            Some(Doing::Working) => sure(State::Running),
            Some(_) if is_waiting => sure(State::NeedsInput),
            Some(_) if self.is_outdated || !evidence.has_settled() => verdict,
            Some(Doing::Blocked(_)) => sure(State::NeedsInput),
            Some(Doing::Nothing) if takes_keys => sure(State::NeedsInput),
            Some(Doing::Nothing) => verdict,
            None if is_waiting && self.blocked_on().is_some() => sure(State::NeedsInput),
            // With only the screen to go by, as on Windows, nothing else may show that it waits.
            None if evidence.activity.is_blind() && self.blocked_on().is_some() && evidence.has_settled() => {
                Verdict { guessed: true, ..sure(State::NeedsInput) }
            }
            None if self.shows_work() && !(is_waiting && self.asks(evidence)) => sure(State::Running),
            None if is_waiting && since_move < MAX_STEP && self.animates(evidence) => {
                Verdict { guessed: true, ..sure(State::Running) }
            }
            None => verdict,
        }
    }

    pub fn blocked_on(&self) -> Option<Attention> {
        match self.doing {
            Some(Doing::Blocked(kind)) => Some(kind),
            Some(_) => None,
            None => self.title.to_lowercase().contains("action required").then_some(Attention::Question),
        }
    }

    /// Whether a program that seems to wait has been still too briefly to tell that from the start of its work.
    pub fn may_stir(&self, evidence: &Evidence, since_move: Duration, since_input: Duration) -> bool {
        let has_other_work = match evidence.activity {
            Activity::Listening { occupied, .. } => occupied || self.draws_frames,
            activity => matches!(activity, Activity::Watching { .. } | Activity::Supervising),
        };
        match self.doing {
            Some(_) => since_input < MAX_STEP,
            None => has_other_work && self.draws_screen(evidence) && since_move < MAX_STEP,
        }
    }

    pub fn draws_screen(&self, Evidence { scene, mode, .. }: &Evidence) -> bool {
        let hides_cursor = scene.cursor_hidden && scene.hint() != ScreenHint::Asked;
        !mode.canonical && (self.draws_frames || scene.full_screen || hides_cursor)
    }

    fn shows_work(&self) -> bool {
        self.is_progressing || self.title.contains(is_spinner)
    }

    /// Whether it has stopped for a question, as an installer does with its progress bar left on.
    fn asks(&self, evidence: &Evidence) -> bool {
        let is_stopped = evidence.activity == Activity::Reading && evidence.since_io >= MAX_STEP;
        let is_question = matches!(evidence.scene.hint(), ScreenHint::Asked | ScreenHint::Label)
            || prompt_kind(&evidence.scene.line) == PromptKind::Question;
        is_stopped || is_question
    }

    fn animates(&self, evidence: &Evidence) -> bool {
        // A game moves too, but has only the keyboard to attend to.
        let is_only_reading = matches!(evidence.activity, Activity::Reading | Activity::Polling { .. });
        let needed = if self.draws_screen(evidence) { MIN_STEPS } else { MIN_STEPS_IN_LINES };
        self.steps >= needed
            && !evidence.mode.canonical
            // A picker spins for as long as its input is open.
            && evidence.activity != Activity::Piped
            && evidence.scene.hint() != ScreenHint::Asked
            && (!is_only_reading || evidence.scene.text.contains(is_spinner))
    }
}

#[cfg(test)]
mod tests {
    use super::super::classify::Source;
    use super::super::scene::Scene;
    use super::super::scene::tests::scene;
    use super::*;
    use crate::kernel::LineMode;

    const AGENT: Activity = Activity::Listening { tick: None, occupied: true };
    const GAME: Activity = Activity::Polling { tick: Duration::from_millis(200) };

    fn judge(signs: &Signs, activity: Activity, scene: &Scene, still: u64) -> (State, bool) {
        let still = Duration::from_millis(still);
        let evidence = Evidence {
            activity,
            source: Source::Kernel,
            mode: LineMode { canonical: !scene.full_screen, echo: !scene.full_screen, signals: true },
            output_piped: false,
            scene,
            since_io: still,
            since_change: still,
            since_cpu: still,
            since_pause: Some(still),
            answered: true,
        };
        let verdict = signs.correct(&evidence, still);
        (verdict.state, !verdict.guessed)
    }

    #[test]
    fn a_program_that_says_what_it_does_is_believed() {
        use State::*;
        let screen = &Scene { full_screen: true, ..scene("> ") };
        let doing = |doing| Signs { doing: Some(doing), steps: 9, ..Signs::default() };
        let titled = |title: &str| Signs { title: title.into(), ..Signs::default() };
        let blocked = doing(Doing::Blocked(Attention::Auth));
        for (signs, activity, state) in [
            (doing(Doing::Working), AGENT, Running),
            (doing(Doing::Nothing), AGENT, NeedsInput),
            (doing(Doing::Nothing), Activity::Asleep, Running),
            (blocked.clone(), Activity::Asleep, NeedsInput),
            (Signs { is_outdated: true, ..blocked }, Activity::Asleep, Running),
            (titled("⠋ app"), AGENT, Running),
            (titled("Action Required"), AGENT, NeedsInput),
            (Signs { is_progressing: true, ..Signs::default() }, AGENT, Running),
        ] {
            assert_eq!(judge(&signs, activity, screen, 10), (state, true), "{signs:?}");
        }
    }

    #[test]
    fn a_title_that_asks_is_believed_where_the_kernel_shows_nothing() {
        let asking = Signs { title: "Action Required".into(), ..Signs::default() };
        assert_eq!(judge(&asking, Activity::Opaque, &scene(""), 1000), (State::NeedsInput, false));
        assert_eq!(judge(&asking, Activity::Asleep, &scene(""), 1000).0, State::Running);
    }

    #[test]
    fn a_question_outweighs_what_was_said_before_it() {
        let working = Signs { doing: Some(Doing::Working), ..Signs::default() };
        assert_eq!(judge(&working, Activity::Reading, &scene("Name: "), 0).0, State::NeedsInput);
        let progressing = Signs { is_progressing: true, ..Signs::default() };
        assert_eq!(judge(&progressing, AGENT, &scene("Replace it? [y/N] "), 0).0, State::NeedsInput);
    }

    #[test]
    fn an_animation_is_work_but_a_refresh_or_a_game_is_not() {
        let screen = &Scene { full_screen: true, ..scene("> ") };
        let moving = |steps| Signs { steps, ..Signs::default() };
        assert_eq!(judge(&moving(5), AGENT, screen, 150), (State::Running, false));
        assert_eq!(judge(&moving(5), AGENT, screen, 400).0, State::NeedsInput);
        assert_eq!(judge(&moving(1), AGENT, screen, 150).0, State::NeedsInput);
        assert_eq!(judge(&moving(5), GAME, screen, 150).0, State::NeedsInput);
    }
}
