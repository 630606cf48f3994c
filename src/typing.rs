//! Turns an action into keystrokes, and types them at a pace that programs can follow.

use std::time::{Duration, Instant};

use engine::protocol::{Action, Notice};
use term::error::{Code, Error, Result};
use term::screen;
use term::screen::{Key, Modes};

/// A key that follows Escape sooner than this is taken for an Alt chord.
pub const ESCAPE_DELAY: Duration = Duration::from_millis(60);
/// A program that reads nothing for this long is not reading.
pub const READ_TIMEOUT: Duration = Duration::from_millis(750);

/// Each key is a write of its own, so the keys of one call, times their repeats, are limited.
const MAX_KEYS: usize = 20_000;

/// Where keystrokes go: our own PTY, or a person's pane.
pub trait Keyboard {
    async fn write(&mut self, stroke: &[u8]) -> Result<()>;

    /// Returns false if the program has stopped reading.
    async fn wait_until_read(&mut self) -> bool;

    /// Waits briefly for the program to act on what it has read.
    async fn wait_for_effect(&mut self);

    /// Whether the program has moved on after `text` alone, so that Enter would go to what is next.
    fn took_as_answer(&self, _text: &str) -> bool {
        false
    }
}

pub fn check_key_count(names: &str, repeat: u32) -> Result<()> {
    if names.split_ascii_whitespace().nth(MAX_KEYS / (repeat as usize).max(1)).is_some() {
        let message = format!("That is over {MAX_KEYS} keys with its repeats. Send fewer, or type text.");
        return Err(Error::new(Code::Limit, message));
    }
    Ok(())
}

/// The writes that text or keys come to. Other actions have none.
pub fn keystrokes(action: &Action, modes: &Modes) -> Result<Vec<Vec<u8>>> {
    let mut strokes = match action {
        Action::Type(text) => vec![text.clone().into_bytes()],
        Action::Send { text, enter } => {
            let is_paste = text.contains(['\r', '\n']);
            let text = if is_paste { screen::paste(text, modes) } else { text.clone().into_bytes() };
            vec![text, if *enter { b"\r".to_vec() } else { Vec::new() }]
        }
        Action::Keys { names, repeat } => {
            check_key_count(names, *repeat)?;
            let keys = Vec::from_iter(Key::parse_all(names)?.iter().map(|key| key.encode(modes)));
            std::iter::repeat_n(keys, *repeat as usize).flatten().collect()
        }
        Action::Mouse { .. } | Action::Signal(_) | Action::Resize { .. } => Vec::new(),
    };
    strokes.retain(|stroke| !stroke.is_empty());
    Ok(strokes)
}

/// Writes each stroke after the one before was read, since a program takes an Enter that comes with
/// text for part of a paste. After `paced_until`, or once the program stops reading, the rest go at once.
pub async fn type_paced(
    keyboard: &mut impl Keyboard,
    action: &Action,
    strokes: &[Vec<u8>],
    paced_until: Instant,
) -> Result<Option<Notice>> {
    let line = if let Action::Send { text, .. } = action { Some(text.as_str()) } else { None };
    let mut is_reading = true;
    let mut previous: Option<&[u8]> = None;
    for stroke in strokes {
        if let Some(previous) =
            previous.replace(stroke).filter(|_| is_reading && Instant::now() < paced_until)
        {
            is_reading = keyboard.wait_until_read().await;
            if is_reading && (line.is_some() || matches!(previous, [b'\r' | 0x1b | 0x03])) {
                keyboard.wait_for_effect().await;
            }
            if previous.ends_with(b"\x1b") {
                tokio::time::sleep(ESCAPE_DELAY).await;
            }
            if line.is_some_and(|text| keyboard.took_as_answer(text)) {
                return Ok(Some(Notice::EnterNotSent));
            }
        }
        keyboard.write(stroke).await?;
    }
    Ok(None)
}
