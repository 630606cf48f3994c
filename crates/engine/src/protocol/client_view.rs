//! What one client has been shown of one session.
//!
//! A session only reads a cursor. The workspace moves it, and only when a reply is on its way to
//! the client, so a call that was cancelled consumes nothing.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use term::output;
use term::output::Position;

use super::{Notice, Outcome, SentScreen, State, Status};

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
    pub screen: Option<SentScreen>,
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
        let told = self.last_status.take().map(|told| Status { cwd: None, login: None, ..told });
        *self = Self { last_status: told, ..Self::new(self.client) };
    }

    /// Records that the client gets `outcome`, and marks in it what is new to the client.
    /// With `as_changes`, a screen becomes its changes from the last one.
    pub fn advance(&mut self, outcome: &mut Outcome, as_changes: bool) {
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
            if let Some(seen) = self.seen.filter(|seen| start > seen.offset + 1) {
                self.skipped.push(seen.offset..start);
                outcome.notices.push(Notice::UnreadOutput);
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
        let told = self.last_status.take().unwrap_or_default();
        outcome.new_cwd = status.cwd.is_some() && status.cwd != told.cwd;
        outcome.new_end = status.is_finished() && (status.ends != told.ends || !told.is_finished());
        outcome.new_login = status.login.is_some() && status.login != told.login;
        self.last_status = Some(Status { cwd: status.cwd.clone().or(told.cwd), ..status.clone() });
    }

    /// Records that the client hears `news`. That is too brief to tell it that a shell or a question
    /// has gone, so input for one is still refused.
    pub fn hear(&mut self, news: &Status) {
        if news.is_finished() {
            self.reported_end = Some(news.ends);
        } else if let Some(told) = &mut self.last_status {
            let Status { state, guessed, nested_shell, inputs, command_id, .. } = *news;
            *told = Status { state, guessed, nested_shell, inputs, command_id, ..told.clone() };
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

    #[test]
    fn replies_may_come_out_of_order() {
        let mut cursor = ClientView::default();
        for range in [0..10, 20..30, 10..20] {
            show(&mut cursor, range);
        }
        assert_eq!((cursor.seen().offset, cursor.skipped()), (30, &[][..]));
    }
}
