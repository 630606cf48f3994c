//! Typing one action into a session's own terminal. The target is checked under the lock that the write takes.

use std::time::{Duration, Instant};

use term::error::{Code, Delivered, Error, Result};
use term::output::Echo;
use term::screen::{Filter, Match, Modes, Point, Snapshot, Sought};

use super::refusal::{ended, refusal_error};
use super::watcher::Watcher;
use super::{Io, Wake, with};
use crate::detect::Observation;
use crate::driver::{Author, Refusal};
use crate::input::{self, Change, END_OF_INPUT, INTERRUPT_KEYS, Intent, Keyboard, READ_TIMEOUT, Stroke};
use crate::kernel::LineMode;
use crate::protocol::{Action, ClientView, Input, MouseTarget, Notice, ShellId, State, Stopped, hides_input};
use crate::state::{Effect, SessionState};

/// The most input that may wait for a program that is not reading.
const MAX_QUEUED_BYTES: usize = 32 << 20;
/// How long one keystroke waits for the one before it to be acted on.
const KEY_EFFECT_TIMEOUT: Duration = Duration::from_millis(250);
/// How long text waits for a pause in the output. A flood has none.
const CATCH_UP_TIMEOUT: Duration = Duration::from_millis(50);
/// Some programs take an Enter within 120 ms of other keys for a new line in a paste.
const BURST: Duration = Duration::from_millis(150);
/// How long keys are sent one at a time, however short the call's timeout.
const MIN_PACING: Duration = Duration::from_secs(1);

/// What came of typing an action.
#[derive(Default)]
pub struct Typed {
    pub strokes: Vec<Stroke>,
    pub notice: Option<Notice>,
    /// It went to a password prompt.
    pub secret: bool,
    /// The start of the latest command's output, and the cursor's row, before the first stroke.
    pub floor: u64,
    pub row: u16,
}

/// `action` is a part of that of `request`, and `before` is the latest observation.
pub async fn type_action<I: Io>(
    watcher: &mut Watcher<'_, I>,
    client: &ClientView,
    request: &Input,
    action: &Action,
    before: &Observation,
    deadline: Instant,
) -> Result<Typed> {
    let io = watcher.io;
    let (strokes, modes, holds, ends) = with(io, |state| {
        let mode = io.line_mode();
        let by_line =
            matches!(action, Action::Send { text, .. } if input::has_repl_command(text, &before.line));
        let modes = Modes {
            bracketed_paste: state.screen.modes().bracketed_paste && !mode.canonical && !by_line,
            key_flags: if mode.canonical { 0 } else { state.screen.modes().key_flags },
            ..state.screen.modes()
        };
        let strokes = plan(state, action, before, mode, &modes)?;
        strokes.iter().try_for_each(|stroke| stroke.check(&modes))?;
        let holds = must_hold(state, action, &strokes, before, modes.bracketed_paste);
        Ok::<_, Error>((strokes, modes, holds, state.log.ends()))
    })?;
    let strokes = if holds { vec![Stroke::join(&strokes, &modes)] } else { strokes };
    let late_at = deadline.max(io.now() + MIN_PACING);
    let typed = Typed { strokes: strokes.clone(), ..Typed::default() };
    let mut keyboard = PtyKeyboard {
        watcher,
        client,
        action,
        before,
        modes,
        inputs: request.judged_at,
        local: request.local,
        ends,
        late_at,
        holds,
        has_begun: false,
        typed,
    };
    let notice = match (action, request.delay) {
        (Action::Type(text), Some(delay)) if !holds => input::type_slowly(&mut keyboard, text, delay).await?,
        _ => input::type_paced(&mut keyboard, action, &strokes).await?,
    };
    if notice.is_none() && !holds && modes.bracketed_paste && may_need_second_enter(action) {
        keyboard.watcher.within(KEY_EFFECT_TIMEOUT, Observation::is_at_rest).await;
        if with(io, |state| state.screen.cursor_line() == "...") {
            keyboard.press(&Stroke::Text("\r".into())).await?;
        }
    }
    // The terminal signals only the group in front.
    if let Some(Stopped::Awaited { pid, .. }) = before.status.stopped
        && strokes.iter().any(Stroke::is_ctrl_c)
    {
        io.interrupt_stopped(pid);
    }
    Ok(Typed { notice, ..keyboard.typed })
}

fn plan(
    state: &SessionState,
    action: &Action,
    before: &Observation,
    mode: LineMode,
    modes: &Modes,
) -> Result<Vec<Stroke>> {
    // An agent's prompt may look just like a REPL's. A paste ends plainly for the one, and costs the
    // other no pause. Anywhere else the text may be commands, or the answer to a question of one key.
    let is_for_agent = |text: &str| {
        let is_bare_prompt = matches!(state.before_cursor().trim(), ">" | "›" | "❯");
        let is_asked = before.status.is_asking() && !before.draws_screen && is_bare_prompt;
        is_asked && modes.bracketed_paste && text.len() > 1 && !text.contains(char::is_control)
    };
    // Typed, a tab would complete.
    let has_tab = |text: &str| text.contains('\t') && !state.is_full_screen();
    match action {
        Action::Mouse { action, at, to, modifiers } => {
            let reports = action.encode(locate(&state.screen.snapshot(), at, *to)?, *to, modifiers, modes)?;
            Ok(reports.into_iter().map(Stroke::Mouse).collect())
        }
        // In line mode the program sees nothing until Enter comes.
        Action::Send { enter: true, .. } if mode.canonical => {
            Ok(vec![Stroke::join(&input::strokes(action)?, modes)])
        }
        Action::Send { text, enter: true } if has_tab(text) || is_for_agent(text) => {
            Ok(vec![Stroke::Paste(text.clone()), Stroke::Text("\r".into())])
        }
        _ => input::strokes(action),
    }
}

/// Whether some of `action` could be left for another reader, or be changed by a line editor, if typed at once.
fn must_hold(
    state: &SessionState,
    action: &Action,
    strokes: &[Stroke],
    seen: &Observation,
    takes_paste: bool,
) -> bool {
    let is_behind = state.held_bytes() > 0;
    let Action::Send { text, enter } = action else {
        return is_behind
            && !strokes.is_empty()
            && strokes.iter().all(|it| matches!(it.control(), Some(b'\r' | END_OF_INPUT)));
    };
    let status = &seen.status;
    let has_lines = text.contains(['\r', '\n']) && (status.is_in_program() || status.shell != ShellId::ROOT);
    let is_early = status.state == State::Running && seen.mode.canonical && !seen.listens && !status.guessed;
    let has_tab = text.contains('\t') && !seen.mode.canonical && !state.is_full_screen();
    is_behind || (!takes_paste && (has_lines || (*enter && (has_tab || (is_early && !state.is_at_prompt())))))
}

struct PtyKeyboard<'a, 'b, I: Io> {
    watcher: &'a mut Watcher<'b, I>,
    client: &'a ClientView,
    action: &'a Action,
    before: &'a Observation,
    modes: Modes,
    /// The count of inputs that the next stroke must find.
    inputs: Option<u64>,
    local: Option<bool>,
    /// How many commands had ended before.
    ends: u64,
    late_at: Instant,
    /// The session is to keep the strokes until the program waits for them.
    holds: bool,
    has_begun: bool,
    typed: Typed,
}

impl<I: Io> PtyKeyboard<'_, '_, I> {
    fn check(&self, state: &SessionState, mode: LineMode) -> Result<(), Refusal> {
        let intent = Intent::of(self.action);
        // Ctrl+C is harmless wherever it lands, but on a person's line.
        let is_harmless = self.typed.strokes.iter().all(Stroke::is_ctrl_c) && state.exit_code().is_none();
        if !self.has_begun && (!is_harmless || state.driver().person_line().is_some()) {
            let aim = state.aim(self.client, self.action.text().unwrap_or_default(), self.local);
            match state.check_target(self.client, &aim, intent, self.before, mode) {
                Err(change) if !is_harmless || change == Change::HalfTypedLine => {
                    return Err(Refusal::Changed(change));
                }
                _ => {}
            }
        }
        let would_discard = state.driver().would_discard_keys() && !self.before.status.is_asking();
        match self.inputs {
            _ if state.exit_code().is_some() && !self.has_begun => Err(Refusal::SessionEnded),
            Some(inputs) if inputs != state.driver().inputs() => Err(Refusal::Changed(Change::OthersTyped)),
            _ if intent == Intent::Text && would_discard && !self.has_begun => Err(Refusal::NoResponse),
            _ => Ok(()),
        }
    }

    /// Notes where the output stands, and which echo to leave out of the reply.
    fn begin(&mut self, state: &mut SessionState, mode: LineMode) {
        let hidden = self.before.status.state == State::NeedsPassword || mode.hides_a_line();
        let echoed = match self.action {
            _ if hidden || state.is_at_prompt() => String::new(),
            Action::Send { text, .. } | Action::Type(text) => text.clone(),
            _ => match Stroke::join(&self.typed.strokes, &self.modes) {
                Stroke::Text(keys) if !keys.contains(|key: char| key.is_control() && key != '\r') => keys,
                _ => String::new(),
            },
        };
        state.log.transcript.keep_screens();
        state.echo = Echo::new(state.log.transcript.position(), &echoed).after(&state.before_cursor());
        self.typed.secret = hidden || hides_input(mode, &state.screen.cursor_line());
        (self.typed.floor, self.typed.row) = (state.log.origin().offset, state.screen.cursor().y);
    }
}

impl<I: Io> Keyboard for PtyKeyboard<'_, '_, I> {
    async fn press(&mut self, stroke: &Stroke) -> Result<()> {
        let io = self.watcher.io;
        // As an escape sequence an interrupt would signal nobody, and a shell's hooks would miss it.
        let interrupt = stroke.control().filter(|key| INTERRUPT_KEYS.contains(key));
        let bytes = match interrupt {
            Some(key) if io.line_mode().signals || !self.before.status.is_in_program() => vec![key],
            _ => stroke.encode(&self.modes),
        };
        // Output that is still unread may be the end of the program or the shell that the text is for.
        let limit = io.now() + CATCH_UP_TIMEOUT;
        while Intent::of(self.action) == Intent::Text
            && !self.has_begun
            && io.has_output()
            && io.now() < limit
        {
            self.watcher.sample().await;
        }
        with(io, |state| {
            let mode = io.line_mode();
            state.drive(|driver| driver.check_relay(mode, |pid| !io.is_alive(pid)));
            let delivered =
                if self.has_begun { Delivered::Partly { entered: 0, lines: 1 } } else { Delivered::NotTyped };
            self.check(state, mode).map_err(|refusal| match refusal {
                Refusal::SessionEnded => ended(state.exit_code()).with_delivered(delivered),
                refusal => refusal_error(state, self.client, refusal, delivered),
            })?;
            // An interrupt must not wait behind input that is not being read.
            if interrupt.is_some() && io.queued() > 0 {
                state.ask_for(Effect::DiscardInput);
            } else {
                check_room(io, bytes.len() + state.held_bytes())?;
            }
            if !std::mem::replace(&mut self.has_begun, true) {
                self.begin(state, mode);
            }
            match stroke {
                Stroke::Text(keys) if self.holds => state.hold(keys, self.client.client, &self.before.status),
                _ => state.press(&bytes, Author::Client(self.client.client), mode),
            }
            // Nobody's keys may come between a text and its Enter.
            if self.inputs.is_some() || Intent::of(self.action) == Intent::Text {
                self.inputs = Some(state.driver().inputs());
            }
            Ok(())
        })
    }

    async fn wait_until_read(&mut self) -> bool {
        let io = self.watcher.io;
        let (mut queued, mut deadline) = (io.queued(), io.now() + READ_TIMEOUT);
        self.watcher.request_soon();
        while io.has_input() {
            if io.queued() < queued {
                (queued, deadline) = (io.queued(), io.now() + READ_TIMEOUT);
            } else if io.now() >= deadline || io.with_state(|state| state.exit_code().is_some()) {
                return false;
            }
            self.watcher.changed(deadline).await;
        }
        true
    }

    async fn wait_for_effect(&mut self) {
        self.watcher.within(KEY_EFFECT_TIMEOUT, |it| it.settled).await;
    }

    async fn pause(&mut self, time: Duration) {
        let io = self.watcher.io;
        io.wait(Wake { until: Some(io.now() + time), ..Wake::default() }).await;
    }

    async fn end_burst(&mut self, stroke: &Stroke) {
        // A REPL echoes at once, and so has judged the text already.
        let line = with(self.watcher.io, |state| state.before_cursor());
        let last = |text: &str| text.trim_end().chars().next_back();
        let is_echoed = !matches!(stroke, Stroke::Text(text) if last(text) != last(&line));
        if self.before.status.is_in_program() && (self.before.draws_screen || !is_echoed) {
            // The program counts from when it got to the text, which on a busy machine is later.
            self.watcher.within(MIN_PACING, |it| it.settled).await;
            self.pause(BURST).await;
        }
    }

    fn is_late(&self) -> bool {
        self.watcher.io.now() >= self.late_at
    }

    fn took_as_answer(&self, text: &str) -> bool {
        let io = self.watcher.io;
        with(io, |state| {
            if state.log.ends() > self.ends {
                return true;
            }
            if text.contains(['\r', '\n']) || state.is_full_screen() || state.is_at_prompt() {
                return false;
            }
            let from = state.log.transcript.resume(state.echo.from);
            let left_the_line = state.log.transcript.text_in(from..from + 4096).contains('\n')
                && !state.screen.modes().cursor_hidden
                && !state.screen.cursor_line().contains(&format!(" {text}"));
            io.line_mode().canonical || (text.chars().count() == 1 && left_the_line)
        })
    }
}

pub fn check_room(io: &impl Io, bytes: usize) -> Result<()> {
    if io.queued() + bytes <= MAX_QUEUED_BYTES {
        return Ok(());
    }
    let message =
        "That would leave over 32 MB of input still unread. Wait for the program, or discard it with Ctrl+C.";
    Err(Error::new(Code::Limit, message))
}

/// Whether it is a paste that ends in a whole statement. Python's REPL takes such a paste for
/// one block, and runs it only after an empty line.
fn may_need_second_enter(action: &Action) -> bool {
    let Action::Send { text, enter: true } = action else { return false };
    let last = text.rsplit(['\r', '\n']).next().unwrap_or_default();
    text.contains(['\r', '\n'])
        && last.starts_with(|it: char| !it.is_whitespace() && it != '@')
        && !last.trim_end().ends_with([':', '\\', ','])
        && ["\"\"\"", "'''"].iter().all(|quotes| text.matches(quotes).count() % 2 == 0)
}

fn locate(snapshot: &Snapshot, target: &MouseTarget, to: Option<Point>) -> Result<Point> {
    let find = |text: &String| snapshot.locate(&Sought::Text(text.clone()), &Filter::default());
    let missing =
        |why: String| Error::new(Code::NotFound, format!("{why}, which shows:\n{}", snapshot.text()));
    let at = match target {
        MouseTarget::Cell(point) => *point,
        MouseTarget::Text(text) => match &find(text)[..] {
            [] => return Err(missing(format!("{text:?} is not on the screen"))),
            [one] => one.at,
            all => return Err(Match::several(&format!("{text:?}"), all, "Give more text, or x and y.")),
        },
        MouseTarget::Shown(point, text) if snapshot.shows_at(*point, text) => *point,
        MouseTarget::Shown(_, text) => return Err(missing(format!("{text:?} keeps moving on the screen"))),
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
