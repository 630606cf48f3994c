//! Following what a command says of itself and how it draws, and keeping the rows that leave its view.

use std::collections::HashSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use term::output::Budget;
use term::screen::Doing;

use super::SessionState;
use crate::detect::{MAX_STEP, MIN_STEPS, Signs};
use crate::driver::Effect;
use crate::protocol::{ClientView, Notice, Outcome, Said};

/// Output this soon after input is its echo, and no step of an animation.
const ECHO_TIME: Duration = Duration::from_millis(100);
/// Output closer together than this is one step.
const MIN_STEP: Duration = Duration::from_millis(30);
/// The parts of one frame follow each other sooner than this.
const FRAME_GAP: Duration = Duration::from_millis(4);
/// Empties the stack of kitty's keyboard flags.
const KEY_FLAGS_OFF: &[u8] = b"\x1b[<99u";

/// Of the latest command.
#[derive(Default)]
pub struct Drawing {
    frames_before: u64,
    steps: u32,
    last_step: Option<Instant>,
    /// Where in the transcript the rows that scrolled off its view are.
    scrolled: Option<Range<u64>>,
    /// Where the output from before those rows begins that a screen has passed over.
    covered_from: Option<u64>,
}

impl SessionState {
    pub(super) fn begin_drawing(&mut self) {
        self.screen.announced_mut().begin_command();
        self.drawing = Drawing { frames_before: self.screen.frames_begun(), ..Drawing::default() };
    }

    /// A program that dies must not leave its shell with keys that it cannot read.
    pub(super) fn end_drawing(&mut self) {
        self.screen.announced_mut().end_command();
        if self.screen.modes().key_flags != 0 {
            self.apply(Effect::Show { bytes: KEY_FLAGS_OFF.into(), transcript_from: None });
        }
    }

    /// Call it before output is fed.
    pub(super) fn count_step(&mut self) {
        let (now, drawing) = (self.clock.now, &mut self.drawing);
        let gap = drawing.last_step.map_or(Duration::MAX, |last| now - last);
        if gap > MAX_STEP {
            drawing.steps = 0;
        }
        if gap >= MIN_STEP && now >= self.clock.last_input + ECHO_TIME {
            (drawing.steps, drawing.last_step) = (drawing.steps.saturating_add(1), Some(now));
        }
        if now >= self.clock.last_output + FRAME_GAP {
            self.note_pause();
        }
    }

    pub(super) fn note_pause(&mut self) {
        self.screen.note_pause();
        self.keep_scrolled_rows();
    }

    pub(super) fn keep_scrolled_rows(&mut self) {
        let lines = self.screen.take_scrolled();
        if !lines.is_empty() {
            let from = self.drawing.scrolled.as_ref().map_or(self.log.transcript.end(), |rows| rows.start);
            self.log.transcript.append_lines(&lines);
            self.drawing.scrolled = Some(from..self.log.transcript.end());
        }
    }

    /// The screen, if the latest command's output is rows that scrolled off it, and so goes on there.
    /// With `client`, only if it has not read all those rows.
    pub fn rest_of_output(&mut self, client: Option<&ClientView>) -> Option<String> {
        let transcript = &self.log.transcript;
        let is_unread =
            |it: &ClientView| !it.skipped().is_empty() || transcript.resume(it.seen()) < transcript.end();
        let goes_on = self.drawing.scrolled.is_some() && transcript.is_alternate();
        (goes_on && client.is_none_or(is_unread)).then(|| self.screen().text())
    }

    /// Corrects `outcome`, the output from `start`, for rows that scrolled off a screen. They are not told
    /// again if the client saw them there. A screen passes over any others, and says so.
    pub(super) fn pass_scrolled_rows(
        &mut self,
        outcome: &mut Outcome,
        client: &ClientView,
        start: u64,
        budget: Budget,
    ) {
        let Some(rows) = self.drawing.scrolled.clone().filter(|rows| start <= rows.end) else { return };
        let (transcript, from) = (&mut self.log.transcript, start.max(rows.start));
        let seen: HashSet<_> = client.screen.iter().flat_map(|sent| sent.text.lines()).collect();
        let is_seen = |line: &str| line.is_empty() || seen.iter().any(|row| row.starts_with(line));
        let fits_a_screen = rows.end - from <= 4 * self.screen.size().area() as u64;
        let has_news = !(fits_a_screen && transcript.text_in(from..rows.end).lines().all(is_seen));
        if transcript.is_alternate() {
            // Behind rows that are unread, they would be a hole in what is read next.
            let follows_unread = from < rows.end && client.skipped().last().is_some_and(|it| it.end >= from);
            let has_news = has_news || follows_unread;
            let end = transcript.position();
            self.drawing.covered_from = self.drawing.covered_from.or((start < rows.start).then_some(start));
            outcome.shown.output = Some((if has_news { end.offset } else { from }, end));
            outcome.notices.extend(has_news.then_some(Notice::ScrolledOff));
        } else if outcome.screen.is_none() {
            let start = self.drawing.covered_from.take().unwrap_or(start).min(start);
            let told = rows.start..if has_news { from } else { rows.end };
            let Outcome { output, shown, .. } = self.log.outcome_from(start, &[told], budget);
            (outcome.output, outcome.shown) = (output, shown);
        }
    }

    /// Whether the program lays out its own screen, where a REPL edits one line.
    pub(crate) fn draws_frames(&self) -> bool {
        self.screen.frames_begun() > self.drawing.frames_before || self.screen.modes().key_flags != 0
    }

    pub(super) fn signs(&self) -> Signs {
        let needs_look =
            self.drawing.steps >= MIN_STEPS && self.clock.now < self.clock.last_output + MAX_STEP;
        Signs { look: if needs_look { self.screen.look() } else { 0 }, ..self.signs_without_look() }
    }

    fn signs_without_look(&self) -> Signs {
        let announced = self.screen.announced();
        Signs {
            doing: announced.record().map(|record| record.doing),
            is_outdated: announced.is_outdated,
            is_progressing: announced.is_progressing,
            title: announced.title.clone().unwrap_or_default(),
            draws_frames: self.draws_frames(),
            steps: self.drawing.steps,
            look: 0,
        }
    }

    pub(crate) fn said(&self) -> Said {
        let announced = self.screen.announced();
        let record = announced.record();
        let is_running = !self.driver.is_at_prompt() && self.exit_code().is_none();
        let (attention, message) = match (self.signs_without_look().blocked_on(), announced.alert.clone()) {
            (Some(kind), alert) if is_running => {
                let own =
                    record.filter(|it| it.doing == Doing::Blocked(kind)).and_then(|it| it.message.clone());
                (Some(kind), own.or(alert.and_then(|(_, text)| text)))
            }
            (_, alert) => alert.map_or((None, None), |(kind, text)| (Some(kind), text)),
        };
        let progress = record.and_then(|record| record.progress).or(announced.progress);
        Said { title: announced.title.clone(), progress, attention, message, count: announced.count }
    }
}
