//! Reading what a session shows.

use term::output::{Budget, Excerpt};

use super::watcher::status_with_prompt;
use super::{Io, with};
use crate::protocol::{ClientView, Notice, Outcome, Part, Status, View};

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
