//! What one client has been shown of one session.
//!
//! A session only reads a view. The workspace moves it, and only when a reply is on its way to
//! the client, so a call that was cancelled consumes nothing.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use term::output::{self, Position};

use super::changes::shorten_rules;
use super::{Notice, Outcome, SentScreen, ShellId, State, Status};

/// Past this many, the oldest unread range is forgotten.
const MAX_SKIPPED: usize = 1000;

/// Random, so that the clients of several servers can share one session.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClientId(pub u64);

impl ClientId {
    pub const COMMAND_LINE: Self = Self(1);

    pub fn is_command_line(self) -> bool {
        self == Self::COMMAND_LINE
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ClientView {
    pub client: ClientId,
    /// How far the client has read. None until its first output.
    seen: Option<Position>,
    /// Output before `seen` that no reply has shown, in order.
    skipped: Vec<Range<u64>>,
    /// How many of the session's notices it has had.
    pub notices: usize,
    /// The status in its last reply, which is what its next command or answer is meant for.
    #[serde(rename = "told")]
    pub last_status: Option<Status>,
    /// The [`Status::ends`] of the last end that it heard of as news.
    pub reported_end: Option<u64>,
    /// The command that it left running, until a reply gives that command's own exit code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left: Option<u64>,
    pub screen: Option<SentScreen>,
    /// For one request for news: do not ask the kernel about a program that has stayed silent.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub skips_silent: bool,
}

/// What an outcome shows.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Shown {
    /// From this offset up to that position.
    pub output: Option<(u64, Position)>,
    /// How many notices the session has had.
    pub notices: usize,
}

impl ClientView {
    pub fn new(client: ClientId) -> Self {
        Self { client, ..Self::default() }
    }

    pub fn seen(&self) -> Position {
        self.seen.unwrap_or_default()
    }

    pub fn skipped(&self) -> &[Range<u64>] {
        &self.skipped
    }

    /// For the input that follows an answer. It is still meant for the same shell.
    pub fn forget_question(&mut self) {
        if let Some(told) = &mut self.last_status {
            (told.state, told.secret_prompt) = (State::Unknown, false);
        }
    }

    /// For when the id has passed to a new session. What the client was told is kept, so that input
    /// meant for a prompt or a nested shell of the old session is refused.
    pub fn restart(&mut self) {
        let told =
            self.last_status.take().map(|told| Status { cwd: None, login: None, ends: 0, inputs: 0, ..told });
        *self = Self { last_status: told, ..Self::new(self.client) };
    }

    /// The view of a client that takes over from this one. It has read nothing, but its input is taken
    /// to be meant for the same shell and question.
    pub fn inherited_by(&self, client: ClientId) -> Self {
        let last_status = self.last_status.clone().map(|told| Status { cwd: None, login: None, ..told });
        Self { last_status, reported_end: self.reported_end, left: self.left, ..Self::new(client) }
    }

    /// The view of a client that knows `status`, and has read nothing.
    pub fn knowing(status: Status) -> Self {
        Self { last_status: Some(status), ..Self::default() }
    }

    /// Whether `status` is an end or a sure question that the client does not know of. A status from
    /// before its last reply is none.
    pub fn is_news(&self, status: &Status) -> bool {
        let last = self.last_status.as_ref();
        match status.state {
            State::Idle => self.is_new_end(status.ends),
            // A shell can be killed at its prompt, with no command ending.
            State::Ended => {
                self.reported_end < Some(status.ends) && last.is_none_or(|last| last.state != State::Ended)
            }
            State::NeedsInput | State::NeedsPassword if !status.guessed => last.is_none_or(|last| {
                let is_known = last.state == status.state
                    && !last.guessed
                    && last.inputs == status.inputs
                    && last.said.count >= status.said.count;
                !is_known && last.ends <= status.ends && last.inputs <= status.inputs
            }),
            State::NeedsInput | State::NeedsPassword | State::Running | State::Unknown => false,
        }
    }

    /// [`Self::is_news`] for the command that was the `number`th to end.
    pub fn is_new_end(&self, number: u64) -> bool {
        self.reported_end.max(self.last_status.as_ref().map(|last| last.ends)) < Some(number)
    }

    /// Whether `status` only repeats the guess in the client's last reply, or that the program has gone quiet.
    pub fn is_repeat(&self, status: &Status) -> bool {
        let key =
            |it: &Status| (it.state, it.gone_quiet, it.picture, it.inputs, it.command_id, it.said.count);
        (status.gone_quiet || (status.guessed && status.state.is_waiting()))
            && self.last_status.as_ref().map(key) == Some(key(status))
    }

    /// Whether the client has left a command whose end it has not heard of.
    pub fn awaits_end(&self) -> bool {
        self.last_status.as_ref().is_some_and(|last| !last.is_finished() && self.is_new_end(last.ends + 1))
    }

    /// Whether its next input may be meant for a program, a nested shell or another host.
    pub fn is_engaged(&self) -> bool {
        self.awaits_end()
            || self
                .last_status
                .as_ref()
                .is_some_and(|last| last.shell != ShellId::ROOT || last.lost.is_some())
    }

    /// For a call whose reply the client did not get, after which the session is in `status`. The end of
    /// the latest command is then news.
    pub fn abandon(&mut self, status: &Status) {
        if self.awaits_end() || (status.is_finished() && !self.is_new_end(status.ends)) {
            return;
        }
        let told = self.last_status.get_or_insert(Status { shell: status.shell, ..Status::default() });
        let ends = status.ends.saturating_sub(status.is_finished().into());
        (told.ends, told.command_id, self.left) = (ends, status.command_id, status.command_id);
        if !told.state.is_waiting() {
            told.state = State::Running;
        }
    }

    /// Records that the client gets `outcome`, and marks in it what is new to the client.
    /// With `as_changes`, a screen becomes its changes from the last one, and lines have their rules shortened.
    pub fn advance(&mut self, outcome: &mut Outcome, as_changes: bool) {
        if as_changes && outcome.screen.is_none() {
            [&mut outcome.output.head, &mut outcome.output.tail].into_iter().for_each(shorten_rules);
        }
        match &mut outcome.screen {
            Some(facts) => {
                self.screen =
                    Some(SentScreen::send(self.screen.as_ref(), &mut outcome.output, facts, as_changes))
            }
            None if outcome.output.total_lines > 0 => self.doubt_screen(),
            None => {}
        }
        self.notices = self.notices.max(outcome.shown.notices);
        if let Some((start, end)) = outcome.shown.output {
            // A start-up banner is no loss, and nor is the newline that closes an unfinished line.
            let has_scrolled = outcome.notices.contains(&Notice::ScrolledOff);
            let seen = self.seen.or(has_scrolled.then(Position::default));
            if let Some(seen) = seen.filter(|seen| start > seen.offset + 1) {
                self.skipped.push(seen.offset..start);
                outcome.notices.extend((!has_scrolled).then_some(Notice::UnreadOutput));
            }
            let shown = start..end.offset;
            let unread = |range| output::without(range, std::slice::from_ref(&shown));
            self.skipped = std::mem::take(&mut self.skipped).into_iter().flat_map(unread).collect();
            self.skipped.drain(..self.skipped.len().saturating_sub(MAX_SKIPPED));
            // Overlapping calls can finish out of order.
            if self.seen.is_none_or(|seen| (end.revision, end.offset) > (seen.revision, seen.offset)) {
                self.seen = Some(end);
            }
        }
        let status = &outcome.status;
        // Only the reply to a command of its own has `elapsed`.
        let ended = outcome.command.as_ref().filter(|command| command.has_ended).map(|command| command.id);
        self.left
            .take_if(|left| outcome.elapsed.is_some() || [ended, status.command_id].contains(&Some(*left)));
        self.left = self.left.or(status.command_id.filter(|_| status.is_in_program()));
        outcome.new_end = status.is_finished() && self.is_news(status);
        self.reported_end.take_if(|end| *end <= status.ends);
        let told = self.last_status.take().unwrap_or_default();
        outcome.notices.splice(..0, status.said.clauses(&told.said).into_iter().map(Notice::Said));
        outcome.new_cwd = status.cwd.is_some() && status.cwd != told.cwd;
        outcome.new_login = status.login.is_some() && status.login != told.login;
        self.last_status = Some(Status { cwd: status.cwd.clone().or(told.cwd), ..status.clone() });
    }

    /// Records that the client hears `news`. That is too brief to tell it that a shell or a question
    /// has gone, so input for one is still refused.
    pub fn hear(&mut self, news: &Status) {
        if news.is_finished() {
            self.reported_end = Some(news.ends);
        } else if let Some(told) = &mut self.last_status {
            let Status { state, guessed, nested_shell, inputs, command_id, question, .. } = *news;
            *told = Status { state, guessed, nested_shell, inputs, command_id, question, ..told.clone() };
            told.said.count = news.said.count;
        }
    }

    /// For when the client may have seen something else since its last screen, or not got that.
    pub fn doubt_screen(&mut self) {
        if let Some(screen) = &mut self.screen {
            screen.is_base = false;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Shows a range, and returns whether that was said to pass over unread output.
    fn show(cursor: &mut ClientView, range: Range<u64>) -> bool {
        let output = Some((range.start, Position { offset: range.end, revision: 0 }));
        let mut outcome = Outcome { shown: Shown { output, notices: 0 }, ..Outcome::default() };
        cursor.advance(&mut outcome, false);
        outcome.notices.contains(&Notice::UnreadOutput)
    }

    #[test]
    fn only_output_that_no_reply_showed_stays_unread() {
        let mut cursor = ClientView::default();
        assert!(!show(&mut cursor, 5..10));
        assert!(show(&mut cursor, 20..900));
        assert!(show(&mut cursor, 910..920));
        assert_eq!(cursor.skipped(), [10..20, 900..910]);
        assert!(!show(&mut cursor, 10..920));
        assert!(cursor.skipped().is_empty());
    }

    fn status(state: State, ends: u64, inputs: u64) -> Status {
        Status { state, ends, inputs, ..Status::default() }
    }

    fn told(status: Status) -> ClientView {
        let mut view = ClientView::default();
        view.advance(&mut Outcome::of(status), false);
        view
    }

    #[test]
    fn news_is_an_end_or_a_question_that_the_client_does_not_know_of() {
        use State::*;
        let guess = Status { guessed: true, ..status(NeedsInput, 1, 0) };
        for (last, now, is_news) in [
            (status(Running, 1, 0), status(Running, 1, 0), false),
            (status(Running, 1, 0), status(Idle, 2, 0), true),
            (status(Running, 1, 0), status(Ended, 1, 0), true),
            (status(Idle, 2, 0), status(Idle, 2, 0), false),
            (status(Idle, 2, 0), status(Ended, 2, 0), true),
            (status(Ended, 2, 0), status(Ended, 2, 0), false),
            // The client got that end in a reply, and has begun its next command.
            (status(Running, 2, 0), status(Idle, 2, 0), false),
            (status(Running, 1, 0), status(NeedsPassword, 1, 0), true),
            (status(Running, 1, 0), guess.clone(), false),
            (guess, status(NeedsInput, 1, 0), true),
            (status(NeedsInput, 1, 0), status(NeedsInput, 1, 0), false),
            // Someone else answered, and it asks again.
            (status(NeedsInput, 1, 0), status(NeedsInput, 1, 1), true),
            // The client has answered it, or seen its command end.
            (status(Running, 1, 1), status(NeedsInput, 1, 0), false),
            (status(Idle, 2, 0), status(NeedsInput, 1, 0), false),
        ] {
            assert_eq!(told(last.clone()).is_news(&now), is_news, "{last:?} then {now:?}");
        }
    }

    #[test]
    fn news_is_heard_once() {
        for news in [status(State::Idle, 2, 0), status(State::Ended, 1, 0), status(State::NeedsInput, 1, 0)] {
            let mut view = told(status(State::Running, 1, 0));
            assert!(view.is_news(&news) && view.awaits_end());
            view.hear(&news);
            assert!(!view.is_news(&news), "{news:?}");
        }
    }

    #[test]
    fn a_shell_that_is_killed_is_news_after_its_last_command_was() {
        let mut view = told(status(State::Running, 1, 0));
        view.hear(&status(State::Idle, 2, 0));
        view.advance(&mut Outcome::of(status(State::Running, 2, 1)), false);
        assert!(view.is_news(&status(State::Ended, 2, 1)) && !view.is_new_end(2));
    }

    #[test]
    fn a_guess_is_a_repeat_until_something_changes() {
        let guess = Status { guessed: true, picture: 7, ..status(State::NeedsInput, 1, 0) };
        let view = told(guess.clone());
        assert!(view.is_repeat(&guess));
        assert!(!view.is_repeat(&Status { picture: 8, ..guess.clone() }));
        assert!(!view.is_repeat(&Status { guessed: false, ..guess }));
    }

    #[test]
    fn a_fresh_shell_counts_its_ends_from_the_start() {
        let mut view = told(status(State::Idle, 5, 9));
        assert!(!view.inherited_by(ClientId(7)).is_news(&status(State::Idle, 5, 9)));
        view.restart();
        assert!(view.is_news(&status(State::Idle, 1, 0)) && view.is_news(&status(State::NeedsInput, 0, 0)));
    }

    #[test]
    fn replies_may_come_out_of_order() {
        let mut cursor = ClientView::default();
        for range in [0..10, 20..30, 10..20] {
            show(&mut cursor, range);
        }
        assert_eq!((cursor.seen().offset, cursor.skipped()), (30, &[][..]));
    }
}
