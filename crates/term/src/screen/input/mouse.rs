//! Mouse reports, in each of xterm's encodings.

use serde::{Deserialize, Serialize};

use crate::error::{Code, Error, Result};
use crate::screen::geometry::Point;
use crate::screen::modes::{Modes, MouseEncoding, MouseTracking};
use crate::screen::render::{CELL_HEIGHT, CELL_WIDTH};

const LEFT: u32 = 0;
const RIGHT: u32 = 2;
/// The older encodings do not say which button was let go.
const ANY_RELEASED: u32 = 3;
const MOVED: u32 = 32;
const WHEEL_UP: u32 = 64;
const WHEEL_DOWN: u32 = 65;

/// The older encodings add this to each number, to keep it clear of the controls.
const OFFSET: u32 = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MouseAction {
    Click,
    DoubleClick,
    RightClick,
    Drag,
    ScrollUp,
    ScrollDown,
    Hover,
}

/// A key that is held down. Its value is its bit in a report.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub enum Modifier {
    Shift = 4,
    Alt = 8,
    Control = 16,
}

impl Modifier {
    /// From names such as `Ctrl+Shift`.
    pub fn parse_all(names: &str) -> Result<Vec<Self>> {
        let parse = |name: &str| match name.to_ascii_lowercase().as_str() {
            "shift" => Ok(Self::Shift),
            "alt" => Ok(Self::Alt),
            "ctrl" | "control" => Ok(Self::Control),
            _ => Err(Error::invalid("modifiers must be any of Ctrl, Alt and Shift, such as Ctrl+Shift.")),
        };
        names.split(['+', ',', ' ']).filter(|name| !name.is_empty()).map(parse).collect()
    }
}

#[derive(Clone, Copy)]
enum Event {
    Press(u32),
    Release(u32),
    Move,
    Hover,
}

impl MouseAction {
    /// The reports of this action that the program has asked for, in order. `to` ends a drag.
    pub fn encode(
        self,
        at: Point,
        to: Option<Point>,
        held: &[Modifier],
        modes: &Modes,
    ) -> Result<Vec<Vec<u8>>> {
        let tracking = modes.mouse_tracking;
        if tracking == MouseTracking::Off {
            return Err(unsupported("The program has not asked for the mouse. Use keys instead."));
        }
        if tracking == MouseTracking::Presses
            && (matches!(self, Self::Drag | Self::ScrollUp | Self::ScrollDown) || !held.is_empty())
        {
            return Err(unsupported("The program has asked for mouse clicks only. Use keys instead."));
        }
        if self == Self::Hover && tracking != MouseTracking::Motion {
            return Err(unsupported("The program has not asked to be told when the mouse moves."));
        }
        let click = |button| vec![(Event::Press(button), at), (Event::Release(button), at)];
        let mut events = match self {
            Self::Click => click(LEFT),
            Self::DoubleClick => click(LEFT).repeat(2),
            Self::RightClick => click(RIGHT),
            Self::ScrollUp => vec![(Event::Press(WHEEL_UP), at)],
            Self::ScrollDown => vec![(Event::Press(WHEEL_DOWN), at)],
            Self::Hover => vec![(Event::Hover, at)],
            Self::Drag => {
                let to = to.ok_or_else(|| Error::invalid("A drag needs a place to end."))?;
                // tmux, for one, takes the first move as the start of the drag and no more.
                let first = Point { x: toward(at.x, to.x), y: toward(at.y, to.y) };
                let mut events = vec![(Event::Press(LEFT), at)];
                events.extend((first != to).then_some((Event::Move, first)));
                events.extend([(Event::Move, to), (Event::Release(LEFT), to)]);
                events
            }
        };
        events.retain(|(event, _)| match event {
            Event::Press(_) | Event::Hover => true,
            Event::Release(_) => tracking != MouseTracking::Presses,
            Event::Move => matches!(tracking, MouseTracking::Drags | MouseTracking::Motion),
        });
        let held = held.iter().fold(0, |bits, key| bits | *key as u32);
        events.into_iter().map(|(event, at)| report(event, at, held, modes.mouse_encoding)).collect()
    }
}

fn toward(from: u16, to: u16) -> u16 {
    to.clamp(from.saturating_sub(1), from.saturating_add(1))
}

fn report(event: Event, at: Point, held: u32, encoding: MouseEncoding) -> Result<Vec<u8>> {
    let (x, y) = (u32::from(at.x) + 1, u32::from(at.y) + 1);
    let (button, old_button, end) = match event {
        Event::Press(button) => (button, button, 'M'),
        Event::Release(button) => (button, ANY_RELEASED, 'm'),
        Event::Move => (LEFT + MOVED, LEFT + MOVED, 'M'),
        Event::Hover => (ANY_RELEASED + MOVED, ANY_RELEASED + MOVED, 'M'),
    };
    let (button, old_button) = (button + held, old_button + held);
    let numbers = [old_button, x, y].map(|number| number + OFFSET);
    let within = |limit: u32| {
        if numbers.iter().all(|&number| number <= limit) {
            return Ok(numbers.into_iter());
        }
        let last = limit - OFFSET - 1;
        Err(unsupported(format!(
            "The program's mouse encoding reaches no further than column and row {last}. \
             Make the terminal smaller, or use keys."
        )))
    };
    Ok(match encoding {
        MouseEncoding::Sgr => format!("\x1b[<{button};{x};{y}{end}").into_bytes(),
        MouseEncoding::SgrPixels => {
            let (x, y) = (x * CELL_WIDTH - CELL_WIDTH / 2, y * CELL_HEIGHT - CELL_HEIGHT / 2);
            format!("\x1b[<{button};{x};{y}{end}").into_bytes()
        }
        MouseEncoding::Urxvt => format!("\x1b[{};{x};{y}M", numbers[0]).into_bytes(),
        MouseEncoding::Utf8 => {
            "\x1b[M".chars().chain(within(0x7ff)?.filter_map(char::from_u32)).collect::<String>().into_bytes()
        }
        MouseEncoding::Bytes => "\x1b[M".bytes().chain(within(0xff)?.map(|number| number as u8)).collect(),
    })
}

fn unsupported(message: impl Into<String>) -> Error {
    Error::new(Code::Unsupported, message)
}
