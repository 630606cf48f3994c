//! Typing, pointing and waiting.

use super::{Effect, MAX_CHARS, SESSION, TIMEOUT, Tool};
use crate::error::{Error, Result};
use crate::mcp::arguments::{Kind, Param, optional, required};
use crate::mcp::call::Call;
use crate::mcp::reply::{Reply, ReplyKind};
use crate::screen::{MouseAction, Point, Size};
use crate::terminal::{Action, INPUT_TIMEOUT, Input, Notice, Op, Outcome, Target, Wait};

const EFFECT: Param = optional("timeout", Kind::AnySeconds, "Most seconds to wait for the effect. Default 2");
const CELL: Kind = Kind::Whole(0, Size::MAX as i64 - 1);

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "send_input",
        about: "Type text and Enter into the program in a session: an answer, a password, a line for a REPL. Returns \
            what it printed in response, or the screen of a full-screen program. Several lines go as one paste, so give \
            a debugger or an editor its commands a call each.",
        effect: Effect::Types,
        params: &[
            required("text", Kind::AnyText, "Empty for Enter alone"),
            optional("execute", Kind::Flag, "false for no Enter"),
            SESSION,
            EFFECT,
        ],
        run: |call| {
            let (text, enter) =
                (call.args.string("text").unwrap_or_default(), call.args.flag("execute").unwrap_or(true));
            Box::pin(deliver(call, Action::Send { text, enter }))
        },
    },
    Tool {
        name: "type",
        about: "Type exactly these characters, with no Enter added, and return the effect. A carriage return is Enter; a newline is Ctrl+J.",
        effect: Effect::Types,
        params: &[required("text", Kind::AnyText, ""), SESSION, EFFECT],
        run: |call| Box::pin(deliver(call, Action::Type(call.args.string("text").unwrap_or_default()))),
    },
    Tool {
        name: "sendKey",
        about: "Press keys and return the effect.",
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
                Kind::Choice(&["click", "double_click", "right_click", "drag", "scroll_up", "scroll_down"]),
                "",
            ),
            optional("x", CELL, ""),
            optional("y", CELL, ""),
            optional("text", Kind::Text, ""),
            optional("to_x", CELL, "Where a drag ends"),
            optional("to_y", CELL, ""),
            SESSION,
            EFFECT,
        ],
        run: |call| Box::pin(send_mouse(call)),
    },
    Tool {
        name: "wait_for",
        about: "Wait, in place of sleeping or polling, and get the new output. With no condition: until the command \
            ends or waits for input. With text or regex: until the output since the last input has it, even if it \
            came before this call, or the command ends.",
        effect: Effect::Reads,
        params: &[
            optional("text", Kind::Text, ""),
            optional("regex", Kind::Text, ""),
            optional("gone", Kind::Flag, "Until text or regex is off the screen"),
            optional("quiet", Kind::Seconds, "Until nothing was printed for this many seconds"),
            TIMEOUT,
            SESSION,
            MAX_CHARS,
        ],
        run: |call| Box::pin(wait_for(call)),
    },
];

async fn deliver(call: &mut Call<'_>, action: Action) -> Result<Reply> {
    let timeout = call.args.seconds("timeout").unwrap_or(INPUT_TIMEOUT);
    let request = Input { action, timeout, budget: call.budget().await? };
    let outcome: Outcome = call.send(Op::Input(request)).await?;
    call.secret = outcome.secret;
    Ok(call.reply(&outcome, ReplyKind::Waited))
}

async fn send_mouse(call: &mut Call<'_>) -> Result<Reply> {
    let point = |x, y| Some(Point { x: call.args.whole(x)?, y: call.args.whole(y)? });
    let action = call.args.choice("action").unwrap_or(MouseAction::Click);
    let at = match (call.args.string("text"), point("x", "y")) {
        (Some(text), _) => Target::Text(text),
        (None, Some(cell)) => Target::Cell(cell),
        (None, None) => {
            return Err(Error::invalid("send_mouse needs both x and y, or text that is on the screen."));
        }
    };
    let to = point("to_x", "to_y").filter(|_| action == MouseAction::Drag);
    if action == MouseAction::Drag && to.is_none() {
        return Err(Error::invalid("A drag needs both to_x and to_y."));
    }
    deliver(call, Action::Mouse { action, at, to }).await
}

async fn wait_for(call: &mut Call<'_>) -> Result<Reply> {
    let gone = call.args.flag("gone").unwrap_or(false);
    let pattern = match (call.args.text("text"), call.args.string("regex")) {
        (Some(_), Some(_)) => return Err(Error::invalid("Give wait_for either text or regex, not both.")),
        (None, None) if gone => return Err(Error::invalid("gone needs the text or regex that is to go.")),
        (text, regex) => text.map(regex::escape).or(regex),
    };
    let budget = call.budget().await?;
    let request = Wait { pattern, gone, quiet: call.args.seconds("quiet"), timeout: call.timeout(), budget };
    let is_search = request.pattern.is_some() && !gone && request.quiet.is_none();
    let mut outcome: Outcome = call.send(Op::Wait(request)).await?;
    if is_search && outcome.matched == Some(true) && outcome.output.total_lines == 0 {
        outcome.notices.push(Notice::MatchAlreadySeen);
    }
    // With no condition of the caller's, what it waited for was the end of `running`.
    let matched = outcome.matched.unwrap_or(!outcome.timed_out);
    Ok(call.reply(&outcome, ReplyKind::Waited).with("matched", matched))
}
