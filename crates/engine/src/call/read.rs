//! Reading what a session shows.

use term::output::{Budget, Excerpt};

use super::watcher::status_with_prompt;
use super::{Io, with};
use crate::protocol::{ClientView, Notice, Outcome, Part, Read, Select, Status, View};

/// What the client has not been shown, if no reply has passed over any.
pub fn read_unseen(io: &impl Io, status: Status, client: &ClientView, budget: Budget) -> Outcome {
    with(io, |state| {
        let mut outcome = state.output_after(client, 0, status, budget);
        // Its reply may have gone to a call that the client had given up on.
        if outcome.output.total_lines == 0 && state.log.total_lines() > 0 {
            outcome.notices.push(Notice::NothingNew);
        }
        outcome
    })
}

/// The screen, if `request` reads to the end of rows that scrolled off it.
pub fn rest_of_output(io: &impl Io, request: &Read, client: &ClientView) -> Option<String> {
    with(io, |state| match request.select {
        _ if request.command_id.is_some_and(|id| state.log.latest().is_none_or(|it| it.id != id)) => None,
        Select::Unseen => state.rest_of_output(Some(client)),
        Select::Range { from, lines: Some(lines) }
            if from.saturating_add_unsigned(lines)
                <= if from < 0 { 0 } else { state.log.total_lines() as i64 } =>
        {
            None
        }
        Select::Range { .. } | Select::Whole => state.rest_of_output(None),
        Select::Search { .. } | Select::SearchAll { .. } => None,
    })
}

pub async fn view(io: &impl Io, request: View) -> Outcome {
    let status = status_with_prompt(io).await;
    let text = with(io, |state| match request.part {
        Part::Screen => state.screen.text(),
        Part::All => state.screen.last_lines(usize::MAX),
        Part::Last(lines) => state.screen.last_lines(lines),
        Part::Above(pages) => state.screen.above(pages.saturating_mul(state.screen.size().rows.into())),
    });
    Outcome { output: Excerpt::clip(&text, request.budget), ..Outcome::of(status) }
}
