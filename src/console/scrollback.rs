//! Paging through a session's history in `attach`. Pure.
//!
//! The window's own scrollback cannot do it, since the session is drawn on the alternate screen.

use unicode_width::UnicodeWidthChar;

/// A key that moves through the history, or leaves it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Key {
    PageUp,
    PageDown,
    Up,
    Down,
    Home,
    End,
}

/// Terminals send the mouse's wheel as arrows.
const KEYS: [(Key, &[&str]); 6] = [
    (Key::PageUp, &["\x1b[5~", "\x1b[5;2~"]),
    (Key::PageDown, &["\x1b[6~", "\x1b[6;2~"]),
    (Key::Up, &["\x1b[A", "\x1bOA"]),
    (Key::Down, &["\x1b[B", "\x1bOB"]),
    (Key::Home, &["\x1b[H", "\x1bOH", "\x1b[1~"]),
    (Key::End, &["\x1b[F", "\x1bOF", "\x1b[4~", "q"]),
];

impl Key {
    /// The key that `input` starts with, and the rest.
    pub fn split(input: &[u8]) -> Option<(Self, &[u8])> {
        if input == b"\x1b" {
            return Some((Self::End, &[]));
        }
        let mut all = KEYS.iter().flat_map(|(key, codes)| codes.iter().map(move |code| (*key, code)));
        all.find_map(|(key, code)| Some((key, input.strip_prefix(code.as_bytes())?)))
    }
}

/// The history and the screen as they were when paging began, so that new output moves nothing.
pub struct Scrollback {
    rows: Vec<String>,
    height: usize,
    top: usize,
}

impl Scrollback {
    /// It starts at the end of `text`, in which each SGR sequence sets a whole style.
    pub fn new(text: &str, width: u16, height: u16) -> Self {
        let rows = Vec::from_iter(text.lines().flat_map(|line| wrap(line, width.into())));
        let height = usize::from(height).max(1);
        Self { top: rows.len().saturating_sub(height), rows, height }
    }

    /// Returns false once it is back at the end.
    pub fn press(&mut self, key: Key) -> bool {
        self.top = match key {
            Key::PageUp => self.top.saturating_sub(self.height),
            Key::PageDown => self.top + self.height,
            Key::Up => self.top.saturating_sub(1),
            Key::Down => self.top + 1,
            Key::Home => 0,
            Key::End => self.rows.len(),
        };
        self.top + self.height < self.rows.len()
    }

    pub fn page(&self) -> &[String] {
        &self.rows[self.top..self.top + self.height]
    }

    pub fn caption(&self) -> String {
        format!("Row {} of {}; PageUp, PageDown and arrows scroll, q returns", self.top + 1, self.rows.len())
    }
}

fn wrap(line: &str, width: usize) -> Vec<String> {
    let (mut rows, mut row, mut x) = (Vec::new(), String::new(), 0);
    let mut pen = String::new();
    for character in line.trim_end_matches(' ').chars() {
        if character == '\x1b' {
            pen.clear();
        }
        let is_style = character == '\x1b' || !(pen.is_empty() || pen.ends_with('m'));
        pen.extend(is_style.then_some(character));
        let cells = if is_style { 0 } else { character.width().unwrap_or(0) };
        if x + cells > width {
            rows.push(std::mem::replace(&mut row, pen.clone()));
            x = 0;
        }
        row.push(character);
        x += cells;
    }
    rows.push(row);
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_pages_through_rows_as_wide_as_the_window() {
        let mut scrollback = Scrollback::new("1\nabc日本\n3\n4\n5", 4, 2);
        assert!(scrollback.press(Key::PageUp));
        assert_eq!(scrollback.page(), ["日本", "3"]);
        assert!(scrollback.press(Key::Home));
        assert_eq!(scrollback.page(), ["1", "abc"]);
        assert!(scrollback.press(Key::PageDown) && !scrollback.press(Key::PageDown));
        assert_eq!(wrap("a\x1b[31mmm", 2), ["a\x1b[31mm", "\x1b[31mm"]);
        assert!(!Scrollback::new("short", 9, 2).press(Key::PageUp));
    }
}
