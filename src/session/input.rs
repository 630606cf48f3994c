//! Typing, and waiting for its effect.

use std::time::{Duration, Instant};

use engine::kernel::LineMode;
use engine::protocol::{
    Action, ClientView, Input, MouseTarget, Notice, Outcome, State, Status, Stopped, hides_input,
};
use term::error::{Code, Delivered, Error, Result};
use term::output::{Echo, Excerpt};
use term::screen::{Point, Size, Snapshot};

use super::Session;
use super::core::Core;
use super::driver::{Author, INTERRUPT_KEYS, Phase, Refusal, START_TIMEOUT};
use super::observe::Observation;
use super::refusal::refusal_error;
use super::watcher::Watcher;
use crate::os::{LINE_LIMIT, Pty};
use crate::queue::Turn;
use crate::typing::{Keyboard, READ_TIMEOUT};
use crate::{os, typing};

/// The most input that may wait for a program that is not reading.
const MAX_QUEUED_BYTES: usize = 32 << 20;
/// How long one keystroke waits for the one before it to be acted on.
const KEY_EFFECT_TIMEOUT: Duration = Duration::from_millis(250);
/// How long keys are sent one at a time, however short the call's timeout.
const MIN_PACING: Duration = Duration::from_secs(1);
/// A program that was running all along has finished responding once it is silent for this long.
const RESPONSE_QUIET: Duration = Duration::from_millis(250);
/// A program that was waiting, and is now at work, gets this long to be waiting again.
const REDRAW_TIMEOUT: Duration = Duration::from_millis(600);
/// Ctrl+D. In line mode it hands the program the line so far, and on an empty line it ends the input.
const PUSH: u8 = 0x04;

pub async fn send(session: &Session, request: Input, cursor: &ClientView, turn: Turn) -> Result<Outcome> {
    let queued = wait_for_queued_command(session, &request.action, request.timeout).await;
    send_now(session, Input { timeout: request.timeout.saturating_sub(queued), ..request }, cursor, turn)
        .await
}

/// As [`send`], but ahead of any commands that are queued.
pub async fn send_now(session: &Session, request: Input, cursor: &ClientView, turn: Turn) -> Result<Outcome> {
    let Input { mut action, timeout, budget, .. } = request;
    let mut watcher = Watcher::new(session);
    let before = wait_until_ready(session, &mut watcher, &action, cursor).await;
    let deadline = Instant::now() + timeout;
    let notice = match &mut action {
        Action::Signal(signal) => {
            session.signal(signal)?;
            Some(Notice::Signalled(signal.clone()))
        }
        Action::Resize { cols, rows } => Some(Notice::Resized(resize(session, *cols, *rows)?)),
        // A model often ends its answer itself, and a second Enter would answer the next question.
        Action::Send { text, enter: true } if text.lines().count() == 1 => {
            text.truncate(text.trim_end_matches(['\r', '\n']).len());
            None
        }
        _ => None,
    };
    if notice.is_some() || matches!(&action, Action::Type(text) if text.is_empty()) {
        drop(turn);
        let status = watcher.until(deadline, Observation::is_at_rest).await.status;
        let mut core = session.lock();
        let start = core.log.transcript.resume(cursor.seen()).max(core.log.origin().offset);
        let mut outcome = core.latest_output(status.state, start, budget);
        outcome.notices.splice(..0, notice);
        return Ok(Outcome { status, ..outcome });
    }

    let pty = session.pty().map_err(|ended| check_shell(&session.lock(), cursor).err().unwrap_or(ended))?;
    let strokes = keystrokes(session, &action, pty.line_mode())?;
    let (floor, row_before, secret) = {
        let mut core = session.lock();
        let mode = pty.line_mode();
        // Ctrl+C is harmless wherever it lands.
        if strokes.iter().any(|stroke| stroke != b"\x03") {
            check_shell(&core, cursor)?;
        }
        if matches!(action, Action::Send { .. } | Action::Type(_)) {
            if core.driver.would_discard_keys() && !before.status.is_asking() {
                return Err(refusal_error(&core, cursor, Refusal::NoResponse, Delivered::NotTyped));
            }
            check_question(&core, &before, mode, cursor)?;
        }
        let hidden = before.status.state == State::NeedsPassword || mode.hides_a_line();
        let echoed =
            if hidden || core.driver.is_at_prompt() { String::new() } else { echo_of(&action, &strokes) };
        core.echo = Echo::new(core.log.transcript.position(), &echoed).after(&core.before_cursor());
        (
            core.log.origin().offset,
            core.screen.cursor().y,
            hidden || hides_input(mode, &core.screen.cursor_line()),
        )
    };
    let ends_before = session.lock().log.ends();
    let author = Author::Client(cursor.client);
    let mut keyboard = PtyKeyboard { session, pty: &pty, watcher: &mut watcher, author, ends_before };
    let paced_until = deadline.max(Instant::now() + MIN_PACING);
    let notice = typing::type_paced(&mut keyboard, &action, &strokes, paced_until).await?;
    if notice.is_none() && may_need_second_enter(&action, &strokes) {
        keyboard.watcher.until(Instant::now() + KEY_EFFECT_TIMEOUT, Observation::is_at_rest).await;
        if session.lock().screen.cursor_line() == "..." {
            keyboard.write(b"\r").await?;
        }
    }
    drop((turn, pty));
    // The terminal signals only the group in front.
    if let Some(Stopped::Awaited { pid, .. }) = before.status.stopped
        && strokes.iter().any(|stroke| stroke == b"\x03")
    {
        os::interrupt_stopped(pid);
    }

    // After an interrupt the end is what matters, however quietly the program winds down.
    let interrupted = strokes.iter().any(|stroke| stroke.last().is_some_and(|&key| is_ending_key(key)));
    let was_running = before.status.state == State::Running;
    // A program in watch mode that had gone quiet is worth waiting for until it is quiet again.
    let may_go_on = !interrupted && !before.status.gone_quiet;
    let is_done = |it: &Observation| {
        it.is_at_rest()
            || (it.settled && it.quiet >= RESPONSE_QUIET && may_go_on && (was_running || it.listens))
    };
    let after = watcher.until(deadline, is_done).await;
    let timed_out = !is_done(&after);

    let mut core = session.lock();
    let start = core.log.transcript.resume(cursor.seen()).max(floor);
    let mut outcome = core.latest_output(after.status.state, start, budget);
    outcome.notices.extend(notice);
    outcome.notices.extend(rest_ran_in_shell(&core, &action, &before.status));
    if outcome.output.total_lines == 0
        && let Some(text) = edited_line(&core, &action, &strokes, row_before)
    {
        outcome.output = Excerpt::clip(&text, budget);
    }
    if timed_out && !timeout.is_zero() && core.pty().is_some_and(|pty| pty.has_input()) {
        outcome.notices.push(Notice::InputUnread);
    }
    Ok(Outcome { status: after.status, secret, timed_out, ..outcome })
}

/// What a program leaves unread goes to the shell, and the reply's exit code is then not the program's.
fn rest_ran_in_shell(core: &Core, action: &Action, before: &Status) -> Option<Notice> {
    let (Action::Send { text, .. } | Action::Type(text)) = action else { return None };
    let id = before.command_id.filter(|_| before.is_in_program() && text.contains(['\r', '\n']))?;
    core.log.get(id + 1)?;
    Some(Notice::RestRanInShell { exit_code: core.log.get(id)?.end?.exit_code? })
}

/// Passes on keystrokes from a person's own terminal.
pub fn pass_keys(session: &Session, bytes: &[u8]) -> Result<()> {
    let pty = session.pty()?;
    check_room(&pty, bytes)?;
    let mode = pty.line_mode();
    session.lock().press(bytes, mode);
    Ok(())
}

/// Returns the new size.
pub fn resize(session: &Session, cols: Option<u16>, rows: Option<u16>) -> Result<Size> {
    let pty = session.pty()?;
    // Under the lock, so that nothing drawn for the new size reaches the old screen.
    let mut core = session.lock();
    let old = core.screen.size();
    let size = Size::new(cols.unwrap_or(old.cols).into(), rows.unwrap_or(old.rows).into())?;
    pty.resize(size.cols, size.rows)?;
    core.resize(size);
    Ok(size)
}

/// Text that comes after a queued command is for that command, and not for the shell. Returns how
/// long it waited.
async fn wait_for_queued_command(session: &Session, action: &Action, timeout: Duration) -> Duration {
    let began = Instant::now();
    let is_queued =
        session.runs.len() > 1 || (!session.runs.is_empty() && session.lock().driver.is_stalled());
    if is_queued && matches!(action, Action::Send { .. }) {
        let is_due = |it: &Observation| session.runs.is_empty() || it.status.state.is_waiting();
        Watcher::new(session).until(began + timeout, is_due).await;
    }
    began.elapsed()
}

/// Keys typed before the prompt is up would be echoed twice, or be read by an rc file.
async fn wait_until_ready(
    session: &Session,
    watcher: &mut Watcher<'_>,
    action: &Action,
    cursor: &ClientView,
) -> Observation {
    if matches!(action, Action::Signal(_) | Action::Resize { .. }) {
        return Observation::default();
    }
    let is_early = || {
        let driver = &session.lock().driver;
        driver.is_suppressing()
            || matches!(driver.phase(), Some(Phase::Starting | Phase::Prompt { drawn: false }))
    };
    let ready = watcher.until(Instant::now() + START_TIMEOUT, |it| it.is_at_rest() || !is_early()).await;
    let is_answer = matches!(action, Action::Send { .. } | Action::Type(_));
    match cursor.last_status.as_ref().filter(|told| is_answer && has_stopped_asking(told, &ready)) {
        Some(_) if ready.status.state == State::Running => {
            watcher.until(Instant::now() + REDRAW_TIMEOUT, Observation::is_at_rest).await
        }
        _ => ready,
    }
}

/// Whether the client was told of a question, and the program has since gone on by itself.
fn has_stopped_asking(told: &Status, now: &Observation) -> bool {
    match told.state {
        State::NeedsPassword => now.status.state != State::NeedsPassword,
        _ => {
            told.is_asking()
                && told.inputs == now.status.inputs
                && !now.status.state.is_waiting()
                && !now.listens
        }
    }
}

fn check_shell(core: &Core, cursor: &ClientView) -> Result<()> {
    let Some(told) = &cursor.last_status else { return Ok(()) };
    core.driver
        .check_shell(told.shell, cursor.client)
        .map_err(|refusal| refusal_error(core, cursor, refusal, Delivered::NotTyped))
}

/// Refuses an answer to a question that is gone. A shell would run it, show it and log it.
fn check_question(core: &Core, observation: &Observation, mode: LineMode, cursor: &ClientView) -> Result<()> {
    let now = &observation.status;
    let Some(told) = cursor.last_status.as_ref().filter(|told| told.is_asking()) else { return Ok(()) };
    let at_prompt = now.state == State::Idle || now.nested_shell;
    // The marks may be newer than the observation. A prompt hook can ask a question too.
    let is_hook_asking = now.state.is_waiting() && core.latest_observation().settled;
    let has_moved_on = core.log.latest().map(|record| record.id) != told.command_id
        || (core.driver.is_at_prompt() && !is_hook_asking);
    let would_show_secret = told.state == State::NeedsPassword && mode.echo;
    // A program that keeps its screen moving reads keys all the same.
    let is_animated = told.state == State::NeedsInput && core.is_full_screen();
    let has_stopped = has_stopped_asking(told, observation) && !is_animated;
    if !(at_prompt || has_moved_on || would_show_secret || has_stopped) {
        return Ok(());
    }
    let what =
        if told.state == State::NeedsPassword { "The password prompt" } else { "The program that asked" };
    Err(Error::new(Code::Busy, format!("{what} is no longer waiting."))
        .with_delivered(Delivered::NotTyped)
        .with_advice("If you send it again, it goes to whatever reads the terminal now.")
        .with_screen(core.quote_screen()))
}

fn keystrokes(session: &Session, action: &Action, mode: LineMode) -> Result<Vec<Vec<u8>>> {
    let mut modes = session.modes();
    modes.bracketed_paste &= !mode.canonical;
    match action {
        Action::Mouse { action, at, to } => action.encode(locate(&session.snapshot(), at, *to)?, *to, &modes),
        // In line mode the program sees nothing until Enter comes.
        Action::Send { enter: true, .. } if mode.canonical => {
            Ok(vec![typing::keystrokes(action, &modes)?.concat()])
        }
        _ => typing::keystrokes(action, &modes),
    }
}

/// Whether it is a bracketed paste that ends in a whole statement. Python's REPL takes such a paste for
/// one block, and runs it only after an empty line.
fn may_need_second_enter(action: &Action, strokes: &[Vec<u8>]) -> bool {
    let Action::Send { text, enter: true } = action else { return false };
    let last = text.rsplit(['\r', '\n']).next().unwrap_or_default();
    strokes.first().is_some_and(|paste| paste.starts_with(b"\x1b[200~"))
        && last.starts_with(|it: char| !it.is_whitespace() && it != '@')
        && !last.trim_end().ends_with([':', '\\', ','])
        && ["\"\"\"", "'''"].iter().all(|quotes| text.matches(quotes).count() % 2 == 0)
}

/// The text whose echo is left out of the reply.
fn echo_of(action: &Action, strokes: &[Vec<u8>]) -> String {
    if let Action::Send { text, .. } | Action::Type(text) = action {
        return text.clone();
    }
    let keys = String::from_utf8_lossy(&strokes.concat()).into_owned();
    if keys.contains(|key: char| key.is_control() && key != '\r') { String::new() } else { keys }
}

/// The line editor's work is not output, but it is what Tab and the arrow keys were pressed for.
fn edited_line(core: &Core, action: &Action, strokes: &[Vec<u8>], row_before: u16) -> Option<String> {
    let shell = core.driver.top().filter(|_| core.exit_code().is_none())?;
    let is_editing = shell.phase() == Phase::Entered || (shell.editing && shell.is_at_prompt());
    let is_plain_text = match action {
        Action::Send { text, enter: false } | Action::Type(text) => !text.contains(char::is_control),
        _ => false,
    };
    let screen = &core.screen;
    let rows = screen.cursor().y.saturating_sub(row_before) + 1;
    let may_have_scrolled =
        row_before + 1 == screen.size().rows && strokes.iter().any(|it| it.contains(&b'\t'));
    (is_editing && !is_plain_text)
        .then(|| if may_have_scrolled { screen.text() } else { screen.last_lines(rows.into()) })
}

fn locate(snapshot: &Snapshot, target: &MouseTarget, to: Option<Point>) -> Result<Point> {
    let at = match target {
        MouseTarget::Cell(point) => *point,
        MouseTarget::Text(text) => snapshot.find(text).ok_or_else(|| {
            Error::new(
                Code::NotFound,
                format!("{text:?} is not on the screen, which shows:\n{}", snapshot.text()),
            )
        })?,
    };
    let size = snapshot.size();
    match [Some(at), to].into_iter().flatten().find(|point| point.x >= size.cols || point.y >= size.rows) {
        Some(Point { x, y }) => Err(Error::invalid(format!(
            "x {x}, y {y} is off the screen. x goes from 0 to {}, and y from 0 to {}.",
            size.cols - 1,
            size.rows - 1
        ))),
        None => Ok(at),
    }
}

struct PtyKeyboard<'a, 'b> {
    session: &'a Session,
    pty: &'a Pty,
    watcher: &'a mut Watcher<'b>,
    author: Author,
    ends_before: u64,
}

impl Keyboard for PtyKeyboard<'_, '_> {
    async fn write(&mut self, stroke: &[u8]) -> Result<()> {
        // An interrupt must not wait behind input that is not being read.
        if matches!(stroke, [key] if INTERRUPT_KEYS.contains(key)) && self.pty.queued() > 0 {
            self.pty.discard_input();
        }
        check_room(self.pty, stroke)?;
        let mut core = self.session.lock();
        let mode = self.pty.line_mode();
        let canonical = mode.canonical;
        core.note_keys(stroke, mode);
        let stroke =
            push_long_lines(stroke, &mut core.open_line, if canonical { LINE_LIMIT } else { usize::MAX });
        if !canonical {
            core.open_line = 0;
        }
        core.drive(|driver| driver.keys(&stroke, self.author, canonical));
        Ok(())
    }

    async fn wait_until_read(&mut self) -> bool {
        let mut queued = self.pty.queued();
        let mut deadline = Instant::now() + READ_TIMEOUT;
        self.watcher.request_soon();
        while self.pty.has_input() {
            if self.pty.queued() < queued {
                queued = self.pty.queued();
                deadline = Instant::now() + READ_TIMEOUT;
            } else if Instant::now() >= deadline || self.session.exit_code().is_some() {
                return false;
            }
            self.watcher.changed(deadline).await;
        }
        true
    }

    async fn wait_for_effect(&mut self) {
        self.watcher.until(Instant::now() + KEY_EFFECT_TIMEOUT, |it| it.settled).await;
    }

    fn took_as_answer(&self, text: &str) -> bool {
        let core = &mut *self.session.lock();
        if core.log.ends() > self.ends_before {
            return true;
        }
        if text.contains(['\r', '\n']) || core.is_full_screen() || core.driver.is_at_prompt() {
            return false;
        }
        let from = core.log.transcript.resume(core.echo.from);
        let left_the_line = core.log.transcript.text_in(from..from + 4096).contains('\n')
            && !core.screen.modes().cursor_hidden
            && !core.screen.cursor_line().contains(&format!(" {text}"));
        self.pty.line_mode().canonical || (text.chars().count() == 1 && left_the_line)
    }
}

fn is_ending_key(key: u8) -> bool {
    key == PUSH || INTERRUPT_KEYS.contains(&key)
}

fn check_room(pty: &Pty, bytes: &[u8]) -> Result<()> {
    let queued = pty.queued();
    if queued + bytes.len() <= MAX_QUEUED_BYTES {
        return Ok(());
    }
    let message = format!(
        "The program has {queued} bytes of input still unread. Wait for it, or discard them with Ctrl+C."
    );
    Err(Error::new(Code::Limit, message))
}

/// In line mode the kernel silently drops the end of a long line, so it is handed over in parts.
/// `open` is the length of the line so far.
fn push_long_lines(bytes: &[u8], open: &mut usize, limit: usize) -> Vec<u8> {
    let mut pushed = Vec::with_capacity(bytes.len());
    for &byte in bytes {
        if b"\r\n\x15".contains(&byte) || is_ending_key(byte) {
            *open = 0;
        } else if *open >= limit && byte & 0xC0 != 0x80 {
            pushed.push(PUSH);
            *open = 1;
        } else {
            *open += 1;
        }
        pushed.push(byte);
    }
    pushed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_push_never_stands_alone_which_would_be_end_of_file() {
        let mut open = 0;
        assert_eq!(push_long_lines(b"abc\rabcd", &mut open, 3), b"abc\rabc\x04d");
        assert_eq!(push_long_lines("e日f\r".as_bytes(), &mut open, 3), "e日\x04f\r".as_bytes());
    }
}
