//! Which sequence does what. The names are those of xterm's "Control Sequences".

use super::Emulator;
use crate::escape::{Csi, Handler};

/// A title goes into every screenshot reply.
const MAX_TITLE_CHARS: usize = 256;
/// As in VTE and iTerm2.
const MAX_LINK_BYTES: usize = 2083;
/// The depth of xterm's title stack.
const MAX_SAVED_TITLES: usize = 10;

impl Handler for Emulator {
    #[inline]
    fn ascii(&mut self, text: &str) {
        self.print_ascii(text);
    }

    fn text(&mut self, text: &str) {
        self.print(text);
    }

    #[inline]
    fn control(&mut self, byte: u8) {
        self.last_char = None;
        match byte {
            b'\r' => self.cursor.at.x = 0,
            b'\n' | 0x0b | 0x0c => {
                self.next_row();
                if self.modes.newline {
                    self.cursor.at.x = 0;
                }
            }
            0x07 => self.announced.ring(),
            0x08 => self.move_sideways(-1),
            b'\t' => self.tab_forward(1),
            0x0e => self.cursor.charsets.shift(1),
            0x0f => self.cursor.charsets.shift(0),
            _ => {}
        }
    }

    fn escape(&mut self, intermediates: &[u8], action: u8) {
        self.last_char = None;
        match (intermediates, action) {
            ([], b'7') => self.save_cursor(),
            ([], b'8') => self.restore_cursor(),
            ([], b'=' | b'>') => self.modes.application_keypad = action == b'=',
            ([], b'D') => _ = self.next_row(), // IND
            ([], b'E') => {
                // NEL
                self.cursor.at.x = 0;
                self.next_row();
            }
            ([], b'H') => self.set_tab(true),
            ([], b'M') => self.previous_row(), // RI
            ([], b'Z') => self.identify(),
            ([], b'c') => self.reset(),
            ([], b'n') => self.cursor.charsets.shift(2),
            ([], b'o') => self.cursor.charsets.shift(3),
            ([b'#'], b'8') => self.fill_with_e(),
            (&[slot @ b'('..=b'+'], _) => self.cursor.charsets.designate(slot, action),
            _ => {}
        }
    }

    #[inline]
    fn csi(&mut self, csi: &Csi) {
        match (csi.prefix, csi.intermediate, csi.action) {
            (0, 0, b'm') => self.cursor.pen.apply(csi),
            (0 | b'?', 0, b'J') => self.erase_in_display(csi.param(0)),
            (0 | b'?', 0, b'K') => self.erase_in_line(csi.param(0)),
            (0 | b'?', 0, b'h' | b'l') => {
                csi.params().iter().for_each(|&mode| self.set_mode(csi.prefix, mode, csi.action == b'h'));
            }
            (0, 0, _) => self.plain_csi(csi),
            (0, b'!', b'p') => self.soft_reset(),
            (0, b' ', b'q') if csi.param(0) <= 6 => self.modes.cursor_shape = csi.param(0) as u8,
            (b'>', 0, b'm') if matches!(csi.param(0), 0 | 4) => {
                self.modes.modify_other_keys = csi.param(1).min(2) as u8;
            }
            (b'>', 0, b'n') if csi.param(0) == 4 => self.modes.modify_other_keys = 0,
            (b'>' | b'<' | b'=', 0, b'u') => self.change_key_flags(csi),
            _ => self.answer_csi(csi),
        }
        self.last_char = None;
    }

    fn osc(&mut self, body: &[u8], terminator: &str) {
        self.last_char = None;
        let body = String::from_utf8_lossy(body);
        match body.split_once(';') {
            Some(("0" | "2", title)) => {
                self.title = title.chars().filter(|c| !c.is_control()).take(MAX_TITLE_CHARS).collect();
                self.announced.set_title(Some(&self.title));
            }
            Some(("8", link)) => {
                let target = link.split_once(';').map_or("", |(_, target)| target);
                let is_link =
                    (1..=MAX_LINK_BYTES).contains(&target.len()) && !target.contains(char::is_control);
                self.link = is_link.then(|| target.into());
            }
            Some((number, arguments)) if self.announced.osc(number, arguments) => {}
            Some((number, arguments)) => self.answer_osc(number, arguments, terminator),
            None => {}
        }
    }

    fn dcs(&mut self, body: &[u8]) {
        self.answer_dcs(&String::from_utf8_lossy(body));
    }
}

impl Emulator {
    /// A control sequence with no prefix and no intermediate.
    fn plain_csi(&mut self, csi: &Csi) {
        let count = csi.count(0);
        let at = self.cursor();
        let bg = self.cursor.pen.bg;
        match csi.action {
            b'A' => self.move_up(count),
            b'B' => self.move_down(count),
            b'C' | b'a' => self.move_sideways(count.into()),
            b'D' => self.move_sideways(-i32::from(count)),
            b'E' => {
                self.move_down(count);
                self.cursor.at.x = 0;
            }
            b'F' => {
                self.move_up(count);
                self.cursor.at.x = 0;
            }
            b'G' | b'`' => self.go_to(count - 1, at.y),
            b'H' | b'f' => {
                // A program that does not mark its frames usually begins each at the top.
                if (count, csi.count(1)) == (1, 1) {
                    self.compare_frames();
                }
                self.go_to(csi.count(1) - 1, count - 1);
            }
            b'd' => self.go_to(at.x, count - 1),
            b'e' => self.go_to(at.x, at.y.saturating_add(count)),
            b'I' => self.tab_forward(count),
            b'Z' => self.tab_back(count),
            b'g' if csi.param(0) == 0 => self.set_tab(false),
            b'g' if csi.param(0) == 3 => self.tabs.fill(false),
            b'L' => self.insert_lines(count),
            b'M' => self.delete_lines(count),
            b'S' => self.scroll_up(count),
            b'T' => self.scroll_down(count),
            b'@' | b'P' | b'X' => {
                let at = self.clamp_cursor();
                match csi.action {
                    b'@' => self.buffer.grid.insert_cells(at, count, bg),
                    b'P' => self.buffer.grid.delete_cells(at, count, bg),
                    _ => self.buffer.grid.erase(at, count, bg),
                }
            }
            b'b' => self.repeat(count),
            b'r' => self.set_region(count, csi.param(1)),
            b's' => self.save_cursor(),
            b'u' => self.restore_cursor(),
            // A second parameter of 1 means the icon's name, which we do not keep.
            b't' if count == 22 && csi.param(1) != 1 => {
                if self.titles.len() == MAX_SAVED_TITLES {
                    self.titles.remove(0);
                }
                self.titles.push(self.title.clone());
            }
            b't' if count == 23 && csi.param(1) != 1 => {
                if let Some(title) = self.titles.pop() {
                    self.title = title;
                    self.announced.set_title(None);
                }
            }
            _ => self.answer_csi(csi),
        }
    }

    fn set_mode(&mut self, prefix: u8, mode: u16, on: bool) {
        match (prefix, mode, on) {
            (0, 4, _) => self.modes.insert = on,
            (0, 20, _) => self.modes.newline = on,
            (0, ..) => {}
            (_, 6, _) => {
                self.modes.origin = on;
                self.go_to(0, 0);
            }
            (_, 47 | 1047, true) => self.enter_alternate_screen(),
            (_, 47 | 1047, false) => self.leave_alternate_screen(),
            (_, 1048, true) => self.save_cursor(),
            (_, 1048, false) => self.restore_cursor(),
            (_, 1049, true) => {
                self.save_cursor();
                self.enter_alternate_screen();
            }
            (_, 1049, false) => {
                self.leave_alternate_screen();
                self.restore_cursor();
            }
            (_, 2026, true) => self.begin_frame(),
            (_, 2026, false) => self.end_frame(),
            _ => self.modes.set_private(mode, on),
        }
    }
}
