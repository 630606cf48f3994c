//! The rows that scroll off the top of a full-screen program's view, once each.
//!
//! Most such programs never ask the terminal to scroll. They draw the same rows higher up, so each
//! frame is compared with the one before.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

/// A view that begins lower than this is one panel of several, such as top's list.
pub const MAX_HEADER_ROWS: usize = 5;
/// Fewer rows than this may line up by chance.
const MIN_MOVED_ROWS: usize = 3;
/// Past this many kept rows, one that is scrolled to again may be kept twice.
const MAX_KNOWN_ROWS: usize = 100_000;

#[derive(Default)]
pub struct Scrolled {
    /// The lines that nobody has taken yet.
    pub text: String,
    frame: Vec<String>,
    /// The row at which the view began when it last scrolled.
    top: Option<usize>,
    known: HashSet<u64>,
    hasher: RandomState,
    /// The view has gone back, so the next rows to leave may have left before.
    has_gone_back: bool,
    follows_text: bool,
}

impl Scrolled {
    /// For when a program leaves the screen.
    pub fn restart(&mut self) {
        *self = Self { text: std::mem::take(&mut self.text), ..Self::default() };
    }

    /// Takes a row that the terminal itself scrolls away. None if it scrolls back.
    pub fn shifted(&mut self, row: Option<&str>) {
        self.frame.clear();
        match row {
            Some(row) => self.keep(row),
            None => self.has_gone_back = true,
        }
    }

    pub fn compare(&mut self, new: Vec<String>) {
        let filled = |rows: &[String]| rows.iter().filter(|row| !row.is_empty()).count();
        // The screen is erased, and not yet drawn again.
        if filled(&new) < MIN_MOVED_ROWS {
            return;
        }
        let old = std::mem::replace(&mut self.frame, new.clone());
        // A panel at the right does not move with the view.
        let width = new.iter().map(|row| row.chars().count()).max().unwrap_or(0);
        let find = |old, new| [usize::MAX, width / 2].into_iter().find_map(|width| moved_up(old, new, width));
        if let Some((top, by)) = find(&old, &new) {
            // A heading that sticks to the top covers a row of the view.
            let covered = self.top.replace(top).unwrap_or(top).min(top)..top;
            let is_lost =
                |row: &&String| !new.contains(row) && !self.known.contains(&self.hasher.hash_one(row));
            let covered = Vec::from_iter(old[covered].iter().filter(is_lost));
            covered.into_iter().chain(&old[top..top + by]).for_each(|row| self.keep(row));
        } else {
            let changed = old.iter().zip(&new).filter(|(old, new)| old != new).count();
            self.has_gone_back |= changed > new.len() / 2 || find(&new, &old).is_some();
        }
    }

    fn keep(&mut self, row: &str) {
        let hash = self.hasher.hash_one(row);
        let is_new = !row.is_empty() && !self.known.contains(&hash);
        if is_new && self.known.len() < MAX_KNOWN_ROWS {
            self.known.insert(hash);
        }
        self.has_gone_back &= !is_new;
        if !self.has_gone_back
            && (std::mem::replace(&mut self.follows_text, !row.is_empty()) || !row.is_empty())
        {
            self.text.extend([row, "\n"]);
        }
    }
}

/// The row at which a block of `old` now begins, and by how many rows it has risen. Only the first
/// `width` characters of each row count.
fn moved_up(old: &[String], new: &[String], width: usize) -> Option<(usize, usize)> {
    let [old, new] = [old, new].map(|rows| {
        Vec::from_iter(rows.iter().map(|row| {
            let end = row.char_indices().nth(width).map_or(row.len(), |(at, _)| at);
            row[..end].trim_end()
        }))
    });
    let moves = (0..=MAX_HEADER_ROWS).flat_map(|top| (1..old.len()).map(move |by| (top, by)));
    let moved_rows = |(top, by): (usize, usize)| {
        let run = (top..new.len()).take_while(|&y| old.get(y + by) == Some(&new[y]));
        run.filter(|&y| !new[y].is_empty() && new[y] != old[y]).count()
    };
    // Of equal moves, the first is the highest and shortest.
    let (rows, best) = moves.map(|it| (moved_rows(it), it)).min_by_key(|(rows, _)| usize::MAX - rows)?;
    (rows >= MIN_MOVED_ROWS).then_some(best)
}
