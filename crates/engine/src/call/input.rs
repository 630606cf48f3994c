//! Typing, signalling or resizing, and waiting for the effect.

use std::time::{Duration, Instant};

use term::error::Result;
use term::output::{self, Echo, Excerpt};
use term::screen::Size;

use super::deliver::hook_far_shell;
use super::keyboard::{Typed, check_room, type_action};
use super::refusal::ended;
use super::search::Search;
use super::watcher::Watcher;
use super::{Io, Turn, with};
use crate::detect::Observation;
use crate::driver::START_TIMEOUT;
use crate::input::{Intent, Stroke, has_gone_on, keep_blocks_open};
use crate::protocol::{Action, ClientView, Input, Notice, Outcome, REDRAW_TIMEOUT, State, Status};
use crate::shell::Phase;
use crate::state::{Event, SessionState};
use crate::statements;

/// A program that was running all along has finished responding once it is silent for this long.
const RESPONSE_QUIET: Duration = Duration::from_millis(250);
/// How long an answer waits while its question is still shown and something beside it uses the CPU.
const BUSY_QUESTION_TIMEOUT: Duration = Duration::from_secs(5);
/// How much of the end of a line's output `stop_on` is matched against.
const MAX_RESPONSE_BYTES: u64 = 1 << 20;

pub async fn send(io: &impl Io, mut request: Input, client: &ClientView, mut turn: Turn) -> Result<Outcome> {
    // Text that comes after a queued command is for that command, and not for the shell.
    let is_queued = |state: &mut SessionState| {
        !state.runs_waiting.is_empty() || (!state.runs.is_empty() && state.driver().is_stalled())
    };
    if matches!(request.action, Action::Send { .. }) && io.with_state(is_queued) {
        let deadline = io.now() + request.timeout;
        let is_due =
            |it: &Observation| io.with_state(|state| state.runs.is_empty()) || it.status.state.is_waiting();
        Watcher::new(io).until(deadline, is_due).await;
        request.timeout = deadline.saturating_duration_since(io.now());
    }
    if let Action::Send { text, enter: true } = &request.action
        && statements::connects(text)
    {
        hook_far_shell(io, client, &request, &mut turn).await;
    }
    send_now(io, request, client, turn).await
}

/// As [`send`], but ahead of any commands that are queued.
pub async fn send_now(io: &impl Io, request: Input, client: &ClientView, mut turn: Turn) -> Result<Outcome> {
    let mut watcher = Watcher::new(io);
    let notice = match &request.action {
        // The shell would get it, or a program that someone else has started since.
        Action::Signal(_) if has_missed_end(&mut watcher, client).await => Some(Notice::NotSignalled),
        Action::Signal(signal) => {
            io.with_state(|state| state.drive(|driver| driver.asked_to_end(client.client)));
            io.signal(signal)?;
            io.with_state(|state| state.handle(Event::Signalled, io.now()));
            Some(Notice::Signalled(signal.clone()))
        }
        Action::Resize { cols, rows } => Some(Notice::Resized(resize(io, *cols, *rows)?)),
        Action::Type(text) if text.is_empty() => None,
        _ => return type_parts(&mut watcher, request, client, turn).await,
    };
    turn.take();
    let has_paused = |it: &Observation| request.brief && it.settled && it.since_io >= RESPONSE_QUIET;
    let status = watcher.within(request.timeout, |it| it.is_at_rest() || has_paused(it)).await.status;
    let mut outcome =
        with(io, |state| state.output_after(client, state.log.origin().offset, status, request.budget));
    outcome.notices.splice(..0, notice);
    Ok(outcome)
}

/// Whether the program or nested shell that `client` last saw in front has ended without its knowledge.
async fn has_missed_end(watcher: &mut Watcher<'_, impl Io>, client: &ClientView) -> bool {
    let Some(told) = &client.last_status else { return false };
    watcher.observe().await;
    watcher.io.with_state(|state| {
        let has_ended = told.command_id.and_then(|id| state.log.get(id)?.end).is_some();
        let is_gone = (told.is_in_program() && has_ended && client.awaits_end())
            || !state.driver().is_alive(told.shell);
        is_gone && state.exit_code().is_none()
    })
}

/// What is typed without waiting for the program in between: the whole action, or each of its lines.
fn parts(action: &Action, each_line: bool) -> Vec<Action> {
    let &Action::Send { ref text, enter } = action else { return vec![action.clone()] };
    // A model often ends its answer itself, and a second Enter would answer the next question.
    if text.lines().count() <= 1 && enter && !each_line {
        return vec![Action::Send { text: text.trim_end_matches(['\r', '\n']).into(), enter }];
    }
    if !each_line || text.is_empty() {
        return vec![action.clone()];
    }
    let text = text.replace("\r\n", "\n");
    let lines = Vec::from_iter(text.split_terminator(['\n', '\r']));
    let send = |(index, line): (usize, &&str)| Action::Send {
        text: (*line).into(),
        enter: enter || index + 1 < lines.len(),
    };
    lines.iter().enumerate().map(send).collect()
}

async fn type_parts(
    watcher: &mut Watcher<'_, impl Io>,
    mut request: Input,
    client: &ClientView,
    mut turn: Turn,
) -> Result<Outcome> {
    let Input { timeout, budget, each_line, brief, .. } = request;
    let io = watcher.io;
    let stop_on = Search::compile(io, request.stop_on.take()).await?;
    let mut now = wait_until_ready(watcher, &request.action, client).await;
    let (before, mut deadline) = (now.status.clone(), io.now() + timeout);
    let (from, prompt, takes_paste) = with(io, |state| {
        (state.log.transcript.position(), state.before_cursor(), state.screen.modes().bracketed_paste)
    });
    if let Action::Send { text, .. } = &mut request.action
        && (each_line || !takes_paste)
        && let Some(whole) = keep_blocks_open(text, prompt.trim())
    {
        *text = whole;
    }
    let parts = parts(&request.action, each_line);

    let mut expected = client.clone();
    let (mut sent, mut echoed, mut last) = (0, Vec::new(), Typed::default());
    let (mut floor, mut secret, mut timed_out, mut matched) = (None, false, false, None);
    // The command of the program that got the last line. None if that went to a shell.
    let mut program = before.is_in_program().then_some(before.command_id);
    for part in &parts {
        if each_line {
            let inputs = now.status.inputs;
            if now.status.state == State::Running {
                // Calls that come later must get through, since one of them may be a Ctrl+C.
                turn.take();
                now =
                    watcher.until(deadline, |it| it.is_at_rest() && it.status.state != State::Running).await;
            }
            timed_out = now.status.state == State::Running || (sent > 0 && io.now() >= deadline);
            if timed_out
                || now.status.inputs != inputs
                || program.is_some_and(|id| !now.status.is_asking() || id != now.status.command_id)
            {
                break;
            }
            program = now.status.is_asking().then_some(now.status.command_id);
        }
        last = match type_action(watcher, &expected, &request, part, &now, deadline).await {
            Ok(typed) => typed,
            Err(error) if sent == 0 => return Err(error),
            Err(_) => {
                now = watcher.observe().await;
                break;
            }
        };
        turn.take();
        request.judged_at = None;
        if request.delay.is_some() {
            deadline = io.now() + timeout;
        }
        sent += 1;
        secret |= last.secret;
        floor.get_or_insert(last.floor);
        if let (Action::Send { text, .. }, State::NeedsInput) = (part, now.status.state) {
            echoed.push(text.as_str());
        }
        (now, timed_out) = wait_for_effect(watcher, &last.strokes, &now.status, brief, deadline).await;
        expected.last_status = Some(now.status.clone());
        if let Some(regex) = stop_on.clone() {
            let response = with(io, response);
            if io.compute(None, move || regex.is_match(&response)).await? == Some(true) {
                matched = Some(true);
                break;
            }
        }
    }

    Ok(with(io, |state| {
        // With several answers in one reply, the echo shows which output is whose.
        let shows_echo = each_line && sent > 0;
        if shows_echo {
            state.echo = Echo::at(from);
        }
        let floor = floor.unwrap_or(state.log.origin().offset);
        let mut outcome = state.output_after(client, floor, now.status, budget);
        if shows_echo {
            state.echo = Echo::new(from, &echoed.join("\n")).after(&prompt);
        }
        outcome.notices.extend(last.notice.take());
        if let [action] = &parts[..] {
            outcome.notices.extend(rest_ran_in_shell(state, action, &before));
            if outcome.output.total_lines == 0
                && let Some(text) = edited_line(state, action, &last)
            {
                outcome.output = Excerpt::clip(&text, budget);
            }
        }
        if timed_out && !timeout.is_zero() && sent > 0 && (io.has_input() || state.held_bytes() > 0) {
            outcome.notices.push(Notice::InputUnread);
        }
        if sent < parts.len() {
            outcome.notices.push(Notice::LinesNotSent { sent, total: parts.len() });
        }
        Outcome { secret, timed_out, matched, ..outcome }
    }))
}

/// What was printed since the last input, without its echo.
fn response(state: &mut SessionState) -> String {
    if state.is_full_screen() {
        return state.screen.text();
    }
    let transcript = &mut state.log.transcript;
    let start = transcript.resume(state.echo.from).max(transcript.end().saturating_sub(MAX_RESPONSE_BYTES));
    let echo = state.echo.find(transcript);
    transcript.text_of(&output::without(start..u64::MAX, &echo))
}

/// Keys typed before the prompt is up would be echoed twice, or be read by an rc file.
async fn wait_until_ready(
    watcher: &mut Watcher<'_, impl Io>,
    action: &Action,
    client: &ClientView,
) -> Observation {
    let io = watcher.io;
    let is_early =
        || io.with_state(|state| state.driver().is_suppressing() || state.driver().is_before_prompt());
    let ready = watcher.within(START_TIMEOUT, |it| it.is_at_rest() || !is_early()).await;
    let asked = client.last_status.as_ref().filter(|asked| has_gone_on(asked, &ready.status, ready.listens));
    match asked {
        Some(asked) if Intent::of(action) == Intent::Text && ready.status.state == State::Running => {
            let redrawn = watcher.within(REDRAW_TIMEOUT, Observation::is_at_rest).await;
            // What is on the CPU may be only a runtime's compiler, or the parent of the program that asked.
            let may_still_ask = |it: &Observation| {
                !it.settled
                    && (&it.status.foreground, it.status.picture) == (&asked.foreground, asked.picture)
            };
            if !may_still_ask(&redrawn) {
                return redrawn;
            }
            watcher.within(BUSY_QUESTION_TIMEOUT, |it| !may_still_ask(it)).await
        }
        _ => ready,
    }
}

/// Also returns true if the time ran out.
async fn wait_for_effect(
    watcher: &mut Watcher<'_, impl Io>,
    strokes: &[Stroke],
    before: &Status,
    brief: bool,
    deadline: Instant,
) -> (Observation, bool) {
    // After an interrupt the end is what matters, however quietly the program winds down. A program in
    // watch mode that had gone quiet is worth waiting for until it is quiet again.
    let may_go_on = !strokes.iter().any(Stroke::may_end_program) && !before.gone_quiet;
    let was_running = before.state == State::Running;
    // An agent draws a line that it was sent before it shows that it is at work on it.
    let is_submitted = strokes.len() > 1 && matches!(strokes.last(), Some(Stroke::Text(_)));
    let (io, began) = (watcher.io, watcher.io.now());
    let is_done = |it: &Observation| {
        let has_responded = match it.draws_screen {
            true if is_submitted && !was_running => false,
            true if brief && it.listens && it.has_answered => true,
            true => it.since_io >= RESPONSE_QUIET || io.now() >= began + REDRAW_TIMEOUT,
            false => it.since_io >= RESPONSE_QUIET,
        };
        it.is_at_rest() || (it.settled && has_responded && may_go_on && (was_running || it.listens))
    };
    let after = watcher.until(deadline, |it| is_done(it) && !(is_submitted && it.may_stir)).await;
    let timed_out = !is_done(&after);
    (after, timed_out)
}

/// What a program leaves unread goes to the shell, and the reply's exit code is then not the program's.
fn rest_ran_in_shell(state: &SessionState, action: &Action, before: &Status) -> Option<Notice> {
    let Action::Type(text) = action else { return None };
    let id = before.command_id.filter(|_| before.is_in_program() && text.contains(['\r', '\n']))?;
    state.log.get(id + 1)?;
    Some(Notice::RestRanInShell { exit_code: state.log.get(id)?.end?.exit_code? })
}

/// The line editor's work is not output, but it is what Tab and the arrow keys were pressed for.
fn edited_line(state: &SessionState, action: &Action, typed: &Typed) -> Option<String> {
    let shell = state.driver().top()?;
    let is_editing = shell.phase() == Phase::Entered || (shell.editing && shell.is_at_prompt());
    let is_plain_text = match action {
        Action::Send { text, enter: false } | Action::Type(text) => !text.contains(char::is_control),
        _ => false,
    };
    let screen = &state.screen;
    let rows = screen.cursor().y.saturating_sub(typed.row) + 1;
    let may_have_scrolled = typed.row + 1 == screen.size().rows
        && typed.strokes.iter().any(|it| it.encode(&screen.modes()).contains(&b'\t'));
    (is_editing && !is_plain_text && state.exit_code().is_none())
        .then(|| if may_have_scrolled { screen.text() } else { screen.last_lines(rows.into()) })
}

fn check_alive(state: &SessionState) -> Result<()> {
    state.exit_code().map_or(Ok(()), |code| Err(ended(Some(code))))
}

/// Passes on keystrokes from a person's own terminal.
pub fn pass_keys(io: &impl Io, bytes: &[u8]) -> Result<()> {
    check_room(io, bytes.len())?;
    io.with_state(|state| {
        check_alive(state)?;
        state.handle(Event::Keys(bytes, io.line_mode()), io.now());
        Ok(())
    })
}

/// A side that is None stays as it is. Returns the new size.
pub fn resize(io: &impl Io, cols: Option<u16>, rows: Option<u16>) -> Result<Size> {
    // Under the lock, so that nothing drawn for the new size reaches the old screen.
    with(io, |state| {
        let old = state.screen.size();
        let size = Size::new(cols.unwrap_or(old.cols).into(), rows.unwrap_or(old.rows).into())?;
        check_alive(state)?;
        io.resize(size)?;
        state.handle(Event::Resized(size), io.now());
        Ok(size)
    })
}
