//! Classifies what the kernel and the screen show as a state. Pure.
//!
//! A program that is blocked on the terminal alone is waiting. The rest of this
//! file is for the two cases that the kernel cannot settle: a program that watches the terminal
//! among other things, and one that we cannot see into. There the cursor and the quiet decide, and
//! when in doubt the answer is `Running`: that costs the caller a wait, but never a wrong keystroke.

use std::time::Duration;

use crate::os::{Activity, LineMode};
use crate::terminal::{State, names_a_secret};

const fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// A timer further off than this is a time limit or housekeeping, not an animation.
const LONG_TIMER: Duration = millis(1000);
/// How long input may take to come back from the far side of a relay.
const ROUND_TRIP: Duration = millis(1000);
/// A pause in a relay's output that is longer than the gaps between its packets.
const RELAY_PAUSE: Duration = millis(60);

/// What the cursor's position suggests.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cursor {
    FullScreen,
    /// After `Name: `, `>>> ` or `[y/N] `.
    Asking,
    /// Hidden, as by a menu or a spinner, or after words and a space.
    Parked,
    /// On a fresh line, or after something like `Building...`.
    Elsewhere,
}

impl Cursor {
    /// `line` is the cursor's row, and `x` its column.
    pub fn read(line: &str, x: u16, hidden: bool, full_screen: bool) -> Self {
        let mut width = 0;
        let fits = |character: &char| {
            width += unicode_width::UnicodeWidthChar::width(*character).unwrap_or(0);
            width <= x.into()
        };
        let before: String = line.chars().take_while(fits).collect();
        let text = before.trim_end();
        let spaced = usize::from(x) > unicode_width::UnicodeWidthStr::width(text);
        match text.chars().last() {
            _ if full_screen => Self::FullScreen,
            _ if hidden => Self::Parked,
            None => Self::Elsewhere,
            Some('.' | '…') if text.ends_with("..") || text.ends_with('…') => Self::Elsewhere,
            Some('?' | ':' | '>' | '？' | '：') => Self::Asking,
            Some('$' | '#' | '%' | ']' | ')' | '❯' | '›' | '»') if spaced => Self::Asking,
            // Partway through an answer, or through a line of a REPL.
            Some(_) if spaced || ["> ", "? ", "$ ", "# "].iter().any(|it| text.contains(it)) => Self::Parked,
            Some(_) => Self::Elsewhere,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Evidence<'a> {
    pub activity: Activity,
    /// The program is known to pass keys on to somewhere that we cannot see.
    pub relay: bool,
    pub mode: LineMode,
    pub cursor: Cursor,
    pub line: &'a str,
    /// Since the last input or output.
    pub quiet: Duration,
    /// Something was printed after the last input.
    pub answered: bool,
}

impl Evidence<'_> {
    pub fn is_indirect(&self) -> bool {
        self.relay || matches!(self.activity, Activity::Relaying | Activity::Opaque)
    }

    /// Whether the immediate response to the last input has been printed.
    pub fn has_settled(&self) -> bool {
        self.activity != Activity::Working
            && (!self.is_indirect() || self.quiet >= if self.answered { RELAY_PAUSE } else { ROUND_TRIP })
    }

    pub fn state(&self) -> State {
        let reads = matches!(self.activity, Activity::Reading | Activity::Listening { .. });
        let waits = match self.activity {
            Activity::Working => false,
            _ if self.mode.hides_a_line()
                && (reads || (self.is_indirect() && self.cursor != Cursor::Elsewhere)) =>
            {
                return State::NeedsPassword;
            }
            _ if self.is_indirect() => self.waits_behind_relay(),
            Activity::Reading => true,
            Activity::Listening { tick, occupied } => self.waits_listening(tick, occupied),
            _ => false,
        };
        match waits {
            true if self.is_indirect() && self.cursor == Cursor::Asking && names_a_secret(self.line) => {
                State::NeedsPassword
            }
            true => State::NeedsInput,
            false => State::Running,
        }
    }

    fn waits_behind_relay(&self) -> bool {
        self.has_settled()
            && match self.cursor {
                Cursor::FullScreen | Cursor::Asking => true,
                Cursor::Parked => self.quiet >= millis(500),
                Cursor::Elsewhere => false,
            }
    }

    /// With a timer running, it is waiting once that has fired without anything being drawn.
    fn waits_listening(&self, tick: Option<Duration>, occupied: bool) -> bool {
        let needed = match (self.cursor, tick.filter(|&tick| tick <= LONG_TIMER)) {
            (Cursor::Elsewhere, _) if occupied => return false,
            (_, None) => Duration::ZERO,
            (_, Some(tick)) if !occupied => tick,
            (Cursor::Asking, Some(_)) => millis(8),
            (Cursor::FullScreen, Some(tick)) => (tick + millis(10)).min(millis(120)),
            (_, Some(tick)) => (tick * 3 / 2).max(millis(300)),
        };
        self.quiet >= needed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state(activity: Activity, line: &str, quiet: u64) -> State {
        let cursor = Cursor::read(line.trim_end(), line.chars().count() as u16, false, false);
        Evidence {
            activity,
            relay: false,
            mode: LineMode::RAW,
            cursor,
            line,
            quiet: millis(quiet),
            answered: true,
        }
        .state()
    }

    #[test]
    fn a_listener_with_other_work_needs_a_question_on_screen() {
        let server = Activity::Listening { tick: None, occupied: true };
        assert_eq!(state(server, "", 9000), State::Running);
        assert_eq!(state(server, "Building... ", 9000), State::Running);
        assert_eq!(state(server, "Port in use. Try another? (Y/n) ", 0), State::NeedsInput);
    }

    #[test]
    fn what_cannot_be_seen_into_is_judged_by_its_last_line() {
        assert_eq!(state(Activity::Opaque, "", 9000), State::Running);
        assert_eq!(state(Activity::Opaque, "50%", 9000), State::Running);
        assert_eq!(state(Activity::Opaque, "Continue? ", 10), State::Running);
        assert_eq!(state(Activity::Opaque, "Continue? ", 100), State::NeedsInput);
        assert_eq!(state(Activity::Relaying, "[sudo] password for me: ", 100), State::NeedsPassword);
        assert_eq!(state(Activity::Relaying, "me@host:~/password$ ", 100), State::NeedsInput);
    }
}
