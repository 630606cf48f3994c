//! Typing and pointing.

use engine::protocol::{Action, INPUT_TIMEOUT, Input, MouseTarget, Op, Outcome, RUN_TIMEOUT};
use term::error::{Error, Result};
use term::screen::{Modifier, MouseAction, Point, Size};

use super::{Effect, LOCAL, SESSION, SHOW, Tool};
use crate::mcp::arguments::{Kind, Param, optional, required};
use crate::mcp::call::Call;
use crate::mcp::password::ask_user;
use crate::mcp::reply::{Reply, ReplyKind};
use crate::mcp::time_limit::MAX_TYPING_WAIT;

const EFFECT: Param = optional("timeout", Kind::AnySeconds, "Most seconds to wait for the effect. Default 2");
const MAX_TARGET_BYTES: usize = 64 << 10;
const CELL: Kind = Kind::Whole(0, Size::MAX as i64 - 1);

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "send_input",
        about: "Type text and Enter into the program in a session: an answer, a password, a line for a REPL. Returns \
            what it printed in response, or the screen of a full-screen program. Several lines go as a paste, or as it reads them.",
        effect: Effect::Types,
        params: &[
            optional("text", Kind::AnyText, "Empty for Enter alone"),
            optional(
                "ask_user",
                Kind::Flag,
                "With no text: the user answers the password prompt, unseen by you",
            ),
            optional("execute", Kind::Flag, "false for no Enter"),
            optional(
                "each_line",
                Kind::Flag,
                "Send each line when the program waits for it, as a debugger needs. Timeout 30",
            ),
            optional(
                "stop_on",
                Kind::Text,
                "With each_line: stop after a line whose output matches this regex",
            ),
            LOCAL,
            SESSION,
            EFFECT,
            SHOW,
        ],
        run: |call| Box::pin(send_input(call)),
    },
    Tool {
        name: "type",
        about: "Type exactly these characters, with no Enter added, and return the effect. A carriage return is Enter; a newline is Ctrl+J.",
        effect: Effect::Types,
        params: &[
            required("text", Kind::AnyText, ""),
            optional("local", Kind::Flag, ""),
            SESSION,
            EFFECT,
            SHOW,
        ],
        run: |call| Box::pin(deliver(call, Action::Type(call.args.string("text").unwrap_or_default()))),
    },
    Tool {
        name: "sendKey",
        about: "Press keys and return the effect. With show changes, here and in other tools, a screen comes as only its changed rows, numbered from 0.",
        effect: Effect::Types,
        params: &[
            required(
                "key",
                Kind::Text,
                "One, or several with spaces between: Enter Tab Escape Backspace Delete Insert Space ArrowUp ArrowDown \
                 ArrowLeft ArrowRight Home End PageUp PageDown F1-F12 or a character, each with any of Ctrl+ Alt+ Shift+",
            ),
            optional("repeat", Kind::Whole(1, 1000), ""),
            SESSION,
            EFFECT,
            SHOW,
        ],
        run: |call| {
            let (names, repeat) =
                (call.args.string("key").unwrap_or_default(), call.args.whole("repeat").unwrap_or(1));
            Box::pin(deliver(call, Action::Keys { names, repeat }))
        },
    },
    Tool {
        name: "send_mouse",
        about: "Use the mouse in a program that takes it, at cell x, y (from 0) or at text on the screen, and return the effect.",
        effect: Effect::Types,
        params: &[
            required(
                "action",
                Kind::Choice(&[
                    "click",
                    "double_click",
                    "right_click",
                    "drag",
                    "scroll_up",
                    "scroll_down",
                    "hover",
                ]),
                "",
            ),
            optional("x", CELL, ""),
            optional("y", CELL, ""),
            optional("text", Kind::Text, ""),
            optional("to_x", CELL, "Where a drag ends"),
            optional("to_y", CELL, ""),
            optional("modifiers", Kind::Text, "Such as Ctrl+Shift"),
            SESSION,
            EFFECT,
            SHOW,
        ],
        run: |call| Box::pin(send_mouse(call)),
    },
];

async fn send_input(call: &mut Call<'_>) -> Result<Reply> {
    let enter = call.args.flag("execute").unwrap_or(true);
    match (call.args.string("text"), call.args.flag("ask_user").unwrap_or(false)) {
        (Some(text), false) => deliver(call, Action::Send { text, enter }).await,
        (None, false) => Err(Error::invalid("send_input needs text: a string. Or give ask_user.")),
        (Some(text), true) if !text.is_empty() => {
            Err(Error::invalid("Give either text or ask_user, not both."))
        }
        (_, true) => ask_user(call).await,
    }
}

async fn deliver(call: &mut Call<'_>, action: Action) -> Result<Reply> {
    let (local, stop_on) = (call.args.flag("local"), call.args.string("stop_on"));
    let each_line = matches!(action, Action::Send { .. })
        && (call.args.flag("each_line") == Some(true) || stop_on.is_some());
    let default = if each_line { RUN_TIMEOUT } else { INPUT_TIMEOUT };
    let timeout = call.args.seconds("timeout").unwrap_or(default).min(call.max_wait()).min(MAX_TYPING_WAIT);
    let request = Input { each_line, local, stop_on, ..Input::new(action, timeout, call.budget().await?) };
    let outcome: Outcome = call.send(Op::Input(request)).await?;
    call.secret = outcome.secret;
    Ok(call.reply(&outcome, ReplyKind::Waited))
}

async fn send_mouse(call: &mut Call<'_>) -> Result<Reply> {
    if call.args.text("text").is_some_and(|text| text.len() > MAX_TARGET_BYTES) {
        return Err(Error::invalid("text is over 64 KB. Give a few words that are on the screen."));
    }
    let point = |x, y| Some(Point { x: call.args.whole(x)?, y: call.args.whole(y)? });
    let action = call.args.choice("action").unwrap_or(MouseAction::Click);
    let at = match (call.args.string("text"), point("x", "y")) {
        (Some(text), _) => MouseTarget::Text(text),
        (None, Some(cell)) => MouseTarget::Cell(cell),
        (None, None) => {
            return Err(Error::invalid("send_mouse needs both x and y, or text that is on the screen."));
        }
    };
    let no_end = || Error::invalid("A drag needs both to_x and to_y.");
    let to = if action == MouseAction::Drag { Some(point("to_x", "to_y").ok_or_else(no_end)?) } else { None };
    let modifiers = Modifier::parse_all(call.args.text("modifiers").unwrap_or_default())?;
    deliver(call, Action::Mouse { action, at, to, modifiers }).await
}
