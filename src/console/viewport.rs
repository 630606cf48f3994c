//! A session as `attach` draws it, in a window of any size. Pure.
//!
//! The session's bytes go to an emulator of its size, and the window gets rows of text from that.
//! Forwarding the bytes would garble a window of another size, make the window answer queries
//! that were already answered, and let an agent's program reach the person's clipboard.

use std::fmt::Write;

use engine::protocol::Update;
use term::screen::{Modes, Point, Screen, Size};
use unicode_width::UnicodeWidthChar;

use super::scrollback::{Key, Scrollback};

pub struct Viewport {
    screen: Screen,
    scrollback: usize,
    /// Shown in place of the screen while the person looks back.
    paging: Option<Scrollback>,
    window: Size,
    caption: String,
    /// The session's cell at the window's top left.
    origin: Point,
    /// What the window shows, and the modes that it is in.
    rows: Vec<String>,
    modes: Modes,
}

impl Viewport {
    /// The alternate screen, with no wrapping: a row whose width the window measures differently
    /// from us must not spill into the next.
    pub const ENTER: &str = "\x1b[?1049h\x1b[?7l";

    /// `scrollback` is how many rows of history the session keeps.
    pub fn new(window: Size, caption: String, scrollback: usize) -> Self {
        let (screen, (origin, rows, modes, paging)) = (Screen::new(Size::DEFAULT, 0), Default::default());
        Self { screen, scrollback, paging, window, caption, origin, rows, modes }
    }

    pub fn apply(&mut self, update: &Update) {
        update.apply(&mut self.screen, self.scrollback);
    }

    pub fn resize(&mut self, window: Size) {
        self.window = window;
        self.rows.clear();
        self.paging = None;
    }

    /// Acts on the keys that scroll, and returns the rest. Those end the scrolling.
    pub fn scroll<'a>(&mut self, mut input: &'a [u8], is_watching: bool) -> &'a [u8] {
        while let Some((key, rest)) = Key::split(input) {
            if self.paging.is_none() && key == Key::PageUp && (is_watching || !self.program_pages()) {
                self.screen.catch_up();
                let lines = self.screen.styled_lines().into_iter();
                let styled = |(text, style)| format!("{style}{text}");
                let text = Vec::from_iter(lines.map(|runs| String::from_iter(runs.into_iter().map(styled))))
                    .join("\n");
                self.paging = Some(Scrollback::new(&text, self.window.cols, self.window.rows - 1));
            }
            let Some(paging) = &mut self.paging else { break };
            if !paging.press(key) {
                self.paging = None;
            }
            input = rest;
        }
        self.paging.take_if(|_| !input.is_empty());
        input
    }

    /// Whether PageUp is the program's. One on the main screen, such as `top`, asks for cursor keys as
    /// some shells do, but not for pastes.
    fn program_pages(&self) -> bool {
        let modes = self.screen.modes();
        modes.alternate_screen || (modes.application_cursor && !modes.bracketed_paste)
    }

    /// Whether the program is halfway through a frame that it wants shown whole.
    pub fn in_frame(&self) -> bool {
        self.screen.in_frame()
    }

    /// The bytes that bring the window up to date.
    pub fn draw(&mut self) -> String {
        self.screen.catch_up();
        if let Some(paging) = &self.paging {
            let caption = clip(&format!("\x1b[7m {} ", paging.caption()), 0, self.window.cols);
            return self.draw_rows([paging.page(), &[caption]].concat());
        }
        let size = self.screen.size();
        let cursor = self.screen.cursor();
        let window = self.window;
        let fits = size.cols <= window.cols && size.rows <= window.rows;
        // The caption takes the last row, unless the session fits only by using that row.
        let height = window.rows - u16::from(!fits || size.rows < window.rows);
        self.origin.x = scroll_offset(self.origin.x, cursor.x, window.cols, size.cols);
        self.origin.y = scroll_offset(self.origin.y, cursor.y, height, size.rows);

        let ansi = self.screen.snapshot().ansi();
        let lines = ansi.lines().skip(self.origin.y.into()).chain(std::iter::repeat("")).take(height.into());
        let mut rows: Vec<_> = lines.map(|line| clip(line, self.origin.x, window.cols)).collect();
        if height < window.rows {
            let cut =
                if fits { String::new() } else { format!("; showing part of {}x{}", size.cols, size.rows) };
            let can_scroll = !self.screen.above(2).is_empty() && !self.program_pages();
            let hint = if can_scroll { "; PageUp scrolls back" } else { "" };
            rows.push(clip(&format!("\x1b[7m {}{cut}{hint} ", self.caption), 0, window.cols));
        }

        let mut out = self.draw_rows(rows);
        self.sync_modes(&mut out);
        let (x, y) = (cursor.x.min(size.cols - 1) - self.origin.x, cursor.y - self.origin.y);
        let _ = write!(out, "\x1b[{};{}H", y + 1, x + 1);
        out + if self.screen.modes().cursor_hidden { "" } else { "\x1b[?25h" }
    }

    /// It leaves the cursor hidden.
    fn draw_rows(&mut self, rows: Vec<String>) -> String {
        let mut out = String::from("\x1b[?25l");
        for (y, row) in rows.iter().enumerate().filter(|&(y, row)| self.rows.get(y) != Some(row)) {
            let _ = write!(out, "\x1b[{}H\x1b[2K{row}\x1b[0m", y + 1);
        }
        self.rows = rows;
        out
    }

    /// Makes the window encode keys, pastes and the mouse as the program expects them.
    fn sync_modes(&mut self, out: &mut String) {
        let Modes { application_cursor, application_keypad, bracketed_paste, cursor_shape, .. } =
            self.screen.modes();
        let mut wanted = Modes {
            application_cursor,
            application_keypad,
            bracketed_paste,
            cursor_shape,
            ..Modes::default()
        };
        // In a window that has panned, a click would land on another cell.
        if self.origin == Point::default() {
            let Modes { mouse_tracking, mouse_encoding, .. } = self.screen.modes();
            wanted = Modes { mouse_tracking, mouse_encoding, ..wanted };
        }
        out.push_str(&wanted.sequence_from(&std::mem::replace(&mut self.modes, wanted)));
    }

    /// The bytes that restore the window to its original state.
    pub fn leave(&self) -> Vec<u8> {
        Modes { alternate_screen: true, wrap_off: true, cursor_hidden: true, ..self.modes }.reset_sequence()
    }

    /// The screen as plain text.
    pub fn text(&mut self) -> String {
        self.screen.catch_up();
        self.screen.text()
    }
}

/// The offset of a view of `visible` cells out of `total`: 0 if that shows the cursor, and otherwise
/// the offset nearest to `start` that does.
fn scroll_offset(start: u16, cursor: u16, visible: u16, total: u16) -> u16 {
    let cursor = cursor.min(total - 1);
    if cursor < visible { 0 } else { start.clamp(cursor + 1 - visible, cursor).min(total - visible) }
}

/// The `width` cells from `left` on, of a row that holds text and SGR sequences.
fn clip(row: &str, left: u16, width: u16) -> String {
    let (left, right) = (usize::from(left), usize::from(left + width));
    let mut out = String::new();
    let mut x = 0;
    let mut in_sequence = false;
    let mut shown = false;
    for character in row.chars() {
        if in_sequence || character == '\x1b' {
            in_sequence = character != 'm';
            out.push(character);
            continue;
        }
        let end = x + character.width().unwrap_or(0);
        // A combining mark is shown only if its base character is.
        if end > x {
            shown = x >= left && end <= right;
        }
        if shown {
            out.push(character);
        } else if x < left && end > left {
            out.push(' ');
        }
        x = end;
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a window shows of a 10x4 session after each of `outputs`.
    fn window_after(cols: u16, rows: u16, outputs: &[&str]) -> Screen {
        let mut viewport = Viewport::new(Size { cols, rows }, "id".into(), 0);
        let mut window = Screen::new(Size { cols, rows }, 0);
        window.feed(Viewport::ENTER.as_bytes());
        viewport.apply(&Update::Reset(Size { cols: 10, rows: 4 }));
        for output in outputs {
            viewport.apply(&Update::Output(output.as_bytes().to_vec()));
            window.feed(viewport.draw().as_bytes());
        }
        window
    }

    #[test]
    fn a_larger_window_wraps_where_the_session_does() {
        assert_eq!(window_after(20, 6, &["0123456789", "ab"]).text(), "0123456789\nab\n\n\n\n id");
        assert_eq!(window_after(10, 4, &["a\r\nb\r\nc\r\n0123456789"]).text(), "a\nb\nc\n0123456789");
    }

    #[test]
    fn a_smaller_window_keeps_the_cursor_in_sight() {
        let window = window_after(4, 3, &["a\r\nb\r\n日本語e\u{301}f\r\n012345"]);
        assert_eq!(
            (window.text().as_str(), window.cursor()),
            (" 語e\u{301}\n345\n id;", Point { x: 3, y: 1 })
        );
    }

    #[test]
    fn the_window_gets_input_modes_and_no_queries() {
        let mut window =
            window_after(10, 4, &["\x1b[?1;1000;1004;1006;2004h\x1b[6n\x1b[c", "\x1b[?2004l\x1b[?1002h"]);
        let modes = window.modes();
        assert!(modes.application_cursor && !modes.bracketed_paste && !modes.focus_events);
        assert_eq!((modes.mouse_tracking as u16, modes.mouse_encoding as u16), (1002, 1006));
        assert_eq!(window.take_answers(), b"");
    }
}
