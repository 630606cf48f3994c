//! Turns an input into strokes, and delivers them.

use std::time::{Duration, Instant};

use engine::input::{self, ESCAPE_DELAY, Intent, Keyboard, READ_TIMEOUT, Stroke, same_target};
use engine::protocol::{Action, Info, Kind, State, Status};
use term::error::{Code, Delivered, Error, Hint, Result};
use term::screen::Modes;

use super::backend::{Snapshot, Target};
use super::tty::{LINE_BYTES, Tty};
use crate::task::blocking;

/// A pane does not show when a program has acted on a key, so this much time must do.
const STROKE_GAP: Duration = ESCAPE_DELAY;
/// How long strokes are sent one at a time.
const MAX_PACING: Duration = Duration::from_secs(30);
/// How much of the screen a refusal quotes.
const QUOTED_LINES: usize = 6;

/// The strokes for `action`, or why the pane cannot take it.
pub fn plan(action: &Action, pane: &Snapshot, tty: Option<Tty>) -> Result<Vec<Stroke>> {
    let kind = pane.info.kind;
    if pane.info.status.state == State::Ended {
        return Err(Error::new(Code::Ended, "The pane's program has ended. Use another session."));
    }
    if pane.input_off {
        return Err(Error::new(
            Code::Denied,
            "Input to this pane is off. `tmux select-pane -e` turns it on.",
        ));
    }
    let modes = Modes { application_cursor: pane.application_cursor, ..Modes::default() };
    let mut strokes = input::strokes(action)?;
    match action {
        Action::Send { .. } | Action::Type(_) => {}
        // Each write runs a program, so keys go in runs that end only at an Escape.
        Action::Keys { .. } => {
            strokes =
                strokes.split_inclusive(Stroke::ends_in_escape).map(|run| Stroke::join(run, &modes)).collect()
        }
        Action::Mouse { .. } => return Err(kind.cannot("be sent mouse events").with_hint(Hint::PressKeys)),
        Action::Signal(_) => return Err(kind.cannot("be sent a signal").with_hint(Hint::PressKeys)),
        Action::Resize { .. } => {
            return Err(kind.cannot("be resized from here: its size follows the person's window"));
        }
    }
    let all = text_of(&strokes);
    if tty.is_some_and(|tty| tty.mode.canonical)
        && all.split(['\r', '\n']).any(|line| line.len() > LINE_BYTES)
    {
        let message = format!("The terminal is in line mode, which cuts a line at {LINE_BYTES} bytes.");
        return Err(Error::new(Code::Limit, message)
            .with_delivered(Delivered::NotTyped)
            .with_advice("Send shorter lines, or put the text in a file."));
    }
    strokes.iter().try_for_each(|stroke| stroke.check(&Modes::default()))?;
    match kind {
        Kind::TerminalApp if all.ends_with(['\r', '\n']) => Ok(vec![Stroke::Text(all)]),
        Kind::TerminalApp => {
            Err(kind.cannot("be typed into without Enter at the end").with_hint(Hint::SendWholeLines))
        }
        _ => Ok(strokes),
    }
}

/// Refuses input that was meant for `expected`, if something else would get it.
pub fn check_target(action: &Action, expected: &Status, pane: &Snapshot) -> Result<()> {
    let now = input::Target { status: pane.info.status.clone(), ..Default::default() };
    same_target(expected, &now, Intent::of(action)).map_err(|change| {
        let lines = &pane.text.lines;
        let screen = lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n");
        change.refusal(expected, &pane.info.status, Delivered::NotTyped).with_screen(screen)
    })
}

pub fn text_of(strokes: &[Stroke]) -> String {
    String::from_iter(
        strokes.iter().map(|it| String::from_utf8_lossy(&it.encode(&Modes::default())).into_owned()),
    )
}

pub async fn deliver(target: Target, info: &Info, action: &Action, strokes: &[Stroke]) -> Result<()> {
    let mut keyboard = PaneKeyboard { target, info, began: Instant::now() };
    input::type_paced(&mut keyboard, action, strokes).await.map(drop)
}

struct PaneKeyboard<'a> {
    target: Target,
    info: &'a Info,
    began: Instant,
}

impl Keyboard for PaneKeyboard<'_> {
    async fn press(&mut self, stroke: &Stroke) -> Result<()> {
        let paste = matches!(stroke, Stroke::Paste(_));
        let mut text = text_of(std::slice::from_ref(stroke));
        // tmux adds the brackets, and a control character could end them early.
        text.retain(|c| !paste || !c.is_control() || matches!(c, '\r' | '\t'));
        let Target { backend, address } = self.target.clone();
        blocking(move || backend.write(&address, &text, paste)).await?
    }

    async fn wait_until_read(&mut self) -> bool {
        let deadline = Instant::now() + READ_TIMEOUT;
        loop {
            tokio::time::sleep(STROKE_GAP).await;
            let is_unread = Tty::of(self.info).is_some_and(|tty| tty.unread && !tty.mode.canonical);
            if !is_unread || Instant::now() >= deadline {
                return !is_unread;
            }
        }
    }

    async fn wait_for_effect(&mut self) {}

    async fn pause(&mut self, time: Duration) {
        tokio::time::sleep(time).await;
    }

    fn is_late(&self) -> bool {
        self.began.elapsed() >= MAX_PACING
    }
}
