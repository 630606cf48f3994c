//! Typing at a pace that programs can follow.

use std::time::Duration;

use regex::regex;
use term::error::Result;

use super::stroke::Stroke;
use crate::protocol::{Action, Notice};

/// A key that follows Escape sooner than this is taken for an Alt chord.
pub const ESCAPE_DELAY: Duration = Duration::from_millis(60);
/// A program that reads nothing for this long is not reading.
pub const READ_TIMEOUT: Duration = Duration::from_millis(750);

/// Where strokes go: our own PTY, or a person's pane.
#[expect(async_fn_in_trait, reason = "each caller knows its keyboard, and so whether the futures are Send")]
pub trait Keyboard {
    async fn press(&mut self, stroke: &Stroke) -> Result<()>;

    /// Returns false if the program has stopped reading.
    async fn wait_until_read(&mut self) -> bool;

    /// Waits briefly for the program to act on what it has read.
    async fn wait_for_effect(&mut self);

    async fn pause(&mut self, time: Duration);

    /// Waits until an Enter can no longer be taken for a part of the text before it.
    async fn end_burst(&mut self, _text: &Stroke) {}

    /// Whether there is no more time to send strokes one by one.
    fn is_late(&self) -> bool;

    /// Whether the program has moved on after `text` alone, so that Enter would go to what is next.
    fn took_as_answer(&self, _text: &str) -> bool {
        false
    }
}

/// Sends each stroke after the one before was read, since a program takes an Enter that comes with
/// text for part of a paste. Once it is late, or the program stops reading, the rest go at once.
pub async fn type_paced(
    keyboard: &mut impl Keyboard,
    action: &Action,
    strokes: &[Stroke],
) -> Result<Option<Notice>> {
    let line = if let Action::Send { text, .. } = action { Some(text.as_str()) } else { None };
    let mut is_reading = true;
    let mut previous: Option<&Stroke> = None;
    for stroke in strokes {
        if let Some(previous) = previous.replace(stroke)
            && is_reading
            && !keyboard.is_late()
        {
            is_reading = keyboard.wait_until_read().await;
            if is_reading && (line.is_some() || matches!(previous.control(), Some(b'\r' | 0x1b | 0x03))) {
                keyboard.wait_for_effect().await;
            }
            if previous.ends_in_escape() {
                keyboard.pause(ESCAPE_DELAY).await;
            }
            if is_reading && line.is_some_and(|text| !keyboard.took_as_answer(text)) {
                keyboard.end_burst(previous).await;
            }
            if line.is_some_and(|text| keyboard.took_as_answer(text)) {
                return Ok(Some(Notice::EnterNotSent));
            }
        }
        keyboard.press(stroke).await?;
    }
    Ok(None)
}

/// Sends a character, or a key's escape sequence, at a time.
pub async fn type_slowly(
    keyboard: &mut impl Keyboard,
    text: &str,
    delay: Duration,
) -> Result<Option<Notice>> {
    for key in regex!(r"(?s)\x1b\[[ -?]*.|\x1bO?.|.").find_iter(text) {
        if key.start() > 0 {
            keyboard.pause(delay).await;
        }
        keyboard.press(&Stroke::Text(key.as_str().into())).await?;
    }
    Ok(None)
}
