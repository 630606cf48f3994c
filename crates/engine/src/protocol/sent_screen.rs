//! The last screen that a client was sent, and the next one told in terms of it.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use term::output::Excerpt;
use term::screen::{Highlight, Point, Size};

use super::changes::Changes;

/// A reply names this many highlighted spans at most.
const MAX_SELECTED: usize = 3;

/// What a screen's text does not show.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ScreenFacts {
    pub cursor: Point,
    pub size: Size,
    pub highlighted: Vec<Highlight>,
    /// The output is only what differs from the last screen that the client was sent.
    pub is_changes: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SentScreen {
    pub text: String,
    pub size: Size,
    pub highlighted: Vec<Highlight>,
    /// The client is sure to have got all of it, and nothing of this session since.
    pub is_base: bool,
}

impl SentScreen {
    /// Records a screen that follows `last`. Leaves in `facts` only the spans that are most likely the
    /// selection, and with `as_changes` leaves in `output` only what has changed, if that is shorter.
    pub fn send(
        last: Option<&Self>,
        output: &mut Excerpt,
        facts: &mut ScreenFacts,
        as_changes: bool,
    ) -> Self {
        let is_base = output.gap.is_none();
        let text = Excerpt { matched: None, ..output.clone() }.render(|_| String::new());

        // A selection is at the cursor, or is what moved last. Title bars stay, key labels crowd one row,
        // and the rows of a panel begin with its border.
        let old_rank = |span: &Highlight| last?.highlighted.iter().position(|it| it == span);
        let is_label =
            |span: &Highlight| facts.highlighted.iter().filter(|it| it.y == span.y).count() > MAX_SELECTED;
        let is_panel = |span: &Highlight| span.text.starts_with(['│', '┃', '▌']);
        let row = facts.cursor.y;
        let mut highlighted = facts.highlighted.clone();
        highlighted.sort_by_key(|span| {
            (is_label(span) || is_panel(span), span.y != row, old_rank(span), Reverse(span.text.len()))
        });
        facts.highlighted = highlighted.iter().take(MAX_SELECTED).cloned().collect();
        let sent = Self { text, size: facts.size, highlighted, is_base };

        if let Some(base) =
            last.filter(|last| as_changes && is_base && last.is_base && last.size == sent.size)
        {
            let changes = Changes::between(&base.text, &sent.text).to_string();
            if changes.len() < sent.text.len() || base.text == sent.text {
                output.head = changes;
                facts.is_changes = true;
            }
        }
        sent
    }
}
