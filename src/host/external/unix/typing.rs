//! Turns an input into strokes, and delivers them.

use std::time::{Duration, Instant};

use engine::kernel::LineMode;
use engine::protocol::{Action, Info, Kind, State, Status, hides_input};
use engine::shell;
use term::error::{Code, Delivered, Error, Hint, Result};
use term::screen::Modes;

use super::backend::{Snapshot, Stroke, Target};
use super::tty::{LINE_BYTES, Tty};
use crate::task::blocking;
use crate::typing;
use crate::typing::{ESCAPE_DELAY, Keyboard, READ_TIMEOUT};

/// A pane does not show when a program has acted on a key, so this much time must do.
const STROKE_GAP: Duration = ESCAPE_DELAY;
/// How long strokes are sent one at a time.
const MAX_PACING: Duration = Duration::from_secs(30);
/// How much of the screen a refusal quotes.
const QUOTED_LINES: usize = 6;

/// The strokes for `action`, or why the pane cannot take it.
pub fn plan(action: &Action, pane: &Snapshot, tty: Option<Tty>) -> Result<Vec<Vec<u8>>> {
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
    let mut strokes = typing::keystrokes(action, &modes)?;
    match action {
        Action::Send { .. } | Action::Type(_) => {}
        // Each write runs a program, so keys go in runs that end only at an Escape.
        Action::Keys { .. } => {
            strokes = strokes.split_inclusive(|key| key.ends_with(b"\x1b")).map(<[_]>::concat).collect()
        }
        Action::Mouse { .. } => return Err(kind.cannot("be sent mouse events").with_hint(Hint::PressKeys)),
        Action::Signal(_) => return Err(kind.cannot("be sent a signal").with_hint(Hint::PressKeys)),
        Action::Resize { .. } => {
            return Err(kind.cannot("be resized from here: its size follows the person's window"));
        }
    }
    let all = text_of(&strokes);
    if tty.is_some_and(|tty| tty.line_mode) && all.split(['\r', '\n']).any(|line| line.len() > LINE_BYTES) {
        let message = format!("The terminal is in line mode, which cuts a line at {LINE_BYTES} bytes.");
        return Err(Error::new(Code::Limit, message)
            .with_delivered(Delivered::NotTyped)
            .with_advice("Send shorter lines, or put the text in a file."));
    }
    match kind {
        Kind::TerminalApp if all.ends_with(['\r', '\n']) => Ok(vec![all.into()]),
        Kind::TerminalApp => {
            Err(kind.cannot("be typed into without Enter at the end").with_hint(Hint::SendWholeLines))
        }
        _ => Ok(strokes),
    }
}

/// Refuses text that was meant for a password prompt or a relay that has gone since the client was `told`.
pub fn check_reader(action: &Action, told: &Status, pane: &Snapshot) -> Result<()> {
    let now = &pane.info.status;
    let ended_relay =
        told.foreground.as_deref().filter(|name| shell::is_relay(name) && told.foreground != now.foreground);
    let cause = match ended_relay {
        _ if !matches!(action, Action::Send { .. } | Action::Type(_)) => return Ok(()),
        _ if told.secret_prompt && !now.secret_prompt => "The password prompt is no longer waiting".into(),
        Some(relay) => {
            format!("{relay} is no longer in front, so the shell behind it has ended or is suspended")
        }
        None => return Ok(()),
    };
    let lines = &pane.text.lines;
    Err(Error::new(Code::Busy, format!("{cause}."))
        .with_delivered(Delivered::NotTyped)
        .with_advice("If you send it again, it goes to whatever reads the terminal now.")
        .with_screen(lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n")))
}

pub fn text_of(strokes: &[Vec<u8>]) -> String {
    String::from_utf8_lossy(&strokes.concat()).into_owned()
}

/// Whether what is typed now must be kept out of logs.
pub fn is_secret(pane: &Snapshot, tty: Option<Tty>) -> bool {
    let mode = tty.map_or(LineMode::RAW, |tty| LineMode {
        canonical: tty.line_mode,
        echo: tty.echo,
        signals: false,
    });
    hides_input(mode, pane.text.lines.last().map_or("", String::as_str))
}

pub async fn deliver(target: Target, info: &Info, action: &Action, strokes: &[Vec<u8>]) -> Result<()> {
    let is_paste = matches!(action, Action::Send { text, .. } if text.contains(['\r', '\n']));
    let mut keyboard = PaneKeyboard { target, info, is_paste };
    typing::type_paced(&mut keyboard, action, strokes, Instant::now() + MAX_PACING).await.map(drop)
}

struct PaneKeyboard<'a> {
    target: Target,
    info: &'a Info,
    /// The next stroke is text of several lines.
    is_paste: bool,
}

impl Keyboard for PaneKeyboard<'_> {
    async fn write(&mut self, stroke: &[u8]) -> Result<()> {
        let paste = std::mem::take(&mut self.is_paste);
        let mut text = String::from_utf8_lossy(stroke).into_owned();
        // tmux adds the brackets, and a control character could end them early.
        text.retain(|c| !paste || !c.is_control() || matches!(c, '\r' | '\t'));
        let Target { backend, address } = self.target.clone();
        blocking(move || backend.write(&address, &Stroke { text, paste })).await?
    }

    async fn wait_until_read(&mut self) -> bool {
        let deadline = Instant::now() + READ_TIMEOUT;
        loop {
            tokio::time::sleep(STROKE_GAP).await;
            let is_unread = Tty::of(self.info).is_some_and(|tty| tty.unread && !tty.line_mode);
            if !is_unread || Instant::now() >= deadline {
                return !is_unread;
            }
        }
    }

    async fn wait_for_effect(&mut self) {}
}
